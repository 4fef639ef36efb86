//! Making thumbnails, a few at a time.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::TryStreamExt;
use tokio::sync::Semaphore;

use crate::error::{Code, Error, Result};
use crate::files::{Cached, Files, Readable};
use crate::media::thumbnail::{self, Shape};

/// How many images are decoded at a time. Each may need a few hundred MiB.
const AT_ONCE: usize = 2;

#[derive(Clone)]
pub(crate) struct Thumbnails {
    files: Files,
    decoders: Arc<Semaphore>,
}

impl Thumbnails {
    pub fn new(files: Files) -> Self {
        Self { files, decoders: Semaphore::new(AT_ONCE).into() }
    }

    pub async fn of(&self, file: &Readable, shape: Shape) -> Result<Bytes> {
        if !file.has_thumbnail() {
            return Err(thumbnail::impossible());
        }
        let name = shape.query()?;
        if let Cached::Hit(image) = self.files.cached_thumbnail(file, &name).await? {
            return Ok(image);
        }
        let turn = self.decoders.clone().acquire_owned().await.map_err(Error::internal)?;
        // Another request may have made it during the wait.
        let slot = match self.files.cached_thumbnail(file, &name).await? {
            Cached::Hit(image) => return Ok(image),
            Cached::Miss(slot) => slot,
        };
        let (mut source, mut bytes) =
            (Vec::with_capacity(file.size as usize), self.files.read(file, 0..file.size).await?);
        while let Some(chunk) = bytes.try_next().await? {
            source.extend_from_slice(&chunk);
        }
        // The turn goes with the work, which a client that leaves cannot stop.
        let rendered =
            tokio::task::spawn_blocking(move || (thumbnail::render(&source, shape), drop(turn)).0).await;
        let image = Bytes::from(rendered.map_err(|_| Code::NoThumbnail.because("The image is damaged."))??);
        if let Err(error) = self.files.cache_thumbnail(slot, &image).await {
            tracing::warn!(cause = %error, "a thumbnail could not be cached");
        }
        Ok(image)
    }
}
