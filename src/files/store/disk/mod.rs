//! A directory as the store.

mod block;
mod moves;
mod names;
mod read;
mod root;
mod scan;
mod sink;

use std::fs::{File, TryLockError};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryFutureExt, TryStreamExt};
use rustix::fs::{Mode, OFlags, openat};
use tokio::task::spawn_blocking;
use uuid::Uuid;

use self::moves::Moves;
use self::root::Root;
use super::{ByteStream, COUNTER, Found, IDENTITY, Key, Move, Place, Sink, Store, parse_counter, too_short};
use crate::blocking;
use crate::error::{Code, Error, Result};

/// Every process holds a lock on this file, which the kernel releases when the process dies.
const LOCK: &str = "attache.lock";

pub(crate) struct Disk {
    path: PathBuf,
    /// Opened on first use: a directory that is absent must not be created before the pairing allows it.
    root: OnceLock<Arc<Root>>,
    lock: OnceLock<Arc<File>>,
}

impl Disk {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), root: OnceLock::new(), lock: OnceLock::new() }
    }

    fn root(&self) -> Result<Arc<Root>> {
        if let Some(root) = self.root.get() {
            return Ok(root.clone());
        }
        let root = Root::open(&self.path).map_err(store_error)?;
        Ok(self.root.get_or_init(|| Arc::new(root)).clone())
    }

    async fn blocking<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Root) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let root = self.root()?;
        blocking::run(move || call(&root)).await?.map_err(store_error)
    }

    async fn read_small(&self, path: String) -> Result<Option<Bytes>> {
        self.blocking(move |root| {
            let Some((mut file, _)) = root.file(&path)? else { return Ok(None) };
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).map(|_| Some(bytes.into()))
        })
        .await
    }

    fn exists(&self) -> Result<bool> {
        Ok(self.root.get().is_some() || self.path.try_exists().map_err(store_error)?)
    }

    async fn moves<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Moves<'_>) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(move |root| Moves::run(root, work)).await
    }
}

#[async_trait]
impl Store for Disk {
    fn has_markers(&self) -> bool {
        true
    }

    async fn create(&self, key: Key, expected_size: Option<u64>) -> Result<Box<dyn Sink>> {
        Ok(Box::new(sink::DiskSink::new(self.root()?, key, expected_size)))
    }

    async fn copy(&self, from: Key, place: Place, to: Key, _size: u64) -> Result<bool> {
        self.blocking(move |root| names::copy(root, from, place, to)).await
    }

    async fn size(&self, key: Key, place: Place) -> Result<Option<u64>> {
        self.blocking(move |root| Ok(root.file(&key.path(place))?.map(|(_, size)| size))).await
    }

    async fn read(&self, key: Key, place: Place, range: Range<u64>) -> Result<Option<ByteStream>> {
        let path = key.path(place);
        let file = match self.root()?.cached_file(&path) {
            Some(file) => Some(file),
            None => self.blocking(move |root| root.file(&path)).await?,
        };
        let Some(file) = file else { return Ok(None) };
        read::stream(file, range).await.map(Some)
    }

    async fn relocate(&self, key: Key, place: Place) -> Result<bool> {
        self.moves(move |moves| moves.relocate(key, place)).await
    }

    async fn remove(&self, key: Key, place: Place) -> Result<()> {
        self.moves(move |moves| moves.remove(key, &[place])).await
    }

    async fn purge(&self, key: Key) -> Result<()> {
        self.moves(move |moves| moves.remove(key, &Place::ALL)).await
    }

    async fn carry_out(&self, all: Vec<Move>) -> Vec<Result<bool>> {
        let count = all.len();
        let each = self.moves(|moves| {
            Ok(all.into_iter().map(|one| moves.carry_out(one).map_err(store_error)).collect())
        });
        each.await.unwrap_or_else(|error| vec![Err(error); count])
    }

