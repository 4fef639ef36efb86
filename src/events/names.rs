//! Taking names out of past events. The ids stay.

use uuid::Uuid;

use crate::db::{Tx, params};
use crate::error::Result;

pub(super) fn area_key(tenant: Uuid, holder: &str) -> String {
    format!("{tenant}/{holder}")
}

/// Each subject is a file or a folder.
pub(crate) fn forget(tx: &Tx<'_>, subjects: &[Uuid]) -> Result<()> {
    let sql = "DELETE FROM event_names WHERE subject IN rarray(?1)";
    if subjects.is_empty() { Ok(()) } else { tx.submit(sql, params![subjects]) }
}

/// Those of every folder that the area has ever had.
pub(crate) fn forget_folders(tx: &Tx<'_>, tenant: Uuid, holder: &str) -> Result<()> {
    let sql = "DELETE FROM event_names WHERE folder_in = ?1 AND folder_in IS NOT NULL";
    tx.submit(sql, params![area_key(tenant, holder)])
}

/// For events that have been deleted, each given as its subject and its id.
pub(crate) fn forget_with(tx: &Tx<'_>, events: &[(Option<Uuid>, Uuid)]) -> Result<()> {
    let sql = "DELETE FROM event_names WHERE subject = ?1 AND event_id = ?2";
    let mut named = events.iter().filter(|(subject, _)| subject.is_some());
    named.try_for_each(|(subject, event)| tx.submit(sql, params![subject, event]))
}
