//! One transaction. Statements whose results nobody needs yet travel with the next one that is waited for.

use std::cell::{Cell, OnceCell, RefCell};
use std::time::Duration;

use deadpool::managed::Object;
use futures_util::future::{OptionFuture, join_all, join3};
use tokio::runtime::Handle;
use tokio_postgres::error::SqlState;

use super::errors::{Answer, unavailable};
use super::link::{Link, Statement};
use super::servers::Servers;
use super::values::without_lists_of_one;
use crate::db::{Connection, Mode, Pending, Row, Value, Work};
use crate::error::{Error, Result};

/// Longer than the server's `statement_timeout`, so it only ends a wait on a server that is silent.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(20);
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(3600);
/// Up to this many, `join_all` starts its futures, and so sends the statements, in order.
const MOST_WAITING: usize = 24;
/// What the SQL function `expect` raises.
const UNEXPECTED: &str = "AT001";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Sound,
    /// A statement failed. PostgreSQL would answer `COMMIT` with a silent rollback.
    Poisoned,
    /// Nobody knows what the server is doing, or it takes no writes. The connection is not used again.
    Lost,
}

struct Waiting {
    statement: Statement,
    params: Vec<Value<'static>>,
    /// If `BEGIN` failed, it would commit by itself. So it is not sent before that has been answered.
    is_bare_change: bool,
    rows: Option<Pending>,
    /// What it means if its `expect` fails.
    refusal: Option<fn() -> Error>,
}

pub(super) struct Session {
    link: Option<Object<Servers>>,
    mode: Mode,
    runtime: Handle,
    health: Cell<Health>,
    /// Why it is not sound, for whoever waits for an answer that went down with it.
    failure: OnceCell<Error>,
    has_to_begin: Cell<bool>,
    waiting: RefCell<Vec<Waiting>>,
}

fn only_reads(sql: &str) -> bool {
    sql.starts_with("SELECT ") || sql.starts_with("WITH RECURSIVE ")
}

impl Session {
    pub fn new(link: Object<Servers>, mode: Mode) -> Self {
        Self {
            link: Some(link),
            mode,
            runtime: Handle::current(),
            health: Health::Sound.into(),
            failure: OnceCell::new(),
            has_to_begin: (mode != Mode::Read).into(),
            waiting: RefCell::default(),
        }
    }

    pub fn transact(&self, work: Work) -> Result<()> {
        if self.mode == Mode::Read {
            return work(self);
        }
        let commit = async |link: &Link| link.script("COMMIT").await;
        let mut result = work(self).and_then(|()| match self.health.get() {
            Health::Sound => self.exchange(SILENCE_TIMEOUT, false, commit),
            _ => Err(Error::internal("a transaction went on after a failed statement")),
        });
        if result.is_err() && self.health.get() != Health::Lost {
            // A refusal that was on its way came first, and so is the cause.
            let has_refusal = self.waiting.borrow().iter().any(|it| it.refusal.is_some());
            if has_refusal && self.health.get() == Health::Sound {
                result = self.flush().and(result);
            }
            self.waiting.borrow_mut().clear();
            if self.exchange(SILENCE_TIMEOUT, false, async |link| link.script("ROLLBACK").await).is_err() {
                self.health.set(Health::Lost);
            }
        }
        result
    }

    fn link(&self) -> Result<&Link> {
        self.link.as_deref().ok_or_else(|| unavailable("the connection is closed"))
    }

