//! Which replica runs a job that only one should.

use std::time::Duration;

use uuid::Uuid;

use super::LEASE;
use crate::clock::Time;
use crate::db::{Db, Tx, params};
use crate::error::{Code, Result};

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
    let released = set_lease(db, name, runner, Duration::ZERO).await;
    // The job's own error first: it is the cause.
    outcome.and_then(|done| released.map(|_| Some(done)))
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
        if let Err(error) = set_lease(db, name, runner, LEASE).await {
            tracing::warn!(job = name, cause = %error, "a job's lease was not renewed");
        }
    }
}

async fn set_lease(db: &Db, name: &'static str, runner: Uuid, span: Duration) -> Result<u64> {
    let sql = "UPDATE jobs SET lease_until = ?3 WHERE name = ?1 AND runner = ?2";
    db.write_unsynced(move |tx| {
        tx.execute(sql, params![name, runner, if span.is_zero() { Time(0) } else { tx.now + span }])
    })
    .await
}
