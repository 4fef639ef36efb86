//! Erasing a whole holder also erases the files that it held earlier, of which there can be any number.

use uuid::Uuid;

use super::erase::erase_later;
use crate::access::{Changes, Permit};
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;
use crate::files::BATCH;
use crate::files::write::idempotency::{blank_answers_about, subject_of};

/// How many of a holder's files the request itself looks at.
const FIRST: usize = 2000;

pub(crate) struct Earlier {
    pub files: Vec<Uuid>,
    /// Where the rest starts, if there is any.
    rest_after: Option<Uuid>,
}

impl Earlier {
    pub fn of(tx: &ReadTx<'_>, permit: &Permit<impl Changes>) -> Result<Self> {
        Self::between(tx, (permit.tenant(), permit.holder()), (Uuid::nil(), Uuid::max()), FIRST)
    }

    /// Call it in the transaction that erases `files`. Returns whether they were all.
    pub fn leave_rest_to_cleanup(&self, tx: &Tx<'_>, permit: &Permit<impl Changes>) -> Result<bool> {
        let (tenant, holder) = (permit.tenant(), permit.holder());
        blank_answers_about(tx, &[subject_of(tenant, holder)])?;
        let Some(after) = self.rest_after else { return Ok(true) };
        // With an end, since a new holder may take the name meanwhile.
        let last: Uuid = tx.one(
            "SELECT id FROM files WHERE tenant_id = ?1 AND holder = ?2 ORDER BY id DESC LIMIT 1",
            params![tenant, holder],
        )?;
        tx.submit(
            "INSERT INTO erasures (id, tenant_id, holder, actor, after_id, last_id) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            params![tx.new_id(), tenant, holder, permit.actor(), after, last],
        )?;
        Ok(false)
    }

    fn between(
        tx: &ReadTx<'_>,
        (tenant, holder): (Uuid, &str),
        (after, last): (Uuid, Uuid),
        most: usize,
    ) -> Result<Self> {
        let rows: Vec<(Uuid, bool)> = tx.all(
            "SELECT id, was_attached AND state NOT IN ('attached', 'discarded') FROM files
             WHERE tenant_id = ?1 AND holder = ?2 AND id > ?3 AND id <= ?4 ORDER BY id LIMIT ?5",
            params![tenant, holder, after, last, most],
        )?;
        let rest_after = rows.get(most - 1).map(|(id, _)| *id);
        Ok(Self {
            files: rows.into_iter().filter_map(|(id, is_left)| is_left.then_some(id)).collect(),
            rest_after,
        })
    }
}

/// One batch of the oldest erasure that is under way. Returns 0 if there is none.
pub(crate) fn erase_earlier_files(tx: &Tx<'_>) -> Result<u64> {
    let next = "SELECT id, tenant_id, holder, actor, after_id, last_id FROM erasures ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED";
    let Some(((id, tenant, holder, actor), range)) =
        tx.first::<((Uuid, Uuid, String, String), _)>(next, params![])?
    else {
        return Ok(0);
    };
    let Earlier { files, rest_after } = Earlier::between(tx, (tenant, &holder), range, BATCH)?;
    erase_later(tx, &actor, &files)?;
    match rest_after {
        Some(after) => tx.execute("UPDATE erasures SET after_id = ?2 WHERE id = ?1", params![id, after]),
        None => tx.execute("DELETE FROM erasures WHERE id = ?1", params![id]),
    }
}
