//! The database seam. A transaction is a synchronous closure, so nothing can wait for the store
//! inside one and a client that leaves cannot cut one in half.
//!
//! Each query is written once, in SQL that both databases read, with four conventions: parameters
//! are `?N`, a list is `IN rarray(?N)`, a short one from a query is `IN few((SELECT …))`, and a row lock
//! (`FOR UPDATE`, …) comes last. SQLite has one writer and drops the lock.
//!
//! Each wait for an answer is a round trip to PostgreSQL. `ask` and `submit` wait for none.

pub(crate) mod copy;
pub(crate) mod meta;
mod migrate;
mod postgres;
pub(crate) mod sqlite;
#[cfg(test)]
mod tests;
mod transaction;
mod value;

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};
use uuid::Uuid;

pub(crate) use self::migrate::SILENT_TOO_LONG;
pub(crate) use self::transaction::{Asked, Coming, ReadTx, Tx};
pub(crate) use self::value::{FromRow, FromValue, Row, ToValue, Value, params, text_enum};
use crate::clock::{SharedClock, Time};
use crate::error::{Code, Error, Result};
use crate::failpoint;
use crate::turns::Turns;

/// For a turn at a connection.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// For a transaction of the application to end: this many pauses of this length.
const GIVING_WAY: (u32, Duration) = (50, Duration::from_millis(200));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Each statement sees the latest commit.
    Read,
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

    /// Calls `read` on this thread, with a connection that fails rather than take long. A database
    /// that has no such connection does nothing.
    fn read_in_place(&self, _read: &mut dyn FnMut(&dyn Connection)) {}

    async fn empty_log(&self) -> Result<bool> {
        Ok(true)
    }
}

pub(crate) type Pending = Rc<Cell<Option<Vec<Row>>>>;

