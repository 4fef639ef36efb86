//! What a server does besides answering requests.

use std::time::Duration;

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::Attache;
use crate::areas::retention;
use crate::clock::DAY;
use crate::error::{Code, Result};
use crate::maintenance::reconcile::{self, Options};
use crate::maintenance::{jobs, replicas};

const PARTING: Duration = Duration::from_secs(2);

impl Attache {
    /// On a disk, settles what the last process left before any request can see it. A bucket has no
    /// markers and lists slowly, so there `run_in_background` does it.
    pub async fn recover(&self) -> Result<()> {
        let store = &self.files.store;
        if store.has_markers() {
            let alone = store.join(true).await?;
            match self.reconcile(Options { alone, dry_run: false }, &mut |_, _| {}).await {
                // Another replica is at it, or there is no room for the report. Reads can go on.
                Err(error) if matches!(error.code, Code::Conflict | Code::DiskFull) => {
                    log_failure(reconcile::JOB, Err::<(), _>(error))
                }
                outcome => drop(outcome?),
            }
        }
        store.join(false).await.map(drop)
    }

    /// Returns when `stop` is cancelled. A job that is cut off is taken up again as after a crash.
    pub async fn run_in_background(self, stop: CancellationToken) {
        let replica = self.db.new_id();
        let scheduled = async {
            if let Some(interval) = self.config.job_interval {
                tokio::join!(
                    self.keep_cleaning(interval),
                    self.keep_purging(interval),
                    self.keep_reconciling(interval)
                );
            }
        };
        stop.run_until_cancelled(async { tokio::join!(self.keep_beating(replica), scheduled) }).await;
        // So that a copy of the database from before the last change is known to be behind.
        log_failure("counting", timeout(PARTING, self.files.advance_counter()).await.unwrap_or(Ok(())));
        log_failure("leaving", self.db.write(move |tx| replicas::leave(tx, replica)).await);
        // So that the database file of a stopped server is whole by itself.
        log_failure("checkpoint", self.db.empty_log().await.map(drop));
    }

    async fn keep_beating(&self, replica: Uuid) {
        loop {
            log_failure("heartbeat", self.db.write_unsynced(move |tx| replicas::beat(tx, replica)).await);
            log_failure("lease renewal", self.files.renew_leases().await);
            tokio::time::sleep(replicas::HEARTBEAT).await;
        }
    }

    async fn keep_cleaning(&self, interval: Duration) {
        loop {
            log_failure("cleanup", self.cleanup().await);
            let _ = timeout(interval, self.wake.notified()).await;
        }
    }

    async fn keep_purging(&self, interval: Duration) {
        loop {
            log_failure(retention::JOB, jobs::if_due(&self.db, retention::JOB, DAY, self.purge_bin()).await);
            tokio::time::sleep(interval).await;
        }
    }

    async fn keep_reconciling(&self, interval: Duration) {
        let mut due_after = if self.files.store.has_markers() { DAY } else { Duration::ZERO };
        loop {
            let mut ignore = |_, _: &str| {};
            let run = reconcile::run(&self.files, Options::default(), &mut ignore);
            log_failure(reconcile::JOB, jobs::if_due(&self.db, reconcile::JOB, due_after, run).await);
            due_after = DAY;
            tokio::time::sleep(interval).await;
        }
    }
}

fn log_failure<T>(job: &str, outcome: Result<T>) {
    if let Err(error) = outcome {
        tracing::warn!(job, cause = %error, "a job did not finish");
    }
}
