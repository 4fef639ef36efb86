//! One transaction. Statements whose results nobody needs travel with the next one that is waited for.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use deadpool::managed::Object;
use futures_util::future::{OptionFuture, join_all, join3};
use tokio::runtime::Handle;
use tokio_postgres::error::SqlState;

use super::errors::{Answer, unavailable};
use super::link::{Link, Statement};
use super::servers::Servers;
use crate::db::{Connection, Mode, Row, Value, Work};
use crate::error::{Error, Result};

/// Longer than the server's `statement_timeout`, so it only ends a wait on a server that is silent.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(20);
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(3600);
/// Up to this many, `join_all` starts its futures, and so sends the statements, in order.
const MOST_WAITING: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Sound,
    /// A statement failed. PostgreSQL would answer `COMMIT` with a silent rollback.
    Poisoned,
    /// Nobody knows what the server is doing, or it takes no writes. The connection is not used again.
    Lost,
}

enum Waiting {
    Begin,
    Statement(Statement, Vec<Value<'static>>),
}

pub(super) struct Session {
    link: Option<Object<Servers>>,
    mode: Mode,
    runtime: Handle,
    health: Cell<Health>,
    waiting: RefCell<Vec<Waiting>>,
}

impl Session {
    pub fn new(link: Object<Servers>, mode: Mode) -> Self {
        Self {
            link: Some(link),
            mode,
            runtime: Handle::current(),
            health: Health::Sound.into(),
            waiting: RefCell::default(),
        }
    }

    pub fn transact(&self, work: Work) -> Result<()> {
        if self.mode == Mode::Read {
            return work(self);
        }
        self.waiting.borrow_mut().push(Waiting::Begin);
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
        self.exchange(SILENCE_TIMEOUT, async |link| link.script(sql).await)
    }

    fn flush(&self) -> Result<()> {
        self.exchange(SILENCE_TIMEOUT, async |_| Ok(()))
    }

    /// If `BEGIN` failed, a change sent along with it would commit by itself. So only a `SELECT` may be.
    fn await_begin_before(&self, sql: &str) -> Result<()> {
        let unconfirmed = matches!(self.waiting.borrow().first(), Some(Waiting::Begin));
        if unconfirmed && !sql.starts_with("SELECT ") { self.flush() } else { Ok(()) }
    }

    fn prepare(&self, sql: &str) -> Result<Statement> {
        self.await_begin_before(sql)?;
        let sql = sql.replace('?', "$").replace("NOT IN rarray(", "<> ALL(").replace("IN rarray(", "= ANY(");
        self.wait(SILENCE_TIMEOUT, async |link| link.prepare(sql).await)
    }

    /// One round trip, for what is waiting and then `call`. The first error is the cause of any others.
    fn exchange<T>(&self, limit: Duration, call: impl AsyncFnOnce(&Link) -> Answer<T>) -> Result<T> {
        let mut waiting = self.waiting.take();
        self.wait(limit, async |link| {
            // Behind a pooler our settings last for a transaction, so even a lone read needs one.
            let wrapped = self.mode == Mode::Read && link.is_pooled;
            waiting.extend(wrapped.then_some(Waiting::Begin));
            let earlier = waiting.iter().map(async |waiting| match waiting {
                Waiting::Begin => link.begin(self.mode).await,
                Waiting::Statement(statement, params) => link.execute(statement, params).await.map(drop),
            });
            let end = OptionFuture::from(wrapped.then(|| link.script("COMMIT")));
            let (earlier, answer, end) = join3(join_all(earlier), call(link), end).await;
            let answer = earlier.into_iter().collect::<Answer<()>>().and(answer)?;
            end.transpose().map(|_| answer)
        })
    }

    fn wait<T>(&self, limit: Duration, call: impl AsyncFnOnce(&Link) -> Answer<T>) -> Result<T> {
        let link = self.link.as_ref().ok_or_else(|| unavailable("the connection is closed"))?;
        let (health, error) = match self
            .runtime
            .block_on(async { tokio::time::timeout(limit, call(link)).await })
        {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) if error.code().is_some_and(|it| *it != SqlState::READ_ONLY_SQL_TRANSACTION) => {
                (Health::Poisoned, error.into())
            }
            Ok(Err(error)) => (Health::Lost, error.into()),
            Err(_) => (Health::Lost, unavailable("it is silent")),
        };
        self.health.set(health);
        Err(error)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(link) =
            self.link.take_if(|_| self.health.get() == Health::Lost || std::thread::panicking())
        {
            Servers::discard(link);
        }
    }
}

impl Connection for Session {
    fn execute(&self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        let statement = self.prepare(sql)?;
        self.exchange(SILENCE_TIMEOUT, async |link| link.execute(&statement, params).await)
    }

    fn query(&self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>> {
        let statement = self.prepare(sql)?;
        self.exchange(SILENCE_TIMEOUT, async |link| link.query(&statement, params).await)
    }

    fn submit(&self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        let statement = self.prepare(sql)?;
        // A statement that cannot be encoded is never sent, and the `COMMIT` in its bundle would be.
        if !statement.takes(params) {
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
        self.exchange(MIGRATION_TIMEOUT, async |link| link.script(sql).await)
    }

    fn never_sort(&self) -> Result<()> {
        self.submit("SELECT set_config('enable_sort', 'off', true)", &[])
    }

    fn lock(&self, name: &str, shared: bool) -> Result<()> {
        let function = if shared { "pg_advisory_xact_lock_shared" } else { "pg_advisory_xact_lock" };
        self.submit(
            &format!("SELECT {function}(hashtextextended('attache:' || ?1, 0))"),
            &[Value::Text(name.into())],
        )
    }
}
