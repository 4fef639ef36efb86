//! After a hold has ended: giving its files and events back to cleanup.

use uuid::Uuid;

use super::hold::{Hold, SELECT};
use super::protect::LOCK;
use crate::clock::Time;
use crate::db::{Tx, params};
use crate::error::Result;
use crate::files::BATCH;

/// One batch. Returns 0 if no hold has ended. What another hold covers, the next sweep parks again.
pub(crate) fn finish_ended(tx: &Tx<'_>) -> Result<u64> {
    let ended =
        "SELECT id, tenant_id, parked_at FROM holds WHERE name IS NULL OR until <= ?1 ORDER BY id LIMIT 1";
    if !tx.exists(ended, params![tx.now])? {
        return Ok(0);
    }
    tx.lock(LOCK)?;
    let Some((id, tenant, parked_at)) = tx.first::<(Uuid, Uuid, Time)>(ended, params![tx.now])? else {
        return Ok(0);
    };
    if let Some(expired) =
        tx.first::<Hold>(&format!("{SELECT} WHERE id = ?1 AND name IS NOT NULL"), params![id])?
    {
        expired.end(tx, Some("attache"))?;
    }
    let freed = tx.execute(
        "UPDATE files SET due_at = CASE WHEN doomed THEN 0 ELSE changed_at END
         WHERE id IN (SELECT id FROM files WHERE state = 'retired' AND due_at = ?1 LIMIT ?2) AND state = 'retired'",
        params![parked_at, BATCH],
    )?;
    if freed == 0 {
        tx.submit("DELETE FROM holds WHERE id = ?1", params![id])?;
        tx.submit("UPDATE holds SET events_until = 0 WHERE tenant_id = ?1", params![tenant])?;
    }
    Ok(1)
}