    fn prepare(&self, sql: &str, params: &[Value<'_>]) -> Result<(Statement, Vec<Value<'static>>)> {
        let (link, (sql, params)) = (self.link()?, without_lists_of_one(sql, params));
        let sql = &*sql;
        let statement = link.known(sql).map_or_else(
            || self.wait(SILENCE_TIMEOUT, async { link.prepare(sql).await.map_err(|it| (it, None)) }),
            Ok,
        )?;
        Ok((statement, params))
    }

    fn enqueue(
        &self,
        sql: &str,
        params: &[Value<'_>],
        rows: Option<Pending>,
        refusal: Option<fn() -> Error>,
    ) -> Result<()> {
        let (statement, params) = self.prepare(sql, params)?;
        // A statement that cannot be encoded is never sent, and the `COMMIT` in its bundle would be.
        if !statement.takes(&params) {
            self.health.set(Health::Poisoned);
            return Err(Error::internal("a statement's parameters do not fit it"));
        }
        let is_bare_change = !only_reads(sql) && refusal.is_none();
        self.waiting.borrow_mut().push(Waiting { statement, params, is_bare_change, rows, refusal });
        if self.waiting.borrow().len() < MOST_WAITING { Ok(()) } else { self.flush() }
    }

    /// For what is waiting and then `call`.
    fn exchange<T>(
        &self,
        limit: Duration,
        is_bare_change: bool,
        call: impl AsyncFnOnce(&Link) -> Answer<T>,
    ) -> Result<T> {
        let mut waiting = self.waiting.take();
        let first_change =
            waiting.iter().position(|it| it.is_bare_change).or(is_bare_change.then_some(waiting.len()));
        if let Some(start) = first_change.filter(|_| self.has_to_begin.get()) {
            let rest = waiting.split_off(start);
            self.round_trip(SILENCE_TIMEOUT, std::mem::replace(&mut waiting, rest), async |_| Ok(()))?;
        }
        self.round_trip(limit, waiting, call)
    }

    /// The first error is the cause of any others.
    fn round_trip<T>(
        &self,
        limit: Duration,
        waiting: Vec<Waiting>,
        call: impl AsyncFnOnce(&Link) -> Answer<T>,
    ) -> Result<T> {
        let link = self.link()?;
        // Behind a pooler our settings last for a transaction, so even a lone read needs one.
        let wrapped = self.mode == Mode::Read && link.is_pooled;
        let begin = (self.has_to_begin.take() || wrapped).then_some(None);
        let earlier = begin.into_iter().chain(waiting.iter().map(Some)).map(async |waiting| {
            let sent = match waiting {
                None => link.begin(self.mode).await,
                Some(Waiting { statement, params, rows: None, .. }) => {
                    link.execute(statement, params).await.map(drop)
                }
                Some(Waiting { statement, params, rows: Some(pending), .. }) => {
                    link.query(statement, params).await.map(|rows| pending.set(Some(rows)))
                }
            };
            sent.map_err(|error| (error, waiting.and_then(|it| it.refusal)))
        });
        self.wait(limit, async {
            let end = OptionFuture::from(wrapped.then(|| link.script("COMMIT")));
            let (earlier, answer, end) = join3(join_all(earlier), call(link), end).await;
            earlier.into_iter().collect::<Result<(), _>>()?;
            answer.and_then(|answer| end.transpose().map(|_| answer)).map_err(|error| (error, None))
        })
    }

    fn wait<T>(&self, limit: Duration, call: impl Future<Output = Result<T, Failure>>) -> Result<T> {
        let (health, error) = match self.runtime.block_on(async { tokio::time::timeout(limit, call).await }) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err((error, Some(refusal)))) if error.code().is_some_and(|it| it.code() == UNEXPECTED) => {
                (Health::Poisoned, refusal())
            }
            Ok(Err((error, _)))
                if error.code().is_some_and(|it| *it != SqlState::READ_ONLY_SQL_TRANSACTION) =>
            {
                (Health::Poisoned, error.into())
            }
            Ok(Err((error, _))) => (Health::Lost, error.into()),
            Err(_) => (Health::Lost, unavailable("it is silent")),
        };
        self.health.set(health);
        self.failure.get_or_init(|| error.clone());
        Err(error)
    }
}

type Failure = (tokio_postgres::Error, Option<fn() -> Error>);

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
        let (statement, params) = self.prepare(sql, params)?;
        self.exchange(SILENCE_TIMEOUT, !only_reads(sql), async |link| link.execute(&statement, &params).await)
    }

    fn query(&self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>> {
        let (statement, params) = self.prepare(sql, params)?;
        self.exchange(SILENCE_TIMEOUT, !only_reads(sql), async |link| link.query(&statement, &params).await)
    }

    fn submit(&self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.enqueue(sql, params, None, None)
    }

    /// The server does the counting, so `COMMIT` can follow unasked. It also fails outside a transaction.
    fn submit_exactly(
        &self,
        sql: &str,
        params: &[Value<'_>],
        rows: u64,
        refusal: fn() -> Error,
    ) -> Result<()> {
        let sql = format!(
            "WITH changed AS ({sql} RETURNING 1)
             SELECT expect(COUNT(*) = ?{} AND current_setting('attache.has_begun', TRUE) = 'yes') FROM changed",
            params.len() + 1
        );
        self.enqueue(&sql, &[params, &[Value::Integer(rows as i64)]].concat(), None, Some(refusal))
    }

    fn require(&self, sql: &str, params: &[Value<'_>], refusal: fn() -> Error) -> Result<()> {
        self.enqueue(&format!("SELECT expect(EXISTS ({sql}))"), params, None, Some(refusal))
    }

    fn ask(&self, sql: &str, params: &[Value<'_>]) -> Result<Pending> {
        let rows = Pending::default();
        self.enqueue(sql, params, Some(rows.clone()), None).map(|()| rows)
    }

    fn flush(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(cause.clone()))?;
        self.exchange(SILENCE_TIMEOUT, false, async |_| Ok(()))
    }

    fn script(&self, sql: &str) -> Result<()> {
        self.exchange(MIGRATION_TIMEOUT, true, async |link| link.script(sql).await)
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
