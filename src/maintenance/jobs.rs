//! Which replica runs a scheduled job, and what each job last reported.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::clock::Time;
use crate::db::{Db, Tx, params};
use crate::error::{Code, Result};
use crate::files::LEASE;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct LastRun {
    pub finished_at: Time,
    #[schema(value_type = Object)]
    pub report: Value,
}

/// Runs `job` if it last finished at least `interval` ago and nobody is running it now.
/// A run that was missed is thereby made up at the next chance.
pub(crate) async fn if_due<T>(
    db: &Db,
    name: &'static str,
    interval: Duration,
    job: impl Future<Output = Result<T>>,
) -> Result<Option<T>> {
    let runner = db.new_id();
    let take = move |tx: &Tx<'_>| {
        tx.submit("INSERT INTO jobs (name) VALUES (?1) ON CONFLICT DO NOTHING", params![name])?;
        tx.execute(
            "UPDATE jobs SET runner = ?2, lease_until = ?3
             WHERE name = ?1 AND lease_until <= ?4 AND (?6 OR COALESCE(finished_at, 0) <= ?5)",
            params![name, runner, tx.now + LEASE, tx.now, tx.now - interval, interval.is_zero()],
        )
    };
    if db.write_unsynced(take).await? == 0 {
        return Ok(None);
    }
    let outcome = tokio::select! {
        biased;
        outcome = job => outcome,
        never = keep_lease(db, name, runner) => match never {},
    };
    set_lease(db, name, runner, Duration::ZERO).await?;
    outcome.map(Some)
}

/// Runs `job` now, unless it is running somewhere already.
pub(crate) async fn now<T>(db: &Db, name: &'static str, job: impl Future<Output = Result<T>>) -> Result<T> {
    let busy = || {
        Code::Conflict.because(format!("Another process is running {name}. Try again when it has finished."))
    };
    if_due(db, name, Duration::ZERO, job).await?.ok_or_else(busy)
}

async fn keep_lease(db: &Db, name: &'static str, runner: Uuid) -> std::convert::Infallible {
    loop {
        tokio::time::sleep(LEASE / 4).await;
        // If the lease is lost, two replicas do the same idempotent work.
        let _ = set_lease(db, name, runner, LEASE).await;
    }
}

async fn set_lease(db: &Db, name: &'static str, runner: Uuid, span: Duration) -> Result<u64> {
    let sql = "UPDATE jobs SET lease_until = ?3 WHERE name = ?1 AND runner = ?2";
    db.write_unsynced(move |tx| {
        tx.execute(sql, params![name, runner, if span.is_zero() { Time(0) } else { tx.now + span }])
    })
    .await
}

pub(crate) fn record(tx: &Tx<'_>, name: &str, report: &impl Serialize) -> Result<()> {
    tx.submit(
        "INSERT INTO jobs (name, finished_at, report) VALUES (?1, ?2, ?3)
         ON CONFLICT (name) DO UPDATE SET finished_at = excluded.finished_at, report = excluded.report",
        params![name, tx.now, serde_json::to_string(report)?],
    )
}

pub(super) fn last_runs(tx: &Tx<'_>) -> Result<BTreeMap<String, LastRun>> {
    let rows: Vec<(String, Time, String)> =
        tx.all("SELECT name, finished_at, report FROM jobs WHERE report IS NOT NULL", params![])?;
    let run = |(name, finished_at, report): (String, Time, String)| {
        Ok((name, LastRun { finished_at, report: serde_json::from_str(&report)? }))
    };
    rows.into_iter().map(run).collect()
}
