//! Prometheus metrics. They hold counts only, and name no tenant.

use std::time::Duration;

use axum::http::Method;
use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::app::Attache;
use crate::error::{Error, Result};

use crate::maintenance::status::Status;

type Labels = Vec<(&'static str, String)>;

pub(super) struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram>,
}

impl Metrics {
    pub fn new(app: &Attache) -> Self {
        let mut registry = Registry::with_prefix("attache");
        let requests = Family::default();
        let durations =
            Family::<_, _>::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 9)));
        registry.register("http_requests", "Requests answered by this process", requests.clone());
        registry.register(
            "http_request_duration_seconds",
            "Time until the answer's headers",
            durations.clone(),
        );
        registry.register(
            "repairs",
            "Files that cleanup found still in use and attached again",
            app.files.repairs(),
        );
        registry.register(
            "webhook_tries",
            "Events that this process has tried to send",
            app.webhooks.tries(),
        );
        Self { registry, requests, durations }
    }

    pub fn count_request(&self, method: &Method, route: String, status: u16, elapsed: Duration) {
        // A client can invent methods, and each would be a new series.
        let method = super::dav::METHODS.into_iter().chain(["POST", "PATCH"]).find(|known| method == known);
        let mut labels = vec![("method", method.unwrap_or("other").to_owned()), ("route", route)];
        self.durations.get_or_create(&labels).observe(elapsed.as_secs_f64());
        labels.push(("status", status.to_string()));
        self.requests.get_or_create(&labels).inc();
    }

    /// Without `status`, when the database is down, only this process's own figures are there.
    pub fn render(&self, status: Option<&Status>) -> Result<String> {
        let mut shared = Registry::with_prefix("attache");
        let mut gauge = |name, help, series: Vec<(Labels, u64)>| {
            let family = Family::<Labels, Gauge>::default();
            for (labels, value) in series {
                family.get_or_create(&labels).set(value as i64);
            }
            shared.register(name, help, family);
        };
        gauge(
            "database_up",
            "Whether the database answered this scrape",
            vec![(vec![], status.is_some().into())],
        );
        if let Some(status) = status {
            let files =
                status.files.iter().map(|(state, count)| (vec![("state", state.to_string())], *count));
            let jobs = status
                .jobs
                .iter()
                .map(|(job, run)| (vec![("name", job.clone())], run.finished_at.0.unsigned_abs() / 1000));
            gauge("files", "Files in each state", files.collect());
            gauge("dead_letters", "Files that cleanup has given up on", vec![(vec![], status.dead_letters)]);
            gauge(
                "needs_review",
                "1 while there is an alarm or a dead letter",
                vec![(vec![], status.needs_review.into())],
            );
            gauge(
                "unnumbered_events",
                "Events that have no place in the feed yet",
                vec![(vec![], status.unnumbered_events)],
            );
            gauge("webhook_backlog", "Events that wait to be sent", vec![(vec![], status.webhooks.backlog)]);
            gauge(
                "webhook_failed",
                "Events that webhooks have given up",
                vec![(vec![], status.webhooks.failed)],
            );
            gauge("job_last_run_timestamp_seconds", "When each job last finished", jobs.collect());
        }
        let mut text = String::new();
        let encoded = [&self.registry, &shared]
            .into_iter()
            .try_for_each(|registry| encode_registry(&mut text, registry));
        encoded.and_then(|()| encode_eof(&mut text)).map_err(Error::internal)?;
        Ok(text)
    }
}
