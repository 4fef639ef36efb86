//! Uploads: files staged ahead of a save. Each belongs to its uploader, and expires.

use std::ops::Deref;
use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::consume::condemn;
use super::idempotency::IdempotencyKey;
use super::state::transition;
use super::{Announced, Batch, Budget, Cause, Destination, File, Files, Intake, Slot, State, Written};
use super::{find, load, settings};
use crate::access::{Caller, Right};
use crate::clock::Time;
use crate::db::Tx;
use crate::error::{Code, Error, Result};
use crate::settings::Settings;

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
        let upload = find(tx, caller.tenant(), id)?.filter(usable).ok_or_else(no_such_upload)?;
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

fn no_such_upload() -> Error {
    Code::NotFound.because(
        "There is no such upload: it has expired, was used, or is another user's. A key names the user in Attache-Subject.",
    )
}

pub(super) fn give_up(tx: &Tx<'_>, upload: &OwnUpload, grace: Duration, cause: Cause<'_>) -> Result<()> {
    let given_up = transition(tx, &[upload.id], (State::Ready, State::Abandoned), tx.now + grace, cause)?;
    if given_up.is_empty() { Err(no_such_upload()) } else { condemn(tx, &given_up) }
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
        self.db.read(move |tx| Ok(Upload::from(&*OwnUpload::find(tx, &caller, id)?))).await
    }

    pub async fn cancel_upload(&self, caller: Caller, id: Uuid) -> Result<()> {
        let cancel = move |tx: &Tx<'_>| {
            let grace = settings::grace(&Settings::load(tx, caller.tenant())?);
            give_up(tx, &OwnUpload::find(tx, &caller, id)?, grace, Cause::new(&caller.actor(), "cancelled"))?;
            load(tx, &[id])
        };
        // If the store is down, cleanup removes the bytes later.
        self.settle(&self.db.write(cancel).await?).await;
        Ok(())
    }
}
