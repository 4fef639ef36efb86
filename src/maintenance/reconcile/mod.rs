//! Reconciliation: compares the store with the rows, finishes what a crash cut short, and reports
//! what it cannot explain. It never deletes a plain file that no row knows.

mod census;
mod mend;

use std::collections::HashMap;

use futures_util::{FutureExt, TryStreamExt};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use self::census::Census;
use super::jobs;
use crate::db::Tx;
use crate::error::{Code, Result};
use crate::files::{self, File, Files, inventory};
use crate::store::{Found, Key, Place};
use crate::{alarms, failpoint};

pub(crate) const JOB: &str = "reconcile";
const ROWS_AT_ONCE: usize = 5000;
const BATCHES_AT_ONCE: usize = 3;

#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Options {
    /// No other process uses the store, so every lease belongs to a dead one.
    pub alone: bool,
    pub dry_run: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Finding {
    Promoted,
    StagingPurged,
    Restored,
    QuarantinePurged,
    Unknown,
    Missing,
    Unsafe,
    Failed,
}

/// What a reconciliation found.
#[derive(Debug, Default, Clone, Copy, Serialize, ToSchema)]
#[non_exhaustive]
pub struct ReconcileReport {
    /// Committed files whose promotion was cut short.
    pub promoted: u64,
    /// Files of requests that died.
    pub staging_purged: u64,
    /// Files whose erasure or retirement did not commit, and references that changed unseen.
    pub restored: u64,
    /// Erased files whose purge was cut short.
    pub quarantine_purged: u64,
    /// Plain files that no row knows. They are kept.
    pub unknown: u64,
    /// Rows whose bytes are under none of their names, and ids in tracked columns that name no usable file.
    pub missing: u64,
    /// Links and special files.
    pub r#unsafe: u64,
    /// Actions that failed. Their markers stay for the next run.
    pub failed: u64,
}

impl ReconcileReport {
    /// Whether something is unknown, missing, unsafe or failed.
    pub fn needs_review(&self) -> bool {
        self.unknown + self.missing + self.r#unsafe + self.failed > 0
    }
}

/// Gets each finding with its path in the store. Paths go nowhere else, and never to the log.
pub(crate) type Listener<'a> = dyn FnMut(Finding, &str) + Send + 'a;

struct Run<'a, 'b> {
    files: &'a Files,
    options: Options,
    /// The rows are not the whole truth, so bytes are put back and none is removed.
    rewound: bool,
    counts: ReconcileReport,
    census: Census,
    listener: &'a mut Listener<'b>,
}

pub(crate) async fn run(
    files: &Files,
    options: Options,
    listener: &mut Listener<'_>,
) -> Result<ReconcileReport> {
    let current = if options.dry_run {
        files.require_current_database().await.map(drop)
    } else {
        files.advance_counter().await
    };
    let rewound = current.as_ref().is_err_and(|error| error.code == Code::DatabaseRewound);
    if !rewound {
        current?;
    }
    let mut run =
        Run { files, options, rewound, counts: ReconcileReport::default(), census: Census::new(), listener };
    // As tasks, or a read would hold its connection and run into its timeout while a batch is examined.
    let look_up = |batch| tokio::spawn(with_rows(files.clone(), batch)).map(|rows| rows?);
    let mut scan = files.store.scan().map_ok(look_up).try_buffered(BATCHES_AT_ONCE);
    while let Some(sighting) = scan.try_next().await? {
        run.examine(sighting).await;
    }
    failpoint::hit("reconcile.scanned").await?;
    run.find_missing().await?;
    run.mend_holders().await;
    let counts = run.counts;
    let ReconcileReport {
        promoted,
        staging_purged,
        restored,
        quarantine_purged,
        unknown,
        missing,
        r#unsafe,
        failed,
    } = counts;
    tracing::info!(
        promoted,
        staging_purged,
        restored,
        quarantine_purged,
        unknown,
        missing,
        "unsafe" = r#unsafe,
        failed,
        "reconciled"
    );
    if options.dry_run {
        return Ok(counts);
    }
    let alarm = counts.needs_review().then(|| {
        format!("{unknown} unknown, {missing} missing, {} unsafe, {failed} failed. `attache reconcile --list` names them.", r#unsafe)
    });
    if let Some(alarm) = &alarm {
        tracing::error!("the store needs review: {alarm}");
    }
    files
        .db
        .write(move |tx| alarms::set(tx, JOB, alarm.as_deref()).and(jobs::record(tx, JOB, &counts)))
        .await?;
    Ok(counts)
}

/// A batch of names, with what the database knows of them.
struct Sighting {
    /// Nearly all: files whose bytes are where they belong, with nothing under way.
    at_rest: Vec<Key>,
    others: Vec<Found>,
    rows: HashMap<Uuid, File>,
}

/// Rows are read after the names were seen, and every writer makes its row before its bytes.
async fn with_rows(files: Files, mut batch: Vec<Found>) -> Result<Sighting> {
    let look = move |tx: &Tx<'_>| {
        let ids =
            |batch: &[Found]| batch.iter().filter_map(Found::key).map(|key| key.file).collect::<Vec<_>>();
        let (resting, mut at_rest) = (inventory::at_rest(tx, &ids(&batch))?, Vec::new());
        batch.retain(|found| match found {
            Found::Bytes(key, Place::Live) if resting.binary_search(key).is_ok() => {
                at_rest.push(*key);
                false
            }
            _ => true,
        });
        let rows = files::load(tx, &ids(&batch))?.into_iter().map(|file| (file.id, file)).collect();
        Ok(Sighting { at_rest, others: batch, rows })
    };
    files.db.read(look).await
}

