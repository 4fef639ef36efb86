//! The queue: a consumer takes files under a lease, commits a verdict on each, and only then moves bytes.

use std::time::Duration;

use serde::Serialize;
use uuid::Uuid;

use crate::clock::{DAY, HOUR, MINUTE};
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::failpoint;
use crate::files::model::settings::MAX_ATTEMPTS;
use crate::files::model::{
    COLUMNS, Cause, File, References, State, Verdict, ids, load, make_delete_final, transition,
    transition_all,
};
use crate::files::settle::defer;
use crate::files::{BATCH, Files, holds};
use crate::jobs::{LEASE, retry_delay};
use crate::settings::{DEPLOYMENT, Settings};

/// How long the row of a discarded file stays, in case a slow writer puts bytes back under its key.
const KEEP_ROW: Duration = DAY.saturating_mul(3);
const LOOK_AGAIN: Duration = MINUTE.saturating_mul(10);

/// What became of the files in the queue.
#[derive(Debug, Default, Clone, Copy, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Consumed {
    /// Moved under `deleted/`.
    pub retired: u64,
    /// Their bytes are removed.
    pub discarded: u64,
    /// Still referred to, and so attached again.
    pub repaired: u64,
    /// Left alone, because a holder could not be sure that it does not refer to them.
    pub deferred: u64,
    /// Failed, and to be tried again.
    pub retrying: u64,
    /// Failed for the last time, and left for an operator.
    pub dead_letters: u64,
    /// The store takes no change at all, so the queue waits for it.
    pub paused: bool,
}

/// The counts of some batches, with what went wrong in them.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub consumed: Consumed,
    /// Why the queue is paused.
    pub outage: Option<Error>,
}

impl Tally {
    pub fn absorb(&mut self, other: Self) {
        self.consumed.absorb(other.consumed);
        self.outage = self.outage.take().or(other.outage);
    }

    pub fn pause(&mut self, outage: Error) {
        (self.consumed.paused, self.outage) = (true, Some(outage));
    }
}

impl Consumed {
    fn absorb(&mut self, other: Self) {
        self.retired += other.retired;
        self.discarded += other.discarded;
        self.repaired += other.repaired;
        self.deferred += other.deferred;
        self.retrying += other.retrying;
        self.dead_letters += other.dead_letters;
        self.paused |= other.paused;
    }
}

/// Files whose verdicts are committed under one token.
pub(super) struct Claim {
    token: Uuid,
    /// With their verdicts, and the repaired ones with none.
    files: Vec<File>,
    tally: Consumed,
}

impl Files {
    /// Takes one batch from the queue. `None` if nothing is due.
    pub async fn consume(&self) -> Result<Option<Tally>> {
        let files = self.clone();
        let claim = self.db.write(move |tx| {
            holds::keep_steady(tx)?;
            let due: Vec<Uuid> = tx.all(
                "SELECT id FROM files WHERE state = 'discarding' AND due_at <= ?1 ORDER BY due_at LIMIT ?2
                 FOR UPDATE SKIP LOCKED",
                params![tx.now, BATCH],
            )?;
            (!due.is_empty()).then(|| files.claim(tx, &due)).transpose()
        });
        let Some(claim) = claim.await? else { return Ok(None) };
        failpoint::hit("cleanup.decided").await?;
        self.carry_out(claim).await.map(Some)
    }

