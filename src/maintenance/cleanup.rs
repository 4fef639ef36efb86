//! One round of cleanup, and its jobs that move files. Any number of processes may run one at once.

use serde::Serialize;
use utoipa::ToSchema;

use crate::db::Db;
use crate::error::{Code, Result};
use crate::files::{Consumed, Files, Holders, Tally, usage};
use crate::{alarms, failpoint, jobs};

const NAME: &str = "cleanup";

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
    pub(super) report: CleanupReport,
    pub(super) tally: Tally,
    /// The last answer of `ask_again`.
    may_destroy: Option<Result<bool>>,
}

impl Round {
    pub fn new(db: Db, files: Files, holders: Holders) -> Self {
        Self {
            db,
            files,
            holders,
            report: CleanupReport::default(),
            tally: Tally::default(),
            may_destroy: None,
        }
    }

    pub fn db(&self) -> &Db {
        &self.db
    }

    pub async fn inspect_holders(&mut self) -> Result<()> {
        let holders = self.holders.clone();
        self.db.write_unsynced(move |tx| holders.iter().try_for_each(|holder| holder.inspect(tx))).await
    }

    pub async fn settle_overdue(&mut self) -> Result<()> {
        if self.may_destroy().await? {
            self.report.settled = self.files.settle_overdue().await?;
        }
        Ok(())
    }

    /// Works until nothing is due, or the store turns out to be down.
    pub async fn empty_queue(&mut self) -> Result<()> {
        let mut has_work = self.may_destroy().await?;
        while has_work {
            let swept = self.files.sweep().await?;
            self.report.swept += swept;
            failpoint::hit("cleanup.swept").await?;
            let batch = if self.is_paused() { None } else { self.files.consume().await? };
            has_work = swept > 0 || batch.is_some();
            self.tally.absorb(batch.unwrap_or_default());
            has_work = has_work && self.ask_again().await?;
        }
        Ok(())
    }

    pub async fn forget_discarded(&mut self) -> Result<()> {
        while self.may_destroy().await?
            && !self.is_paused()
            && let forgotten @ 1.. = self.files.forget_discarded().await?
        {
            self.report.forgotten += forgotten;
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
        match self.may_destroy.clone() {
            Some(known) => known,
            None => self.ask_again().await,
        }
    }

    async fn ask_again(&mut self) -> Result<bool> {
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
