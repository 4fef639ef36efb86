//! Erasing: a delete that skips the retention.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::consume::Claim;
use super::state::transition;
use super::{
    BATCH, COLUMNS, Cause, Consumed, File, Files, LEASE, STATEMENT_ROWS, State, detach, find, ids, load,
};
use crate::access::BackEnd;
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::failpoint;

/// How many files one request erases itself. It leaves any more in the queue, and answers 202.
const MOST_AT_ONCE: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Erased {
    Wholly,
    /// The files are given up for good, and cleanup will remove the bytes that are left.
    PurgePending,
}

impl Files {
    /// Erases files in three steps, so that a crash or a failure between any two leaves them whole or gone.
    ///
    /// `select` names the files without changing anything. `release` drops the references and names
    /// the files again, which by then may be others.
    pub async fn erase(
        &self,
        caller: &BackEnd,
        select: impl FnOnce(&Tx<'_>) -> Result<Vec<Uuid>> + Send + 'static,
        release: impl FnOnce(&Tx<'_>) -> Result<Vec<Uuid>> + Send + 'static,
    ) -> Result<Erased> {
        self.advance_counter().await?;
        let leased = self.db.write(move |tx| set_quarantine(tx, &select(tx)?, true)).await?;
        let (files, actor, quarantined) = (self.clone(), caller.actor(), ids(&leased));
        let given_up = async {
            failpoint::hit("erase.leased").await?;
            // Bytes that are missing already need no hiding, and their row should still go.
            if let Some(error) =
                self.settle(&leased).await.into_values().find(|error| error.code != Code::BytesMissing)
            {
                return Err(error);
            }
            failpoint::hit("erase.quarantined").await?;
            let give_up = move |tx: &Tx<'_>| {
                let released = release(tx)?;
                let cause = Cause::new(&actor, "erased");
                let (now, later) = released.split_at(released.len().min(MOST_AT_ONCE));
                later.chunks(STATEMENT_ROWS).try_for_each(|some| doom(tx, some, cause).map(drop))?;
                let claim = files.claim(tx, &doom(tx, now, cause)?)?;
                let spared: Vec<Uuid> = (&BTreeSet::<Uuid>::from_iter(quarantined.clone())
                    - &now.iter().copied().collect())
                    .into_iter()
                    .collect();
                set_quarantine(tx, &quarantined, false)?;
                Ok((claim, now.len() + later.len(), load(tx, &spared)?))
            };
            self.db.write(give_up).await
        };
        let (claim, count, spared) = match given_up.await {
            Ok(given_up) => given_up,
            Err(error) => return self.lift_quarantine(ids(&leased)).await.and(Err(error)),
        };
        failpoint::hit("erase.committed").await?;
        self.settle_or_defer(&spared).await;
        Ok(match self.carry_out(claim).await {
            Ok(Consumed { discarded, .. }) if discarded >= count as u64 => Erased::Wholly,
            _ => Erased::PurgePending,
        })
    }

    /// The failed commit may have happened, so the rows say whether the names are restored or purged.
    async fn lift_quarantine(&self, files: Vec<Uuid>) -> Result<()> {
        let rows = self.db.write(move |tx| set_quarantine(tx, &files, false)).await?;
        self.settle_or_defer(&rows).await;
        Ok(())
    }

    /// Erases a file that nothing holds: a deleted one, an upload, or a dead letter.
    pub async fn erase_unheld(&self, caller: &BackEnd, id: Uuid) -> Result<Erased> {
        let (tenant, files) = (caller.tenant(), self.clone());
        let unheld = move |tx: &Tx<'_>| {
            tx.exists(
                "SELECT id FROM files WHERE id = ?1 AND tenant_id = ?2 FOR UPDATE",
                params![id, tenant],
            )?;
            match find(tx, tenant, id)?.ok_or_else(Error::not_found)?.state {
                State::Discarded => Ok(Vec::new()),
                State::Preparing => {
                    Err(Code::Conflict.because("The file is still being written. Try again later."))
                }
                state if state == State::Attached || !files.references(tx, &[id])?.found.is_empty() => {
                    Err(Code::FileHeld
                        .because("Something holds this file. Delete it there, with ?permanent=true."))
                }
                _ => Ok(vec![id]),
            }
        };
        self.erase(caller, unheld.clone(), unheld).await
    }

