//! Erasing: a delete that skips the retention.

use std::collections::BTreeSet;

use uuid::Uuid;

use crate::access::BackEnd;
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::events::{Event, EventType};
use crate::failpoint;
use crate::files::model::{Cause, File, State, TOWARD_THE_QUEUE, ask_transition, find, ids, load};
use crate::files::write::idempotency::blank_answers_about;
use crate::files::{Files, STATEMENT_ROWS, holds};
use crate::jobs::LEASE;

/// How many files one request erases itself. It leaves any more in the queue, and answers 202.
const MOST_AT_ONCE: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Erased {
    Wholly,
    /// The files are given up for good, and cleanup will remove the bytes that are left.
    PurgePending,
}

/// The files whose references an erasure has dropped.
pub(crate) struct Released {
    pub files: Vec<Uuid>,
    /// False if more are left for later.
    pub is_all: bool,
}

impl From<Vec<Uuid>> for Released {
    fn from(files: Vec<Uuid>) -> Self {
        Self { files, is_all: true }
    }
}

impl Files {
    /// Erases files in three steps, so that a crash or a failure between any two leaves them whole or gone.
    ///
    /// `select` names the files without changing anything. `release` drops the references and names
    /// the files again, which by then may be others. A legal hold on them, or on `holder`, refuses it.
    pub async fn erase(
        &self,
        caller: &BackEnd,
        holder: Option<String>,
        select: impl FnOnce(&Tx<'_>) -> Result<Vec<Uuid>> + Send + 'static,
        release: impl FnOnce(&Tx<'_>) -> Result<Released> + Send + 'static,
    ) -> Result<Erased> {
        self.advance_counter().await?;
        let tenant = caller.tenant();
        let early_holder = holder.clone();
        let lease = move |tx: &Tx<'_>| {
            let selected = select(tx)?;
            let allowed = holds::ask_to_erase(tx, tenant, early_holder.as_deref(), &selected)?;
            let leased = set_quarantine(tx, &selected, true)?;
            allowed().map(|()| leased)
        };
        let leased = self.db.write(lease).await?;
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
                holds::keep_steady(tx)?;
                let Released { files: mut released, is_all } = release(tx)?;
                let allowed = holds::ask_to_erase(tx, tenant, holder.as_deref(), &released)?;
                released.sort_unstable();
                released.dedup();
                let cause = Cause::new(&actor, "erased");
                let (now, later) = released.split_at(released.len().min(MOST_AT_ONCE));
                later
                    .chunks(STATEMENT_ROWS)
                    .try_for_each(|some| queue_for_erasure(tx, some, cause).map(drop))?;
                let queued = queue_for_erasure(tx, now, cause)?;
                allowed()?;
                let spared: Vec<Uuid> = (&BTreeSet::<Uuid>::from_iter(quarantined.clone())
                    - &now.iter().copied().collect())
                    .into_iter()
                    .collect();
                mark_quarantine(tx, &quarantined, false)?;
                let claim = files.claim(tx, &queued)?;
                Ok((claim, is_all.then_some(released.len() as u64), load(tx, &spared)?))
            };
            self.db.write(give_up).await
        };
        let (claim, count, spared) = match given_up.await {
            Ok(given_up) => given_up,
            Err(error) => {
                if let Err(cause) = self.lift_quarantine(ids(&leased)).await {
                    tracing::warn!(%cause, "a failed erasure's files stay hidden until its lease ends");
                }
                return Err(error);
            }
        };
        failpoint::hit("erase.committed").await?;
        self.settle_or_defer(&spared).await;
        let purged = self.carry_out(claim).await;
        // If a reader is in the way, the next round of cleanup does it.
        let _ = self.db.empty_log().await;
        Ok(match purged {
            Ok(tally) if count.is_some_and(|count| tally.consumed.discarded >= count) => Erased::Wholly,
            Ok(_) => Erased::PurgePending,
            Err(cause) => {
                tracing::warn!(%cause, "an erasure is left for cleanup to finish");
                Erased::PurgePending
            }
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
                state
                    if state == State::Attached
                        || !files.holders.references(tx, &[id])?()?.found.is_empty() =>
                {
                    Err(Code::FileHeld
                        .because("Something holds this file. Delete it there, with ?permanent=true."))
                }
                _ => Ok(vec![id]),
            }
        };
        self.erase(caller, None, unheld.clone(), move |tx| unheld(tx).map(Released::from)).await
    }
}

fn set_quarantine(tx: &Tx<'_>, files: &[Uuid], on: bool) -> Result<Vec<File>> {
    let files = &files[..files.len().min(MOST_AT_ONCE)];
    mark_quarantine(tx, files, on).and_then(|()| load(tx, files))
}

fn mark_quarantine(tx: &Tx<'_>, files: &[Uuid], on: bool) -> Result<()> {
    // If this process dies, whoever finds the lease over puts the names back.
    let until = on.then_some(tx.now + LEASE);
    tx.submit(
        "UPDATE files SET quarantined_until = ?2, settle_at = ?2 WHERE id IN rarray(?1)",
        params![files, until],
    )
}

/// Queues files for deletion from whatever state they are in, and returns those that are now queued.
pub(super) fn queue_for_erasure(tx: &Tx<'_>, files: &[Uuid], cause: Cause<'_>) -> Result<Vec<Uuid>> {
    let steps = TOWARD_THE_QUEUE.into_iter().map(|step| ask_transition(tx, files, step, tx.now, cause));
    let steps: Vec<_> = steps.collect::<Result<_>>()?;
    blank_answers_about(tx, files)?;
    // Only files that a holder has had get an event, and only once. A tenant's erasure has one for all.
    let erased = tx.ask(
        "SELECT f.id, f.tenant_id, f.holder, f.field FROM files f JOIN tenants t ON t.id = f.tenant_id
         WHERE f.id IN rarray(?1) AND f.state = 'discarding' AND f.was_attached AND NOT f.doomed AND t.erasing_since IS NULL",
        params![files],
    )?;
    // Dropping the claim stops a consumer that is retiring one of them from having the last word.
    let queued = tx.returning(
        "UPDATE files SET doomed = TRUE, claim = NULL, due_at = ?2, attempts = 0
         WHERE id IN rarray(?1) AND state = 'discarding' RETURNING id",
        params![files, tx.now],
    )?;
    steps.into_iter().try_for_each(|step| step().map(drop))?;
    for (file, tenant, holder, field) in erased.all::<(Uuid, Uuid, Option<String>, Option<String>)>()? {
        Event { holder: holder.as_deref(), field: field.as_deref(), subject: Some(file), ..Event::default() }
            .write(tx, EventType::FileErased, tenant, cause.actor)?;
    }
    Ok(queued)
}

/// For files whose references a job has just dropped. Cleanup removes their bytes.
pub(crate) fn erase_later(tx: &Tx<'_>, actor: &str, files: &[Uuid]) -> Result<()> {
    queue_for_erasure(tx, files, Cause::new(actor, "erased")).map(drop)
}
