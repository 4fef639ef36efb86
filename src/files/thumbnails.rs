//! Thumbnails, cached beside their file in a few slots. They need no rows, and go when the file goes.

use bytes::Bytes;
use futures_util::TryStreamExt;

use super::{Fate, Files, Readable, find};
use crate::error::{Code, Error, Result};
use crate::failpoint;
use crate::media::thumbnail::{self, Shape};
use crate::store::{Key, Place, THUMBNAIL_SLOTS};

/// How many images are decoded at a time. Each may need a few hundred MiB.
pub(super) const AT_ONCE: usize = 2;

/// A slot holds the hash of the shape, the hash of the image, and the image. It is written without a
/// sync, so the second hash is what tells a whole one from a torn one.
struct Cache {
    key: Key,
    shape: blake3::Hash,
}

enum Lookup {
    Hit(Bytes),
    /// The slot to fill.
    Miss(u8),
}

impl Cache {
    async fn look(&self, files: &Files) -> Result<Lookup> {
        let home = self.shape.as_bytes()[0] % THUMBNAIL_SLOTS;
        for slot in (0..THUMBNAIL_SLOTS).map(|step| (home + step) % THUMBNAIL_SLOTS) {
            let stored = files.store.read_thumbnail(self.key, slot).await?.unwrap_or_default();
            match stored.split_first_chunk::<64>() {
                Some((hashes, image)) if blake3::hash(image) == hashes[32..] => {
                    if self.shape == hashes[..32] {
                        return Ok(Lookup::Hit(stored.slice(64..)));
                    }
                }
                _ => return Ok(Lookup::Miss(slot)),
            }
        }
        Ok(Lookup::Miss(home))
    }

    async fn fill(self, files: Files, slot: u8, image: Bytes) -> Result<()> {
        let Key { tenant, file, .. } = self.key;
        let stored = [self.shape.as_bytes(), blake3::hash(&image).as_bytes(), &image[..]].concat();
        failpoint::hit("thumbnail.made").await?;
        files.store.write_thumbnail(self.key, slot, stored.into()).await?;
        // The file may have gone while its thumbnail was being made.
        let fate = files.db.read(move |tx| Ok(find(tx, tenant, file)?.map(|file| file.fate(tx.now)))).await?;
        if matches!(fate, Some(Fate::At(Place::Live))) {
            Ok(())
        } else {
            files.store.purge_thumbnails(self.key).await
        }
    }
}

impl Files {
    pub async fn thumbnail(&self, file: &Readable, shape: Shape) -> Result<Bytes> {
        if !file.has_thumbnail() {
            return Err(thumbnail::impossible());
        }
        let cache = Cache { key: file.key(), shape: blake3::hash(shape.query()?.as_bytes()) };
        if let Lookup::Hit(image) = cache.look(self).await? {
            return Ok(image);
        }
        let turn = self.decoders.clone().acquire_owned().await.map_err(Error::internal)?;
        // Another request may have made it during the wait.
        let slot = match cache.look(self).await? {
            Lookup::Hit(image) => return Ok(image),
            Lookup::Miss(slot) => slot,
        };
        let (mut source, mut bytes) =
            (Vec::with_capacity(file.size as usize), self.read(file, 0..file.size).await?);
        while let Some(chunk) = bytes.try_next().await? {
            source.extend_from_slice(&chunk);
        }
        // The turn goes with the work, which a client that leaves cannot stop.
        let rendered =
            tokio::task::spawn_blocking(move || (thumbnail::render(&source, shape), drop(turn)).0).await;
        let image = Bytes::from(rendered.map_err(|_| Code::NoThumbnail.because("The image is damaged."))??);
        if let Err(error) = self.tasks.spawn(cache.fill(self.clone(), slot, image.clone())).await? {
            tracing::warn!(cause = %error, "a thumbnail could not be cached");
        }
        Ok(image)
    }
}
