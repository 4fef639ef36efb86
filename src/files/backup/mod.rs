//! The bytes of a backup: a disk store in its directory. The rows are `maintenance::backup`'s.

mod copy;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use futures_util::TryStreamExt;
use uuid::Uuid;

use self::copy::copy_bytes;
pub(crate) use self::copy::{Copied, Earlier, next_page};
use super::Files;
use super::model::{File, Verdict, load};
use super::read::{Damage, Watcher};
use super::store::{self, Disk, Found, Move, Place, SharedStore, Store};
use crate::db::Db;
use crate::error::{Code, Error, Result};
use crate::private_directory;

const BYTES: &str = "bytes";

pub(crate) struct BackupBytes(SharedStore);

impl BackupBytes {
    /// Opens the store of a directory that is empty, or is this deployment's backup, and locks it.
    pub async fn claim(files: &Files, directory: &Path) -> Result<Self> {
        let refusal = |fault: &str| {
            Code::Misconfigured.because(format!("{} {fault}. Nothing was changed.", directory.display()))
        };
        let ours = format!("backup of {}", files.store.identity().await?.unwrap_or_default());
        let bytes = Disk::new(&directory.join(BYTES));
        match bytes.identity().await? {
            Some(theirs) if theirs != ours => {
                return Err(refusal(
                    "is the backup of another deployment, or its id is damaged. Name a new directory",
                ));
            }
            Some(_) => {}
            None => {
                private_directory::create(directory)?;
                let mut names = directory
                    .read_dir()
                    .map_err(|error| Error::unusable(directory, error))?
                    .flatten()
                    .map(|entry| entry.file_name());
                let started = directory.join(BYTES).exists();
                if names.any(|name| name != "lost+found" && name != BYTES)
                    || started && !bytes.is_empty().await?
                {
                    return Err(refusal("is neither empty nor a backup"));
                }
                bytes.adopt(&ours).await?;
            }
        }
        if bytes.join(true).await? {
            Ok(Self(Arc::new(bytes)))
        } else {
            Err(refusal("was in use by another backup or a restore"))
        }
    }

    /// For reading. `None` if the directory has no such store.
    pub async fn open(directory: &Path) -> Result<Option<Self>> {
        let bytes = store::share(Disk::new(&directory.join(BYTES)));
        if bytes.identity().await?.is_none() {
            return Ok(None);
        }
        bytes.join(false).await.map(|_| Some(Self(bytes)))
    }

    /// Copies each file that `rows` names, unless it is here already.
    pub async fn fill(
        &self,
        rows: &Db,
        from: &Files,
        earlier: Earlier,
        watcher: &dyn Watcher,
    ) -> Result<(Copied, Vec<Damage>)> {
        copy_bytes((rows, from), (&*self.0, earlier), |_| Place::Live, watcher).await
    }

    pub async fn restore(
        &self,
        rows: &Db,
        to: &Files,
        watcher: &dyn Watcher,
    ) -> Result<(Copied, Vec<Damage>)> {
        let from = Files { db: rows.clone(), store: self.0.clone(), ..to.clone() };
        let place =
            |file: &File| if file.verdict == Some(Verdict::Retire) { Place::Retired } else { Place::Live };
        copy_bytes((rows, &from), (&*to.store, Earlier::Trust), place, watcher).await
    }

    /// Syncs the names that `fill` gave these files.
    pub async fn make_durable(&self, files: &[File]) -> Result<()> {
        let moves =
            files.iter().map(|file| Move { key: file.key(), to: Some(Place::Live), purge_thumbnails: false });
        self.0.carry_out(moves.collect()).await.into_iter().try_for_each(|outcome| outcome.map(drop))
    }

    /// Removes the bytes that no row names, so that an erasure reaches the backup too.
    pub async fn prune(&self, rows: &Db) -> Result<u64> {
        let (mut removed, mut scan) = (0, self.0.scan());
        while let Some(found) = scan.try_next().await? {
            let keys: Vec<_> = found
                .into_iter()
                .filter_map(|it| if let Found::Bytes(key, _) = it { Some(key) } else { None })
                .collect();
            let ids: Vec<Uuid> = keys.iter().map(|key| key.file).collect();
            let kept: HashSet<Uuid> =
                rows.read(move |tx| load(tx, &ids)).await?.iter().map(|file| file.id).collect();
            let spare = keys.into_iter().filter(|key| !kept.contains(&key.file));
            for purged in self
                .0
                .carry_out(spare.map(|key| Move { key, to: None, purge_thumbnails: false }).collect())
                .await
            {
                removed += u64::from(purged?);
            }
        }
        Ok(removed)
    }
}
