//! Running the jobs of `jobs.rs`, each at its time.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::jobs::{JOBS, When};
use super::{Attache, store_watch};
use crate::db::Tx;
use crate::error::{Code, Result};
use crate::files::reconcile::{self, Options};
use crate::jobs::{self, attempt};
use crate::maintenance::cleanup::{CleanupReport, Round};
use crate::maintenance::replicas::{self, HEARTBEAT};

const PARTING: Duration = Duration::from_secs(2);
const RESTART: Duration = Duration::from_secs(1);
const FIRST_INSPECTION: Duration = Duration::from_secs(20);

impl Attache {
    /// On a disk, settles what the last process left before any request can see it. Tries a bucket's permissions.
    pub async fn recover(&self) -> Result<()> {
        if self.files.is_on_disk() {
            let alone = self.files.join_others(true).await?;
            match self.reconcile(Options { alone, dry_run: false }, &mut |_, _, _| {}).await {
                // Another replica is at it, or there is no room for the report. Reads can go on.
                Err(error) if matches!(error.code, Code::Conflict | Code::DiskFull) => {
                    log_failure(reconcile::JOB, Err(error))
                }
                outcome => drop(outcome?),
            }
        } else {
            // A slow bucket is inspected later.
            let _ = timeout(FIRST_INSPECTION, store_watch::inspect(self)).await;
        }
        self.files.join_others(false).await.map(drop)
    }

    /// Returns when `stop` is cancelled. A job that is cut off is taken up again as after a crash.
    pub async fn run_in_background(self, stop: CancellationToken) {
        let schedules = join_all(JOBS.iter().map(|(name, when)| self.keep_running(name, when)));
        stop.run_until_cancelled(async { tokio::join!(schedules, self.keep_cleaning()) }).await;

        // So that a copy of the database from before the last change is known to be behind.
        log_failure("counting", timeout(PARTING, self.files.advance_counter()).await.unwrap_or(Ok(())));
        let replica = self.replica;
        let leave =
            move |tx: &Tx<'_>| replicas::leave(tx, replica).and_then(|()| store_watch::forget_the_gone(tx));
        log_failure("leaving", self.db.write(leave).await);
        // So that the database file of a stopped server is whole by itself.
        log_failure("checkpoint", self.db.empty_log().await.map(drop));
    }

    /// One round. A job that fails sits out the rest of it, and the first failure is the result.
    pub async fn cleanup(&self) -> Result<CleanupReport> {
        let mut round =
            Round::new(self.db.clone(), self.files.clone(), self.holders.clone(), self.feed.clone());
        let mut failed = BTreeMap::new();
        while round.next_pass() {
            for (index, (name, when)) in JOBS.iter().enumerate() {
                if let When::Cleanup(run) = when
                    && !failed.contains_key(&index)
                    && let Err(error) = attempt(&self.db, name, Some(self.replica), run(&mut round)).await
                {
                    failed.insert(index, error);
                }
            }
        }
        // A round with a failure is not recorded, so that the time of the last whole one shows.
        failed.into_values().next().map_or(Ok(()), Err)?;
        round.finish().await
    }

    async fn keep_cleaning(&self) {
        while let Some(interval) = self.config.job_interval {
            log_failure("cleanup", self.cleanup().await.map(drop));
            let _ = timeout(interval, self.wake.notified()).await;
        }
    }

    /// `attempt` has logged and stored any failure, so none is looked at here.
    async fn keep_running(&self, name: &'static str, when: &When) {
        let (db, mut is_starting) = (&self.db, true);
        loop {
            let pause = match (when, self.config.job_interval) {
                (When::Heartbeat(run), _) => {
                    let _ = attempt(db, name, Some(self.replica), run(self)).await;
                    HEARTBEAT
                }
                (When::Watch(run), _) => return run(self).await,
                (When::Service(run), _) => {
                    let (mut service, replica) = (run(self), Some(self.replica));
                    // It never succeeds, so it counts as well for as long as it keeps going.
                    let a_while = async { timeout(HEARTBEAT, &mut service).await.unwrap_or(Ok(())) };
                    if attempt(db, name, replica, a_while.boxed()).await.is_ok() {
                        let _ = attempt(db, name, replica, service).await;
                    }
                    RESTART
                }
                (When::Every(span, run), Some(interval)) => {
                    let job = async {
                        match attempt(db, name, None, run(self)).await {
                            Ok(()) => db.write_unsynced(move |tx| jobs::finished(tx, name)).await,
                            Err(_) => Ok(()),
                        }
                    };
                    log_failure(name, jobs::if_due(db, name, span(self, is_starting), job).await.map(drop));
                    interval
                }
                (When::Every(..), None) | (When::Cleanup(_), _) => return,
            };
            is_starting = false;
            sleep(pause).await;
        }
    }
}

fn log_failure(job: &str, outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::warn!(job, cause = %error, "a job did not finish");
    }
}
