//! `Attache` opens the parts, wires the holders into the lifecycle, and runs the jobs.

mod admin_key;
mod background;
pub(crate) mod config;
mod open;
mod own_data;

use std::sync::Arc;

use tokio::sync::Notify;

pub(crate) use self::admin_key::{AdminKey, Fresh};
pub(crate) use self::config::Config;
pub(crate) use self::open::{Setup, open_database, restore};
pub(crate) use self::own_data::OwnData;
use crate::access::Admin;
use crate::areas::retention::{self, PurgeReport};
use crate::areas::{self, AreaHolder, Areas};
use crate::db::{Db, Dialect};
use crate::error::{Code, Result};
use crate::files::{self, Files, Holder, Importer};
use crate::maintenance::cleanup::{self, CleanupReport};
use crate::maintenance::reconcile::{self, Listener, Options, ReconcileReport};
use crate::maintenance::{jobs, tenant_erase};
use crate::records::{self, RecordHolder, Records};
use crate::settings::Registry;
use crate::store::SharedStore;
use crate::tracking::ColumnHolder;

#[derive(Clone)]
pub(crate) struct Attache {
    pub config: Arc<Config>,
    pub db: Db,
    pub files: Files,
    pub records: Records,
    pub areas: Areas,
    pub settings: Registry,
    /// Starts the next round of the background jobs early.
    wake: Arc<Notify>,
}

impl Attache {
    pub async fn open(config: Config, setup: Setup) -> Result<Self> {
        let (db, store) = open::connect(&config, setup).await?;
        Self::on(config, db, store, setup).await
    }

    pub async fn on(config: Config, db: Db, store: SharedStore, setup: Setup) -> Result<Self> {
        open::prepare(&db, &store, setup).await?;
        let mut holders: Vec<Box<dyn Holder>> = vec![Box::new(RecordHolder), Box::new(AreaHolder)];
        if db.dialect() == Dialect::Postgres {
            holders.push(Box::new(ColumnHolder));
        }
        let files =
            Files::new(db.clone(), store, holders, Importer::new(&config.import_allow), config.clamd.clone());
        let settings =
            Registry([&areas::SETTINGS[..], &files::settings::ALL, &[&records::FILES_PER_RECORD]].concat());
        Ok(Self {
            config: Arc::new(config),
            db,
            records: Records::new(files.clone()),
            areas: Areas::new(files.clone()),
            files,
            settings,
            wake: Arc::default(),
        })
    }

    pub async fn cleanup(&self) -> Result<CleanupReport> {
        cleanup::run(&self.files).await
    }

    /// Reports every run, also one that found nothing, so that silence means the job has stopped.
    pub async fn purge_bin(&self) -> Result<PurgeReport> {
        // It needs no store, so only a rewind that is known stops it.
        if let Err(error) = self.files.require_current_database().await
            && error.code == Code::DatabaseRewound
        {
            return Err(error);
        }
        let report = self.areas.purge_expired().await?;
        tracing::info!(report.items, report.entries, report.files, "purged the bins");
        self.db.write(move |tx| jobs::record(tx, retention::JOB, &report)).await?;
        Ok(report)
    }

    pub async fn reconcile(&self, options: Options, listener: &mut Listener<'_>) -> Result<ReconcileReport> {
        let run = reconcile::run(&self.files, options, listener);
        // Alone, any lease on the job is a dead process's. A dry run changes nothing, not even that.
        if options.alone || options.dry_run {
            run.await
        } else {
            jobs::now(&self.db, reconcile::JOB, run).await
        }
    }

    pub async fn erase_tenant(&self, admin: &Admin, name: String) -> Result<()> {
        tenant_erase::begin(&self.files, admin, name).await?;
        self.wake.notify_one();
        Ok(())
    }
}
