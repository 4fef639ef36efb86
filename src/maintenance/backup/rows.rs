//! A backup's rows, in a scratch database while they are being made or restored.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use uuid::Uuid;

use super::unusable;
use crate::clock::SystemClock;
use crate::db::copy::{self, Table};
use crate::db::{Db, Tx, params};
use crate::error::{Error, Result};
use crate::{events, private_directory};

/// What belongs to one deployment's running, or is computed again. Remembered answers could name files
/// that were left out, and tracked columns are part of the application's schema.
const NOT_COPIED: [&str; 12] = [
    "attache_migrations",
    "usage",
    "area_usage",
    "jobs",
    "alarms",
    "replicas",
    "idempotency",
    "mentions",
    "tracked_columns",
    "feed",
    "horizons",
    "viewings",
];

const WORKING: &str = "scratch.db";
const COMPACT: &str = "compact.db";

pub(super) struct Scratch {
    pub db: Db,
    pub tables: Vec<Table>,
    directory: Workspace,
}

impl Scratch {
    /// Empty, or a copy of `rows`, and in this version's schema.
    pub async fn new(directory: PathBuf, rows: Option<&Path>) -> Result<Self> {
        let directory = Workspace::new(directory)?;
        let path = directory.0.join(WORKING);
        if let Some(rows) = rows {
            // Not `fs::copy`, which would keep a read-only backup's permissions.
            let mut copy = fs::File::create(&path).map_err(unusable(&path))?;
            fs::File::open(rows)
                .and_then(|mut rows| std::io::copy(&mut rows, &mut copy))
                .map_err(unusable(rows))?;
        }
        let open = async {
            let db = Db::sqlite(&path, Arc::new(SystemClock))?;
            db.migrate().await?;
            let mut tables = db.read(copy::tables).await?;
            tables.retain(|table| !NOT_COPIED.contains(&table.name.as_str()));
            Ok(Self { db, tables, directory })
        };
        open.await.map_err(|error: Error| match rows {
            Some(rows) => error.code.because(format!("Cannot read a copy of {}. {error}", rows.display())),
            None => error,
        })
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
            events::names::forget(tx, &files)?;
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
        let directory = self.directory.0.clone();
        let publish = move || {
            let draft = directory.join(COMPACT);
            copy::compact_into(&directory.join(WORKING), &draft)?;
            let sync = |path: &Path| fs::File::open(path)?.sync_all();
            let replace = sync(&draft).and_then(|()| fs::rename(&draft, &file));
            replace.and_then(|()| file.parent().map_or(Ok(()), sync)).map_err(unusable(&file))
        };
        tokio::task::spawn_blocking(publish).await?
    }
}

/// Cleared of an earlier run's files, and again when it is dropped. Whatever else is in it stays.
struct Workspace(PathBuf);

impl Workspace {
    fn new(directory: PathBuf) -> Result<Self> {
        drop(Self(directory.clone()));
        private_directory::create(&directory).map(|()| Self(directory))
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        for name in [WORKING, COMPACT] {
            for ending in ["", "-wal", "-shm", "-journal"] {
                let _ = fs::remove_file(self.0.join(format!("{name}{ending}")));
            }
        }
        let _ = fs::remove_dir(&self.0);
    }
}
