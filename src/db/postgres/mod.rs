//! PostgreSQL: a pool of connections, each transaction on a blocking thread, each wait bounded.

mod errors;
mod link;
mod pooler;
mod servers;
mod session;
mod tls;
mod url;
mod values;

use deadpool::managed::{Pool, PoolError};

use self::errors::unavailable;
use self::servers::{CONNECT_TIMEOUT, Servers};
use self::session::Session;
use super::{Dialect, Driver, Mode, Work};
use crate::error::{Error, Result};

pub(super) const CONNECTIONS: usize = 16;

pub(super) struct Postgres {
    pool: Pool<Servers>,
}

impl Postgres {
    pub fn open(url: &str) -> Result<Self> {
        let pool = Pool::builder(Servers::new(url)?).max_size(CONNECTIONS).build();
        Ok(Self { pool: pool.map_err(Error::internal)? })
    }
}

#[async_trait::async_trait]
impl Driver for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    async fn run(&self, mode: Mode, work: Work) -> Result<()> {
        let link = match tokio::time::timeout(CONNECT_TIMEOUT, self.pool.get()).await {
            Ok(Ok(link)) => link,
            Ok(Err(PoolError::Backend(cause))) => return Err(unavailable(&cause)),
            Ok(Err(error)) => return Err(unavailable(&error.to_string())),
            Err(_) => return Err(unavailable("no connection came free in time")),
        };
        tokio::task::spawn_blocking(move || Session::new(link, mode).transact(work)).await?
    }
}
