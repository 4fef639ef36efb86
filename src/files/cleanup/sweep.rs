//! The sweep: moves files whose time has come towards the queue. It changes rows only.

use uuid::Uuid;

use crate::clock::DAY;
use crate::db::{Tx, params};
use crate::error::Result;
use crate::files::model::settings::{self, RETIRED_DAYS};
use crate::files::model::{Cause, State, abandon, transition};
use crate::files::{BATCH, Files, holds};
use crate::settings::{DEPLOYMENT, Settings, groups};

impl Files {
    /// One batch of each kind. Returns how many files it moved; 0 means that none is due.
    pub async fn sweep(&self) -> Result<u64> {
        self.db.write(sweep).await
    }
}

fn sweep(tx: &Tx<'_>) -> Result<u64> {
    use State::*;
    holds::keep_steady(tx)?;
    let mut moved = abandon_dead_writes(tx, &due(tx, Preparing)?)?.len();
    let after_grace = tx.now + settings::grace(&Settings::load(tx, DEPLOYMENT)?);
    moved +=
        transition(tx, &due(tx, Ready)?, (Ready, Abandoned), after_grace, Cause::system("no save came"))?
            .len();
    for from in [Detached, Abandoned] {
        moved += transition(tx, &due(tx, from)?, (from, Discarding), tx.now, Cause::system("swept"))?.len();
    }
    Ok((moved + end_retention(tx)?) as u64)
}

/// The lock keeps a file that is being attached at this moment out of the batch.
fn due(tx: &Tx<'_>, state: State) -> Result<Vec<Uuid>> {
    tx.all(
        "SELECT id FROM files WHERE state = ?1 AND due_at <= ?2 ORDER BY due_at LIMIT ?3 FOR UPDATE SKIP LOCKED",
        params![state, tx.now, BATCH],
    )
}

/// Abandons those of `files` whose writer's lease has run out. It looks again under the lock that
/// a renewal takes too, so of the two only one takes effect.
pub(crate) fn abandon_dead_writes(tx: &Tx<'_>, files: &[Uuid]) -> Result<Vec<Uuid>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let dead: Vec<Uuid> = tx.all(
        "SELECT id FROM files WHERE id IN rarray(?1) AND due_at <= ?2 FOR UPDATE",
        params![files, tx.now],
    )?;
    abandon(tx, &dead, State::Preparing, &Settings::load(tx, DEPLOYMENT)?, Cause::system("its writer died"))
}

/// A retired file's `due_at` is when it was retired, so a changed setting applies to it as well. It is 0
/// for one that would have been deleted but for a legal hold.
fn end_retention(tx: &Tx<'_>) -> Result<usize> {
    let spared = "SELECT id FROM files WHERE state = 'retired' AND due_at = 0 AND doomed LIMIT ?1 FOR UPDATE SKIP LOCKED";
    let mut moved = queue_or_park(tx, tx.all(spared, params![BATCH])?)?;
    for group in groups(tx, &RETIRED_DAYS)?.iter().filter(|group| group.value > 0) {
        let sql = format!(
            "SELECT id FROM files WHERE state = 'retired' AND due_at <= ?1 AND tenant_id {} rarray(?2)
             ORDER BY due_at LIMIT ?3 FOR UPDATE SKIP LOCKED",
            group.operator()
        );
        moved += queue_or_park(
            tx,
            tx.all(&sql, params![tx.now - DAY * group.value as u32, group.tenants, BATCH])?,
        )?;
    }
    Ok(moved)
}

fn queue_or_park(tx: &Tx<'_>, mut over: Vec<Uuid>) -> Result<usize> {
    if over.is_empty() {
        return Ok(0);
    }
    let covered = holds::parking_of(tx, &over)?;
    covered.iter().try_for_each(|(file, parked_at)| {
        tx.submit("UPDATE files SET due_at = ?2 WHERE id = ?1", params![file, parked_at])
    })?;
    over.retain(|file| !covered.contains_key(file));
    tx.submit("UPDATE files SET doomed = TRUE WHERE id IN rarray(?1)", params![over])?;
    let queued = transition(
        tx,
        &over,
        (State::Retired, State::Discarding),
        tx.now,
        Cause::system("retention is over"),
    )?;
    Ok(queued.len() + covered.len())
}
