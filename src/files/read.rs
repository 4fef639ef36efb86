//! Opening a file, which only a proof of tenant, owner and right allows.

use std::ops::{Deref, Range};

use futures_util::{StreamExt, TryStreamExt, stream};
use uuid::Uuid;

use super::settle::bytes_missing;
use super::{COLUMNS, Fate, File, Files, State, Verdict, find};
use crate::access::{Permit, Right};
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::store::{ByteStream, Place};

/// A file that the caller may read. A request has no other way to its bytes.
#[derive(Debug, Clone)]
pub(crate) struct Readable(File);

impl Readable {
    /// Whatever query found the file, its own row must name the permit's tenant and owner.
    pub fn new(permit: &Permit, file: File) -> Result<Self> {
        let owned = file.tenant == permit.tenant()
            && file.holder.as_deref() == Some(permit.holder())
            && permit.reaches_file(file.id)
            && file.field.as_deref().is_none_or(|field| permit.covers_field(field));
        if !owned || file.verdict == Some(Verdict::Delete) {
            return Err(Error::not_found());
        }
        permit.require(Right::Read)?;
        Ok(Self(file))
    }
}

impl Deref for Readable {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl Files {
    /// A file that the permit's owner shows. A key may also copy one that the owner held earlier,
    /// until its bytes go: that is how a delete is undone.
    pub fn copyable(&self, tx: &Tx<'_>, permit: &Permit, id: Uuid) -> Result<Readable> {
        let sql = format!(
            "SELECT {COLUMNS} FROM files f WHERE f.id = ?1 AND f.tenant_id = ?2 AND f.was_attached AND NOT f.doomed"
        );
        let file: File = tx.first(&sql, params![id, permit.tenant()])?.ok_or_else(Error::not_found)?;
        if !permit.is_back_end() {
            let hidden =
                self.holders.iter().map(|holder| holder.hides(tx, id)).collect::<Result<Vec<_>>>()?;
            if file.state != State::Attached || hidden.contains(&true) {
                return Err(Error::not_found());
            }
        }
        Readable::new(permit, file)
    }

    pub async fn read(&self, file: &Readable, range: Range<u64>) -> Result<ByteStream> {
        self.read_unchecked(file, range).await
    }

    /// For the operator's own copies and checks. If the bytes are damaged, it ends with an error.
    pub async fn read_verified(&self, file: &File) -> Result<ByteStream> {
        Ok(verified(self.read_unchecked(file, 0..file.size).await?, file))
    }

    /// For bytes that stay inside the lifecycle.
    pub(super) async fn read_unchecked(&self, file: &File, range: Range<u64>) -> Result<ByteStream> {
        for place in self.places_to_try(file) {
            if let Some(bytes) = self.store.read(file.key(), place, range.clone()).await? {
                return Ok(bytes);
            }
        }
        Err(self.explain_absence(file).await)
    }

    /// The name that the row gives, then every name twice: a move may overtake one pass, but not two.
    pub(super) fn places_to_try(&self, file: &File) -> Vec<Place> {
        let expected = if let Fate::At(place) = file.fate(self.db.now()) { place } else { Place::Live };
        let every = Place::ALL.into_iter().filter(|place| self.store.has_markers() || !place.is_marker());
        [expected].into_iter().chain(every.clone()).chain(every).collect()
    }

    /// A file that was erased since its row was read is not missing.
    pub(super) async fn explain_absence(&self, file: &File) -> Error {
        let (tenant, id) = (file.tenant, file.id);
        match self.db.read(move |tx| find(tx, tenant, id)).await {
            Ok(Some(now)) if now.verdict != Some(Verdict::Delete) => bytes_missing(),
            Ok(_) => Error::not_found(),
            Err(error) => error,
        }
    }

    pub async fn has_bytes(&self, file: &File) -> Result<bool> {
        for place in self.places_to_try(file) {
            if self.store.size(file.key(), place).await?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the bytes under one name have the row's size and hash. `None` if nothing has that name.
    pub async fn is_intact(&self, file: &File, place: Place) -> Result<Option<bool>> {
        match self.store.size(file.key(), place).await? {
            Some(size) if size == file.size => {}
            other => return Ok(other.map(|_| false)),
        }
        let Some(bytes) = self.store.read(file.key(), place, 0..file.size).await? else { return Ok(None) };
        match verified(bytes, file).try_for_each(async |_| Ok(())).await {
            Err(error) if error.code == Code::BytesDamaged => Ok(Some(false)),
            read => read.map(|()| Some(true)),
        }
    }
}

fn verified(bytes: ByteStream, file: &File) -> ByteStream {
    let next = async |(mut bytes, mut hasher, hash): (ByteStream, blake3::Hasher, String)| match bytes
        .try_next()
        .await?
    {
        Some(chunk) => {
            hasher.update(&chunk);
            Ok(Some((chunk, (bytes, hasher, hash))))
        }
        None if hasher.finalize().to_string() == hash => Ok(None),
        None => {
            Err(Code::BytesDamaged.because("The stored bytes are damaged: their hash is not the file's."))
        }
    };
    stream::try_unfold((bytes, blake3::Hasher::new(), file.blake3.clone()), next).boxed()
}
