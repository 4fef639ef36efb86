//! One round of cleanup. Any number of processes may run one at the same time.

use serde::Serialize;
use utoipa::ToSchema;

use super::{jobs, replicas, tenant_erase};
use crate::error::{Code, Result};
use crate::files::{Consumed, Files, idempotency, resumable, sweep, usage};
use crate::{alarms, failpoint};

pub(crate) const JOB: &str = "cleanup";

/// What a round of cleanup did.
#[derive(Debug, Default, Clone, Copy, Serialize, ToSchema)]
#[non_exhaustive]
pub struct CleanupReport {
    /// Files that the sweep moved one state on.
    pub swept: u64,
    /// What became of the files in the queue.
    #[serde(flatten)]
    pub consumed: Consumed,
    /// Files whose bytes were under the wrong name.
    pub settled: u64,
    /// Rows of discarded files that have now gone.
    pub forgotten: u64,
    /// Tenants whose erasure is now complete.
    pub tenants_erased: u64,
}

/// Works until nothing is due, or the store turns out to be down.
pub(crate) async fn run(files: &Files) -> Result<CleanupReport> {
    let (db, lifecycle) = (&files.db, files.clone());
    db.write_unsynced(move |tx| lifecycle.holders.iter().try_for_each(|holder| holder.inspect(tx))).await?;
    let mut report = CleanupReport::default();
    report.consumed.paused = !may_destroy(files).await?;
    if !report.consumed.paused {
        report.settled = files.settle_overdue().await?;
    }
    let store_is_silent = report.consumed.paused;

    let mut has_work = !store_is_silent;
    while has_work {
        let swept = db.write(sweep::sweep).await?;
        report.swept += swept;
        failpoint::hit("cleanup.swept").await?;
        let consumed = if report.consumed.paused { None } else { files.consume().await? };
        report.consumed.absorb(consumed.unwrap_or_default());
        has_work = (swept > 0 || consumed.is_some()) && may_destroy(files).await?;
    }
    while !report.consumed.paused
        && let forgotten @ 1.. = files.forget(&db.read(sweep::forgettable).await?).await?
    {
        report.forgotten += forgotten;
    }
    // Also when paused: a full disk retires nothing, but it can still delete.
    let mut erasing = Consumed::default();
    if !store_is_silent {
        report.tenants_erased = tenant_erase::resume_all(files, &mut erasing).await?;
    }
    report.consumed.absorb(erasing);
    for tenant in db.read(usage::unfolded_tenants).await? {
        db.write_unsynced(move |tx| usage::fold(tx, tenant)).await?;
    }
    db.write_unsynced(move |tx| {
        idempotency::forget_old(tx)?;
        resumable::forget_expired(tx)?;
        replicas::forget_dead(tx)?;
        alarms::set(
            tx,
            JOB,
            report
                .consumed
                .paused
                .then_some("The store takes no changes, so the queue is waiting. The log has the cause."),
        )?;
        jobs::record(tx, JOB, &report)
    })
    .await?;
    let Consumed { retired, discarded, repaired, retrying, .. } = report.consumed;
    if report.swept + retired + discarded + repaired + retrying + report.tenants_erased > 0 {
        tracing::info!(
            report.swept,
            retired,
            discarded,
            repaired,
            retrying,
            report.tenants_erased,
            "cleanup ran"
        );
    }
    Ok(report)
}

/// False if the store cannot say whether the database is current. A database that is not is an error.
async fn may_destroy(files: &Files) -> Result<bool> {
    match files.advance_counter().await {
        Err(error) if error.code == Code::StoreUnavailable => {
            tracing::warn!(cause = %error, "cleanup waits for the store");
            Ok(false)
        }
        advanced => advanced.map(|()| true),
    }
}
