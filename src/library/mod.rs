//! The Rust door. Like the HTTP door it holds no rule: it calls, and renders.

mod area;
mod error;
mod record;
mod transfer;

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use self::area::{Area, Entries, Entry};
pub use self::error::Error;
pub use self::record::Record;
pub use self::transfer::{Download, File};
use crate::access::{Caller, Intent};
use crate::app::config::{DatabaseLocation, StoreLocation, parse_range};
use crate::app::{self, AdminKey, Config, Setup};
use crate::areas::retention::PurgeReport;
use crate::files::reconcile::{Options, ReconcileReport};
use crate::ingest::Clamd;
use crate::maintenance::cleanup::CleanupReport;
use crate::turns::Whose;
use crate::{error as inner, http};

/// How to open an [`Attache`]. Each option means what the flag of the same name does.
#[must_use]
pub struct Builder(inner::Result<Config>);

impl Builder {
    /// `postgres://USER:PASSWORD@HOST/NAME`, instead of SQLite in the data directory.
    pub fn database(self, url: &str) -> Self {
        self.with(|config| DatabaseLocation::parse(url).map(|it| config.database = Some(it)))
    }

    /// `s3://BUCKET/PREFIX` or a directory. Credentials come from the `AWS_*` variables.
    pub fn store(self, url: &str) -> Self {
        self.with(|config| StoreLocation::parse(url).map(|it| config.store = Some(it)))
    }

    /// clamd's `HOST:PORT` or socket. Every new file then has to pass it.
    pub fn clamd(self, address: &str) -> Self {
        self.with(|config| Clamd::parse(address).map(|it| config.clamd = Some(it)))
    }

    /// Where clients reach [`Attache::router`], such as `/files` or `https://example.com/files`.
    pub fn public_url(self, url: &str) -> Self {
        Self(self.0.map(|config| Config { public_url: Some(url.trim_end_matches('/').to_owned()), ..config }))
    }

    /// A range that webhooks may reach although it is not public. Call it again for more.
    pub fn webhook_allow(self, range: &str) -> Self {
        self.with(|config| parse_range(range).map(|it| config.webhook_allow.push(it)))
    }

    /// Leaves cleanup, the purge of the bins and the daily reconciliation to your own calls, and the
    /// sending of webhooks to other processes.
    pub fn without_background_jobs(self) -> Self {
        Self(self.0.map(|config| Config { job_interval: None, sends_webhooks: false, ..config }))
    }

    /// Sets up or migrates the deployment, and finishes what a crash cut short.
    pub async fn open(self) -> Result<Attache, Error> {
        let app = app::Attache::open(self.0?, Setup::Allowed).await?;
        app.recover().await?;
        let stop = CancellationToken::new();
        tokio::spawn(app.clone().run_in_background(stop.clone()));
        Ok(Attache { app, _running: Arc::new(stop.drop_guard()) })
    }

    fn with(self, change: impl FnOnce(&mut Config) -> inner::Result<()>) -> Self {
        Self(self.0.and_then(|mut config| change(&mut config).map(|()| config)))
    }
}

/// An open deployment. Clones share it, and its background jobs run until the last is dropped.
///
/// Calls have a back end's rights: check your user's before you make them. A change runs to its end
/// even if its future is dropped.
#[derive(Clone)]
pub struct Attache {
    app: app::Attache,
    _running: Arc<DropGuard>,
}

impl Attache {
    /// `data` holds the database and the files, unless the builder puts them elsewhere.
    pub fn builder(data: impl Into<PathBuf>) -> Builder {
        Builder(Ok(Config { data: data.into(), ..Config::default() }))
    }

    /// One of your application's objects. Nothing has to be created first.
    pub fn record(&self, tenant: &str, kind: &str, id: &str) -> Record {
        Record { tenant: self.tenant(tenant), kind: kind.to_owned(), id: id.to_owned() }
    }

    /// A tree of folders and documents with a bin. Nothing has to be created first.
    pub fn area(&self, tenant: &str, name: &str) -> Area {
        Area { tenant: self.tenant(tenant), name: name.to_owned() }
    }

    /// Retires and removes what is due.
    pub async fn cleanup(&self) -> Result<CleanupReport, Error> {
        Ok(self.app.cleanup().await?)
    }

    /// Purges what has been in a bin for longer than the retention.
    pub async fn purge_bin(&self) -> Result<PurgeReport, Error> {
        Ok(self.app.purge_bin().await?)
    }

    /// Compares the store with the database.
    pub async fn reconcile(&self) -> Result<ReconcileReport, Error> {
        Ok(self.app.reconcile(Options::default(), &mut |_, _, _| {}).await?)
    }

    /// The whole HTTP API and the console, for an axum 0.8 application. `admin_key` is a secret of at
    /// least 16 characters. Timeouts for headers and for clients that stop reading are your server's.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (data, admin_key) = (tempfile::tempdir()?, "a-secret-from-your-vault");
    /// use axum::{Router, routing::get};
    ///
    /// let attache = attache::Attache::builder(data.path()).public_url("/files").open().await?;
    /// let app: Router = Router::new()
    ///     .route("/", get("Your application"))
    ///     .nest_service("/files", attache.router(admin_key).await?);
    /// # Ok(()) }
    /// ```
    pub async fn router(&self, admin_key: &str) -> Result<Router, Error> {
        let router =
            http::router(self.app.clone(), &AdminKey::checked(admin_key, "the call to `router`")?).await?;
        // An upload's lease is renewed in the background, so the router keeps that running.
        Ok(router.layer(axum::Extension(self.clone())))
    }

    fn tenant(&self, name: &str) -> Tenant {
        Tenant { attache: self.clone(), name: name.to_owned() }
    }
}

#[derive(Clone)]
struct Tenant {
    attache: Attache,
    name: String,
}

impl Tenant {
    /// In a task of its own, because a change that is dropped half way leaves its files to cleanup.
    async fn run<T: Send + 'static, F: Future<Output = inner::Result<T>> + Send>(
        &self,
        intent: Intent,
        call: impl FnOnce(app::Attache, Caller) -> F + Send + 'static,
    ) -> Result<T, Error> {
        let Self { attache, name } = self.clone();
        let task = self.attache.app.tasks.spawn(Whose::named(&name).does(async move {
            let caller = Caller::operator(&attache.app.db, &name, intent).await?;
            let outcome = call(attache.app.clone(), caller).await;
            drop(attache);
            outcome
        }));
        Ok(task.await.map_err(inner::Error::from)??)
    }
}
