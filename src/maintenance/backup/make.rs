//! Making a backup beside running servers: the rows of one moment, then the bytes that they name.

use std::collections::HashSet;
use std::path::Path;

use futures_util::TryStreamExt;
use serde::Serialize;
use uuid::Uuid;

use super::rows::Scratch;
use super::{BYTES, Copied, Earlier, ROWS, RUN, copy_bytes, next_page, unusable};
use crate::db::{Db, Tx, copy, meta, params};
use crate::error::{Code, Error, Result};
use crate::files::{self, Files, inventory};
use crate::maintenance::jobs;
use crate::maintenance::verify::Watcher;
use crate::store::{Disk, Found, Move, Place, Store};
use crate::{failpoint, private_directory};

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
    files: &Files,
    directory: &Path,
    earlier: Earlier,
    watcher: &dyn Watcher,
) -> Result<BackupReport> {
    // The backup may hold the only rows of the newer files.
    files.require_current_database().await?;
    let bytes = claim(files, directory).await?;
    require_descent(&files.db, directory).await?;
    let rows = Scratch::new(directory.join("unfinished"), None).await?;
    files.db.copy_to(&rows.db, rows.tables.clone(), put_at_rest).await?;
    rows.leave_out(rows.db.read(inventory::without_a_future).await?).await?;
    failpoint::hit("backup.rows_copied").await?;

    watcher.expect(rows.totals().await?.1);
    let (mut copied, mut damaged) =
        copy_bytes((&rows.db, files), (&bytes, earlier), |_| Place::Live, watcher).await?;
    failpoint::hit("backup.bytes_copied").await?;
    let erased = leave_out_erased(files, &rows, &bytes).await?;
    damaged.retain(|damage| !erased.contains(&damage.file));
    damaged.iter().for_each(|damage| watcher.damage(damage));
    if !damaged.is_empty() {
        return Err(Code::BytesMissing.because(format!(
            "No backup was made, and any earlier one is unchanged: {} missing or damaged. Put them back, or erase them.",
            damaged.len()
        )));
    }

    let run = rows.db.read(|tx| meta::get(tx, RUN)).await?.unwrap_or_default();
    files.db.write(move |tx| meta::set(tx, &published(&run), "")).await?;
    rows.publish(directory.join(ROWS)).await?;
    failpoint::hit("backup.published").await?;
    (copied.files, copied.bytes) = rows.totals().await?;
    let report =
        BackupReport { copied, left_out: erased.len() as u64, removed: prune(&rows.db, &bytes).await? };
    let summary = serde_json::to_value(&report)?;
    files.db.write(move |tx| jobs::record(tx, JOB, &summary)).await?;
    Ok(report)
}

/// Opens the store of a directory that is empty, or is this deployment's backup, and locks it.
async fn claim(files: &Files, directory: &Path) -> Result<Disk> {
    let refusal = |fault: &str| {
        Code::Misconfigured.because(format!("{} {fault}. Nothing was changed.", directory.display()))
    };
    let ours = format!("backup of {}", files.store.identity().await?.unwrap_or_default());
    let bytes = Disk::new(&directory.join(BYTES));
    match bytes.identity().await? {
        Some(theirs) if theirs != ours => {
            return Err(refusal(
                "is the backup of another deployment, or its id is damaged. Name a new directory",
            ));
        }
        Some(_) => {}
        None => {
            private_directory::create(directory)?;
            let mut names =
                directory.read_dir().map_err(unusable(directory))?.flatten().map(|entry| entry.file_name());
            let started = directory.join(BYTES).exists();
            if names.any(|name| name != "lost+found" && name != BYTES) || started && !bytes.is_empty().await?
            {
                return Err(refusal("is neither empty nor a backup"));
            }
            bytes.adopt(&ours).await?;
        }
    }
    if bytes.join(true).await? {
        Ok(bytes)
    } else {
        Err(refusal("was in use by another backup or a restore"))
    }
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
    meta::set(tx, RUN, &tx.new_id().to_string())
}

/// Also makes the names of all other files durable.
async fn leave_out_erased(files: &Files, rows: &Scratch, bytes: &Disk) -> Result<HashSet<Uuid>> {
    let (mut erased, mut after) = (HashSet::new(), Uuid::nil());
    while let Some(page) = next_page(&rows.db, &mut after).await? {
        let ids = files::ids(&page);
        let gone = files.db.read(move |tx| inventory::erased_among(tx, ids)).await?;
        let moves =
            page.iter().map(|file| Move { key: file.key(), to: Some(Place::Live), purge_thumbnails: false });
        bytes.carry_out(moves.collect()).await.into_iter().collect::<Result<Vec<bool>, Error>>()?;
        erased.extend(&gone);
        rows.leave_out(gone).await?;
    }
    Ok(erased)
}

/// Removes the bytes that no row names, so that an erasure reaches the backup too.
async fn prune(rows: &Db, bytes: &Disk) -> Result<u64> {
    let (mut removed, mut scan) = (0, bytes.scan());
    while let Some(found) = scan.try_next().await? {
        let keys: Vec<_> = found
            .into_iter()
            .filter_map(|it| if let Found::Bytes(key, _) = it { Some(key) } else { None })
            .collect();
        let ids: Vec<Uuid> = keys.iter().map(|key| key.file).collect();
        let kept: HashSet<Uuid> =
            rows.read(move |tx| files::load(tx, &ids)).await?.iter().map(|file| file.id).collect();
        let spare = keys.into_iter().filter(|key| !kept.contains(&key.file));
        for purged in
            bytes.carry_out(spare.map(|key| Move { key, to: None, purge_thumbnails: false }).collect()).await
        {
            removed += u64::from(purged?);
        }
    }
    Ok(removed)
}
