//! Making a backup beside running servers: the rows of one moment, then the bytes that they name.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;
use uuid::Uuid;

use super::rows::Scratch;
use super::{ROWS, RUN};
use crate::db::{Db, Tx, copy, meta, params};
use crate::error::{Code, Error, Result};
use crate::files::backup::{BackupBytes, Copied, Earlier, next_page};
use crate::files::{self, Files, Watcher, inventory};
use crate::{events, failpoint, feed, jobs, webhooks};

const JOB: &str = "backup";

#[derive(Debug, Serialize)]
pub(crate) struct BackupReport {
    #[serde(flatten)]
    pub copied: Copied,
    /// Erased while the backup ran.
    pub left_out: u64,
    /// In the earlier backup, and no longer in the deployment.
    pub removed: u64,
}

/// Until the last step, the directory still holds the earlier backup, whole.
pub(crate) async fn make(
    db: &Db,
    files: &Files,
    directory: &Path,
    earlier: Earlier,
    watcher: &dyn Watcher,
) -> Result<BackupReport> {
    // The backup may hold the only rows of the newer files.
    files.require_current_database().await?;
    let bytes = BackupBytes::claim(files, directory).await?;
    require_descent(db, directory).await?;
    let rows = Scratch::new(directory.join("unfinished"), None).await?;
    db.copy_to(&rows.db, rows.tables.clone(), put_at_rest).await?;
    rows.leave_out(rows.db.read(inventory::without_a_future).await?).await?;
    failpoint::hit("backup.rows_copied").await?;

    watcher.expect(rows.totals().await?.1);
    let (mut copied, mut damaged) = bytes.fill(&rows.db, files, earlier, watcher).await?;
    failpoint::hit("backup.bytes_copied").await?;
    let erased = leave_out_erased(db, &rows, &bytes).await?;
    damaged.retain(|damage| !erased.contains(&damage.file));
    damaged.iter().for_each(|damage| watcher.damage(damage));
    if !damaged.is_empty() {
        return Err(Code::BytesMissing.because(format!(
            "No backup was made, and any earlier one is unchanged: {} missing or damaged. Put them back, or erase them.",
            damaged.len()
        )));
    }

    let run = rows.db.read(|tx| meta::get(tx, RUN)).await?.unwrap_or_default();
    db.write(move |tx| meta::set(tx, &published(&run), "")).await?;
    rows.publish(directory.join(ROWS)).await?;
    failpoint::hit("backup.published").await?;
    (copied.files, copied.bytes) = rows.totals().await?;
    let report =
        BackupReport { copied, left_out: erased.len() as u64, removed: bytes.prune(&rows.db).await? };
    let summary = serde_json::to_value(&report)?;
    db.write(move |tx| jobs::record(tx, JOB, &summary)).await?;
    Ok(report)
}

/// In the deployment's `meta`, for each run that got as far as replacing a backup's rows.
fn published(run: &str) -> String {
    format!("{RUN}/{run}")
}

/// A machine that was rolled back, store and all, is older than its backup, and would prune the only
/// copy of the newer files.
async fn require_descent(db: &Db, directory: &Path) -> Result<()> {
    let rows = directory.join(ROWS);
    if !rows.exists() {
        return Ok(());
    }
    let run = copy::meta_of(&rows, RUN).map_err(|error| Error::unusable(&rows, error))?.unwrap_or_default();
    db.read(move |tx| meta::get(tx, &published(&run))).await?.map(drop).ok_or_else(|| {
        Code::Misconfigured.because(format!(
            "{} is newer than this database, and may hold files that it lacks. Restore from it, or back up \
             into another directory. Nothing was changed.",
            directory.display()
        ))
    })
}

/// Drops what only meant something to the processes that were running.
fn put_at_rest(tx: &Tx<'_>) -> Result<()> {
    tx.submit(
        "UPDATE files SET claim = NULL, quarantined_until = NULL, settle_at = NULL
         WHERE COALESCE(claim, quarantined_until, settle_at) IS NOT NULL",
        params![],
    )?;
    // As after `attache.untrack`: the files stay attached, and `attache.track` takes them over again.
    tx.submit("UPDATE record_files SET column_id = NULL WHERE column_id IS NOT NULL", params![])?;
    // PostgreSQL hands out the keys of the outbox itself, so that table has to come back empty.
    events::end_cursors(tx)?;
    while feed::number_batch(tx, webhooks::queue::add_new)? {}
    meta::set(tx, RUN, &tx.new_id().to_string())
}

/// Also makes the names of all other files durable.
async fn leave_out_erased(db: &Db, rows: &Scratch, bytes: &BackupBytes) -> Result<HashSet<Uuid>> {
    let (mut erased, mut after) = (HashSet::new(), Uuid::nil());
    while let Some(page) = next_page(&rows.db, &mut after).await? {
        let ids = files::ids(&page);
        let gone = db.read(move |tx| inventory::erased_among(tx, ids)).await?;
        bytes.make_durable(&page).await?;
        erased.extend(&gone);
        rows.leave_out(gone).await?;
    }
    Ok(erased)
}
