//! What a version offers to a program and what it demands of one. Offers may only grow, and demands shrink.

use std::collections::BTreeSet;

use super::*;

#[derive(Default)]
pub struct Surface {
    offers: BTreeSet<String>,
    /// By the offer that each is a condition of. A greater number is stricter.
    demands: BTreeMap<(String, String), f64>,
}

impl Surface {
    pub fn offer(&mut self, what: impl Into<String>) {
        self.offers.insert(what.into());
    }

    pub fn demand(&mut self, of: &str, what: impl Into<String>) {
        self.demands.insert((of.into(), what.into()), 0.0);
    }

    pub fn floor(&mut self, of: &str, what: &str, least: Option<f64>) {
        self.demands.extend(least.map(|least| ((of.into(), format!("has a tighter {what}")), least)));
    }

    pub fn ceiling(&mut self, of: &str, what: &str, most: Option<f64>) {
        self.floor(of, what, most.map(|most| -most));
    }

    /// What is new today may demand anything, since no program of the release uses it.
    pub fn broken_by(&self, today: &Self) -> Vec<String> {
        assert!(!self.offers.is_empty());
        let gone = self.offers.difference(&today.offers).map(|offer| format!("{offer} is gone"));
        let stricter = today.demands.iter().filter(|(demand, strictness)| {
            self.offers.contains(&demand.0) && self.demands.get(demand).is_none_or(|was| *strictness > was)
        });
        gone.chain(stricter.map(|((of, what), _)| format!("{of} now {what}"))).collect()
    }
}

fn settings(list: &Value) -> Surface {
    let mut surface = Surface::default();
    for setting in list["items"].as_array().unwrap() {
        let name = format!("{} ({})", text(&setting["key"]), text(&setting["type"]));
        surface.floor(&name, "min", setting["min"].as_f64());
        surface.ceiling(&name, "max", setting["max"].as_f64());
        surface.offer(name);
    }
    surface
}

fn metrics(scrape: &str) -> Surface {
    let mut surface = Surface::default();
    for line in scrape.lines() {
        if let Some(kind) = line.strip_prefix("# TYPE ") {
            surface.offer(kind);
        } else if let Some((name, labels)) = line.split_once('{').filter(|_| !line.starts_with('#')) {
            for (label, _) in labels.split("\",").filter_map(|label| label.split_once('=')) {
                surface.offer(format!("{name}{{{label}}}"));
            }
        }
    }
    surface
}

#[test]
fn every_setting_and_metric_is_still_there() {
    let server = Deployment::local().serve();
    // A tenant for its settings, and a job's run for its metric.
    server.key_for(T);
    server.cleanup();
    for release in releases() {
        for (name, path) in [("settings", "/v1/settings"), ("tenant-settings", &format!("{T}/settings"))] {
            let released = settings(&release.json(&format!("surface/{name}.json")));
            release.assert_kept(path, &released.broken_by(&settings(&server.get(path).json(200))));
        }
        let today = metrics(&server.get("/metrics").text());
        release.assert_kept("/metrics", &metrics(&release.text("surface/metrics.txt")).broken_by(&today));
    }
}

#[test]
fn settings_and_metrics_may_be_added_or_widened_but_not_removed_or_narrowed() {
    let ranges = |ranges: &[(&str, u64, u64)]| {
        let item = |(key, min, max): &_| json!({"key": key, "type": "integer", "min": min, "max": max});
        settings(&json!({"items": ranges.iter().map(item).collect::<Vec<_>>()}))
    };
    let released = ranges(&[("a", 1, 5), ("b", 1, 5)]);
    assert_eq!(released.broken_by(&ranges(&[("a", 0, 6), ("b", 1, 5), ("c", 2, 3)])), [""; 0]);
    assert_eq!(
        released.broken_by(&ranges(&[("a", 2, 4)])),
        ["b (integer) is gone", "a (integer) now has a tighter max", "a (integer) now has a tighter min"]
    );

    let released = metrics("# TYPE a gauge\na{x=\"1\",y=\"2\"} 1");
    assert_eq!(released.broken_by(&metrics("# TYPE a gauge\na{x=\"3\",z=\"4\",y=\"5\"} 2\nb 1")), [""; 0]);
    assert_eq!(released.broken_by(&metrics("a{x=\"1\"} 1")), ["a gauge is gone", "a{y} is gone"]);
}
