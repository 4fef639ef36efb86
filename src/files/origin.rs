//! One way in for the routes that take either bytes or a file that is already here.

use serde::Serialize;
use uuid::Uuid;

use super::idempotency::IdempotencyKey;
use super::uploads::OwnUpload;
use super::{Announced, Batch, File, Files, Intake, Slot, Source, Wanted, Written, find};
use crate::access::{Caller, Owner, Right};
use crate::db::Tx;
use crate::error::{Error, Result};
use crate::media::FileName;

pub(crate) enum Origin<'a> {
    Bytes(&'a mut dyn Intake),
    Stored { source: Stored, name: Option<FileName> },
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) enum Stored {
    Upload(Uuid),
    /// A file of any record or area that the caller may read.
    Copy(Uuid),
}

impl Stored {
    fn find(self, tx: &Tx<'_>, files: &Files, caller: &Caller) -> Result<Source> {
        match self {
            Self::Upload(id) => {
                OwnUpload::find(tx, caller, id).map(Source::Upload).map_err(|error| error.at("upload"))
            }
            Self::Copy(id) => {
                let holder = find(tx, caller.tenant(), id)?.and_then(|file| Owner::parse(&file.holder?));
                let permit =
                    holder.ok_or_else(Error::not_found).and_then(|owner| caller.permit(owner, Right::Read));
                permit
                    .and_then(|permit| files.copyable(tx, &permit, id))
                    .map(Source::Copy)
                    .map_err(|error| error.at("copy"))
            }
        }
    }
}

impl Batch {
    /// `upload` or `save`, whichever the origin calls for.
    pub async fn take<T: Serialize>(
        self,
        origin: Origin<'_>,
        key: Option<IdempotencyKey>,
        mut admit: impl FnMut(&Announced) -> Result<Slot> + Send,
        body: impl FnOnce(&Tx<'_>, &[File]) -> Result<T> + Send + 'static,
    ) -> Result<Written> {
        let (stored, name) = match origin {
            Origin::Bytes(intake) => return self.upload(intake, key, admit, body).await,
            Origin::Stored { source, name } => (source, name),
        };
        let (files, caller) = (self.files.clone(), self.caller.clone());
        let attempt = key.map(|key| key.with_request(&stored)).transpose()?;
        let save = async {
            let lifecycle = files.clone();
            let source = files.db.read(move |tx| stored.find(tx, &lifecycle, &caller)).await?;
            let file = source.stored().ok_or_else(Error::not_found)?;
            let name = name.map_or_else(|| FileName::typed(&file.name), Ok)?;
            let slot = admit(&Announced { name: name.clone(), part: None, size: Some(file.size) })?;
            self.save(vec![Wanted { source, name: Some(name), slot }], attempt.clone(), body).await
        };
        files.once(attempt.clone(), save).await
    }
}