    /// Erases the next batch of a closed tenant's files, whose holders are gone. Nothing can bring them
    /// back, so there is no quarantine to restore from. `None` when no file past `after` is left.
    pub async fn erase_of_tenant(&self, tenant: Uuid, after: Uuid) -> Result<Option<(Uuid, Consumed)>> {
        let files = self.clone();
        let give_up = move |tx: &Tx<'_>| -> Result<Option<(Uuid, Claim)>> {
            // A file that is doomed already keeps its place in the queue, and its count of attempts.
            let batch: Vec<Uuid> = tx.all(
                "SELECT id FROM files WHERE tenant_id = ?1 AND id > ?2 AND NOT doomed
                 AND state NOT IN ('preparing', 'discarded') ORDER BY id LIMIT ?3",
                params![tenant, after, BATCH],
            )?;
            let Some(&last) = batch.last() else { return Ok(None) };
            Ok(Some((last, files.claim(tx, &doom(tx, &batch, Cause::new("admin", "tenant erased"))?)?)))
        };
        let Some((last, claim)) = self.db.write(give_up).await? else { return Ok(None) };
        failpoint::hit("tenant.given_up").await?;
        Ok(Some((last, self.carry_out(claim).await?)))
    }
}

fn set_quarantine(tx: &Tx<'_>, files: &[Uuid], on: bool) -> Result<Vec<File>> {
    let files = &files[..files.len().min(MOST_AT_ONCE)];
    // If this process dies, whoever finds the lease over puts the names back.
    let until = on.then_some(tx.now + LEASE);
    tx.submit(
        "UPDATE files SET quarantined_until = ?2, settle_at = ?2 WHERE id IN rarray(?1)",
        params![files, until],
    )?;
    load(tx, files)
}

/// Queues files for deletion from whatever state they are in, and returns those that are now queued.
fn doom(tx: &Tx<'_>, files: &[Uuid], cause: Cause<'_>) -> Result<Vec<Uuid>> {
    use State::*;
    detach(tx, files, cause)?;
    for step in [
        (Ready, Abandoned),
        (Abandoned, Discarding),
        (Detached, Discarding),
        (Retired, Discarding),
        (Failed, Discarding),
    ] {
        transition(tx, files, step, tx.now, cause)?;
    }
    // Dropping the claim stops a consumer that is retiring one of them from having the last word.
    tx.all(
        "UPDATE files SET doomed = TRUE, claim = NULL, due_at = ?2, attempts = 0
         WHERE id IN rarray(?1) AND state = 'discarding' RETURNING id",
        params![files, tx.now],
    )
}

/// Every file that `holder` holds or held and that still has bytes, the ones it holds now first.
pub(crate) fn held_now_or_earlier(tx: &Tx<'_>, tenant: Uuid, holder: &str) -> Result<Vec<Uuid>> {
    tx.all(
        "SELECT id FROM files WHERE tenant_id = ?1 AND holder = ?2 AND was_attached AND state <> 'discarded'
         ORDER BY state <> 'attached', id",
        params![tenant, holder],
    )
}

/// Keeps a closing tenant's prepared files from being attached by a transaction of the application.
pub(crate) fn withdraw_ready(tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
    let ready: Vec<Uuid> = tx.all(
        "SELECT id FROM files WHERE state = 'ready' AND due_at IS NOT NULL AND tenant_id = ?1",
        params![tenant],
    )?;
    transition(tx, &ready, (State::Ready, State::Abandoned), tx.now, Cause::new("admin", "tenant erased"))
        .map(drop)
}

pub(crate) fn discarded_of_tenant(tx: &Tx<'_>, tenant: Uuid, after: Uuid) -> Result<Vec<File>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM files f WHERE f.tenant_id = ?1 AND f.id > ?2 AND f.state = 'discarded' ORDER BY f.id LIMIT ?3"
    );
    tx.all(&sql, params![tenant, after, BATCH])
}
