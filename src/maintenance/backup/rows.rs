//! A backup's rows, in a scratch database while they are being made or restored.

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use uuid::Uuid;

use super::unusable;
use crate::clock::SystemClock;
use crate::db::copy::{self, Table};
use crate::db::{Db, Tx, params};
use crate::error::Result;

/// What belongs to one deployment's running, or is computed again. Remembered answers could name files
/// that were left out, and tracked columns are part of the application's schema.
const NOT_COPIED: [&str; 7] =
    ["attache_migrations", "usage", "jobs", "alarms", "replicas", "idempotency", "tracked_columns"];

/// Removed when it is dropped.
pub(super) struct Scratch {
    directory: PathBuf,
    pub db: Db,
    pub tables: Vec<Table>,
}

impl Scratch {
    /// Empty, or a copy of `rows`, and in this version's schema.
    pub async fn new(directory: PathBuf, rows: Option<&Path>) -> Result<Self> {
        if directory.exists() {
            fs::remove_dir_all(&directory).map_err(unusable(&directory))?;
        }
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&directory).map_err(unusable(&directory))?;
        let path = directory.join("scratch.db");
        if let Some(rows) = rows {
            // Not `fs::copy`, which would keep a read-only backup's permissions.
            let mut copy = fs::File::create(&path).map_err(unusable(&path))?;
            fs::File::open(rows)
                .and_then(|mut rows| std::io::copy(&mut rows, &mut copy))
                .map_err(unusable(rows))?;
        }
        let db = Db::sqlite(&path, Arc::new(SystemClock))?;
        let mut scratch = Self { directory, db, tables: Vec::new() };
        scratch.db.migrate().await?;
        scratch.tables = scratch.db.read(copy::tables).await?;
        scratch.tables.retain(|table| !NOT_COPIED.contains(&table.name.as_str()));
        Ok(scratch)
    }

    /// Drops the files' rows, and every row that refers to one of them.
    pub async fn leave_out(&self, files: Vec<Uuid>) -> Result<()> {
        let tables = self.tables.clone();
        let delete = move |tx: &Tx<'_>| {
            for table in tables.iter().filter(|table| table.columns.iter().any(|column| column == "file_id"))
            {
                tx.submit(
                    &format!("DELETE FROM {} WHERE file_id IN rarray(?1)", table.name),
                    params![files],
                )?;
            }
            tx.submit("DELETE FROM files WHERE id IN rarray(?1)", params![files])
        };
        self.db.write_unsynced(delete).await
    }

    /// How many files there are, and their bytes.
    pub async fn totals(&self) -> Result<(u64, u64)> {
        self.db.read(|tx| tx.one("SELECT COUNT(*), COALESCE(SUM(size), 0) FROM files", params![])).await
    }

    /// Replaces `file` in one step, and durably.
    pub async fn publish(&self, file: PathBuf) -> Result<()> {
        let directory = self.directory.clone();
        let publish = move || {
            let draft = directory.join("compact.db");
            copy::compact_into(&directory.join("scratch.db"), &draft)?;
            let sync = |path: &Path| fs::File::open(path)?.sync_all();
            let replace = sync(&draft).and_then(|()| fs::rename(&draft, &file));
            replace.and_then(|()| file.parent().map_or(Ok(()), sync)).map_err(unusable(&file))
        };
        tokio::task::spawn_blocking(publish).await?
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.directory);
    }
}
