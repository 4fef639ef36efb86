//! What all background work shares: it fails alone and keeps its cause, runs under a lease, and is
//! tried again. The jobs themselves are declared in `app/jobs.rs`.

mod reports;
mod turns;

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use uuid::Uuid;

pub(crate) use self::reports::{LastRun, finished, last_runs, record};
pub(crate) use self::turns::{if_due, now};
use crate::alarms;
use crate::clock::MINUTE;
use crate::db::Db;
use crate::error::{Code, Error, Result};

/// Work under a lease belongs to a live process. When it runs out, the process is taken for dead.
pub(crate) const LEASE: Duration = Duration::from_secs(120);

/// 1, 2, 4… minutes, for an item that has failed this often.
pub(crate) fn retry_delay(failures: u64) -> Duration {
    MINUTE * (1 << failures.saturating_sub(1).min(8))
}

/// Runs a job once. A failure or a panic becomes the alarm `job NAME`, until a later run succeeds. A job
/// that every process runs names its `replica`, or another's success would clear the alarm.
pub(crate) async fn attempt(
    db: &Db,
    name: &'static str,
    replica: Option<Uuid>,
    job: BoxFuture<'_, Result<()>>,
) -> Result<()> {
    let outcome = AssertUnwindSafe(job).catch_unwind().await;
    let outcome = outcome.unwrap_or_else(|_| Err(Error::internal("a job panicked")));
    // That one has an alarm of its own.
    let failure = outcome.as_ref().err().filter(|error| error.code != Code::DatabaseRewound);
    failure.inspect(|error| tracing::warn!(job = name, cause = %error, "a job did not finish"));
    let source =
        replica.map_or_else(|| alarm_of(name), |replica| alarms::of_replica(&alarm_of(name), replica));
    if let Err(error) = keep_cause(db, source, failure.map(Error::to_string)).await {
        tracing::warn!(job = name, cause = %error, "a job's outcome was not stored");
    }
    outcome
}

fn alarm_of(job: &str) -> String {
    format!("job {job}")
}

async fn keep_cause(db: &Db, source: String, cause: Option<String>) -> Result<()> {
    let raised = source.clone();
    if cause.is_some() || db.lookup(move |tx| alarms::is_raised(tx, &raised)).await? {
        db.write_unsynced(move |tx| alarms::set(tx, &source, cause.as_deref())).await?;
    }
    Ok(())
}
