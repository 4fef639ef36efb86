//! SQLite: a few readers, and one writer thread that commits whatever is queued with one sync.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::vtab::array::Array;
use rusqlite::{ErrorCode, OpenFlags, params_from_iter};
use tokio::sync::{Semaphore, oneshot};
use uuid::Uuid;

use super::{Connection, Dialect, Driver, Mode, Row, Value, Work, migrate};
use crate::blocking;
use crate::error::{Code, Error, Result};

const READERS: usize = 4;
const JOBS_PER_COMMIT: usize = 256;
/// How long to wait for another process's transaction, such as an operator's command.
const BUSY_TIMEOUT: Duration = Duration::from_secs(15);

struct Job {
    mode: Mode,
    work: Work,
    reply: oneshot::Sender<Result<()>>,
}

pub(super) struct Sqlite {
    writer: Arc<Mutex<rusqlite::Connection>>,
    queue: mpsc::Sender<Job>,
    readers: Arc<Readers>,
    reader_slots: Arc<Semaphore>,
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
        let writer = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)
            .map_err(unusable)?;
        writer
            .script(
                "PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216",
            )
            .map_err(unusable)?;
        let (writer, (queue, jobs)) = (Arc::new(Mutex::new(writer)), mpsc::channel());
        let shared = writer.clone();
        std::thread::Builder::new()
            .name("sqlite-writer".into())
            .spawn(move || write_until_closed(&shared, &jobs))
            .map_err(Error::internal)?;
        let reader_slots = Arc::new(Semaphore::new(READERS));
        let readers = Arc::new(Readers { path: path.to_owned(), idle: Mutex::default() });
        Ok(Self { writer, queue, readers, reader_slots })
    }

    async fn read(&self, mode: Mode, work: Work) -> Result<()> {
        let slot = self.reader_slots.clone().acquire_owned().await.map_err(Error::internal)?;
        let readers = self.readers.clone();
        tokio::task::spawn_blocking(move || {
            let _slot = slot;
            readers.run(mode, work)
        })
        .await?
    }
}

struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<rusqlite::Connection>>,
}

impl Readers {
    fn run(&self, mode: Mode, work: Work) -> Result<()> {
        let reused = self.idle.lock().pop();
        let reader = reused.map_or_else(|| connect(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY), Ok)?;
        if mode == Mode::Snapshot {
            reader.run("BEGIN")?;
        }
        let result = work(&reader);
        if reader.is_autocommit() || reader.run("ROLLBACK").is_ok() {
            self.idle.lock().push(reader);
        }
        result
    }
}

#[async_trait::async_trait]
impl Driver for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    async fn run(&self, mode: Mode, work: Work) -> Result<()> {
        match mode {
            // In WAL mode a reader waits for no writer.
            Mode::Lookup => return self.readers.run(mode, work),
            Mode::Read | Mode::Snapshot => return self.read(mode, work).await,
            Mode::Write | Mode::WriteUnsynced => {}
        }
        let (reply, answer) = oneshot::channel();
        let job = Job { mode, work, reply };
        match blocking::may_block_in_place().then(|| self.writer.try_lock()).flatten() {
            Some(writer) => tokio::task::block_in_place(|| commit_and_reply(&writer, std::iter::once(job))),
            None => self.queue.send(job).map_err(Error::internal)?,
        }
        answer.await.map_err(Error::internal)?
    }

    async fn empty_log(&self) -> Result<bool> {
        let path = self.readers.path.clone();
        let truncate = move || {
            let connection = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            // Writers wait as long as this waits for a reader, and a backup reads for minutes.
            connection.busy_timeout(Duration::from_millis(250))?;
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

fn write_until_closed(writer: &Mutex<rusqlite::Connection>, jobs: &mpsc::Receiver<Job>) {
    while let Ok(first) = jobs.recv() {
        commit_and_reply(&writer.lock(), std::iter::once(first).chain(jobs.try_iter()).take(JOBS_PER_COMMIT));
    }
}

fn commit_and_reply(writer: &rusqlite::Connection, group: impl Iterator<Item = Job>) {
    let mut sync = false;
    let (work, replies): (Vec<_>, Vec<_>) =
        group.inspect(|job| sync |= job.mode == Mode::Write).map(|job| (job.work, job.reply)).unzip();
    let outcomes = commit_group(writer, work, sync).unwrap_or_else(|error| {
        let _ = writer.run("ROLLBACK");
        vec![Err(error); replies.len()]
    });
    for (reply, outcome) in replies.into_iter().zip(outcomes) {
        let _ = reply.send(outcome);
    }
}

/// Each job has a savepoint, so one that fails takes no other with it.
fn commit_group(writer: &rusqlite::Connection, group: Vec<Work>, sync: bool) -> Result<Vec<Result<()>>> {
    writer.script(if sync { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" })?;
    writer.run("BEGIN IMMEDIATE")?;
    let mut outcomes = Vec::with_capacity(group.len());
    for work in group {
        writer.run("SAVEPOINT job")?;
        let outcome = catch_unwind(AssertUnwindSafe(|| work(writer)))
            .unwrap_or_else(|_| Err(Error::internal("a transaction panicked")));
        if let Err(error) = &outcome {
            // A full disk makes SQLite roll back the whole group.
            if writer.is_autocommit() {
                return Err(error.clone());
            }
            writer.run("ROLLBACK TO job")?;
        }
        writer.run("RELEASE job")?;
        outcomes.push(outcome);
    }
    writer.run("COMMIT")?;
    Ok(outcomes)
}

trait Run {
    fn run(&self, sql: &str) -> Result<u64>;
}

impl Run for rusqlite::Connection {
    fn run(&self, sql: &str) -> Result<u64> {
        Connection::execute(self, sql, &[])
    }
}

impl Connection for rusqlite::Connection {
    fn execute(&self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        Ok(self.prepare_cached(sql)?.execute(params_from_iter(params))? as u64)
    }

    fn query(&self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>> {
        let without_lock = sql.rsplit_once(" FOR ").map_or(sql, |(query, _)| query);
        let mut statement = self.prepare_cached(without_lock)?;
        let columns = statement.column_count();
        let rows = statement.query_map(params_from_iter(params), |row| {
            (0..columns).map(|column| row.get_ref(column).map(read)).collect::<Result<_, _>>().map(Row::new)
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn script(&self, sql: &str) -> Result<()> {
        Ok(self.execute_batch(sql)?)
    }

    fn lock(&self, _name: &str, _shared: bool) -> Result<()> {
        Ok(())
    }
}

impl rusqlite::ToSql for Value<'_> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        match self {
            Value::Null => ValueRef::Null.to_sql(slot),
            Value::Integer(number) => number.to_sql(slot),
            Value::Text(text) => text.to_sql(slot),
            Value::Id(id) => id.as_bytes().to_sql(slot),
            Value::Ids(ids) => {
                Array::new(ids.iter().map(|id| id.as_bytes().to_vec().into()).collect()).into_sql(slot)
            }
            Value::Texts(texts) => {
                Array::new(texts.iter().map(|text| text.clone().into()).collect()).into_sql(slot)
            }
        }
    }
}

fn read(value: ValueRef<'_>) -> Value<'static> {
    match value {
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned().into()),
        ValueRef::Blob(bytes) => Uuid::from_slice(bytes).map_or(Value::Null, Value::Id),
        ValueRef::Null | ValueRef::Real(_) => Value::Null,
    }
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
