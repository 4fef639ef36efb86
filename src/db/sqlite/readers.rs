//! The connections that only read. In WAL mode they wait for no writer.

use std::path::{Path, PathBuf};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;
use rusqlite::OpenFlags;
use rusqlite::limits::Limit::SQLITE_LIMIT_LENGTH;

use super::connect;
use crate::db::{Connection, Mode, Work};
use crate::error::Result;

/// What a read may do on a thread that serves other requests: about a hundred rows, and no long value.
const STEPS_BETWEEN_CHECKS: i32 = 500;
const MOST_CHECKS: u32 = 10;
const LONGEST_VALUE: i32 = 32 * 1024;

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
        self.with_connection(|reader| {
            if mode == Mode::Snapshot {
                reader.submit("BEGIN", &[])?;
            }
            work(reader)
        })
    }

    /// A statement fails once the read has done more than a little.
    pub fn run_briefly(&self, read: &mut dyn FnMut(&dyn Connection)) -> Result<()> {
        self.with_connection(|reader| {
            let mut checks = 0;
            let is_too_long = move || {
                checks += 1;
                checks > MOST_CHECKS
            };
            reader.progress_handler(STEPS_BETWEEN_CHECKS, Some(is_too_long))?;
            let longest = reader.set_limit(SQLITE_LIMIT_LENGTH, LONGEST_VALUE)?;
            read(reader);
            reader.set_limit(SQLITE_LIMIT_LENGTH, longest)?;
            Ok(reader.progress_handler(0, None::<fn() -> bool>)?)
        })
    }

    fn with_connection(&self, work: impl FnOnce(&mut rusqlite::Connection) -> Result<()>) -> Result<()> {
        let thread = thread::current().id();
        let reused = self.take_idle(thread);
        let mut reader = reused.map_or_else(|| connect(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY), Ok)?;
        let result = work(&mut reader);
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
