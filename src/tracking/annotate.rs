//! The metadata of a tracked column's file, which is the one thing about it that HTTP may change.

use serde_json::Value;
use uuid::Uuid;

use crate::access::BackEnd;
use crate::db::{Tx, params};
use crate::error::Result;
use crate::events::{Event, EventType, Facts};
use crate::files::{self, State};
use crate::tenants;

/// Returns false, and changes nothing, unless the file is in such a column or prepared for one.
pub(crate) fn annotate(tx: &Tx<'_>, by: &BackEnd, id: Uuid, patch: &Value) -> Result<bool> {
    tenants::write_in(tx, by.tenant())?;
    // The application's triggers take this lock too, so the file stays where it is.
    tx.exists("SELECT 1 FROM files WHERE id = ?1 FOR UPDATE", params![id])?;
    let position = tx.first(
        "SELECT position FROM record_files WHERE file_id = ?1 AND column_id IS NOT NULL",
        params![id],
    )?;
    let is_ours = |file: &files::File| position.is_some() || file.state == State::Ready && !file.staged;
    let Some(mut file) = files::find(tx, by.tenant(), id)?.filter(is_ours) else { return Ok(false) };
    let metadata = file.metadata.patched(Some(patch))?;
    if files::annotate(tx, by.may_change(), &mut file, metadata)? && position.is_some() {
        let (holder, field, facts) =
            (file.holder.as_deref(), file.field.as_deref(), Facts { revision: Some(0), ..Facts::default() });
        Event { holder, field, position, subject: Some(id), name: Some(&file.name), ..facts.into() }.write(
            tx,
            EventType::FileUpdated,
            by.tenant(),
            &by.actor(),
        )?;
    }
    Ok(true)
}
