//! PostgreSQL: a pool of connections, each transaction on a blocking thread, each wait bounded.

mod session;
mod tls;
mod values;

use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Manager, Pool, PoolError, Runtime};

use self::session::Session;
use super::{Dialect, Driver, Mode, Work};
use crate::error::{Code, Error, Result, root_cause};

pub(super) const CONNECTIONS: usize = 16;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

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
        let (url, tls) = tls::configure(url)?;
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
        tokio::task::spawn_blocking(move || Session::new(client).transact(mode, work)).await?
    }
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
            Some("55P03") => Self { is_locked_out: true, ..unavailable(&describe(&error)) },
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
