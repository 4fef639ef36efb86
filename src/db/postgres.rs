//! PostgreSQL: a pool of connections, each transaction on a blocking thread, each wait bounded.

use std::cell::Cell;
use std::time::Duration;

use bytes::BytesMut;
use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, PoolError, Runtime};
use tokio::runtime::Handle;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use uuid::Uuid;

use super::{Connection, Dialect, Driver, Mode, Row, Value, Work};
use crate::error::{Code, Error, Result, root_cause};

const CONNECTIONS: usize = 16;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than the server's `statement_timeout`, so it only ends a wait on a server that is silent.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(20);
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(3600);

/// Every query here has an index. A plan cached while a table was small must not ignore it.
const SESSION: &str = "SET search_path = attache; SET statement_timeout = '15s'; SET jit = off;
    SET idle_in_transaction_session_timeout = '30s'; SET enable_seqscan = off; SET client_min_messages = warning;
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(super) struct Postgres {
    pool: Pool,
}

impl Postgres {
    pub fn open(url: &str) -> Result<Self> {
        let (url, tls) = super::postgres_tls::configure(url)?;
        let mut config: tokio_postgres::Config = url.parse().map_err(|error| {
            Code::Misconfigured.because(format!("The database URL is not valid: {}.", root_cause(&error)))
        })?;
        if config.get_application_name().is_none() {
            config.application_name("attache");
        }
        let pool = Pool::builder(Manager::new(config, tls))
            .max_size(CONNECTIONS)
            .runtime(Runtime::Tokio1)
            .post_create(Hook::async_fn(|client, _| {
                Box::pin(async { client.batch_execute(SESSION).await.map_err(HookError::Backend) })
            }))
            .build()
            .map_err(Error::internal)?;
        Ok(Self { pool })
    }
}

#[async_trait::async_trait]
impl Driver for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    async fn run(&self, mode: Mode, work: Work) -> Result<()> {
        let client = match tokio::time::timeout(CONNECT_TIMEOUT, self.pool.get()).await {
            Ok(Ok(client)) => client,
            Ok(Err(PoolError::Backend(error))) => return Err(unavailable(&describe(&error))),
            Ok(Err(error)) => return Err(unavailable(&root_cause(&error))),
            Err(_) => return Err(unavailable("no connection came free in time")),
        };
        let runtime = Handle::current();
        tokio::task::spawn_blocking(move || {
            let session = Session { client: Some(client), runtime, health: Cell::new(Health::Sound) };
            session.transact(mode, work)
        })
        .await?
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Sound,
    /// A statement failed. PostgreSQL would answer `COMMIT` with a silent rollback.
    Poisoned,
    /// Nobody knows what the server is doing, so the connection is not used again.
    Lost,
}

struct Session {
    client: Option<Object>,
    runtime: Handle,
    health: Cell<Health>,
}

impl Session {
    fn transact(&self, mode: Mode, work: Work) -> Result<()> {
        let begin = match mode {
            Mode::Read => return work(self),
            Mode::Snapshot => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            Mode::Write => "BEGIN",
            Mode::WriteUnsynced => "BEGIN; SET LOCAL synchronous_commit = off",
        };
        self.control(begin)?;
        let result = work(self);
        if result.is_ok() && self.health.get() == Health::Sound {
            return self.control("COMMIT");
        }
        if self.health.get() != Health::Lost && self.control("ROLLBACK").is_err() {
            self.health.set(Health::Lost);
        }
        result.and_then(|()| Err(Error::internal("a transaction went on after a failed statement")))
    }

    fn control(&self, sql: &str) -> Result<()> {
        self.wait(SILENCE_TIMEOUT, async |client| client.batch_execute(sql).await)
    }

    fn wait<T>(
        &self,
        limit: Duration,
        call: impl AsyncFnOnce(&Object) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T> {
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
        self.wait(SILENCE_TIMEOUT, async |client| {
            client.execute_raw(&client.prepare_cached(&translate(sql)).await?, params).await
        })
    }

    fn query(&self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>> {
        let params: Vec<&(dyn ToSql + Sync)> = params.iter().map(|param| param as _).collect();
        self.wait(SILENCE_TIMEOUT, async |client| {
            let rows = client.query(&client.prepare_cached(&translate(sql)).await?, &params).await?;
            rows.iter().map(read).collect()
        })
    }

    fn script(&self, sql: &str) -> Result<()> {
        self.wait(MIGRATION_TIMEOUT, async |client| client.batch_execute(sql).await)
    }

    fn lock(&self, name: &str, shared: bool) -> Result<()> {
        let function = if shared { "pg_advisory_xact_lock_shared" } else { "pg_advisory_xact_lock" };
        let sql = format!("SELECT {function}(hashtextextended('attache:' || ?1, 0))");
        self.execute(&sql, &[Value::Text(name.into())]).map(drop)
    }
}

fn translate(sql: &str) -> String {
    sql.replace('?', "$").replace("NOT IN rarray(", "<> ALL(").replace("IN rarray(", "= ANY(")
}

fn read(row: &tokio_postgres::Row) -> Result<Row, tokio_postgres::Error> {
    let values = row.columns().iter().enumerate().map(|(index, column)| {
        let value = match *column.type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(index)?.map(Value::Integer),
            Type::INT4 => row.try_get::<_, Option<i32>>(index)?.map(|number| Value::Integer(number.into())),
            Type::BOOL => row.try_get::<_, Option<bool>>(index)?.map(|flag| Value::Integer(flag.into())),
            Type::UUID => row.try_get::<_, Option<Uuid>>(index)?.map(Value::Id),
            _ => row.try_get::<_, Option<String>>(index)?.map(|text| Value::Text(text.into())),
        };
        Ok(value.unwrap_or(Value::Null))
    });
    values.collect::<Result<_, _>>().map(Row::new)
}

impl ToSql for Value<'_> {
    fn to_sql(
        &self,
        wanted: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Value::Null => Ok(IsNull::Yes),
            Value::Integer(flag) if *wanted == Type::BOOL => (*flag != 0).to_sql(wanted, out),
            Value::Integer(number) => number.to_sql_checked(wanted, out),
            Value::Text(text) => text.to_sql_checked(wanted, out),
            Value::Id(id) => id.to_sql_checked(wanted, out),
            Value::Ids(ids) => ids.to_sql_checked(wanted, out),
            Value::Texts(texts) => texts.to_sql_checked(wanted, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

fn unavailable(cause: &str) -> Error {
    Code::DatabaseUnavailable.because(format!("The database did not answer: {cause}."))
}

/// The message alone: the server's `DETAIL` can quote a row, and so a file name.
fn describe(error: &tokio_postgres::Error) -> String {
    error.as_db_error().map_or_else(|| root_cause(error), |error| error.message().to_owned())
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let passing = ["08", "25", "40", "53", "55", "57", "58"];
        match error.code().map(|state| state.code()) {
            Some("22021") => Code::Malformed.because("Text cannot hold the character U+0000."),
            Some("53100") => {
                Code::DiskFull.because("The database's disk is full. Writes resume when there is room.")
            }
            Some(state) if !passing.iter().any(|class| state.starts_with(class)) => {
                Self::internal(describe(&error))
            }
            _ => unavailable(&describe(&error)),
        }
    }
}
