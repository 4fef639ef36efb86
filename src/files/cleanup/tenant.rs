//! The files of a tenant that is being erased.

use uuid::Uuid;

use super::erase::queue_for_erasure;
use super::queue::{Claim, Tally};
use crate::db::{Tx, params};
use crate::error::Result;
use crate::failpoint;
use crate::files::model::{COLUMNS, Cause, File, State, inventory, transition};
use crate::files::{BATCH, Files};

const ERASED: Cause<'static> = Cause { actor: "admin", reason: "tenant erased" };

impl Files {
    /// Part of the transaction that closes a tenant. It refuses while a holder cannot let go.
    pub fn close_tenant(&self, tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
        // First, so that the application can attach no file between the holders' answer and the commit.
        let ready: Vec<Uuid> = tx.all(
            "SELECT id FROM files WHERE state = 'ready' AND due_at IS NOT NULL AND tenant_id = ?1",
            params![tenant],
        )?;
        transition(tx, &ready, (State::Ready, State::Abandoned), tx.now, ERASED)?;
        self.holders.allow_erasing(tx, tenant)
    }

    /// Erases a closed tenant's files, whose holders are gone. Nothing can bring them back, so there is
    /// no quarantine to restore from. False while a file is left: one that is still being written under
    /// its lease, or one that cleanup must try again.
    pub async fn erase_all_of(&self, tenant: Uuid, tally: &mut Tally) -> Result<bool> {
        let (mut after, mut own) = (Uuid::nil(), Tally::default());
        while own.outage.is_none()
            && let Some((last, claim)) = self.claim_next_of(tenant, after).await?
        {
            failpoint::hit("tenant.given_up").await?;
            own.absorb(self.carry_out(claim).await?);
            after = last;
        }
        let is_paused = own.outage.is_some();
        tally.absorb(own);
        if is_paused || !self.forget_all_of(tenant).await? {
            return Ok(false);
        }
        self.store.tidy(tenant).await.map(|()| true)
    }

    async fn claim_next_of(&self, tenant: Uuid, after: Uuid) -> Result<Option<(Uuid, Claim)>> {
        let files = self.clone();
        let claim = move |tx: &Tx<'_>| {
            // A file that is queued for erasure already keeps its place, and its count of attempts.
            let batch: Vec<Uuid> = tx.all(
                "SELECT id FROM files WHERE tenant_id = ?1 AND id > ?2 AND NOT doomed
                 AND state NOT IN ('preparing', 'discarded') ORDER BY id LIMIT ?3",
                params![tenant, after, BATCH],
            )?;
            let Some(&last) = batch.last() else { return Ok(None) };
            Ok(Some((last, files.claim(tx, &queue_for_erasure(tx, &batch, ERASED)?)?)))
        };
        self.db.write(claim).await
    }

    /// Returns whether no row is left.
    async fn forget_all_of(&self, tenant: Uuid) -> Result<bool> {
        let mut after = Uuid::nil();
        loop {
            let sql = format!(
                "SELECT {COLUMNS} FROM files f WHERE f.tenant_id = ?1 AND f.id > ?2 AND f.state = 'discarded' ORDER BY f.id LIMIT ?3"
            );
            let discarded: Vec<File> =
                self.db.read(move |tx| tx.all(&sql, params![tenant, after, BATCH])).await?;
            let Some(last) = discarded.last() else { break };
            after = last.id;
            self.forget(&discarded).await?;
        }
        Ok(self.db.read(move |tx| inventory::count_of_tenant(tx, tenant)).await? == 0)
    }
}
