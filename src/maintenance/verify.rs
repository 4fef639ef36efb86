//! Reading files back and comparing them with their hashes. It reports damage and changes no file.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use futures_util::TryStreamExt;
use serde::Serialize;
use tokio::time::Instant;
use uuid::Uuid;

use super::jobs;
use crate::db::Tx;
use crate::error::{Code, Error, Result};
use crate::files::{self, BATCH, Fate, File, Files, inventory};
use crate::store::Place;
use crate::{alarms, failpoint};

const JOB: &str = "verify";
/// What a small file counts for against the rate, since it costs the disk a seek all the same.
const LEAST_COST: u64 = 64 * 1024;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Options {
    /// The chance, from 0 to 1, that a file is read. Each run picks anew.
    pub share: f64,
    pub bytes_per_second: Option<u64>,
}

/// A file whose bytes are missing, unreadable, or not what they were.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Damage {
    pub file: Uuid,
    pub holder: Option<String>,
    /// In the store.
    pub path: String,
    pub reason: String,
}

impl Damage {
    pub(super) fn of(file: &File, error: Error) -> Self {
        let place = if let Fate::At(place) = file.fate(file.changed_at) { place } else { Place::Live };
        Self {
            file: file.id,
            holder: file.holder.clone(),
            path: file.key().path(place),
            reason: error.detail,
        }
    }
}

#[derive(Debug, Default, Clone, Copy, Serialize)]
pub(crate) struct VerifyReport {
    pub files: u64,
    pub bytes: u64,
    pub damaged: u64,
}

/// Hears of the files and bytes that are done, and of each damaged file.
pub(crate) trait Watcher: Sync {
    fn expect(&self, bytes: u64);
    fn advance(&self, files: u64, bytes: u64);
    fn damage(&self, damage: &Damage);
}

pub(crate) async fn run(files: &Files, options: Options, watcher: &dyn Watcher) -> Result<VerifyReport> {
    let (mut report, mut after, lottery) = (VerifyReport::default(), Uuid::nil(), RandomState::new());
    failpoint::hit("verify.started").await?;
    let mut pace = Pace { bytes_per_second: options.bytes_per_second, free_at: Instant::now() };
    loop {
        let mut ids = files.db.read(move |tx| inventory::with_bytes(tx, after, BATCH)).await?;
        let Some(&last) = ids.last() else { break };
        after = last;
        ids.retain(|id| lottery.hash_one(id) as f64 <= options.share * u64::MAX as f64);
        for file in
            files.db.read(move |tx| files::load(tx, &ids)).await?.iter().filter(|it| it.must_have_bytes())
        {
            match read_back(files, file, &mut pace, watcher).await {
                Ok(()) => {}
                Err(error) if error.code == Code::NotFound => continue,
                Err(error) => {
                    // A store that is down has no damaged files.
                    files.store.identity().await?;
                    report.damaged += 1;
                    watcher.damage(&Damage::of(file, of_one_file(error)?));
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
    files.db.write(record).await.map(|()| report)
}

/// Passes on an error that is about one file's bytes, and fails with any other.
pub(super) fn of_one_file(error: Error) -> Result<Error> {
    match error.code {
        Code::BytesMissing | Code::BytesDamaged | Code::UnsafePath | Code::StoreUnavailable => Ok(error),
        _ => Err(error),
    }
}

async fn read_back(files: &Files, file: &File, pace: &mut Pace, watcher: &dyn Watcher) -> Result<()> {
    pace.spend(LEAST_COST.saturating_sub(file.size)).await;
    let mut bytes = files.read_verified(file).await?;
    while let Some(chunk) = bytes.try_next().await? {
        watcher.advance(0, chunk.len() as u64);
        pace.spend(chunk.len() as u64).await;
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