    async fn read_thumbnail(&self, key: Key, slot: u8) -> Result<Option<Bytes>> {
        let path = key.thumbnail_path(slot);
        // As for a download: what the kernel has at hand is read in place.
        let Some((file, size)) = self.root()?.cached_file(&path) else { return self.read_small(path).await };
        // It is being written over, which makes it a torn one.
        let Ok(chunks) =
            read::stream((file, size), 0..size).and_then(TryStreamExt::try_collect::<Vec<_>>).await
        else {
            return Ok(None);
        };
        Ok(Some(chunks.concat().into()))
    }

    async fn write_thumbnail(&self, key: Key, slot: u8, bytes: Bytes) -> Result<()> {
        self.blocking(move |root| names::write_thumbnail(root, key, slot, &bytes)).await
    }

    async fn purge_thumbnails(&self, key: Key) -> Result<()> {
        self.moves(move |moves| moves.purge_thumbnails(key)).await
    }

    async fn tidy(&self, tenant: Uuid) -> Result<()> {
        self.blocking(move |root| names::tidy(root, tenant)).await
    }

    fn scan(&self) -> BoxStream<'static, Result<Vec<Found>>> {
        if self.exists().is_ok_and(|exists| !exists) {
            return stream::empty().boxed();
        }
        let walk = self.root().and_then(|root| scan::Walk::new(&root).map_err(store_error));
        let batches = |walk| {
            stream::try_unfold(walk, |mut walk: scan::Walk| async move {
                let (batch, walk) = spawn_blocking(move || (walk.next_batch(), walk)).await?;
                Ok((!batch.is_empty()).then_some((batch, walk)))
            })
        };
        stream::iter([walk.map(batches)]).try_flatten().boxed()
    }

    async fn identity(&self) -> Result<Option<String>> {
        if !self.exists()? {
            return Ok(None);
        }
        self.blocking(|root| {
            root.file(IDENTITY)?.map(|(file, _)| io::read_to_string(file.take(100))).transpose()
        })
        .await
    }

    async fn counter(&self) -> Result<u64> {
        Ok(self.read_small(COUNTER.to_owned()).await?.map_or(0, |bytes| parse_counter(&bytes)))
    }

    async fn set_counter(&self, counter: u64) -> Result<()> {
        self.blocking(move |root| names::set_counter(root, counter)).await
    }

    async fn probe_in(&self, directory: &str) -> Result<()> {
        let directory = directory.to_owned();
        self.blocking(move |root| names::probe(root, &directory)).await
    }

    async fn adopt(&self, identity: &str) -> Result<()> {
        std::fs::create_dir_all(&self.path).map_err(store_error)?;
        let identity = identity.to_owned();
        self.blocking(move |root| names::adopt(root, &identity)).await
    }

    async fn join(&self, alone: bool) -> Result<bool> {
        let lock = match self.lock.get() {
            Some(lock) => lock.clone(),
            None => {
                let file = self.blocking(open_lock).await?;
                self.lock.get_or_init(|| Arc::new(file)).clone()
            }
        };
        self.blocking(move |_| {
            if alone {
                match lock.try_lock() {
                    Ok(()) => return Ok(true),
                    Err(TryLockError::WouldBlock) => {}
                    Err(TryLockError::Error(error)) => return Err(error),
                }
            }
            lock.lock_shared().map(|()| false)
        })
        .await
    }
}

fn open_lock(root: &Root) -> io::Result<File> {
    let open =
        |flags| openat(root.fd(), LOCK, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::RUSR | Mode::WUSR);
    // NFS locks only a file that is open for writing, and a read-only store still has to serve.
    Ok(open(OFlags::RDWR | OFlags::CREATE)
        .or_else(|refusal| open(OFlags::RDONLY).map_err(|_| refusal))?
        .into())
}

fn store_error(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            Code::DiskFull.because("The store's disk is full. Writes resume when there is room.")
        }
        io::ErrorKind::UnexpectedEof => too_short(),
        _ if error.raw_os_error() == Some(root::UNSAFE.raw_os_error()) => Code::UnsafePath.because(
            "A link or special file is in the way in the store. `attache reconcile --list` shows it.",
        ),
        _ => Code::StoreUnavailable.because(format!("The store did not answer: {error}.")),
    }
}
