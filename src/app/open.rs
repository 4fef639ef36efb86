//! Opening the database and the store, and setting up a new deployment.

use std::path::Path;
use std::sync::Arc;

use super::config::{Config, DatabaseLocation, StoreLocation};
use crate::clock::SystemClock;
use crate::db::Db;
use crate::decode::Decoders;
use crate::error::{Code, Error, Result};
use crate::files::backup::Copied;
use crate::files::{Files, Holders, Storage, Watcher};
use crate::maintenance::backup::{self, Backup};

/// Whether a deployment that is new or behind may be set up. A mistyped path must not become one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Setup {
    Allowed,
    Refused,
}

pub(super) async fn connect(config: &Config, setup: Setup) -> Result<(Db, Storage)> {
    let store = open_store(config).await?;
    if let DatabaseLocation::Sqlite(path) = config.database()
        && !path.exists()
    {
        // A replica that starts beside this one may have made both since the first look.
        store.require_unpaired().await.or_else(|error| if path.exists() { Ok(()) } else { Err(error) })?;
        if setup == Setup::Refused {
            return Err(misconfigured(format!(
                "There is no database at {}. Check --data, or run `attache serve`.",
                path.display()
            )));
        }
    }
    Ok((open_database(config)?, store))
}

pub(super) async fn prepare(db: &Db, files: &Files, setup: Setup) -> Result<()> {
    let is_paired = files.is_paired().await?;
    if !db.is_migrated().await? {
        if setup == Setup::Refused {
            return Err(misconfigured(
                "The database lacks this version's schema. Run `attache migrate` first.",
            ));
        }
        db.migrate().await?;
    }
    db.read(backup::require_whole).await?;
    match (is_paired, setup) {
        (true, _) => {}
        (false, Setup::Allowed) => files.pair().await?,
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
    let files = Files::new(
        db.clone(),
        store,
        Holders::default(),
        None,
        Default::default(),
        Decoders::new(config.decode_timeout),
    );
    backup.claim(&db, &files).await?;
    files.pair().await?;
    if files.is_on_disk() && !files.join_others(true).await? {
        return Err(Code::Conflict.because("Another restore was running. Run this one again if that failed."));
    }
    backup.restore(&db, &files, watcher).await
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

async fn open_store(config: &Config) -> Result<Storage> {
    install_tls();
    match config.store() {
        StoreLocation::Disk(path) => Ok(Storage::directory(&path)),
        StoreLocation::S3 { bucket, prefix } => {
            Storage::bucket(bucket, prefix, config.s3_instance_credentials).await
        }
    }
}

#[expect(deprecated, reason = "the other provider takes minutes longer to build")]
fn install_tls() {
    // It fails only if there is a provider already, and any will do.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn misconfigured(detail: impl Into<String>) -> Error {
    Code::Misconfigured.because(detail)
}
