//! One round of cleanup, and its jobs that move files. Any number of processes may run one at once.
//!
//! A round goes through the jobs in passes, and each does one batch in a pass. So a long backlog holds
//! up no other job, and no other tenant's erasure.

use std::collections::HashMap;

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::db::{Db, Tx};
use crate::error::{Code, Result};
use crate::feed::Feed;
use crate::files::{BATCH, Consumed, Files, Holders, Tally, TenantErasure, usage};
use crate::{alarms, failpoint, jobs};

const NAME: &str = "cleanup";
/// Those that change only rows are quick, so this many make a turn.
const SMALL_BATCHES: usize = 20;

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

/// What the jobs of one round share.
pub(crate) struct Round {
    pub(super) db: Db,
    pub(super) files: Files,
    pub(super) holders: Holders,
    feed: Feed,
    pub(super) report: CleanupReport,
    pub(super) tally: Tally,
    pub(super) erasures: HashMap<Uuid, TenantErasure>,
    /// Whether a job in this pass may have more to do.
    pub(super) has_more: bool,
    /// Asked once in each pass.
    may_destroy: Option<Result<bool>>,
}

impl Round {
    pub fn new(db: Db, files: Files, holders: Holders, feed: Feed) -> Self {
        let (report, tally, erasures) = Default::default();
        Self { db, files, holders, feed, report, tally, erasures, has_more: true, may_destroy: None }
    }

    /// False once a pass has left nothing to do.
    pub fn next_pass(&mut self) -> bool {
        self.may_destroy = None;
        std::mem::take(&mut self.has_more)
    }

    /// For a job that deletes rows which nobody needs, and says how many.
    pub async fn forget(&mut self, batch: fn(&Tx<'_>) -> Result<u64>) -> Result<()> {
        self.has_more |= self.db.write_unsynced(batch).await? >= BATCH as u64;
        Ok(())
    }

    /// For a job that goes on with what a request began. `batch` gives 0 when nothing is left.
    pub async fn resume(&mut self, batch: fn(&Tx<'_>) -> Result<u64>) -> Result<()> {
        for _ in 0..SMALL_BATCHES {
            if !self.may_destroy().await? || self.db.write_at_ease(batch).await? == 0 {
                return Ok(());
            }
            self.has_more = true;
        }
        Ok(())
    }

    /// SQLite's log has copies of the rows that were deleted.
    pub async fn empty_log(&mut self) -> Result<()> {
        if self.has_more { Ok(()) } else { self.db.empty_log().await.map(drop) }
    }

    /// A server does that all the time, but there may be none.
    pub async fn number_events(&mut self) -> Result<()> {
        self.has_more |= self.feed.number().await?;
        Ok(())
    }

    pub async fn inspect_holders(&mut self) -> Result<()> {
        let holders = self.holders.clone();
        self.db.write_unsynced(move |tx| holders.iter().try_for_each(|holder| holder.inspect(tx))).await
    }

    pub async fn settle_overdue(&mut self) -> Result<()> {
        if self.may_destroy().await? {
            self.report.settled += self.files.settle_overdue().await?;
        }
        Ok(())
    }

    pub async fn work_on_queue(&mut self) -> Result<()> {
        if !self.may_destroy().await? {
            return Ok(());
        }
        let swept = self.files.sweep().await?;
        self.report.swept += swept;
        failpoint::hit("cleanup.swept").await?;
        let batch = if self.is_paused() { None } else { self.files.consume().await? };
        self.has_more |= swept > 0 || batch.is_some();
        self.tally.absorb(batch.unwrap_or_default());
        Ok(())
    }

    pub async fn forget_discarded(&mut self) -> Result<()> {
        if self.may_destroy().await? && !self.is_paused() {
            let forgotten = self.files.forget_discarded().await?;
            self.report.forgotten += forgotten;
            self.has_more |= forgotten > 0;
        }
        Ok(())
    }

    pub async fn fold_usage(&mut self) -> Result<()> {
        for tenant in self.db.read(usage::unfolded_tenants).await? {
            self.db.write_unsynced(move |tx| usage::fold(tx, tenant)).await?;
        }
        Ok(())
    }

    /// Stores and logs what the round did.
    pub async fn finish(self) -> Result<CleanupReport> {
        let report = CleanupReport { consumed: self.tally.consumed, ..self.report };
        let alarm = self
            .tally
            .outage
            .map(|cause| format!("The store takes no changes, so the queue is waiting. {cause}"));
        self.db
            .write_unsynced(move |tx| {
                alarms::set(tx, NAME, alarm.as_deref()).and(jobs::record(tx, NAME, &report))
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

    fn is_paused(&self) -> bool {
        self.tally.consumed.paused
    }

    /// False if the store cannot say whether the database is current. A database that is not is an error.
    pub(super) async fn may_destroy(&mut self) -> Result<bool> {
        if let Some(known) = self.may_destroy.clone() {
            return known;
        }
        let answer = match self.files.advance_counter().await {
            Err(error) if error.code == Code::StoreUnavailable => {
                tracing::warn!(cause = %error, "cleanup waits for the store");
                self.tally.pause(error);
                Ok(false)
            }
            advanced => advanced.map(|()| true),
        };
        self.may_destroy.insert(answer).clone()
    }
}
