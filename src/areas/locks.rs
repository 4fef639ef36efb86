//! The locks that drives take, and what they keep every other change from.
//!
//! Each is made under its area's lock, so a change that has that lock sees all of them.

use uuid::Uuid;

use super::scoped::Scoped;
use super::tree::Lineage;
use crate::clock::Time;
use crate::db::{FromRow, Row, Tx, params};
use crate::error::{Code, Error, Result};
use crate::files::BATCH;

pub(super) const SELECT: &str =
    "SELECT id, entry_id, is_deep, is_shared, is_carried, held_by, owner, expires_at FROM locks";

#[derive(Debug, Clone)]
pub(crate) struct Lock {
    /// Its token.
    pub id: Uuid,
    /// At the root, the area's id.
    pub(super) entry: Uuid,
    /// It covers all that lies in its folder, and not only which names are there.
    pub is_deep: bool,
    pub is_shared: bool,
    /// It has stayed with its document through a save by renaming. Some clients then go on using it and
    /// others take it for gone, so it asks no token of its holder's drive.
    pub(super) is_carried: bool,
    pub(super) held_by: String,
    /// What the client said of its user, as XML.
    pub owner: Option<String>,
    pub expires_at: Time,
}

impl FromRow for Lock {
    fn from_row(row: &mut Row) -> Result<Self> {
        let ((id, entry, is_deep, is_shared), (is_carried, held_by, owner, expires_at)) =
            FromRow::from_row(row)?;
        Ok(Self { id, entry, is_deep, is_shared, is_carried, held_by, owner, expires_at })
    }
}

impl Lock {
    pub(super) fn refusal(&self) -> Error {
        Code::Locked.because(format!(
            "Someone has this open on a drive, and has locked it until {}. Try again later, or break the lock with a key.",
            self.expires_at
        ))
    }
}

impl Scoped<'_> {
    /// Those on the entries themselves.
    pub(super) fn locks_at(&self, entries: &[Uuid]) -> Result<Vec<Lock>> {
        let sql = format!("{SELECT} WHERE entry_id IN rarray(?1) AND expires_at > ?2");
        if self.has_locks { self.tx.all(&sql, params![entries, self.tx.now]) } else { Ok(Vec::new()) }
    }

    /// Those on the entry at the end of `chain`, and the deep ones above it.
    pub(super) fn locks_over(&self, chain: &[Uuid]) -> Result<Vec<Lock>> {
        let mut locks = self.locks_at(&[&[self.id], chain].concat())?;
        locks.retain(|lock| lock.is_deep || lock.entry == self.key(chain.last().copied()));
        Ok(locks)
    }

    /// Those on the entry and beneath it. It walks up from the locks, which are fewer than the entries.
    pub(super) fn locks_within(&self, entry: &Lineage) -> Result<Vec<Lock>> {
        if !self.has_locks || entry.is_document() {
            return self.locks_at(&[self.key(entry.id())]);
        }
        let sql = format!(
            "WITH RECURSIVE up (lock_id, id) AS (
                 SELECT id, entry_id FROM locks WHERE area_id = ?1 AND expires_at > ?2
                 UNION ALL
                 SELECT lock_id, (SELECT parent_id FROM entries WHERE id = up.id AND binned_at IS NULL) FROM up WHERE up.id <> ?3
             ) {SELECT} WHERE id IN (SELECT lock_id FROM up WHERE id = ?3)"
        );
        self.tx.all(&sql, params![self.id, self.tx.now, self.key(entry.id())])
    }

    pub(super) fn lock_with(&self, token: Uuid) -> Result<Option<Lock>> {
        self.tx.first(
            &format!("{SELECT} WHERE id = ?1 AND area_id = ?2 AND expires_at > ?3"),
            params![token, self.id, self.tx.now],
        )
    }

    pub(super) fn is_own(&self, lock: &Lock) -> bool {
        lock.held_by == self.permit.actor()
    }

    fn holds(&self, lock: &Lock) -> bool {
        self.lock_tokens.is_some_and(|tokens| lock.is_carried || tokens.contains(&lock.id))
            && self.is_own(lock)
    }

    /// For a change to a document, or to the names in a folder. Of shared locks, one is enough.
    pub(super) fn require_unlocked(&self, chain: &[Uuid]) -> Result<()> {
        let locks = self.locks_over(chain)?;
        locks
            .first()
            .filter(|_| !locks.iter().any(|lock| self.holds(lock)))
            .map_or(Ok(()), |it| Err(it.refusal()))
    }

    /// For a rename, a move or a delete.
    pub(super) fn require_free_to_leave(&self, entry: &Lineage) -> Result<()> {
        let chain = entry.chain();
        self.require_unlocked(&chain[..chain.len().saturating_sub(1)])?;
        self.require_unlocked(&chain)?;
        let within = self.locks_within(entry)?;
        let held: Vec<Uuid> = within.iter().filter(|lock| self.holds(lock)).map(|lock| lock.entry).collect();
        within.iter().find(|lock| !held.contains(&lock.entry)).map_or(Ok(()), |lock| Err(lock.refusal()))
    }
}

pub(super) fn end_locks<'a>(tx: &Tx<'_>, locks: impl IntoIterator<Item = &'a Lock>) -> Result<()> {
    let ids: Vec<Uuid> = locks.into_iter().map(|lock| lock.id).collect();
    if ids.is_empty() { Ok(()) } else { tx.submit("DELETE FROM locks WHERE id IN rarray(?1)", params![ids]) }
}

/// One batch of those that have expired. Returns how many.
pub(crate) fn forget_locks(tx: &Tx<'_>) -> Result<u64> {
    tx.execute(
        "DELETE FROM locks WHERE expires_at <= ?1 AND id IN (SELECT id FROM locks WHERE expires_at <= ?1 LIMIT ?2)",
        params![tx.now, BATCH],
    )
}
