//! Importing batches: what is in already is passed over, and one refused file does not hold up the rest.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::holders::Holders;
use super::ledger::{self, Imported, Receipt};
use super::plan::{Folder, Item};
use super::rehearsal;
use super::report::{Report, Status};
use super::source::{Reader, check_hash};
use crate::db::Tx;
use crate::error::{Code, Error, Result};
use crate::failpoint;
use crate::files::{File, Sent};
use crate::metadata::Metadata;
use crate::transfer::Remark;

/// Before each further attempt at a batch that the store or the database did not answer.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

pub(super) struct Importer {
    pub holders: Holders,
    pub dry_run: bool,
}

/// Whether the fault is one file's. Any other would meet the next file too.
fn is_refusal(error: &Error) -> bool {
    error.code.status() < 500 && !matches!(error.code, Code::TenantErasing | Code::Conflict)
}

impl Importer {
    /// The batches are all for one place.
    pub async fn import(&self, batches: Vec<Vec<Item>>, stop: &CancellationToken) -> Report {
        let mut report = Report::default();
        let mut waiting: Vec<&[Item]> = batches.iter().rev().map(Vec::as_slice).collect();
        while let Some(items) = waiting.pop().filter(|_| !stop.is_cancelled()) {
            match (self.persist(items, report.imported).await, items) {
                (Ok(part), _) => report.absorb(part),
                (Err(error), _) if !is_refusal(&error) => {
                    report.stopped = Some(error.detail);
                    stop.cancel();
                }
                (Err(refusal), [only]) => report.skipped.push(only.remark(refusal)),
                // A batch is all or nothing, and does not say which file was at fault.
                (Err(_), _) => waiting.extend(items.chunks(1).rev()),
            }
        }
        report
    }

    pub async fn make_folders(&self, folders: Vec<Folder>) -> Report {
        let mut report = Report::default();
        for Folder { line, area, folder, notes } in folders.into_iter().filter(|_| !self.dry_run) {
            match self
                .holders
                .app
                .areas
                .make_folders(self.holders.area(&area), &folder, notes.past, notes.metadata)
                .await
            {
                Ok(()) => {}
                Err(refusal) if is_refusal(&refusal) => {
                    report.skipped.push(Remark::about(folder, line, refusal))
                }
                Err(error) => return Report { stopped: Some(error.detail), ..report },
            }
        }
        report
    }

    /// One slow answer must not end hours of work. If the commit happened after all, the ledger says so.
    async fn persist(&self, items: &[Item], before: u64) -> Result<Report> {
        for pause in PAUSES {
            match self.attempt(items, before).await {
                Err(error) if error.code.status() == 503 => tokio::time::sleep(pause).await,
                outcome => return outcome,
            }
        }
        self.attempt(items, before).await
    }

    /// `before` is how many new files this run has given the place so far.
    async fn attempt(&self, items: &[Item], before: u64) -> Result<Report> {
        let (mut report, mut new) = (Report::default(), Vec::new());
        let earlier = self.in_ledger(items.iter()).await?;
        for item in items {
            match same_content(item, earlier.get(&item.identity)).await? {
                Some(imported) => report.add(item, Status::AlreadyImported, Some(imported)),
                None => new.push(item),
            }
        }
        let Some(first) = new.first() else { return Ok(report) };
        if self.dry_run {
            rehearsal::check(&self.holders, &new, before as usize).await?;
            new.iter().for_each(|item| report.add(item, Status::WouldImport, None));
            return Ok(report);
        }
        let receipt = Receipt::new(self.holders.caller.tenant(), &new);
        let expected: Vec<_> = new.iter().map(|item| item.blake3.clone()).collect();
        let also = move |tx: &Tx<'_>, files: &[File]| {
            expected.iter().zip(files).try_for_each(|(hash, file)| {
                check_hash(hash.as_deref(), file.traits.sent_blake3.as_ref().unwrap_or(&file.blake3))
            })?;
            receipt.write(tx, files)
        };
        let sources = Reader::new(new.iter().map(|item| (item.name.clone(), item.source.clone())));
        let metadata = new.iter().map(|item| Metadata::default().patched(item.notes.metadata.as_ref()));
        self.holders
            .add(
                first,
                &mut Sent::new(sources).with_metadata(metadata.collect::<Result<_>>()?),
                Arc::new(also),
            )
            .await?;
        failpoint::hit("import.committed").await?;
        // From the ledger, so that this run says what any later one will.
        let written = self.in_ledger(new.iter().copied()).await?;
        for item in new {
            report.add(item, Status::Imported, same_content(item, written.get(&item.identity)).await?);
        }
        Ok(report)
    }

    async fn in_ledger(&self, items: impl Iterator<Item = &Item>) -> Result<HashMap<String, Vec<Imported>>> {
        let identities: Vec<String> = items.map(|item| item.identity.clone()).collect();
        let tenant = self.holders.caller.tenant();
        self.holders.app.db.read(move |tx| ledger::find(tx, tenant, &identities)).await
    }
}

/// A source that was copied or touched since is read again: it may be another file of the same name.
async fn same_content<'a>(
    item: &Item,
    candidates: Option<&'a Vec<Imported>>,
) -> Result<Option<&'a Imported>> {
    let Some(candidates) = candidates else { return Ok(None) };
    if let Some(untouched) = candidates.iter().find(|it| it.stamp == item.source.stamp) {
        return Ok(Some(untouched));
    }
    let hash = item.source.blake3().await?;
    Ok(candidates.iter().find(|it| it.file.blake3 == hash))
}
