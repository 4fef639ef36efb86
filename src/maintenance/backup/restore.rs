//! Restoring a backup into an empty deployment: the bytes first, then all rows in one transaction.

use std::path::Path;

use super::rows::Scratch;
use super::{ROWS, RUN};
use crate::db::{Db, ReadTx, Tx, meta, params};
use crate::error::{Code, Result};
use crate::files::backup::{BackupBytes, Copied};
use crate::files::{Files, Watcher, remind_of_later_holds, usage};
use crate::{events, failpoint, webhooks};

/// In the target's `meta` until the rows are there, with the run that is being restored.
const UNFINISHED: &str = "restoring";
/// The rest of `meta` is the old pairing's.
const KEPT_META: &str = "token_secret";

pub(crate) struct Backup {
    rows: Scratch,
    bytes: BackupBytes,
    run: String,
}

/// Keeps half a restore from being served as an empty deployment.
pub(crate) fn require_whole(tx: &ReadTx<'_>) -> Result<()> {
    meta::get(tx, UNFINISHED)?.map_or(Ok(()), |_| {
        Err(Code::Misconfigured.because("A restore into this deployment did not finish. Run it again."))
    })
}

impl Backup {
    /// Only reads `directory`. `scratch` is a directory for a working copy of the rows.
    pub async fn open(directory: &Path, scratch: &Path) -> Result<Self> {
        let no_backup =
            || Code::Misconfigured.because(format!("{} holds no finished backup.", directory.display()));
        if !directory.join(ROWS).is_file() {
            return Err(no_backup());
        }
        let bytes = BackupBytes::open(directory).await?.ok_or_else(no_backup)?;
        let rows = Scratch::new(scratch.to_owned(), Some(&directory.join(ROWS))).await?;
        let run = rows.db.read(|tx| meta::get(tx, RUN)).await?.ok_or_else(no_backup)?;
        rows.db.write(|tx| tx.submit("DELETE FROM meta WHERE key <> ?1", params![KEPT_META])).await?;
        Ok(Self { rows, bytes, run })
    }

    /// Marks the target as this backup's, if it is empty or holds an unfinished restore of the same.
    pub async fn claim(&self, db: &Db, target: &Files) -> Result<()> {
        let not_empty = |part| {
            Code::Conflict
                .because(format!("The {part} is not empty. Restore into a new one. Nothing was changed."))
        };
        if db.installed_version().await? > 0 {
            match db.read(|tx| meta::get(tx, UNFINISHED)).await? {
                Some(run) if run == self.run => return Ok(()),
                Some(_) => {
                    return Err(Code::Conflict.because(
                        "The target holds an unfinished restore of another backup, or of this one before it was \
                         brought up to date. Empty the database and the store, or restore into new ones.",
                    ));
                }
                None => {}
            }
            let used = "SELECT 1 FROM meta UNION ALL SELECT 1 FROM tenants UNION ALL SELECT 1 FROM tracked_columns LIMIT 1";
            if db.read(move |tx| tx.exists(used, params![])).await? {
                return Err(not_empty("database"));
            }
        }
        if !target.has_unused_store().await? {
            return Err(not_empty("store"));
        }
        db.migrate().await?;
        let run = self.run.clone();
        db.write(move |tx| meta::set(tx, UNFINISHED, &run)).await
    }

    /// A damaged file gets its row and no bytes, so that one of them does not cost all the others.
    pub async fn restore(&self, db: &Db, target: &Files, watcher: &dyn Watcher) -> Result<Copied> {
        let (files, bytes) = self.rows.totals().await?;
        watcher.expect(bytes);
        let (copied, damaged) = self.bytes.restore(&self.rows.db, target, watcher).await?;
        damaged.iter().for_each(|damage| watcher.damage(damage));
        failpoint::hit("restore.bytes_copied").await?;

        let finish = |tx: &Tx<'_>| {
            usage::recount(tx)?;
            events::end_cursors(tx)?;
            remind_of_later_holds(tx)?;
            webhooks::upkeep::hold_all(tx)?;
            meta::remove(tx, UNFINISHED)
        };
        self.rows.db.copy_to(db, self.rows.tables.clone(), finish).await?;
        Ok(Copied { files, bytes, damaged: damaged.len() as u64, ..copied })
    }
}
