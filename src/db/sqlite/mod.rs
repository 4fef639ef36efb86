//! SQLite: a few readers, and one writer that commits whatever is queued with one sync.

mod readers;
mod statement;
mod writer;

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{ErrorCode, OpenFlags};
use tokio::sync::oneshot;

use self::readers::Readers;
use self::writer::{Job, Writer};
use super::{Connection, Dialect, Driver, Mode, Work, migrate};
use crate::blocking;
use crate::error::{Code, Error, Result};

pub(super) const READERS: usize = 4;
/// Enough to share a sync, and few enough that another tenant's write does not wait long behind them.
pub(super) const QUEUED_WRITES: usize = 32;
/// How long to wait for another process's transaction, such as an operator's command.
const BUSY_TIMEOUT: Duration = Duration::from_secs(15);

pub(super) struct Sqlite {
    writer: Arc<Mutex<Writer>>,
    queue: mpsc::Sender<Job>,
    readers: Arc<Readers>,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let unusable = |error: Error| {
            Code::Misconfigured.because(format!("Cannot use {} as the database. {error}", path.display()))
        };
        if path.exists() {
            // Read-only, because even choosing the journal mode writes to a file that may not be ours.
            let look = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(unusable)?;
            migrate::installed_version(&look, Dialect::Sqlite).map_err(unusable)?;
        }
        let writer = Writer::open(path).map_err(unusable)?;
        let (writer, (queue, jobs)) = (Arc::new(Mutex::new(writer)), mpsc::channel());
        let shared = writer.clone();
        std::thread::Builder::new()
            .name("sqlite-writer".into())
            .spawn(move || writer::write_until_closed(&shared, &jobs))
            .map_err(Error::internal)?;

        let readers = Arc::new(Readers::new(path));
        Ok(Self { writer, queue, readers })
    }

    async fn read(&self, mode: Mode, work: Work) -> Result<()> {
        let readers = self.readers.clone();
        tokio::task::spawn_blocking(move || readers.run(mode, work)).await?
    }
}

#[async_trait::async_trait]
impl Driver for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    async fn run(&self, mode: Mode, work: Work) -> Result<()> {
        if matches!(mode, Mode::Read | Mode::Snapshot) {
            return self.read(mode, work).await;
        }
        let (reply, answer) = oneshot::channel();
        let job = Job { mode, work, reply };
        match blocking::may_block_here().then(|| self.writer.try_lock()).flatten() {
            Some(mut writer) => writer.commit_and_reply(vec![job]),
            None => self.queue.send(job).map_err(Error::internal)?,
        }
        answer.await.map_err(Error::internal)?
    }

    fn read_in_place(&self, read: &mut dyn FnMut(&dyn Connection)) {
        // If no connection opens here, the same error comes from `run`.
        let _ = self.readers.run_briefly(read);
    }

    async fn empty_log(&self) -> Result<bool> {
        let path = self.readers.path.clone();
        let truncate = move || {
            let connection = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            // Writers wait as long as this waits for a reader, and a backup reads for minutes.
            connection.busy_timeout(Duration::from_millis(25))?;
            Ok(!connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0))?)
        };
        tokio::task::spawn_blocking(truncate).await?
    }
}

pub(crate) fn connect(path: &Path, flags: OpenFlags) -> Result<rusqlite::Connection> {
    let connection = rusqlite::Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(128);
    // Without it, a statement over a partial index is planned again for every new parameter.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.script("PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY; PRAGMA fullfsync = ON")?;
    rusqlite::vtab::array::load_module(&connection)?;
    Ok(connection)
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => {
                Code::DiskFull.because("The database's disk is full. Writes resume when there is room.")
            }
            Some(ErrorCode::ConstraintViolation | ErrorCode::Unknown) | None => Self::internal(error),
            Some(_) => Code::DatabaseUnavailable.because(format!("The database did not answer: {error}.")),
        }
    }
}