impl Run<'_, '_> {
    fn report(&mut self, finding: Finding, path: &str) {
        let counts = &mut self.counts;
        *match finding {
            Finding::Promoted => &mut counts.promoted,
            Finding::StagingPurged => &mut counts.staging_purged,
            Finding::Restored => &mut counts.restored,
            Finding::QuarantinePurged => &mut counts.quarantine_purged,
            Finding::Unknown => &mut counts.unknown,
            Finding::Missing => &mut counts.missing,
            Finding::Unsafe => &mut counts.r#unsafe,
            Finding::Failed => &mut counts.failed,
        } += 1;
        (self.listener)(finding, path);
    }

    async fn examine(&mut self, Sighting { at_rest, others, rows }: Sighting) {
        at_rest.iter().for_each(|key| self.census.saw_bytes(key.file));
        let row_of = |key: Key| rows.get(&key.file).filter(|file| file.key() == key);
        for found in others {
            match found {
                Found::Bytes(key, place) => self.examine_bytes(key, place, row_of(key)).await,
                Found::Thumbnail(..) if self.rewound => {}
                Found::Thumbnail(key, path) => {
                    if let Some(finding) = mend::thumbnail(self.files, self.options, row_of(key)).await {
                        self.report(finding, &path);
                    }
                }
                Found::Stranger(path) => self.report(Finding::Unknown, &path),
                Found::Unsafe(path) => self.report(Finding::Unsafe, &path),
                Found::Unreadable(path) => self.report(Finding::Failed, &path),
            }
        }
    }

    async fn examine_bytes(&mut self, key: Key, place: Place, row: Option<&File>) {
        if row.is_some_and(File::must_have_bytes) {
            self.census.saw_bytes(key.file);
        }
        let finding = match self.rewound {
            true => mend::put_back(self.files, self.options, place, row).await,
            false => mend::mend(self.files, self.options, key, place, row).await,
        };
        if let Some(finding) = finding.unwrap_or(Some(Finding::Failed)) {
            self.report(finding, &key.path(place));
        }
    }

    async fn find_missing(&mut self) -> Result<()> {
        let mut after = Uuid::nil();
        while let Some(ids) = self.rows_with_bytes(&mut after).await? {
            ids.into_iter().for_each(|id| self.census.saw_row(id));
        }
        after = Uuid::nil();
        while !self.census.agrees()
            && let Some(mut ids) = self.rows_with_bytes(&mut after).await?
        {
            ids.retain(|id| self.census.doubts(*id));
            for file in self.files.db.read(move |tx| files::load(tx, &ids)).await? {
                if let Some(finding) = mend::look_for(self.files, &file).await {
                    self.report(finding, &file.key().path(Place::Live));
                }
            }
        }
        Ok(())
    }

    /// A holder reads tables that are not Attaché's, so its failure is a finding and stops nothing else.
    async fn mend_holders(&mut self) {
        for holder in 0..self.files.holders.len() {
            if let Err(error) = self.mend_holder(holder).await {
                self.report(Finding::Failed, &error.detail);
            }
        }
    }

    async fn mend_holder(&mut self, holder: usize) -> Result<()> {
        let mut cursor: Option<String> = None;
        loop {
            let (files, dry_run) = (self.files.clone(), self.options.dry_run);
            let page = self
                .files
                .db
                .write(move |tx| files.holders[holder].mend(tx, cursor.as_deref(), dry_run))
                .await?;
            page.mended.iter().for_each(|place| self.report(Finding::Restored, place));
            page.dangling.iter().for_each(|place| self.report(Finding::Missing, place));
            cursor = page.next;
            if cursor.is_none() {
                return Ok(());
            }
        }
    }

    async fn rows_with_bytes(&mut self, after: &mut Uuid) -> Result<Option<Vec<Uuid>>> {
        let from = *after;
        let ids = self.files.db.read(move |tx| inventory::with_bytes(tx, from, ROWS_AT_ONCE)).await?;
        let Some(last) = ids.last() else { return Ok(None) };
        *after = *last;
        Ok(Some(ids))
    }
}
