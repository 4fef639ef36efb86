//! The database seam. A transaction is a synchronous closure, so nothing can wait for the store
//! inside one and a client that leaves cannot cut one in half.
//!
//! Each query is written once, in SQL that both databases read, with three conventions: parameters
//! are `?N`, a list is `IN rarray(?N)`, and a row lock (`FOR UPDATE`, …) comes last. SQLite has one
//! writer and drops the lock.

pub(crate) mod copy;
pub(crate) mod meta;
mod migrate;
mod postgres;
pub(crate) mod sqlite;
mod value;

use std::path::Path;
use std::sync::Arc;

use tokio::sync::oneshot;
use uuid::Uuid;

pub(crate) use self::value::{FromRow, FromValue, Row, ToValue, Value, params, text_enum};
use crate::clock::{SharedClock, Time};
use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Each statement sees the latest commit.
    Read,
    /// The same, and so short that handing it to another thread would cost more.
    Lookup,
    /// All statements see one moment.
    Snapshot,
    Write,
    /// Visible at once, but a power cut may undo it.
    WriteUnsynced,
}

/// A transaction's body. An error rolls it back.
pub(crate) type Work = Box<dyn FnOnce(&dyn Connection) -> Result<()> + Send>;

#[async_trait::async_trait]
pub(crate) trait Driver: Send + Sync {
    fn dialect(&self) -> Dialect;

    /// Runs `work` to its end even if the returned future is dropped.
    async fn run(&self, mode: Mode, work: Work) -> Result<()>;

    async fn empty_log(&self) -> Result<bool> {
        Ok(true)
    }
}

pub(crate) trait Connection {
    fn execute(&self, sql: &str, params: &[Value<'_>]) -> Result<u64>;
    fn query(&self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>>;
    fn submit(&self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.execute(sql, params).map(drop)
    }
    fn script(&self, sql: &str) -> Result<()>;
    fn lock(&self, name: &str, shared: bool) -> Result<()>;
}

#[derive(Clone)]
pub(crate) struct Db {
    driver: Arc<dyn Driver>,
    clock: SharedClock,
}

impl Db {
    pub fn new(driver: impl Driver + 'static, clock: SharedClock) -> Self {
        Self { driver: Arc::new(driver), clock }
    }

    pub fn sqlite(path: &Path, clock: SharedClock) -> Result<Self> {
        Ok(Self::new(sqlite::Sqlite::open(path)?, clock))
    }

    pub fn postgres(url: &str, clock: SharedClock) -> Result<Self> {
        Ok(Self::new(postgres::Postgres::open(url)?, clock))
    }

    pub fn dialect(&self) -> Dialect {
        self.driver.dialect()
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub fn new_id(&self) -> Uuid {
        self.clock.new_id()
    }

    pub async fn read<T: Send + 'static>(&self, body: impl Body<T>) -> Result<T> {
        self.run(Mode::Read, body).await
    }

    /// For what an index finds within one record or path. On SQLite it runs on the calling thread.
    pub async fn lookup<T: Send + 'static>(&self, body: impl Body<T>) -> Result<T> {
        self.run(Mode::Lookup, body).await
    }

    /// For several reads that must agree with each other.
    pub async fn snapshot<T: Send + 'static>(&self, body: impl Body<T>) -> Result<T> {
        self.run(Mode::Snapshot, body).await
    }

    /// Durable when it returns `Ok`. An `Err` from the commit itself may still have committed.
    pub async fn write<T: Send + 'static>(&self, body: impl Body<T>) -> Result<T> {
        self.run(Mode::Write, body).await
    }

    /// For a change whose loss in a power cut is harmless.
    pub async fn write_unsynced<T: Send + 'static>(&self, body: impl Body<T>) -> Result<T> {
        self.run(Mode::WriteUnsynced, body).await
    }

    /// Moves SQLite's log into the database, which also drops its copies of deleted rows. PostgreSQL's
    /// are its operator's. False if a reader was in the way.
    pub async fn empty_log(&self) -> Result<bool> {
        self.driver.empty_log().await
    }

    async fn run<T: Send + 'static>(&self, mode: Mode, body: impl Body<T>) -> Result<T> {
        let (sender, mut answer) = oneshot::channel();
        let clock = self.clock.clone();
        let work: Work = Box::new(move |connection| {
            let value = body(&Tx { connection, now: clock.now(), clock })?;
            let _ = sender.send(value);
            Ok(())
        });
        self.driver.run(mode, work).await?;
        answer.try_recv().map_err(Error::internal)
    }
}

pub(crate) trait Body<T>: FnOnce(&Tx<'_>) -> Result<T> + Send + 'static {}

impl<T, F: FnOnce(&Tx<'_>) -> Result<T> + Send + 'static> Body<T> for F {}

pub(crate) struct Tx<'a> {
    connection: &'a dyn Connection,
    clock: SharedClock,
    /// When the transaction began.
    pub now: Time,
}

impl Tx<'_> {
    /// Returns how many rows changed.
    pub fn execute(&self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        self.connection.execute(sql, params)
    }

    /// For a change whose count nobody needs. PostgreSQL gets it with the next statement or the commit,
    /// which saves a round trip, and any error comes from there.
    pub fn submit(&self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.connection.submit(sql, params)
    }

    pub fn all<T: FromRow>(&self, sql: &str, params: &[Value<'_>]) -> Result<Vec<T>> {
        self.connection.query(sql, params)?.iter_mut().map(T::from_row).collect()
    }

    pub fn first<T: FromRow>(&self, sql: &str, params: &[Value<'_>]) -> Result<Option<T>> {
        self.connection.query(sql, params)?.first_mut().map(T::from_row).transpose()
    }

    /// For a query that always has a row, such as a count.
    pub fn one<T: FromRow>(&self, sql: &str, params: &[Value<'_>]) -> Result<T> {
        self.first(sql, params)?.ok_or_else(|| Error::internal("a query returned no row"))
    }

    pub fn exists(&self, sql: &str, params: &[Value<'_>]) -> Result<bool> {
        Ok(!self.connection.query(sql, params)?.is_empty())
    }

    /// Waits for other transactions that lock the same name. For things that may have no row to lock.
    pub fn lock(&self, name: &str) -> Result<()> {
        self.connection.lock(name, false)
    }

    /// Waits only for `lock`, and only `lock` waits for it.
    pub fn lock_shared(&self, name: &str) -> Result<()> {
        self.connection.lock(name, true)
    }

    pub fn new_id(&self) -> Uuid {
        self.clock.new_id()
    }
}
