//! The files of a tenant that is being erased.

use uuid::Uuid;

use super::erase::queue_for_erasure;
use super::queue::{Claim, Tally};
use crate::db::{Tx, params};
use crate::error::Result;
use crate::failpoint;
use crate::files::model::{COLUMNS, Cause, File, State, transition};
use crate::files::{BATCH, Files, holds};

const ERASED: Cause<'static> = Cause { actor: "admin", reason: "tenant erased" };

/// How many prepared files closing a tenant withdraws. If the application attaches one of any more,
/// the erasure waits with an alarm.
const MOST_WITHDRAWN: usize = 10_000;

/// How far one round has come with the files of a closed tenant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TenantErasure {
    /// Past this id.
    Erasing(Uuid),
    Forgetting(Uuid),
    /// For a file that is still being written under its lease, or one that cleanup must try again.
    Waiting,
    Done,
}

impl TenantErasure {
    pub const START: Self = Self::Erasing(Uuid::nil());
}

impl Files {
    /// Part of the transaction that closes a tenant. It refuses while a holder cannot let go.
    pub fn close_tenant(&self, tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
        holds::refuse_erasing_tenant(tx, tenant)?;
        tx.give_way()?;
        // First, so that the application can attach no file between the holders' answer and the commit.
        let ready: Vec<Uuid> = tx.all(
            "SELECT id FROM files WHERE state = 'ready' AND due_at IS NOT NULL AND tenant_id = ?1 ORDER BY staged LIMIT ?2",
            params![tenant, MOST_WITHDRAWN],
        )?;
        transition(tx, &ready, (State::Ready, State::Abandoned), tx.now, ERASED)?;
        self.holders.allow_erasing(tx, tenant)
    }

    /// Goes on with a closed tenant whose holders are gone, as far as one full batch. Nothing can bring
    /// its files back, so there is no quarantine to restore from.
    pub async fn erase_more_of(
        &self,
        tenant: Uuid,
        mut at: TenantErasure,
        tally: &mut Tally,
    ) -> Result<TenantErasure> {
        if let TenantErasure::Erasing(after) = at {
            let (batch, claim) = self.claim_next_of(tenant, after).await?;
            if let Some(claim) = claim {
                failpoint::hit("tenant.given_up").await?;
                let done = self.carry_out(claim).await?;
                let is_paused = done.outage.is_some();
                tally.absorb(done);
                if is_paused {
                    return Ok(TenantErasure::Waiting);
                }
            }
            if let Some(&last) = batch.get(BATCH - 1) {
                return Ok(TenantErasure::Erasing(last));
            }
            at = TenantErasure::Forgetting(Uuid::nil());
        }
        if let TenantErasure::Forgetting(after) = at {
            let sql = format!(
                "SELECT {COLUMNS} FROM files f WHERE f.tenant_id = ?1 AND f.id > ?2 AND f.state = 'discarded' ORDER BY f.id LIMIT ?3"
            );
            let discarded: Vec<File> =
                self.db.read(move |tx| tx.all(&sql, params![tenant, after, BATCH])).await?;
            self.forget(&discarded).await?;
            if let Some(last) = discarded.get(BATCH - 1) {
                return Ok(TenantErasure::Forgetting(last.id));
            }
        }
        if self
            .db
            .read(move |tx| tx.exists("SELECT 1 FROM files WHERE tenant_id = ?1 LIMIT 1", params![tenant]))
            .await?
        {
            return Ok(TenantErasure::Waiting);
        }
        self.db
            .write(move |tx| tx.submit("DELETE FROM erasures WHERE tenant_id = ?1", params![tenant]))
            .await?;
        self.store.tidy(tenant).await.map(|()| TenantErasure::Done)
    }

    async fn claim_next_of(&self, tenant: Uuid, after: Uuid) -> Result<(Vec<Uuid>, Option<Claim>)> {
        let files = self.clone();
        let claim = move |tx: &Tx<'_>| {
            // A file that is queued for erasure already keeps its place, and its count of attempts.
            let batch: Vec<Uuid> = tx.all(
                "SELECT id FROM files WHERE tenant_id = ?1 AND id > ?2 AND NOT doomed
                 AND state NOT IN ('preparing', 'discarded') ORDER BY id LIMIT ?3 FOR UPDATE SKIP LOCKED",
                params![tenant, after, BATCH],
            )?;
            let claim = (!batch.is_empty()).then(|| files.claim(tx, &queue_for_erasure(tx, &batch, ERASED)?));
            Ok((batch.clone(), claim.transpose()?))
        };
        self.db.write(claim).await
    }
}
