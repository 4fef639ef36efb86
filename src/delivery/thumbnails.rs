//! Serving a thumbnail from the store, or having it made once for all who ask.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::decode::{Decoders, Task, require_thumbnail};
use crate::error::Result;
use crate::files::{Cached, Files, Readable};
use crate::media::thumbnail::Shape;

type Making = tokio::sync::Mutex<Option<Result<Bytes>>>;
/// By file and shape.
type UnderWay = HashMap<(Uuid, String), Weak<Making>>;

#[derive(Clone)]
pub(crate) struct Thumbnails {
    files: Files,
    under_way: Arc<Mutex<UnderWay>>,
}

impl Thumbnails {
    pub fn new(files: Files) -> Self {
        Self { files, under_way: Arc::default() }
    }

    pub async fn of(&self, file: &Readable, shape: Shape) -> Result<Bytes> {
        let (family, name) =
            (require_thumbnail(&file.media_type, file.size, &file.traits)?, shape.cache_key()?);
        let slot = match self.files.cached_thumbnail(file, &name).await? {
            Cached::Hit(image) => return Ok(image),
            Cached::Miss(slot) => slot,
        };
        let making = self.join((file.id, name));
        // The one ahead may wait for its turn, and then for its decoder.
        let mut outcome = tokio::time::timeout(2 * self.files.decoders.patience, making.lock())
            .await
            .map_err(|_| Decoders::busy())?;
        if let Some(made) = &*outcome {
            return made.clone();
        }
        let make = async {
            let decoded = self.files.decode(file, family, Task::Thumbnail(shape)).await?;
            let image = decoded.fault.map_or(Ok(Bytes::from(decoded.thumbnail)), Err)?;
            if let Err(error) = self.files.cache_thumbnail(slot, &image).await {
                tracing::warn!(cause = %error, "a thumbnail could not be cached");
            }
            Ok(image)
        };
        outcome.insert(make.await).clone()
    }

    fn join(&self, thumbnail: (Uuid, String)) -> Arc<Making> {
        let mut under_way = self.under_way.lock();
        under_way.get(&thumbnail).and_then(Weak::upgrade).unwrap_or_else(|| {
            let making = Arc::default();
            under_way.retain(|_, other| other.strong_count() > 0);
            under_way.insert(thumbnail, Arc::downgrade(&making));
            making
        })
    }
}
