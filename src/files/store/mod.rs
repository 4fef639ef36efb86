//! The store seam: where bytes live. It knows names and syncs, and nothing of states or owners.

#[cfg(test)]
mod contract;
mod disk;
mod key;
mod s3;
mod watched;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use uuid::Uuid;

pub(crate) use self::disk::Disk;
pub(crate) use self::key::{Key, PREFIXES, Place, THUMBNAIL_SLOTS};
pub(crate) use self::s3::{S3, S3Options, Variables};
pub(crate) use self::watched::Suspects;
use self::watched::Watched;
use crate::error::{Code, Error, Result};

pub(crate) type ByteStream = BoxStream<'static, Result<Bytes>>;
pub(crate) type SharedStore = Arc<dyn Store>;

/// The object that holds the id which a store shares with its database.
const IDENTITY: &str = "attache-store-id";
const COUNTER: &str = "attache-store-id.counter";
const PROBE: &str = "attache-store-id.probe";
const MOVES_AT_ONCE: usize = 16;
/// Below this many bytes a second, a copy within the store counts as stalled.
const SLOWEST_COPY: u64 = 8 * 1024 * 1024;

/// One thing that a scan met.
#[derive(Debug)]
pub(crate) enum Found {
    /// A name that Attaché could have made.
    Bytes(Key, Place),
    Thumbnail(Key, String),
    /// A plain file under any other name.
    Stranger(String),
    /// A link or a special file, which is never followed, read or removed.
    Unsafe(String),
    /// A directory that could not be read.
    Unreadable(String, Error),
}

impl Found {
    fn at(path: String) -> Self {
        if let Some((key, place)) = Key::parse(&path) {
            return Self::Bytes(key, place);
        }
        match Key::parse_thumbnail(&path) {
            Some(key) => Self::Thumbnail(key, path),
            None => Self::Stranger(path),
        }
    }

    pub fn key(&self) -> Option<Key> {
        match self {
            Self::Bytes(key, _) | Self::Thumbnail(key, _) => Some(*key),
            Self::Stranger(_) | Self::Unsafe(_) | Self::Unreadable(..) => None,
        }
    }
}

/// Where one file's bytes are to be.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Move {
    pub key: Key,
    /// `None` purges them.
    pub to: Option<Place>,
    pub purge_thumbnails: bool,
}

/// A new file's bytes on their way in. Until `finish` returns, nothing is promised.
#[async_trait]
pub(crate) trait Sink: Send {
    async fn write(&mut self, chunk: Bytes) -> Result<()>;

    /// Makes the bytes durable. A failure is final: a second sync could report success falsely.
    async fn finish(self: Box<Self>) -> Result<()>;

    /// Waits for any write still under way, so that none lands after the purge that follows.
    async fn cancel(self: Box<Self>);
}

/// What every store does. Each change is durable when it returns, and safe to repeat.
#[async_trait]
pub(crate) trait Store: Send + Sync {
    /// Whether `Uploading` and `Quarantine` are names of their own. If not, both mean `Live`.
    fn has_markers(&self) -> bool;

    /// Starts a file under `Uploading`. `expected_size` is a hint.
    async fn create(&self, key: Key, expected_size: Option<u64>) -> Result<Box<dyn Sink>>;

    /// Gives `to`, under `Uploading`, the bytes that `from` has at `place`. False if it has none there.
    async fn copy(&self, from: Key, place: Place, to: Key, size: u64) -> Result<bool>;

    /// The size of what is under this one name.
    async fn size(&self, key: Key, place: Place) -> Result<Option<u64>>;

    /// `None` if nothing has this name. Once open, the stream outlives a rename.
    async fn read(&self, key: Key, place: Place, range: Range<u64>) -> Result<Option<ByteStream>>;

    /// An address that gives the live bytes to anyone for a minute, with these headers. `None` if there is none.
    async fn signed_address(
        &self,
        _key: Key,
        _media_type: &str,
        _disposition: &str,
    ) -> Result<Option<String>> {
        Ok(None)
    }

