//! Reading bytes against their hash.

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use serde::Serialize;
use uuid::Uuid;

use super::Readable;
use crate::error::{Code, Error, Result};
use crate::files::Files;
use crate::files::model::{File, RightPlace};
use crate::files::store::{ByteStream, Place, Store};

/// A file whose bytes are missing, unreadable, or not what they were.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Damage {
    pub file: Uuid,
    pub holder: Option<String>,
    /// In the store.
    pub path: String,
    pub reason: String,
}

/// Hears of the files and bytes that are done, and of each damaged file.
pub(crate) trait Watcher: Sync {
    fn expect(&self, bytes: u64);
    fn advance(&self, files: u64, bytes: u64);
    fn damage(&self, damage: &Damage);
}

impl Files {
    /// If the bytes are damaged, it ends with an error.
    pub async fn read_verified(&self, file: &Readable) -> Result<ByteStream> {
        self.stream_verified(file).await
    }

    /// The same for any file, since it gives only the length of each chunk.
    pub async fn verify(&self, file: &File) -> Result<BoxStream<'static, Result<u64>>> {
        Ok(self.stream_verified(file).await?.map_ok(|chunk| chunk.len() as u64).boxed())
    }

    pub(in crate::files) async fn stream_verified(&self, file: &File) -> Result<ByteStream> {
        Ok(verified(self.read_unchecked(file, 0..file.size).await?, file))
    }

    /// What an error in reading a file says about it. One that is not about this file is passed on.
    pub async fn damage(&self, file: &File, error: Error) -> Result<Damage> {
        // A store that is down has no damaged files.
        self.store.identity().await?;
        if !matches!(
            error.code,
            Code::BytesMissing | Code::BytesDamaged | Code::UnsafePath | Code::StoreUnavailable
        ) {
            return Err(error);
        }
        let place =
            if let RightPlace::At(place) = file.right_place(file.changed_at) { place } else { Place::Live };
        Ok(Damage {
            file: file.id,
            holder: file.holder.clone(),
            path: file.key().path(place),
            reason: error.detail,
        })
    }
}

/// Whether the bytes under one name have the row's size and hash. `None` if nothing has that name.
pub(crate) async fn is_intact(store: &dyn Store, file: &File, place: Place) -> Result<Option<bool>> {
    match store.size(file.key(), place).await? {
        Some(size) if size == file.size => {}
        other => return Ok(other.map(|_| false)),
    }
    let Some(bytes) = store.read(file.key(), place, 0..file.size).await? else { return Ok(None) };
    match verified(bytes, file).try_for_each(async |_| Ok(())).await {
        Err(error) if error.code == Code::BytesDamaged => Ok(Some(false)),
        read => read.map(|()| Some(true)),
    }
}

/// Damaged bytes end with an error in place of their last chunk, so that nobody takes them for whole.
pub(super) fn verified(bytes: ByteStream, file: &File) -> ByteStream {
    let (size, hash) = (file.size, blake3::Hash::from_hex(&file.blake3).ok());
    let next = move |(mut bytes, mut hasher): (ByteStream, Box<blake3::Hasher>)| async move {
        let chunk = bytes.try_next().await?;
        let is_last = chunk.as_ref().is_none_or(|chunk| hasher.update(chunk).count() >= size);
        if is_last && Some(hasher.finalize()) != hash {
            return Err(
                Code::BytesDamaged.because("The stored bytes are damaged: their hash is not the file's.")
            );
        }
        Ok(chunk.map(|chunk| (chunk, (bytes, hasher))))
    };
    stream::try_unfold((bytes, Box::default()), next).boxed()
}
