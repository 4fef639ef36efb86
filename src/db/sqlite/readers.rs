//! The connections that only read. In WAL mode they wait for no writer.

use std::path::{Path, PathBuf};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;
use rusqlite::OpenFlags;

use super::connect;
use crate::db::{Connection, Mode, Work};
use crate::error::Result;

pub(super) struct Readers {
    pub path: PathBuf,
    /// Each with the thread that used it last, whose processor still has it in its cache.
    idle: Mutex<Vec<(ThreadId, rusqlite::Connection)>>,
}

impl Readers {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), idle: Mutex::default() }
    }

    pub fn run(&self, mode: Mode, work: Work) -> Result<()> {
        let thread = thread::current().id();
        let reused = self.take_idle(thread);
        let reader = reused.map_or_else(|| connect(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY), Ok)?;
        if mode == Mode::Snapshot {
            reader.submit("BEGIN", &[])?;
        }
        let result = work(&reader);
        if reader.is_autocommit() || reader.submit("ROLLBACK", &[]).is_ok() {
            self.idle.lock().push((thread, reader));
        }
        result
    }

    fn take_idle(&self, thread: ThreadId) -> Option<rusqlite::Connection> {
        let mut idle = self.idle.lock();
        let own = idle.iter().rposition(|(user, _)| *user == thread);
        let index = own.or(idle.len().checked_sub(1))?;
        Some(idle.swap_remove(index).1)
    }
}
