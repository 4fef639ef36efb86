//! An S3 bucket as the store. A PUT is atomic and there is no rename, so there are no markers.

mod client;
mod copy;
mod download;
mod erase;
mod inspect;
mod listing;
mod options;
mod retry;
mod sink;

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt, future};
use object_store::path::Path;
use uuid::Uuid;

use self::client::Bucket;
pub(crate) use self::options::{S3Options, Variables};
use super::{
    ByteStream, COUNTER, Found, IDENTITY, Key, PROBE, Place, Sink, Store, THUMBNAIL_SLOTS, is_own,
    parse_counter,
};
use crate::error::{Code, Error, Result};

const KEYS_PER_PAGE: u16 = 1000;

pub(crate) struct S3 {
    bucket: Arc<Bucket>,
    prefix: Path,
}

impl S3 {
    pub async fn connect(options: S3Options) -> Result<Self> {
        let prefix = Path::parse(&options.prefix).map_err(|_| {
            Code::Misconfigured.because("The store's prefix has an empty, `.` or `..` segment.")
        })?;
        let bucket = Arc::new(Bucket::new(options)?);
        bucket.diagnose(&prefix).await?;
        bucket.ask_about_versioning().await;
        Ok(Self { bucket, prefix })
    }

    fn under_prefix(&self, name: &str) -> Path {
        self.prefix.parts().chain(Path::from(name).parts()).collect()
    }

    fn path(&self, key: Key, place: Place) -> Path {
        self.under_prefix(&key.path(if place.is_marker() { Place::Live } else { place }))
    }

    async fn read_small(&self, name: &str) -> Result<Option<Bytes>> {
        Ok(self.bucket.read_small(&self.under_prefix(name)).await?)
    }

    /// Aborting comes first: an upload that completes meanwhile is then caught by the delete.
    async fn wipe(&self, key: Key, place: Place) -> Result<()> {
        let path = self.path(key, place);
        self.bucket.abort_uploads(&path).await?;
        Ok(self.bucket.erase(&path).await?)
    }
}

#[async_trait]
impl Store for S3 {
    fn has_markers(&self) -> bool {
        false
    }

    async fn create(&self, key: Key, expected_size: Option<u64>) -> Result<Box<dyn Sink>> {
        Ok(Box::new(sink::S3Sink::new(self.bucket.clone(), self.path(key, Place::Live), expected_size)))
    }

    async fn copy(&self, from: Key, place: Place, to: Key, size: u64) -> Result<bool> {
        self.bucket.copy(&self.path(from, place), &self.path(to, Place::Live), size).await
    }

    async fn size(&self, key: Key, place: Place) -> Result<Option<u64>> {
        Ok(self.bucket.size(&self.path(key, place)).await?)
    }

    async fn read(&self, key: Key, place: Place, range: Range<u64>) -> Result<Option<ByteStream>> {
        self.bucket.read(self.path(key, place), range).await
    }

    async fn signed_address(&self, key: Key, media_type: &str, disposition: &str) -> Result<Option<String>> {
        // Under a key of the customer's own, only a request that carries it is answered.
        if !self.bucket.part_copy_headers.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.bucket.address(&self.path(key, Place::Live), media_type, disposition).await?))
    }

    async fn relocate(&self, key: Key, place: Place) -> Result<bool> {
        let from = match place {
            Place::Uploading | Place::Quarantine => return Ok(true),
            Place::Live => Place::Retired,
            Place::Retired => Place::Live,
        };
        let arrived = self.size(key, place).await?.is_some()
            || match self.size(key, from).await? {
                Some(size)
                    if self.bucket.copy(&self.path(key, from), &self.path(key, place), size).await? =>
                {
                    true
                }
                // Another process may have just finished the same move.
                _ => self.size(key, place).await?.is_some(),
            };
        // The way back leaves the retired copy. If both directions deleted their source, two that
        // raced could each take the other's result. Reconciliation removes the copy later.
        if arrived && place == Place::Retired {
            self.remove(key, from).await?;
        }
        Ok(arrived)
    }

    async fn remove(&self, key: Key, place: Place) -> Result<()> {
        Ok(self.bucket.delete(&self.path(key, place)).await.map(drop)?)
    }

    async fn purge(&self, key: Key) -> Result<()> {
        self.wipe(key, Place::Live).await?;
        if key.staged { Ok(()) } else { self.wipe(key, Place::Retired).await }
    }

    async fn read_thumbnail(&self, key: Key, slot: u8) -> Result<Option<Bytes>> {
        self.read_small(&key.thumbnail_path(slot)).await
    }

    async fn write_thumbnail(&self, key: Key, slot: u8, bytes: Bytes) -> Result<()> {
        Ok(self.bucket.put(&self.under_prefix(&key.thumbnail_path(slot)), bytes).await?)
    }

    async fn purge_thumbnails(&self, key: Key) -> Result<()> {
        let erase = async |slot| self.bucket.erase(&self.under_prefix(&key.thumbnail_path(slot))).await;
        Ok(future::try_join_all((0..THUMBNAIL_SLOTS).map(erase)).await.map(drop)?)
    }

    async fn tidy(&self, _tenant: Uuid) -> Result<()> {
        Ok(())
    }

    fn scan(&self) -> BoxStream<'static, Result<Vec<Found>>> {
        // The state is `None` after the last page, and holds no token before the first.
        let (bucket, prefix) = (self.bucket.clone(), self.prefix.clone());
        let pages = stream::try_unfold(Some(None), move |next: Option<Option<String>>| {
            let (bucket, prefix) = (bucket.clone(), prefix.clone());
            async move {
                let Some(token) = next else { return Ok::<_, Error>(None) };
                let (paths, next) = bucket.keys(&prefix, KEYS_PER_PAGE, token.as_deref()).await?;
                Ok(Some((paths.into_iter().filter_map(found_at).collect::<Vec<_>>(), next.map(Some))))
            }
        });
        pages.try_filter(|found| future::ready(!found.is_empty())).boxed()
    }

    async fn identity(&self) -> Result<Option<String>> {
        Ok(self.read_small(IDENTITY).await?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    async fn counter(&self) -> Result<u64> {
        Ok(self.read_small(COUNTER).await?.map_or(0, |bytes| parse_counter(&bytes)))
    }

    async fn set_counter(&self, counter: u64) -> Result<()> {
        Ok(self.bucket.put(&self.under_prefix(COUNTER), counter.to_string()).await?)
    }

    async fn probe_in(&self, directory: &str) -> Result<()> {
        let scrap = self.under_prefix(&format!("{directory}/{PROBE}"));
        self.bucket.put(&scrap, ".").await?;
        let read = self.bucket.read_small(&scrap).await;
        Ok(read.and(self.bucket.erase(&scrap).await)?)
    }

    async fn inspect(&self) -> Result<Vec<String>> {
        Ok(self.bucket.inspect(&self.under_prefix(PROBE)).await?)
    }

    /// Not a conditional PUT, which some stores lack. Replicas that race here write the same id.
    async fn adopt(&self, identity: &str) -> Result<()> {
        if self.identity().await?.is_none() {
            self.bucket.put(&self.under_prefix(IDENTITY), identity.to_owned()).await?;
        }
        Ok(())
    }

    async fn join(&self, _alone: bool) -> Result<bool> {
        Ok(false)
    }
}

/// The empty path is the "folder" that some consoles make for the prefix.
fn found_at(path: String) -> Option<Found> {
    (!path.is_empty() && !is_own(&path)).then(|| match Found::at(path.clone()) {
        Found::Bytes(_, place) if place.is_marker() => Found::Stranger(path),
        found => found,
    })
}
