//! Ending shares. Those of a record or an area go with it, or they would open a later one of its name.

use uuid::Uuid;

use super::share::{COLUMNS, Share};
use crate::access::permit::InScope;
use crate::db::{Tx, Value, params};
use crate::error::Result;
use crate::events::EventType;

pub(super) fn end(tx: &Tx<'_>, actor: &str, condition: &str, values: &[Value<'_>]) -> Result<()> {
    let ended: Vec<Share> =
        tx.returning(&format!("DELETE FROM shares WHERE {condition} RETURNING {COLUMNS}"), values)?;
    ended.iter().try_for_each(|share| share.tell(tx, EventType::ShareEnded, actor))
}

/// For an owner that is being deleted.
pub(crate) fn end_within(tx: &Tx<'_>, owner: &InScope) -> Result<()> {
    end(tx, &owner.actor(), "tenant_id = ?1 AND holder = ?2", params![owner.tenant(), owner.holder()])
}

/// For entries that are being deleted for good.
pub(crate) fn end_of_entries(tx: &Tx<'_>, actor: &str, entries: &[Uuid]) -> Result<()> {
    end(tx, actor, "entry_id IN rarray(?1) AND entry_id IS NOT NULL", params![entries])
}

/// One batch of a closed tenant's. Returns how many.
pub(in crate::access) fn forget_tenant(tx: &Tx<'_>, tenant: Uuid) -> Result<u64> {
    tx.execute(
        "DELETE FROM shares WHERE id IN (SELECT id FROM shares WHERE tenant_id = ?1 LIMIT 500)",
        params![tenant],
    )
}
