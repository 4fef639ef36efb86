//! An upload that is whole.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::Uploads;
use crate::access::Caller;
use crate::clock::Time;
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;
use crate::files::{
    COLUMNS, Destination, File, IdempotencyKey, OneFile, Readable, Sent, Slot, Slots, State, Writer, Written,
    no_such_upload, the_one,
};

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
pub(crate) fn find(tx: &ReadTx<'_>, caller: &Caller, id: Uuid) -> Result<Readable> {
    // A resumable upload keeps the id that it was begun with. Its pieces are no uploads.
    let sql = format!(
        "SELECT {COLUMNS} FROM files f WHERE f.id = COALESCE((SELECT file_id FROM resumables WHERE id = ?1), ?1)
         AND f.tenant_id = ?2 AND NOT EXISTS (SELECT 1 FROM pieces WHERE file_id = ?1)"
    );
    let usable = |file: &File| file.state == State::Ready && file.due_at > Some(tx.now);
    let upload = tx.first(&sql, params![id, caller.tenant()])?.filter(usable);
    Readable::staged(caller, upload.ok_or_else(no_such_upload)?)
}

impl Uploads {
    /// `slot` has the rules to apply early. The save applies those of its own field in any case.
    pub async fn stage(
        &self,
        caller: &Caller,
        slot: Slot,
        sent: &mut Sent,
        key: Option<IdempotencyKey>,
    ) -> Result<Written<Upload>> {
        self.files
            .write(Writer::staging(caller)?, sent, key, move |_, _, _| {
                Ok(Staging(OneFile::new(slot.clone())))
            })
            .await
    }

    pub async fn describe(&self, caller: Caller, id: Uuid) -> Result<Upload> {
        self.db.read(move |tx| Ok(Upload { id, ..Upload::from(&*find(tx, &caller, id)?) })).await
    }
}

struct Staging(OneFile);

impl Slots for Staging {
    fn admit(&mut self, _: Option<&str>) -> Result<Slot> {
        self.0.admit()
    }
}

impl Destination for Staging {
    type Answer = Upload;

    fn commit(self, _: &Tx<'_>, new: &[File]) -> Result<Upload> {
        the_one(new).map(Upload::from)
    }
}
