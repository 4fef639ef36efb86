//! An S3 bucket as the store. A PUT is atomic and there is no rename, so there are no markers.

mod client;
mod sink;

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt};
use uuid::Uuid;

pub(crate) use self::client::S3Options;
use self::client::{Bucket, CALL_TIMEOUT, copy_timeout, optional, required, upload_timeout};
use super::{
    ByteStream, COUNTER, Found, IDENTITY, Key, PROBE, Place, Sink, Store, THUMBNAIL_SLOTS, parse_counter,
};
use crate::error::{Code, Result};

/// One copy call stops at 5 GiB. Larger objects are copied in parts of this size.
const COPY_PART: u64 = 1 << 30;

pub(crate) struct S3 {
    bucket: Arc<Bucket>,
    prefix: Path,
    copy_part: u64,
}

impl S3 {
    pub async fn connect(options: S3Options) -> Result<Self> {
        let prefix = Path::parse(&options.prefix).map_err(|_| {
            Code::Misconfigured.because("The store's prefix has an empty, `.` or `..` segment.")
        })?;
        Ok(Self { bucket: Arc::new(Bucket::connect(&options).await?), prefix, copy_part: COPY_PART })
    }

    /// Lets a test copy in parts without gigabytes.
    #[cfg(test)]
    pub(super) fn copying_in_parts_of(self, copy_part: u64) -> Self {
        Self { copy_part, ..self }
    }

    fn under_prefix(&self, name: &str) -> Path {
        self.prefix.parts().chain(Path::from(name).parts()).collect()
    }

    fn path(&self, key: Key, place: Place) -> Path {
        self.under_prefix(&key.path(if place.is_marker() { Place::Live } else { place }))
    }

    async fn read_small(&self, name: &str) -> Result<Option<Bytes>> {
        optional(CALL_TIMEOUT, async {
            self.bucket.objects.get(&self.under_prefix(name)).await?.bytes().await
        })
        .await
    }

    async fn copy_object(&self, from: &Path, to: &Path, size: u64) -> Result<bool> {
        let objects = &self.bucket.objects;
        if size <= self.copy_part {
            return Ok(optional(copy_timeout(size), objects.copy(from, to)).await?.is_some());
        }
        if optional(CALL_TIMEOUT, objects.head(from)).await?.is_none() {
            return Ok(false);
        }
        self.abort_uploads(to).await?;
        let upload = required(CALL_TIMEOUT, objects.create_multipart(to)).await?;
        let parts = (0..size.div_ceil(self.copy_part)).map(|index| {
            let range = index * self.copy_part..size.min((index + 1) * self.copy_part);
            self.bucket.copy_part(from, range, to, &upload, index as usize)
        });
        let parts = stream::iter(parts).buffered(4).try_collect().await?;
        required(copy_timeout(size), objects.complete_multipart(to, &upload, parts)).await.map(|_| true)
    }

    async fn abort_uploads(&self, path: &Path) -> Result<()> {
        for upload in self.bucket.unfinished_uploads(path).await? {
            optional(CALL_TIMEOUT, self.bucket.objects.abort_multipart(path, &upload)).await?;
        }
        Ok(())
    }

    /// Aborting comes first: an upload that completes meanwhile is then caught by the delete.
    async fn wipe(&self, key: Key, place: Place) -> Result<()> {
        self.abort_uploads(&self.path(key, place)).await?;
        self.remove(key, place).await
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
        self.copy_object(&self.path(from, place), &self.path(to, Place::Live), size).await
    }

    async fn size(&self, key: Key, place: Place) -> Result<Option<u64>> {
        Ok(optional(CALL_TIMEOUT, self.bucket.objects.head(&self.path(key, place)))
            .await?
            .map(|object| object.size))
    }

