//! One transaction. Statements whose results nobody needs travel with the next one that is waited for.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use bytes::BytesMut;
use deadpool_postgres::Object;
use futures_util::TryStreamExt;
use futures_util::future::{join, join_all};
use tokio::runtime::Handle;
use tokio_postgres::Statement;
use tokio_postgres::types::ToSql;

use super::{unavailable, values};
use crate::db::{Connection, Mode, Row, Value, Work};
use crate::error::{Error, Result};

/// Longer than the server's `statement_timeout`, so it only ends a wait on a server that is silent.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(20);
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(3600);
/// Up to this many, `join_all` starts its futures, and so sends the statements, in order.
const MOST_WAITING: usize = 24;

type Answer<T> = Result<T, tokio_postgres::Error>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Sound,
    /// A statement failed. PostgreSQL would answer `COMMIT` with a silent rollback.
    Poisoned,
    /// Nobody knows what the server is doing, so the connection is not used again.
    Lost,
}

enum Waiting {
    Begin(&'static str),
    Statement(Statement, Vec<Value<'static>>),
}

pub(super) struct Session {
    client: Option<Object>,
    runtime: Handle,
    health: Cell<Health>,
    waiting: RefCell<Vec<Waiting>>,
}

impl Session {
    pub fn new(client: Object) -> Self {
        Self {
            client: Some(client),
            runtime: Handle::current(),
            health: Health::Sound.into(),
            waiting: RefCell::default(),
        }
    }

    pub fn transact(&self, mode: Mode, work: Work) -> Result<()> {
        let begin = match mode {
            Mode::Read => return work(self).and_then(|()| self.flush()),
            Mode::Snapshot => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            Mode::Write => "BEGIN",
            Mode::WriteUnsynced => "BEGIN; SET LOCAL synchronous_commit = off",
        };
        self.waiting.borrow_mut().push(Waiting::Begin(begin));
        let result = work(self).and_then(|()| match self.health.get() {
            Health::Sound => self.control("COMMIT"),
            _ => Err(Error::internal("a transaction went on after a failed statement")),
        });
        if result.is_err() && self.health.get() != Health::Lost {
            self.waiting.borrow_mut().clear();
            if self.control("ROLLBACK").is_err() {
                self.health.set(Health::Lost);
            }
        }
        result
    }

    fn control(&self, sql: &str) -> Result<()> {
        self.exchange(SILENCE_TIMEOUT, async |client| client.batch_execute(sql).await)
    }

    fn flush(&self) -> Result<()> {
        self.exchange(SILENCE_TIMEOUT, async |_| Ok(()))
    }

    /// If `BEGIN` failed, a change sent along with it would commit by itself. So only a `SELECT` may be.
    fn await_begin_before(&self, sql: &str) -> Result<()> {
        let unconfirmed = matches!(self.waiting.borrow().first(), Some(Waiting::Begin(_)));
        if unconfirmed && !sql.starts_with("SELECT ") { self.flush() } else { Ok(()) }
    }

    fn prepare(&self, sql: &str) -> Result<Statement> {
        self.await_begin_before(sql)?;
        let sql = sql.replace('?', "$").replace("NOT IN rarray(", "<> ALL(").replace("IN rarray(", "= ANY(");
        self.wait(SILENCE_TIMEOUT, async |client| client.prepare_cached(&sql).await)
    }

    /// One round trip, for what is waiting and then `call`. The first error is the cause of any others.
    fn exchange<T>(&self, limit: Duration, call: impl AsyncFnOnce(&Object) -> Answer<T>) -> Result<T> {
        let waiting = self.waiting.take();
        self.wait(limit, async |client| {
            let earlier = waiting.iter().map(async |waiting| match waiting {
                Waiting::Begin(sql) => client.batch_execute(sql).await,
                Waiting::Statement(statement, params) => {
                    client.execute_raw(statement, params).await.map(drop)
                }
            });
            let (earlier, last) = join(join_all(earlier), call(client)).await;
            earlier.into_iter().collect::<Answer<()>>().and(last)
        })
    }

    fn wait<T>(&self, limit: Duration, call: impl AsyncFnOnce(&Object) -> Answer<T>) -> Result<T> {
        let client = self.client.as_ref().ok_or_else(|| unavailable("the connection is closed"))?;
        let (health, error) =
            match self.runtime.block_on(async { tokio::time::timeout(limit, call(client)).await }) {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(error)) if error.code().is_some() => (Health::Poisoned, error.into()),
                Ok(Err(error)) => (Health::Lost, error.into()),
                Err(_) => (Health::Lost, unavailable("it is silent")),
            };
        self.health.set(health);
        Err(error)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.health.get() == Health::Lost || std::thread::panicking() {
            drop(self.client.take().map(Object::take));
        }
    }
}

impl Connection for Session {
    fn execute(&self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        let statement = self.prepare(sql)?;
        self.exchange(SILENCE_TIMEOUT, async |client| client.execute_raw(&statement, params).await)
    }

    fn query(&self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>> {
        let statement = self.prepare(sql)?;
        self.exchange(SILENCE_TIMEOUT, async |client| {
            client
                .query_raw(&statement, params)
                .await?
                .and_then(async |row| values::read(&row))
                .try_collect()
                .await
        })
    }

    fn submit(&self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        let statement = self.prepare(sql)?;
        // A statement that cannot be encoded is never sent, and the `COMMIT` in its bundle would be.
        let fits = |(value, kind): (&Value<'_>, _)| value.to_sql_checked(kind, &mut BytesMut::new()).is_ok();
        if params.len() != statement.params().len() || !params.iter().zip(statement.params()).all(fits) {
            self.health.set(Health::Poisoned);
            return Err(Error::internal("a statement's parameters do not fit it"));
        }
        self.waiting
            .borrow_mut()
            .push(Waiting::Statement(statement, params.iter().map(Value::to_static).collect()));
        if self.waiting.borrow().len() < MOST_WAITING { Ok(()) } else { self.flush() }
    }

    fn script(&self, sql: &str) -> Result<()> {
        self.await_begin_before(sql)?;
        self.exchange(MIGRATION_TIMEOUT, async |client| client.batch_execute(sql).await)
    }

    fn lock(&self, name: &str, shared: bool) -> Result<()> {
        let function = if shared { "pg_advisory_xact_lock_shared" } else { "pg_advisory_xact_lock" };
        self.submit(
            &format!("SELECT {function}(hashtextextended('attache:' || ?1, 0))"),
            &[Value::Text(name.into())],
        )
    }
}