    /// Leases `queued`, which the transaction has locked, and gives each file its verdict. Unless their
    /// tenant is closed, and so can get no hold, `holds::keep_steady` comes first.
    pub(super) fn claim(&self, tx: &Tx<'_>, queued: &[Uuid]) -> Result<Claim> {
        let token = tx.new_id();
        let rows = tx.ask_returning(
            "UPDATE files SET claim = ?2, due_at = ?3 WHERE id IN rarray(?1) AND state = 'discarding'
             RETURNING id, verdict, doomed OR NOT was_attached",
            params![queued, token, tx.now + LEASE],
        )?;
        let references = self.holders.references(tx, queued)?;
        let covered = holds::parking_of(tx, queued)?;
        let rows: Vec<(Uuid, Option<Verdict>, bool)> = rows.all()?;
        let open: Vec<_> = rows.iter().filter(|(_, verdict, _)| *verdict != Some(Verdict::Delete)).collect();
        let References { mut found, mut unsure } = references()?;
        let is_open = |file: &Uuid| open.iter().any(|(id, ..)| id == file);
        found.retain(|reference| is_open(&reference.file));
        unsure.retain(is_open);
        let held: Vec<Uuid> = found.iter().map(|reference| reference.file).collect();
        unsure.retain(|id| !held.contains(id));
        for reference in &found {
            tx.submit(
                "UPDATE files SET holder = ?2, field = ?3, verdict = NULL, doomed = FALSE, attempts = 0, failure = NULL
                 WHERE id = ?1",
                params![reference.file, reference.holder, reference.field],
            )?;
        }
        let repaired = transition(
            tx,
            &held,
            (State::Discarding, State::Attached),
            tx.now,
            Cause::system("still referred to"),
        )?;
        // Their bytes may be under `deleted/`, and this process may die before it has brought them back.
        defer(tx, &repaired)?;
        release(tx, &unsure, LOOK_AGAIN)?;
        let free = open.iter().filter(|(id, ..)| !held.contains(id) && !unsure.contains(id));
        let (mut delete, mut retire) = (Vec::new(), Vec::new());
        free.for_each(|(id, _, is_doomed)| if *is_doomed { delete.push(*id) } else { retire.push(*id) });
        // These stay doomed, and are deleted once no legal hold covers them.
        retire.extend(delete.extract_if(.., |id| covered.contains_key(id)));
        make_delete_final(tx, &delete)?;
        tx.submit("UPDATE files SET verdict = ?2 WHERE id IN rarray(?1)", params![retire, Verdict::Retire])?;
        let claimed: Vec<Uuid> = rows.iter().map(|(id, ..)| *id).filter(|id| !unsure.contains(id)).collect();
        let tally = Consumed {
            repaired: repaired.len() as u64,
            deferred: unsure.len() as u64,
            ..Consumed::default()
        };
        let mut files = load(tx, &claimed)?;
        // Deletes first: they go through on a full disk, and make room for the rest.
        files.sort_by_key(|file| file.verdict != Some(Verdict::Delete));
        Ok(Claim { token, files, tally })
    }

