//! `Attache` opens the parts, wires the holders into the lifecycle, and runs the jobs.

mod admin_key;
mod annotate;
mod background;
pub(crate) mod config;
mod jobs;
mod open;
mod own_data;
mod store_watch;

use std::sync::Arc;

use serde_json::{Map, Value};
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

pub(crate) use self::admin_key::{AdminKey, Fresh};
pub(crate) use self::config::Config;
pub(crate) use self::open::{Setup, open_database, restore};
pub(crate) use self::own_data::OwnData;
use crate::access::limits::{self, Limits};
use crate::access::{Admin, shares};
use crate::areas::retention::{self, PurgeReport};
use crate::areas::{self, AreaHolder, Areas};
use crate::db::{Db, Dialect, Tx};
use crate::decode::Decoders;
use crate::delivery::Thumbnails;
use crate::error::{Code, Result};
use crate::events::{Event, EventType, Facts};
use crate::feed::{self, Feed};
use crate::files::reconcile::{self, Listener, Options, ReconcileReport};
use crate::files::{self, Files, Holder, Holders, Scanner, Storage};
use crate::ingest::Ingest;
use crate::maintenance::tenant_erase;
use crate::records::{self, RecordHolder, Records};
use crate::settings::{DEPLOYMENT, Registry};
use crate::tenants;
use crate::tracking::{ColumnHolder, Tracking};
use crate::uploads::Uploads;
use crate::webhooks::{self, Webhooks};

#[derive(Clone)]
pub(crate) struct Attache {
    pub config: Arc<Config>,
    pub db: Db,
    pub files: Files,
    pub uploads: Uploads,
    pub ingest: Ingest,
    pub thumbnails: Thumbnails,
    pub records: Records,
    pub areas: Areas,
    pub tracking: Tracking,
    pub feed: Feed,
    pub webhooks: Webhooks,
    pub settings: Registry,
    pub limits: Limits,
    /// Work that a graceful stop waits for.
    pub tasks: TaskTracker,
    holders: Holders,
    /// This process's id among the replicas.
    replica: Uuid,
    /// Starts the next round of cleanup early.
    wake: Arc<Notify>,
}

impl Attache {
    pub async fn open(config: Config, setup: Setup) -> Result<Self> {
        let (db, storage) = open::connect(&config, setup).await?;
        Self::on(config, db, storage, setup).await
    }

    pub async fn on(config: Config, db: Db, storage: Storage, setup: Setup) -> Result<Self> {
        let mut holders: Vec<Arc<dyn Holder>> = vec![Arc::new(RecordHolder), Arc::new(AreaHolder)];
        if db.dialect() == Dialect::Postgres {
            holders.push(Arc::new(ColumnHolder));
        }
        let (holders, tasks) = (Holders::new(holders), TaskTracker::new());
        let scanner = config.clamd.clone().map(|clamd| Arc::new(clamd) as Arc<dyn Scanner>);
        let files = Files::new(
            db.clone(),
            storage,
            holders.clone(),
            scanner,
            tasks.clone(),
            Decoders::new(config.decode_timeout),
        )
        .checking_up_to(config.check_downloads_up_to);
        open::prepare(&db, &files, setup).await?;

        let limits = Limits::default();
        limits.load(&db).await?;
        let ingest = Ingest::new(db.clone(), files.clone(), &config.import_allow);
        let feed =
            Feed::new(db.clone(), webhooks::queue::add_new, config.public_url.as_deref().unwrap_or_default());
        Ok(Self {
            webhooks: Webhooks::new(db.clone(), feed.clone(), &config.webhook_allow),
            feed,
            config: Arc::new(config),
            uploads: Uploads::new(db.clone(), files.clone()),
            thumbnails: Thumbnails::new(files.clone()),
            records: Records::new(db.clone(), files.clone(), ingest.clone()),
            areas: Areas::new(db.clone(), files.clone(), ingest.clone()),
            tracking: Tracking::new(db.dialect(), files.clone()),
            settings: Registry(
                [
                    &areas::SETTINGS[..],
                    &files::settings::ALL,
                    &[&records::FILES_PER_RECORD],
                    &shares::SETTINGS,
                    &limits::SETTINGS,
                    &[&feed::forget::RETENTION_DAYS, &files::audit::DOWNLOADS],
                ]
                .concat(),
            ),
            replica: db.new_id(),
            wake: Arc::default(),
            db,
            files,
            ingest,
            limits,
            tasks,
            holders,
        })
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
        self.db.write(move |tx| crate::jobs::record(tx, retention::JOB, &report)).await?;
        Ok(report)
    }

    pub async fn reconcile(&self, options: Options, listener: &mut Listener<'_>) -> Result<ReconcileReport> {
        let run = reconcile::run(&self.files, options, listener);
        // Alone, any lease on the job is a dead process's. A dry run changes nothing, not even that.
        if options.alone || options.dry_run {
            run.await
        } else {
            crate::jobs::now(&self.db, reconcile::JOB, run).await
        }
    }

    /// `tenant` may be `DEPLOYMENT`. Other replicas take up new limits with their next heartbeat.
    pub async fn change_settings(
        &self,
        admin: &Admin,
        tenant: Uuid,
        changes: Map<String, Value>,
    ) -> Result<()> {
        let (registry, actor) = (self.settings.clone(), admin.actor());
        let change = move |tx: &Tx<'_>| {
            (tenant != DEPLOYMENT).then(|| tenants::write_in(tx, tenant)).transpose()?;
            registry.apply(tx, tenant, &changes)?;
            if changes.is_empty() {
                return Ok(());
            }
            Event::from(Facts { settings: Some(changes), ..Facts::default() }).write(
                tx,
                EventType::SettingsUpdated,
                tenant,
                &actor,
            )
        };
        self.db.write(change).await?;
        self.limits.load(&self.db).await
    }

    pub async fn erase_tenant(&self, admin: &Admin, name: String) -> Result<()> {
        tenant_erase::begin(&self.db, &self.files, admin, name).await?;
        self.wake.notify_one();
        Ok(())
    }
}
