//! Opening the database and the store, and proving that they belong together.

use std::path::Path;
use std::sync::Arc;

use object_store::aws::AmazonS3Builder;
use uuid::Uuid;

use super::config::{Config, DatabaseLocation, StoreLocation};
use crate::clock::SystemClock;
use crate::db::{Db, meta};
use crate::error::{Code, Error, Result};
use crate::failpoint;
use crate::maintenance::backup::{self, Backup, Copied};
use crate::maintenance::verify::Watcher;
use crate::store::{self, Disk, S3, S3Options, SharedStore};

const STORE_ID: &str = "store_id";
const CONFIRMED: &str = "store_confirmed";

/// Whether a deployment that is new or behind may be set up. A mistyped path must not become one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Setup {
    Allowed,
    Refused,
}

pub(super) async fn connect(config: &Config, setup: Setup) -> Result<(Db, SharedStore)> {
    let store = open_store(config).await?;
    if let DatabaseLocation::Sqlite(path) = config.database()
        && !path.exists()
    {
        // A replica that starts beside this one may have made both since the first look.
        let in_store = store.identity().await?.filter(|_| !path.exists());
        check_pairing(&Pairing::default(), in_store.as_deref())?;
        if setup == Setup::Refused {
            return Err(misconfigured(format!(
                "There is no database at {}. Check --data, or run `attache serve`.",
                path.display()
            )));
        }
    }
    Ok((open_database(config)?, store))
}

pub(super) async fn prepare(db: &Db, store: &SharedStore, setup: Setup) -> Result<()> {
    // The store first: if it has an id, the database committed that id earlier still.
    let mut in_store = store.identity().await?;
    let pairing = Pairing::load(db).await?;
    // A replica that starts beside this one may have paired the two since the first look.
    if in_store.is_none() && pairing.id.is_some() {
        in_store = store.identity().await?;
    }
    check_pairing(&pairing, in_store.as_deref())?;

    if !db.is_migrated().await? {
        if setup == Setup::Refused {
            return Err(misconfigured(
                "The database lacks this version's schema. Run `attache migrate` first.",
            ));
        }
        db.migrate().await?;
    }
    db.read(backup::require_whole).await?;
    match (pairing.confirmed, setup) {
        (true, _) => {}
        (false, Setup::Allowed) => pair(db, store).await?,
        (false, Setup::Refused) => {
            return Err(misconfigured("The database has no store yet. Run `attache serve` first."));
        }
    }
    Ok(())
}

/// Fills an empty database and store from a backup, and pairs them afresh.
pub(crate) async fn restore(config: &Config, directory: &Path, watcher: &dyn Watcher) -> Result<Copied> {
    let backup = Backup::open(directory, &config.data.join("restoring")).await?;
    let (db, store) = (open_database(config)?, open_store(config).await?);
    backup.claim(&db, &store).await?;
    pair(&db, &store).await?;
    if store.has_markers() && !store.join(true).await? {
        return Err(Code::Conflict.because("Another restore was running. Run this one again if that failed."));
    }
    backup.restore(&db, &store, watcher).await
}

pub(crate) fn open_database(config: &Config) -> Result<Db> {
    install_tls();
    let clock = Arc::new(SystemClock);
    match config.database() {
        DatabaseLocation::Postgres(url) => Db::postgres(&url, clock),
        DatabaseLocation::Sqlite(path) => {
            path.parent().map(crate::private_directory::create).transpose()?;
            Db::sqlite(&path, clock)
        }
    }
}

async fn open_store(config: &Config) -> Result<SharedStore> {
    install_tls();
    Ok(match config.store() {
        StoreLocation::Disk(path) => store::share(Disk::new(&path)),
        StoreLocation::S3 { bucket, prefix } => {
            let (instance_credentials, builder) =
                (config.s3_instance_credentials, AmazonS3Builder::from_env());
            store::share(S3::connect(S3Options { bucket, prefix, instance_credentials, builder }).await?)
        }
    })
}

#[expect(deprecated, reason = "the other provider takes minutes longer to build")]
fn install_tls() {
    // It fails only if there is a provider already, and any will do.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

#[derive(Default)]
struct Pairing {
    id: Option<String>,
    confirmed: bool,
}

impl Pairing {
    async fn load(db: &Db) -> Result<Self> {
        if db.installed_version().await? == 0 {
            return Ok(Self::default());
        }
        db.snapshot(|tx| {
            Ok(Self { id: meta::get(tx, STORE_ID)?, confirmed: meta::get(tx, CONFIRMED)?.is_some() })
        })
        .await
    }
}

fn check_pairing(pairing: &Pairing, in_store: Option<&str>) -> Result<()> {
    let fault = match (pairing.id.as_deref(), in_store) {
        (None, Some(_)) => {
            "The store belongs to a database, but this database is new. Is --database or --data wrong?"
        }
        (Some(ours), Some(theirs)) if ours != theirs.trim() => {
            "The store belongs to another database. Is --store or --database wrong?"
        }
        (Some(_), None) if pairing.confirmed => {
            "The database belongs to a store, but this store has no id. Is its volume not mounted, or --store wrong?"
        }
        _ => return Ok(()),
    };
    Err(misconfigured(format!("{fault} Nothing was changed.")))
}

/// Pending, then in the store, then confirmed: a crash between any two leaves a state that resumes.
async fn pair(db: &Db, store: &SharedStore) -> Result<()> {
    let id = db.write(|tx| meta::get_or_insert(tx, STORE_ID, &Uuid::new_v4().to_string())).await?;
    failpoint::hit("pair.pending").await?;
    store.adopt(&id).await?;
    failpoint::hit("pair.adopted").await?;
    check_pairing(&Pairing { id: Some(id), confirmed: true }, store.identity().await?.as_deref())?;
    db.write(|tx| meta::get_or_insert(tx, CONFIRMED, "true")).await.map(drop)
}

fn misconfigured(detail: impl Into<String>) -> Error {
    Code::Misconfigured.because(detail)
}