pub(crate) trait Connection {
    fn execute(&self, sql: &str, params: &[Value<'_>]) -> Result<u64>;
    fn query(&self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>>;
    fn submit(&self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.execute(sql, params).map(drop)
    }
    fn submit_exactly(
        &self,
        sql: &str,
        params: &[Value<'_>],
        rows: u64,
        refusal: fn() -> Error,
    ) -> Result<()> {
        if self.execute(sql, params)? == rows { Ok(()) } else { Err(refusal()) }
    }
    /// The rows are there after the next `flush` at the latest.
    fn ask(&self, sql: &str, params: &[Value<'_>]) -> Result<Pending> {
        Ok(Rc::new(Cell::new(Some(self.query(sql, params)?))))
    }
    fn flush(&self) -> Result<()> {
        Ok(())
    }
    /// `sql` has to find a row. If it does not, the next wait fails, and nothing commits.
    fn require(&self, sql: &str, params: &[Value<'_>], refusal: fn() -> Error) -> Result<()> {
        if self.query(sql, params)?.is_empty() { Err(refusal()) } else { Ok(()) }
    }
    fn script(&self, sql: &str) -> Result<()>;
    fn lock(&self, name: &str, shared: bool) -> Result<()>;

    fn give_way(&self) -> Result<()> {
        self.script("SET LOCAL lock_timeout = '1ms'")
    }

    fn never_sort(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone)]
pub(crate) struct Db {
    driver: Arc<dyn Driver>,
    clock: SharedClock,
    reads: Turns,
    writes: Turns,
}

impl Db {
    pub fn new(driver: impl Driver + 'static, clock: SharedClock) -> Self {
        let (reads, writes) = match driver.dialect() {
            Dialect::Sqlite => (Turns::new(sqlite::READERS), Turns::new(sqlite::QUEUED_WRITES)),
            Dialect::Postgres => {
                let connections = Turns::new(postgres::CONNECTIONS);
                (connections.clone(), connections)
            }
        };
        Self { driver: Arc::new(driver), clock, reads, writes }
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

    pub fn read<T: Send + 'static>(&self, body: impl Reading<T>) -> impl Future<Output = Result<T>> {
        self.run(Mode::Read, |tx| body(tx))
    }

    /// For a read that is nearly always short. SQLite tries it on the calling thread, which saves two
    /// wake-ups, and starts again on another if it turns out to be long.
    pub async fn lookup<T: Send + 'static>(
        &self,
        body: impl Reading<T> + Fn(&ReadTx<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut outcome = None;
        let mut attempt = |connection: &dyn Connection| {
            let result = body(&Tx::new(connection, &*self.clock));
            // Being cut short looks like a failure of the database, and a real one comes again.
            outcome = Some(result).filter(|it| !it.as_ref().is_err_and(Error::is_ours));
        };
        self.driver.read_in_place(&mut attempt);
        match outcome {
            Some(result) => result,
            None => self.read(body).await,
        }
    }

    /// For several reads that must agree with each other.
    pub fn snapshot<T: Send + 'static>(&self, body: impl Reading<T>) -> impl Future<Output = Result<T>> {
        self.run(Mode::Snapshot, |tx| body(tx))
    }

    /// Durable when it returns `Ok`. An `Err` from the commit itself may still have committed.
    pub fn write<T: Send + 'static>(&self, body: impl Writing<T>) -> impl Future<Output = Result<T>> {
        self.run(Mode::Write, body)
    }

    /// For a change whose loss in a power cut is harmless.
    pub fn write_unsynced<T: Send + 'static>(
        &self,
        body: impl Writing<T>,
    ) -> impl Future<Output = Result<T>> {
        self.run(Mode::WriteUnsynced, body)
    }

    /// For one batch of many. It then pauses for as long as it took, so that other writes mostly find
    /// SQLite's one writer free.
    pub async fn write_at_ease<T: Send + 'static>(&self, body: impl Writing<T>) -> Result<T> {
        let started = Instant::now();
        let done = self.write(body).await?;
        sleep(started.elapsed().min(Duration::from_millis(100))).await;
        Ok(done)
    }

    /// For a body that calls `Tx::give_way`. While another transaction is in its way, it waits without
    /// a lock or a connection, and starts again.
    pub async fn write_giving_way<T: Send + 'static>(&self, body: impl Writing<T> + Clone) -> Result<T> {
        let (tries, pause) = GIVING_WAY;
        for _ in 0..tries {
            match self.write(body.clone()).await {
                Err(error) if error.is_locked_out => {
                    failpoint::hit("db.gave_way").await?;
                    sleep(pause).await;
                }
                outcome => return outcome,
            }
        }
        Err(Code::Conflict.because(
            "An open transaction of the application holds some of these files. Try again when it has ended.",
        ))
    }

    /// Moves SQLite's log into the database, which also drops its copies of deleted rows. PostgreSQL's
    /// are its operator's. False if a reader was in the way.
    pub async fn empty_log(&self) -> Result<bool> {
        self.driver.empty_log().await
    }

    /// Not `async`, so that the compiler makes one future for each type of result and not for each call.
    fn run<T: Send + 'static, B: Writing<T>>(&self, mode: Mode, body: B) -> impl Future<Output = Result<T>> {
        let (sender, answer) = oneshot::channel();
        let clock = self.clock.clone();
        let work: Work = Box::new(move |connection| {
            let _ = sender.send(body(&Tx::new(connection, &*clock))?);
            Ok(())
        });
        self.finish(mode, work, answer)
    }

    async fn finish<T>(&self, mode: Mode, work: Work, mut answer: oneshot::Receiver<T>) -> Result<T> {
        let turns = if matches!(mode, Mode::Read | Mode::Snapshot) { &self.reads } else { &self.writes };
        let turn = timeout(LONGEST_WAIT, turns.take()).await.map_err(|_| {
            Code::DatabaseUnavailable.because("The database did not answer: no connection came free in time.")
        })?;
        // The turn goes with the work, which a client that leaves cannot stop.
        let turn = Arc::new(turn);
        let held = turn.clone();
        self.driver.run(mode, Box::new(move |connection| (work(connection), drop(held)).0)).await?;
        answer.try_recv().map_err(Error::internal)
    }
}

pub(crate) trait Reading<T>: FnOnce(&ReadTx<'_>) -> Result<T> + Send + 'static {}
impl<T, F: FnOnce(&ReadTx<'_>) -> Result<T> + Send + 'static> Reading<T> for F {}

pub(crate) trait Writing<T>: FnOnce(&Tx<'_>) -> Result<T> + Send + 'static {}
impl<T, F: FnOnce(&Tx<'_>) -> Result<T> + Send + 'static> Writing<T> for F {}
