//! What a transaction's body gets: a `ReadTx` for reading, and a `Tx` for changing too.

use std::cell::{Cell, LazyCell};
use std::ops::Deref;

use uuid::Uuid;

use super::value::{FromRow, Value};
use super::{Connection, Pending};
use crate::clock::{Clock, Time};
use crate::error::{Error, Result};

pub(crate) struct ReadTx<'a> {
    pub(super) connection: &'a dyn Connection,
    /// When the transaction began.
    pub now: Time,
}

/// A query that travels with the next one that is waited for, and sees what it would have seen at once.
#[must_use]
pub(crate) struct Asked<'a>(&'a dyn Connection, Pending);

/// What will be made of an answer, when it is first needed.
pub(crate) struct Coming<'a, T>(LazyCell<Result<T>, Box<dyn FnOnce() -> Result<T> + 'a>>);

impl<T> Coming<'_, T> {
    pub fn get(&self) -> Result<&T> {
        self.0.as_ref().map_err(Error::clone)
    }
}

impl<'a> Asked<'a> {
    pub fn then<T>(self, make: impl FnOnce(Self) -> Result<T> + 'a) -> Coming<'a, T> {
        Coming(LazyCell::new(Box::new(|| make(self))))
    }

    pub fn all<T: FromRow>(self) -> Result<Vec<T>> {
        let rows =
            self.1.take().map_or_else(|| self.0.flush().map(|()| self.1.take()), |rows| Ok(Some(rows)))?;
        rows.ok_or_else(|| Error::internal("a query was not answered"))?.iter_mut().map(T::from_row).collect()
    }

    pub fn first<T: FromRow>(self) -> Result<Option<T>> {
        Ok(self.all()?.into_iter().next())
    }
}

impl<'a> ReadTx<'a> {
    pub fn ask(&self, sql: &str, params: &[Value<'_>]) -> Result<Asked<'a>> {
        Ok(Asked(self.connection, self.connection.ask(only_reading(sql)?, params)?))
    }

    pub fn all<T: FromRow>(&self, sql: &str, params: &[Value<'_>]) -> Result<Vec<T>> {
        self.connection.query(only_reading(sql)?, params)?.iter_mut().map(T::from_row).collect()
    }

    pub fn first<T: FromRow>(&self, sql: &str, params: &[Value<'_>]) -> Result<Option<T>> {
        self.connection.query(only_reading(sql)?, params)?.first_mut().map(T::from_row).transpose()
    }

    /// For a query that always has a row, such as a count.
    pub fn one<T: FromRow>(&self, sql: &str, params: &[Value<'_>]) -> Result<T> {
        self.first(sql, params)?.ok_or_else(|| Error::internal("a query returned no row"))
    }

    pub fn exists(&self, sql: &str, params: &[Value<'_>]) -> Result<bool> {
        Ok(!self.connection.query(only_reading(sql)?, params)?.is_empty())
    }

    /// For a snapshot or a write that takes the first few of very many rows. PostgreSQL, which may
    /// expect few, then walks their index instead of sorting them all.
    pub fn never_sort(&self) -> Result<()> {
        self.connection.never_sort()
    }
}

/// The compiler cannot see into SQL, where `RETURNING` makes a change look like a query.
fn only_reading(sql: &str) -> Result<&str> {
    let reads = sql.starts_with("SELECT ") || sql.starts_with("WITH RECURSIVE ");
    if reads { Ok(sql) } else { Err(Error::internal("a read tried to write")) }
}

pub(crate) struct Tx<'a> {
    reading: ReadTx<'a>,
    clock: &'a dyn Clock,
    /// The tenant that it has been admitted to, so that no second check of that is sent.
    pub admitted_to: Cell<Option<Uuid>>,
}

impl<'a> Tx<'a> {
    pub(super) fn new(connection: &'a dyn Connection, clock: &'a dyn Clock) -> Self {
        Self { reading: ReadTx { connection, now: clock.now() }, clock, admitted_to: Cell::new(None) }
    }

    /// Returns how many rows changed.
    pub fn execute(&self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        self.connection.execute(sql, params)
    }

    /// For a change whose count nobody needs. PostgreSQL gets it with the next statement or the commit,
    /// which saves a round trip, and any error comes from there.
    pub fn submit(&self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.connection.submit(sql, params)
    }

    /// The same for a change that has to meet this many rows. If it does not, nothing commits.
    pub fn submit_exactly(
        &self,
        sql: &str,
        params: &[Value<'_>],
        rows: usize,
        refusal: fn() -> Error,
    ) -> Result<()> {
        self.connection.submit_exactly(sql, params, rows as u64, refusal)
    }

    /// The same for a query that has to find a row.
    pub fn require(&self, sql: &str, params: &[Value<'_>], refusal: fn() -> Error) -> Result<()> {
        self.connection.require(only_reading(sql)?, params, refusal)
    }

    /// `returning`, without waiting.
    pub fn ask_returning(&self, sql: &str, params: &[Value<'_>]) -> Result<Asked<'a>> {
        Ok(Asked(self.connection, self.connection.ask(sql, params)?))
    }

    /// For a change with a `RETURNING` clause.
    pub fn returning<T: FromRow>(&self, sql: &str, params: &[Value<'_>]) -> Result<Vec<T>> {
        self.connection.query(sql, params)?.iter_mut().map(T::from_row).collect()
    }

    /// Waits for other transactions that lock the same name. For things that may have no row to lock.
    pub fn lock(&self, name: &str) -> Result<()> {
        self.connection.lock(name, false)
    }

    /// Waits only for `lock`, and only `lock` waits for it.
    pub fn lock_shared(&self, name: &str) -> Result<()> {
        self.connection.lock(name, true)
    }

    /// From here on it fails rather than wait for a lock. Call it before locking several rows that the
    /// application may lock too: of two that wait for each other, PostgreSQL may stop the application's.
    pub fn give_way(&self) -> Result<()> {
        self.connection.give_way()
    }

    pub fn new_id(&self) -> Uuid {
        self.clock.new_id()
    }
}

impl<'a> Deref for Tx<'a> {
    type Target = ReadTx<'a>;

    fn deref(&self) -> &ReadTx<'a> {
        &self.reading
    }
}
