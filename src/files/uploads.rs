//! Uploads: files staged ahead of a save. Each belongs to its uploader, and expires.

use std::ops::Deref;
use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::consume::condemn;
use super::find;
use super::idempotency::IdempotencyKey;
use super::state::transition;
use super::{Announced, Batch, Budget, Cause, Destination, File, Files, Intake, Slot, State, Written};
use crate::access::{Caller, Right};
use crate::clock::Time;
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Upload {
    id: Uuid,
    name: String,
    media_type: String,
    size: u64,
    expires_at: Time,
}

impl From<&File> for Upload {
    fn from(file: &File) -> Self {
        let File { id, name, media_type, size, due_at, created_at, .. } = file.clone();
        Self { id, name, media_type, size, expires_at: due_at.unwrap_or(created_at) }
    }
}

/// An upload that the caller staged and can still use.
#[derive(Debug, Clone)]
pub(crate) struct OwnUpload(File);

impl OwnUpload {
    pub fn find(tx: &Tx<'_>, caller: &Caller, id: Uuid) -> Result<Self> {
        let usable = |file: &File| {
            file.staged
                && file.state == State::Ready
                && file.due_at > Some(tx.now)
                && file.uploader.as_deref() == caller.subject()
        };
        // A resumable upload keeps the id that it was begun with. Its pieces are no uploads.
        let (joined, is_piece): (Option<Uuid>, bool) = tx.one(
            "SELECT (SELECT file_id FROM resumables WHERE id = ?1), EXISTS (SELECT 1 FROM pieces WHERE file_id = ?1)",
            params![id],
        )?;
        let upload = find(tx, caller.tenant(), joined.unwrap_or(id))?
            .filter(|_| !is_piece)
            .filter(usable)
            .ok_or_else(no_such_upload)?;
        caller.require(Right::Write)?;
        Ok(Self(upload))
    }
}

impl Deref for OwnUpload {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

pub(super) fn no_such_upload() -> Error {
    Code::NotFound.because(
        "There is no such upload: it is incomplete, has expired, was used, or is another user's. A key names the user in Attache-Subject.",
    )
}

pub(super) fn give_up(tx: &Tx<'_>, upload: &OwnUpload, grace: Duration, cause: Cause<'_>) -> Result<()> {
    if abandon(tx, &[upload.id], grace, cause)?.is_empty() { Err(no_such_upload()) } else { Ok(()) }
}

/// Nothing can refer to a staged file, so its verdict needs no reference check. Returns those that were ready.
pub(super) fn abandon(tx: &Tx<'_>, staged: &[Uuid], grace: Duration, cause: Cause<'_>) -> Result<Vec<Uuid>> {
    let given_up = transition(tx, staged, (State::Ready, State::Abandoned), tx.now + grace, cause)?;
    condemn(tx, &given_up).map(|()| given_up)
}

/// Admits the first file of a request into `slot`, and refuses a second.
pub(crate) fn only_one(slot: Slot) -> impl FnMut(&Announced) -> Result<Slot> + Send {
    let mut slot = Some(slot);
    move |_| slot.take().ok_or_else(|| Code::TooManyFiles.because("This takes one file per request."))
}

pub(crate) fn the_one(files: &[File]) -> Result<&File> {
    files.first().ok_or_else(|| Error::internal("a batch has no file"))
}

impl Files {
    /// `slot` has the rules to apply early. The save applies those of its own field in any case.
    pub async fn stage(
        &self,
        caller: &Caller,
        slot: Slot,
        intake: &mut dyn Intake,
        key: Option<IdempotencyKey>,
    ) -> Result<Written> {
        caller.require(Right::Write)?;
        let tenant = caller.tenant();
        let budget = self.db.read(move |tx| Budget::load(tx, tenant)).await?;
        let batch = Batch::new(self, caller, Destination::Staging, budget);
        batch.upload(intake, key, only_one(slot), |_, files| the_one(files).map(Upload::from)).await
    }

    pub async fn upload(&self, caller: Caller, id: Uuid) -> Result<Upload> {
        self.db.read(move |tx| Ok(Upload { id, ..Upload::from(&*OwnUpload::find(tx, &caller, id)?) })).await
    }
}
