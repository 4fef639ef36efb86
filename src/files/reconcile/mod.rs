//! Reconciliation: compares the store with the rows, finishes what a crash cut short, and reports
//! what it cannot explain. It never deletes a plain file that no row knows.

mod census;
mod mend;
mod report;

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{FutureExt, TryStreamExt};
use uuid::Uuid;

use self::census::Census;
pub use self::report::ReconcileReport;
pub(crate) use self::report::{Finding, Listener};
use super::Files;
use super::model::{File, Holder, inventory, load};
use super::store::{Found, Key, Place};
use crate::db::{ReadTx, Tx};
use crate::error::{Code, Error, Result};
use crate::{alarms, failpoint, jobs};

pub(crate) const JOB: &str = "reconcile";
const ROWS_AT_ONCE: usize = 5000;
const BATCHES_AT_ONCE: usize = 3;

#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Options {
    /// No other process uses the store, so every lease belongs to a dead one.
    pub alone: bool,
    pub dry_run: bool,
}

struct Run<'a, 'b> {
    files: &'a Files,
    options: Options,
    /// The rows are not the whole truth, so bytes are put back and none is removed.
    rewound: bool,
    counts: ReconcileReport,
    first_failure: Option<Error>,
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
    let mut run = Run {
        files,
        options,
        rewound,
        counts: ReconcileReport::default(),
        first_failure: None,
        census: Census::new(),
        listener,
    };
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
    let cause = run.first_failure.map(|error| format!(" The first failure: {error}")).unwrap_or_default();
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
        format!("{unknown} unknown, {missing} missing, {} unsafe, {failed} failed. `attache reconcile --list` names them.{cause}", r#unsafe)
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
    let look = move |tx: &ReadTx<'_>| {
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
        let rows = load(tx, &ids(&batch))?.into_iter().map(|file| (file.id, file)).collect();
        Ok(Sighting { at_rest, others: batch, rows })
    };
    files.db.read(look).await
}

impl Run<'_, '_> {
    fn report(&mut self, finding: Finding, path: &str) {
        self.counts.count(finding);
        (self.listener)(finding, path, None);
    }

    fn note(&mut self, outcome: Result<Option<Finding>>, path: &str) {
        match outcome {
            Ok(None) => {}
            Ok(Some(finding)) => self.report(finding, path),
            Err(error) => {
                self.counts.count(Finding::Failed);
                (self.listener)(Finding::Failed, path, Some(&error));
                self.first_failure.get_or_insert(error);
            }
        }
    }

    async fn examine(&mut self, Sighting { at_rest, others, rows }: Sighting) {
        at_rest.iter().for_each(|key| self.census.saw_bytes(key.file));
        let row_of = |key: Key| rows.get(&key.file).filter(|file| file.key() == key);
        for found in others {
            match found {
                Found::Bytes(key, place) => self.examine_bytes(key, place, row_of(key)).await,
                Found::Thumbnail(..) if self.rewound => {}
                Found::Thumbnail(key, path) => {
                    let outcome = mend::thumbnail(self.files, self.options, row_of(key)).await;
                    self.note(outcome, &path);
                }
                Found::Stranger(path) => self.report(Finding::Unknown, &path),
                Found::Unsafe(path) => self.report(Finding::Unsafe, &path),
                Found::Unreadable(path, error) => self.note(Err(error), &path),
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
        self.note(finding, &key.path(place));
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
            for file in self.files.db.read(move |tx| load(tx, &ids)).await? {
                let outcome = mend::look_for(self.files, &file).await;
                self.note(outcome, &file.key().path(Place::Live));
            }
        }
        Ok(())
    }

    /// A holder reads tables that are not Attaché's, so its failure is a finding and stops nothing else.
    async fn mend_holders(&mut self) {
        let holders = &self.files.holders;
        for holder in holders.iter() {
            let outcome = self.mend_holder(holder).await;
            self.note(outcome.map(|()| None), "the tracked columns");
        }
    }

    async fn mend_holder(&mut self, holder: &Arc<dyn Holder>) -> Result<()> {
        let mut cursor: Option<String> = None;
        loop {
            let (holder, dry_run) = (holder.clone(), self.options.dry_run);
            let page = self
                .files
                .db
                .write_giving_way(move |tx: &Tx<'_>| holder.mend(tx, cursor.as_deref(), dry_run))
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