    pub(super) async fn carry_out(&self, Claim { token, files, mut tally }: Claim) -> Result<Tally> {
        if tally.repaired > 0 {
            self.repairs.inc_by(tally.repaired);
            tracing::warn!(
                files = tally.repaired,
                "files on their way out were still referred to, and are attached again"
            );
        }
        let (mut unsettled, outage) = self.settle_unless_store_is_down(&files).await;
        // Nothing is there to retire. Reconciliation reports that; a retry would not change it.
        unsettled.retain(|_, error| error.code != Code::BytesMissing);
        failpoint::hit("cleanup.moved").await?;
        if let Some(error) = unsettled.values().next().filter(|_| outage.is_none()) {
            tracing::warn!(files = unsettled.len(), cause = %error, "cleanup could not move or remove files");
        }
        tally.paused = outage.is_some();
        let finish = move |tx: &Tx<'_>| {
            // After its lease has ended, a consumer finds none of its files here and changes nothing.
            let mine: Vec<(Uuid, Option<Verdict>)> = tx.all(
                "SELECT id, verdict FROM files WHERE id IN rarray(?1) AND claim = ?2 AND state = 'discarding' FOR UPDATE",
                params![ids(&files), token],
            )?;
            let done = |wanted| -> Vec<Uuid> {
                mine.iter()
                    .filter(|(id, verdict)| *verdict == Some(wanted) && !unsettled.contains_key(id))
                    .map(|(id, _)| *id)
                    .collect()
            };
            let (retired, deleted) = (done(Verdict::Retire), done(Verdict::Delete));
            tx.submit(
                "UPDATE files SET attempts = 0, failure = NULL WHERE id IN rarray(?1) AND attempts > 0",
                params![[&retired[..], &deleted].concat()],
            )?;
            let (moved, removed) = (Cause::system("moved under deleted/"), Cause::system("bytes removed"));
            transition_all(tx, &retired, (State::Discarding, State::Retired), tx.now, moved)?;
            tx.submit("UPDATE files SET due_at = 0 WHERE id IN rarray(?1) AND doomed", params![retired])?;
            transition_all(tx, &deleted, (State::Discarding, State::Discarded), tx.now + KEEP_ROW, removed)?;
            (tally.retired, tally.discarded) = (retired.len() as u64, deleted.len() as u64);
            for (id, error) in mine.iter().filter_map(|(id, _)| Some((*id, unsettled.get(id)?))) {
                if tally.paused {
                    release(tx, &[id], Duration::ZERO)?;
                } else if count_failure(tx, id, error)? {
                    tally.dead_letters += 1;
                } else {
                    tally.retrying += 1;
                }
            }
            Ok(tally)
        };
        let tally = self.db.write(finish).await?;
        if tally.dead_letters > 0 {
            tracing::error!(
                files = tally.dead_letters,
                "cleanup gave up on files; see /v1/admin/dead-letters"
            );
        }
        Ok(Tally { consumed: tally, outage })
    }

    /// Forgets one batch of the discarded files whose rows have been kept long enough. Returns how many.
    pub async fn forget_discarded(&self) -> Result<u64> {
        let sql = format!(
            "SELECT {COLUMNS} FROM files f WHERE f.state = 'discarded' AND f.due_at <= ?1 ORDER BY f.due_at LIMIT ?2"
        );
        self.forget(&self.db.read(move |tx| tx.all(&sql, params![tx.now, BATCH])).await?).await
    }

    /// Purges each discarded file's key once more, then drops its row. Returns how many went.
    pub(super) async fn forget(&self, discarded: &[File]) -> Result<u64> {
        if discarded.is_empty() {
            return Ok(0);
        }
        let (unsettled, _) = self.settle_unless_store_is_down(discarded).await;
        let (stuck, gone): (Vec<Uuid>, Vec<Uuid>) =
            ids(discarded).into_iter().partition(|id| unsettled.contains_key(id));
        self.db
            .write(move |tx| {
                release(tx, &stuck, HOUR)?;
                tx.execute("DELETE FROM files WHERE id IN rarray(?1) AND state = 'discarded'", params![gone])
            })
            .await
    }
}

fn release(tx: &Tx<'_>, files: &[Uuid], delay: Duration) -> Result<()> {
    tx.submit(
        "UPDATE files SET claim = NULL, due_at = ?2 WHERE id IN rarray(?1)",
        params![files, tx.now + delay],
    )
}

/// Returns whether the file has become a dead letter.
fn count_failure(tx: &Tx<'_>, file: Uuid, error: &Error) -> Result<bool> {
    let attempts: Vec<u64> = tx.returning(
        "UPDATE files SET attempts = attempts + 1, failure = ?2 WHERE id = ?1 RETURNING attempts",
        params![file, error.detail],
    )?;
    let attempts = attempts.first().copied().unwrap_or(1);
    if attempts < Settings::load(tx, DEPLOYMENT)?.integer(&MAX_ATTEMPTS) {
        release(tx, &[file], retry_delay(attempts))?;
        return Ok(false);
    }
    transition(tx, &[file], (State::Discarding, State::Failed), tx.now, Cause::system("too many attempts"))
        .map(|_| true)
}

/// Queues files that seem to be in use after all. The consumer's reference check has the last word.
pub(crate) fn look_again(tx: &Tx<'_>, files: &[Uuid]) -> Result<()> {
    let queue =
        |from| transition(tx, files, (from, State::Discarding), tx.now, Cause::system("seems to be in use"));
    [State::Abandoned, State::Retired, State::Failed].into_iter().try_for_each(|from| queue(from).map(drop))
}

pub(crate) fn retry_dead_letter(tx: &Tx<'_>, file: Uuid) -> Result<()> {
    if transition(tx, &[file], (State::Failed, State::Discarding), tx.now, Cause::new("admin", "retried"))?
        .is_empty()
    {
        return Err(Error::not_found());
    }
    tx.submit("UPDATE files SET attempts = 0 WHERE id = ?1", params![file])
}