    /// Moves the bytes to `place` from whichever name they have, and never overwrites.
    /// False if they are under no name. A move from `Uploading` is not synced: after a power cut the
    /// bytes are under either name, and a reader tries both.
    async fn relocate(&self, key: Key, place: Place) -> Result<bool>;

    /// Removes this one name.
    async fn remove(&self, key: Key, place: Place) -> Result<()>;

    /// Removes every name, and any unfinished write.
    async fn purge(&self, key: Key) -> Result<()>;

    /// Relocates or purges many files, and answers for each in turn as `relocate` does.
    async fn carry_out(&self, moves: Vec<Move>) -> Vec<Result<bool>> {
        let one = async |Move { key, to, purge_thumbnails }| {
            if purge_thumbnails {
                self.purge_thumbnails(key).await?;
            }
            match to {
                Some(place) => self.relocate(key, place).await,
                None => self.purge(key).await.map(|()| true),
            }
        };
        stream::iter(moves).map(one).buffered(MOVES_AT_ONCE).collect().await
    }

    async fn read_thumbnail(&self, key: Key, slot: u8) -> Result<Option<Bytes>>;

    /// Replaces what the slot holds. The one write that need be neither durable nor atomic.
    async fn write_thumbnail(&self, key: Key, slot: u8, bytes: Bytes) -> Result<()>;

    async fn purge_thumbnails(&self, key: Key) -> Result<()>;

    /// Removes a tenant's directories, as far as they are empty.
    async fn tidy(&self, tenant: Uuid) -> Result<()>;

    /// Everything in the store, in batches and in no order.
    fn scan(&self) -> BoxStream<'static, Result<Vec<Found>>>;

    /// Whether a scan finds nothing.
    async fn is_empty(&self) -> Result<bool> {
        Ok(self.scan().next().await.transpose()?.is_none())
    }

    /// The id shared with the database. Reading it is also the test of whether the store answers.
    async fn identity(&self) -> Result<Option<String>>;

    /// The number that follows the database's. 0 at first.
    async fn counter(&self) -> Result<u64>;

    async fn set_counter(&self, counter: u64) -> Result<()>;

    /// Writes and removes a scrap, to tell one bad file from a store that takes no change at all.
    async fn probe(&self) -> Result<()> {
        self.probe_in("").await
    }

    /// The same in one of the store's directories, which need not exist.
    async fn probe_in(&self, directory: &str) -> Result<()>;

    /// A sentence for each permission that is lacking, if the store has such things.
    async fn inspect(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Writes the id unless the store has one.
    async fn adopt(&self, identity: &str) -> Result<()>;

    /// Joins the processes that use the store. Returns true if `alone` was asked for and no other is
    /// there; others then wait until this one joins again without it. S3 cannot tell, and says false.
    async fn join(&self, alone: bool) -> Result<bool>;
}

pub(crate) fn share(store: impl Store + 'static) -> SharedStore {
    watch(store, Suspects::default())
}

pub(crate) fn watch(store: impl Store + 'static, suspects: Suspects) -> SharedStore {
    Arc::new(Watched { store, suspects })
}

/// The longest that copying this much may take, in whole seconds.
pub(crate) fn time_to_copy(bytes: u64) -> Duration {
    Duration::from_secs(bytes / SLOWEST_COPY)
}

/// Whether a path is of the store's own bookkeeping, which no scan reports.
fn is_own(path: &str) -> bool {
    path.starts_with(IDENTITY) || path.rsplit_once('/').is_some_and(|(_, name)| name.starts_with(PROBE))
}

fn too_short() -> Error {
    Code::BytesMissing.because("The stored file is shorter than its row says.")
}

/// A counter that a crash left empty is no evidence of anything.
fn parse_counter(bytes: &[u8]) -> u64 {
    String::from_utf8_lossy(bytes).trim().parse().unwrap_or(0)
}
