//! Which of the URL's hosts a new connection goes to, and when an old one is no longer used.

use std::sync::Arc;
use std::time::{Duration, Instant};

use deadpool::managed::{Manager, Metrics, Object, RecycleError, RecycleResult};
use parking_lot::Mutex;
use tokio_postgres::Config;
use tokio_postgres::config::LoadBalanceHosts;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors::describe;
use super::link::Link;
use super::tls::{self, Tls};
use super::url::{self, Host};
use crate::error::{Result, root_cause};

/// For all hosts together, so that one that is silent leaves time for the others.
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a read-only server is used before the search for a primary starts again.
const READ_ONLY_FOR: Duration = Duration::from_secs(1);

pub(super) struct Servers {
    hosts: Vec<Host>,
    tls: Arc<Tls>,
    /// The last host that was found to take writes, and when.
    primary: Mutex<Option<(usize, Instant)>>,
    /// When a connection to a primary last failed.
    failed_at: Mutex<Option<Instant>>,
}

impl Servers {
    pub fn new(url: &str) -> Result<Self> {
        let (hosts, options) = url::parse(url)?;
        let tls = Arc::new(Tls::new(&options)?);
        tls.connector()?;
        Ok(Self { hosts, tls, primary: Mutex::default(), failed_at: Mutex::default() })
    }

    /// If its server has fallen silent or turned read-only, the others of its age would fail one by one.
    pub fn discard(link: Object<Self>) {
        if let Some(pool) = Object::pool(&link)
            && link.is_writable
        {
            *pool.manager().failed_at.lock() = Some(Instant::now());
        }
        drop(Object::take(link));
    }

    async fn connect(&self, host: &Config, connector: &MakeRustlsConnect) -> Result<Link, String> {
        let mut causes = Vec::new();
        for config in self.tls.attempts(host) {
            match Link::open(&config, connector.clone()).await {
                Ok(link) => return Ok(link),
                Err(error) => {
                    causes.push(describe(&error));
                    if !tls::allows_another_attempt(&config, &error) {
                        break;
                    }
                }
            }
        }
        causes.dedup();
        Err(causes.join(", and then "))
    }
}

impl Manager for Servers {
    type Type = Link;
    type Error = String;

    async fn create(&self) -> Result<Link, String> {
        let tls = self.tls.clone();
        let connector = tokio::task::spawn_blocking(move || tls.connector()).await;
        let connector = connector.map_err(|error| root_cause(&error))?.map_err(|error| root_cause(&error))?;

        let (count, primary) = (self.hosts.len(), self.primary.lock().map(|(index, _)| index));
        let shuffled =
            self.hosts.iter().any(|it| it.config.get_load_balance_hosts() == LoadBalanceHosts::Random);
        let first = if shuffled { fastrand::usize(..count) } else { primary.unwrap_or(0) };
        let (mut read_only, mut causes) = (None, Vec::new());
        for (index, host) in self.hosts.iter().enumerate().cycle().skip(first).take(count) {
            let link =
                tokio::time::timeout(CONNECT_TIMEOUT / count as u32, self.connect(&host.config, &connector));
            match link.await.unwrap_or_else(|_| Err("it is silent".into())) {
                Ok(link) if link.is_writable => {
                    *self.primary.lock() = Some((index, Instant::now()));
                    return Ok(link);
                }
                // Another host may lag behind what this process has written, and bytes are moved by what it reads.
                Ok(link) if primary.is_none_or(|it| it == index) => read_only = read_only.or(Some(link)),
                Ok(_) => causes.push(format!("{}: it is read-only", host.name)),
                Err(cause) if count == 1 => causes.push(cause),
                Err(cause) => causes.push(format!("{}: {cause}", host.name)),
            }
        }
        read_only.ok_or_else(|| causes.join("; "))
    }

    async fn recycle(&self, link: &mut Link, metrics: &Metrics) -> RecycleResult<String> {
        let is_outdated = if link.is_writable {
            self.failed_at.lock().is_some_and(|at| at > metrics.created)
        } else {
            metrics.age() > READ_ONLY_FOR || self.primary.lock().is_some_and(|(_, at)| at > metrics.created)
        };
        if is_outdated || link.is_closed() { Err(RecycleError::message("outdated")) } else { Ok(()) }
    }
}
