//! Reading files back and comparing them with their hashes. It reports damage and changes no file.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use futures_util::TryStreamExt;
use serde::Serialize;
use tokio::time::Instant;
use uuid::Uuid;

use crate::db::{Db, Tx};
use crate::error::{Code, Result};
use crate::files::{self, BATCH, File, Files, Watcher, inventory};
use crate::{alarms, failpoint, jobs};

const JOB: &str = "verify";
/// What a small file counts for against the rate, since it costs the disk a seek all the same.
const LEAST_COST: u64 = 64 * 1024;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Options {
    /// The chance, from 0 to 1, that a file is read. Each run picks anew.
    pub share: f64,
    pub bytes_per_second: Option<u64>,
}

#[derive(Debug, Default, Clone, Copy, Serialize)]
pub(crate) struct VerifyReport {
    pub files: u64,
    pub bytes: u64,
    pub damaged: u64,
}

pub(crate) async fn run(
    db: &Db,
    files: &Files,
    options: Options,
    watcher: &dyn Watcher,
) -> Result<VerifyReport> {
    let (mut report, mut after, lottery) = (VerifyReport::default(), Uuid::nil(), RandomState::new());
    failpoint::hit("verify.started").await?;
    let mut pace = Pace { bytes_per_second: options.bytes_per_second, free_at: Instant::now() };
    loop {
        let mut ids = db.read(move |tx| inventory::with_bytes(tx, after, BATCH)).await?;
        let Some(&last) = ids.last() else { break };
        after = last;
        ids.retain(|id| lottery.hash_one(id) as f64 <= options.share * u64::MAX as f64);
        for file in db.read(move |tx| files::load(tx, &ids)).await?.iter().filter(|it| it.must_have_bytes()) {
            match read_back(files, file, &mut pace, watcher).await {
                Ok(()) => {}
                Err(error) if error.code == Code::NotFound => continue,
                Err(error) => {
                    watcher.damage(&files.damage(file, error).await?);
                    report.damaged += 1;
                }
            }
            (report.files, report.bytes) = (report.files + 1, report.bytes + file.size);
            watcher.advance(1, 0);
        }
    }

    let damaged = report.damaged;
    let alarm = (damaged > 0).then(|| format!("{damaged} damaged. `attache verify` names them."));
    // Only a run over everything can say that nothing is damaged.
    let decisive = alarm.is_some() || options.share >= 1.0;
    let record = move |tx: &Tx<'_>| {
        decisive.then(|| alarms::set(tx, JOB, alarm.as_deref())).transpose()?;
        jobs::record(tx, JOB, &report)
    };
    db.write(record).await.map(|()| report)
}

async fn read_back(files: &Files, file: &File, pace: &mut Pace, watcher: &dyn Watcher) -> Result<()> {
    pace.spend(LEAST_COST.saturating_sub(file.size)).await;
    let mut chunks = files.verify(file).await?;
    while let Some(length) = chunks.try_next().await? {
        watcher.advance(0, length);
        pace.spend(length).await;
    }
    Ok(())
}

struct Pace {
    bytes_per_second: Option<u64>,
    free_at: Instant,
}

impl Pace {
    async fn spend(&mut self, bytes: u64) {
        /// Time that a slow stretch has left unused is not made up for in a burst longer than this.
        const BURST: Duration = Duration::from_millis(100);
        let Some(rate) = self.bytes_per_second else { return };
        self.free_at =
            self.free_at.max(Instant::now() - BURST) + Duration::from_secs_f64(bytes as f64 / rate as f64);
        if self.free_at > Instant::now() {
            tokio::time::sleep_until(self.free_at).await;
        }
    }
}
