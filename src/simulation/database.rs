//! SQLite in memory. A commit that was not synced stays an open savepoint, which a power cut can undo.

use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;
use rusqlite::OpenFlags;

use super::gate::{Gate, Part};
use crate::db::{Connection, Dialect, Driver, Mode, Work, sqlite};
use crate::error::Result;

pub struct Log {
    connection: rusqlite::Connection,
    unsynced: usize,
}

impl Log {
    pub fn new() -> Self {
        let connection = sqlite::connect(Path::new(":memory:"), OpenFlags::default()).unwrap();
        connection.script("BEGIN").unwrap();
        Self { connection, unsynced: 0 }
    }

    /// A log keeps some first part of what was not synced.
    pub fn cut_power(&mut self, rng: &mut Rng) {
        for _ in 0..rng.usize(..=self.unsynced) {
            self.undo_last();
        }
        self.sync();
    }

    fn write(&mut self, mode: Mode, work: Work) -> Result<()> {
        let changes = self.connection.total_changes();
        self.connection.script("SAVEPOINT unsynced")?;
        self.unsynced += 1;
        work(&self.connection).inspect_err(|_| self.undo_last())?;
        // Like SQLite itself: a commit that wrote nothing syncs nothing.
        if mode == Mode::Write && self.connection.total_changes() != changes {
            self.sync();
        }
        Ok(())
    }

    fn undo_last(&mut self) {
        self.connection.script("ROLLBACK TO unsynced; RELEASE unsynced").unwrap();
        self.unsynced -= 1;
    }

    fn sync(&mut self) {
        self.connection.script("COMMIT; BEGIN").unwrap();
        self.unsynced = 0;
    }
}

pub struct Database {
    pub log: Arc<Mutex<Log>>,
    pub gate: Gate,
}

#[async_trait::async_trait]
impl Driver for Database {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    async fn run(&self, mode: Mode, work: Work) -> Result<()> {
        let call = || match mode {
            Mode::Read | Mode::Snapshot => work(&self.log.lock().connection),
            Mode::Write | Mode::WriteUnsynced => self.log.lock().write(mode, work),
        };
        self.gate.pass(Part::Database, call).await
    }
}
