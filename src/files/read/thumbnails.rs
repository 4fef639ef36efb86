//! Thumbnails, cached beside their file in a few slots. They need no rows, and go when the file goes.
//!
//! A slot holds the hash of the shape, the hash of the image, and the image. It is written without a
//! sync, so the second hash is what tells a whole one from a torn one.

use bytes::Bytes;

use super::Readable;
use crate::error::Result;
use crate::failpoint;
use crate::files::Files;
use crate::files::model::{RightPlace, find};
use crate::files::store::{Key, Place, THUMBNAIL_SLOTS};

pub(crate) enum Cached {
    Hit(Bytes),
    Miss(FreeSlot),
}

pub(crate) struct FreeSlot {
    key: Key,
    slot: u8,
    shape: blake3::Hash,
}

impl Files {
    /// `shape` is any text that tells one thumbnail of a file from another.
    pub async fn cached_thumbnail(&self, file: &Readable, shape: &str) -> Result<Cached> {
        let (key, shape) = (file.key(), blake3::hash(shape.as_bytes()));
        let home = shape.as_bytes()[0] % THUMBNAIL_SLOTS;
        for slot in (0..THUMBNAIL_SLOTS).map(|step| (home + step) % THUMBNAIL_SLOTS) {
            let stored = self.store.read_thumbnail(key, slot).await?.unwrap_or_default();
            match stored.split_first_chunk::<64>() {
                Some((hashes, image)) if blake3::hash(image) == hashes[32..] => {
                    if shape == hashes[..32] {
                        return Ok(Cached::Hit(stored.slice(64..)));
                    }
                }
                _ => return Ok(Cached::Miss(FreeSlot { key, slot, shape })),
            }
        }
        Ok(Cached::Miss(FreeSlot { key, slot: home, shape }))
    }

    /// Runs to its end even if the client leaves.
    pub async fn cache_thumbnail(&self, FreeSlot { key, slot, shape }: FreeSlot, image: &[u8]) -> Result<()> {
        let (files, stored) =
            (self.clone(), [shape.as_bytes(), blake3::hash(image).as_bytes(), image].concat());
        let fill = async move {
            failpoint::hit("thumbnail.made").await?;
            files.store.write_thumbnail(key, slot, stored.into()).await?;
            // The file may have gone while its thumbnail was being made.
            let place =
                files.db.read(move |tx| Ok(find(tx, key.tenant, key.file)?.map(|it| it.right_place(tx.now))));
            match place.await? {
                Some(RightPlace::At(Place::Live)) => Ok(()),
                _ => files.store.purge_thumbnails(key).await,
            }
        };
        self.tasks.spawn(fill).await?
    }
}
