//! Opening a file, which only a proof of tenant, owner and right allows.

mod allowance;
pub(crate) mod audit;
mod by_id;
mod describe;
mod detect;
mod download;
mod thumbnails;
mod verify;

use std::ops::{Deref, Range};

use uuid::Uuid;

pub(crate) use self::thumbnails::Cached;
pub(super) use self::verify::is_intact;
pub(crate) use self::verify::{Damage, Watcher};
use super::Files;
use super::model::{COLUMNS, File, RightPlace, State, Verdict, find};
use super::settle::bytes_missing;
use super::store::{ByteStream, Place};
use crate::access::{Caller, Permit, Right, to};
use crate::clock::Time;
use crate::db::{ReadTx, params};
use crate::error::{Code, Error, Result};

/// A file that the caller may read. A request has no other way to its bytes.
#[derive(Debug, Clone)]
pub(crate) struct Readable {
    file: File,
    by: Caller,
}

impl Readable {
    /// Whatever query found the file, its own row must name the permit's tenant, owner and field. Whether
    /// it lies beneath the permit's folders, only the area's tree can tell.
    pub fn new(permit: &Permit<to::Read>, file: File) -> Result<Self> {
        let owned = file.tenant == permit.tenant()
            && file.holder.as_deref() == Some(permit.holder())
            && permit.reaches_file(file.id)
            && file.field.as_deref().is_none_or(|field| permit.covers_field(field));
        if !owned || file.verdict == Some(Verdict::Delete) {
            return Err(Error::not_found());
        }
        Ok(Self { file, by: Caller::clone(permit) })
    }

    /// For how many seconds more anyone may cache it, if a link says so.
    pub fn public_for(&self, now: Time) -> Option<u64> {
        self.by.public_for(now)
    }

    /// A staged file has no owner yet, and is its uploader's alone.
    pub fn staged(caller: &Caller, file: File) -> Result<Self> {
        if !file.staged || file.tenant != caller.tenant() || file.uploader.as_deref() != caller.subject() {
            return Err(no_such_upload());
        }
        caller.require_somewhere(Right::Add).map(|()| Self { file, by: caller.clone() })
    }
}

impl Deref for Readable {
    type Target = File;

    fn deref(&self) -> &File {
        &self.file
    }
}

impl Files {
    /// A file that the permit's owner shows. A key may also copy one that the owner held earlier,
    /// until its bytes go: that is how a delete is undone.
    pub fn copyable(&self, tx: &ReadTx<'_>, permit: &Permit<to::Read>, id: Uuid) -> Result<Readable> {
        let sql = format!(
            "SELECT {COLUMNS} FROM files f WHERE f.id = ?1 AND f.tenant_id = ?2 AND f.was_attached AND NOT f.doomed"
        );
        let file: File = tx.first(&sql, params![id, permit.tenant()])?.ok_or_else(Error::not_found)?;
        if !permit.is_back_end()
            && (file.state != State::Attached || self.holders.hide(tx, id, Some(permit))?)
        {
            return Err(Error::not_found());
        }
        Readable::new(permit, file)
    }

    /// For bytes that stay inside the lifecycle.
    pub(super) async fn read_unchecked(&self, file: &File, range: Range<u64>) -> Result<ByteStream> {
        match self.open(file, range).await? {
            Some(bytes) => Ok(bytes),
            None => Err(self.explain_absence(file).await),
        }
    }

    async fn open(&self, file: &File, range: Range<u64>) -> Result<Option<ByteStream>> {
        for place in self.places_to_try(file) {
            if let Some(bytes) = self.store.read(file.key(), place, range.clone()).await? {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }

    /// The name that the row gives, then every name twice: a move may overtake one pass, but not two.
    pub(super) fn places_to_try(&self, file: &File) -> Vec<Place> {
        let expected =
            if let RightPlace::At(place) = file.right_place(self.db.now()) { place } else { Place::Live };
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

    pub(super) async fn has_bytes(&self, file: &File) -> Result<bool> {
        for place in self.places_to_try(file) {
            if self.store.size(file.key(), place).await?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub(crate) fn no_such_upload() -> Error {
    Code::NotFound.because(
        "There is no such upload: it is incomplete, has expired, was used, or is another user's. A key names the user in Attache-Subject.",
    )
}