    async fn read(&self, key: Key, place: Place, range: Range<u64>) -> Result<Option<ByteStream>> {
        // S3 has no way to ask for no bytes.
        if range.is_empty() {
            return Ok(self.size(key, place).await?.map(|_| stream::empty().boxed()));
        }
        let options = GetOptions { range: Some(range.clone().into()), ..GetOptions::default() };
        let Some(object) =
            optional(CALL_TIMEOUT, self.bucket.objects.get_opts(&self.path(key, place), options)).await?
        else {
            return Ok(None);
        };
        if object.range != range {
            return Err(Code::BytesMissing.because("The stored file is shorter than its row says."));
        }
        Ok(Some(each_in_time(object.into_stream())))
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
                    if self.copy_object(&self.path(key, from), &self.path(key, place), size).await? =>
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
        optional(CALL_TIMEOUT, self.bucket.objects.delete(&self.path(key, place))).await.map(drop)
    }

    async fn purge(&self, key: Key) -> Result<()> {
        self.wipe(key, Place::Live).await?;
        if key.staged { Ok(()) } else { self.wipe(key, Place::Retired).await }
    }

    async fn read_thumbnail(&self, key: Key, slot: u8) -> Result<Option<Bytes>> {
        self.read_small(&key.thumbnail_path(slot)).await
    }

    async fn write_thumbnail(&self, key: Key, slot: u8, bytes: Bytes) -> Result<()> {
        let path = self.under_prefix(&key.thumbnail_path(slot));
        required(upload_timeout(bytes.len()), self.bucket.objects.put(&path, bytes.into())).await.map(drop)
    }

    async fn purge_thumbnails(&self, key: Key) -> Result<()> {
        let deletes = (0..THUMBNAIL_SLOTS).map(|slot| async move {
            optional(CALL_TIMEOUT, self.bucket.objects.delete(&self.under_prefix(&key.thumbnail_path(slot))))
                .await
        });
        futures_util::future::try_join_all(deletes).await.map(drop)
    }

    async fn tidy(&self, _tenant: Uuid) -> Result<()> {
        Ok(())
    }

    fn scan(&self) -> BoxStream<'static, Result<Vec<Found>>> {
        let prefix = self.prefix.clone();
        let found = each_in_time(self.bucket.objects.list(Some(&prefix))).try_filter_map(move |object| {
            let path = object
                .location
                .as_ref()
                .strip_prefix(prefix.as_ref())
                .unwrap_or_default()
                .trim_start_matches('/');
            let found = match Found::at(path.to_owned()) {
                Found::Bytes(_, place) if place.is_marker() => Found::Stranger(path.to_owned()),
                found => found,
            };
            std::future::ready(Ok((!path.is_empty() && !path.starts_with(IDENTITY)).then_some(found)))
        });
        found.try_chunks(1000).map_err(|error| error.1).boxed()
    }

    async fn identity(&self) -> Result<Option<String>> {
        Ok(self.read_small(IDENTITY).await?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    async fn counter(&self) -> Result<u64> {
        Ok(self.read_small(COUNTER).await?.map_or(0, |bytes| parse_counter(&bytes)))
    }

    async fn set_counter(&self, counter: u64) -> Result<()> {
        let path = self.under_prefix(COUNTER);
        required(CALL_TIMEOUT, self.bucket.objects.put(&path, counter.to_string().into())).await.map(drop)
    }

    async fn probe(&self) -> Result<()> {
        let scrap = self.under_prefix(PROBE);
        required(CALL_TIMEOUT, self.bucket.objects.put(&scrap, ".".into())).await?;
        optional(CALL_TIMEOUT, self.bucket.objects.delete(&scrap)).await.map(drop)
    }

    /// Not a conditional PUT, which some stores lack. Replicas that race here write the same id.
    async fn adopt(&self, identity: &str) -> Result<()> {
        if self.identity().await?.is_none() {
            required(
                CALL_TIMEOUT,
                self.bucket.objects.put(&self.under_prefix(IDENTITY), identity.to_owned().into()),
            )
            .await?;
        }
        Ok(())
    }

    async fn join(&self, _alone: bool) -> Result<bool> {
        Ok(false)
    }
}

/// Bounds the wait for each item, not for the whole stream.
fn each_in_time<T: Send + 'static>(
    items: BoxStream<'static, object_store::Result<T>>,
) -> BoxStream<'static, Result<T>> {
    let next = |mut items: BoxStream<'static, _>| async move {
        Ok(required(CALL_TIMEOUT, items.try_next()).await?.map(|item| (item, items)))
    };
    stream::try_unfold(items, next).boxed()
}
