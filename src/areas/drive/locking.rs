//! Taking, renewing, giving up and breaking locks.

use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::Target;
use super::find::Found;
use crate::access::to;
use crate::areas::edit::Edit;
use crate::areas::locks::{self, Lock, end_locks};
use crate::areas::scoped::Scoped;
use crate::areas::{Area, Areas};
use crate::clock::{HOUR, Time};
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::page::{Page, Paging};

/// A client that has crashed keeps others out for no longer.
const LONGEST: Duration = HOUR;
const MOST_IN_AREA: u64 = 10_000;
/// Over any one entry, since each is listed with all that it covers.
const MOST_SHARED: usize = 20;

#[derive(Debug, Clone)]
pub(crate) struct NewLock {
    pub is_deep: bool,
    pub is_shared: bool,
    pub owner: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Lock)]
pub(crate) struct LockView {
    id: Uuid,
    /// Null for the area's root.
    entry: Option<Uuid>,
    /// Who took it, as events name them.
    held_by: String,
    /// Whether it covers all that lies in its folder.
    deep: bool,
    shared: bool,
    expires_at: Time,
}

fn end_of(tx: &Tx<'_>, wanted: Option<Duration>) -> Time {
    tx.now + wanted.unwrap_or(LONGEST).min(LONGEST)
}

impl Areas {
    /// `None` if the name is free. The caller then puts an empty file there, and asks again.
    pub async fn lock_at(
        &self,
        target: Target,
        new: NewLock,
        lasts: Option<Duration>,
    ) -> Result<Option<Lock>> {
        let area = target.permit::<to::Add>()?;
        if target.path.is_empty() {
            let area = area.clone();
            self.db.write(move |tx| Edit::lock_to_add(tx, &area).map(drop)).await?;
        }
        let lock = move |tx: &Tx<'_>| {
            let tree = Edit::lock(tx, &area)?;
            let entry = match target.found_in(&tree)? {
                Found::Free(..) => return Ok(None),
                Found::At(entry) => tree.require_own_or_write(&entry).map(|()| entry)?,
                Found::Tops(_) => return Err(Found::OutOfScope.refusal()),
                found => return Err(found.refusal()),
            };
            let NewLock { is_deep, is_shared, owner } = new;
            let key = tree.key(entry.id());
            let mut within = if is_deep { tree.locks_within(&entry)? } else { Vec::new() };
            within.retain(|lock| lock.entry != key);
            let (superseded, others): (Vec<_>, Vec<_>) = [tree.locks_over(&entry.chain())?, within]
                .concat()
                .into_iter()
                .partition(|lock| lock.is_carried && tree.is_own(lock));
            let too_many = others.get(MOST_SHARED - 1);
            if let Some(other) = others.iter().find(|other| !(is_shared && other.is_shared)).or(too_many) {
                return Err(other.refusal());
            }
            let count = "SELECT COUNT(*) FROM locks WHERE area_id = ?1 AND expires_at > ?2";
            if tx.one::<u64>(count, params![tree.id, tx.now])? >= MOST_IN_AREA {
                return Err(Code::TooManyRequests
                    .because(format!("An area has at most {MOST_IN_AREA} locks at a time.")));
            }
            end_locks(tx, &superseded)?;
            let (id, entry, held_by, expires_at) = (tx.new_id(), key, tree.permit.actor(), end_of(tx, lasts));
            tx.submit(
                "INSERT INTO locks (id, area_id, entry_id, is_deep, is_shared, is_carried, held_by, owner, expires_at)
                 VALUES (?1, ?2, ?3, ?4, ?5, FALSE, ?6, ?7, ?8)",
                params![id, tree.id, entry, is_deep, is_shared, held_by, owner, expires_at],
            )?;
            Ok(Some(Lock { id, entry, is_deep, is_shared, is_carried: false, held_by, owner, expires_at }))
        };
        self.db.write(lock).await
    }

    /// Of the lock whose token the request has. It comes with how many levels above the path it was taken.
    pub async fn renew_lock(&self, target: Target, lasts: Option<Duration>) -> Result<(Lock, usize)> {
        let area = target.permit::<to::Add>()?;
        let renew = move |tx: &Tx<'_>| {
            let tree = Edit::lock(tx, &area)?;
            let chain = target.found_in(&tree)?.existing()?.chain();
            let mut locks = tree.with_heights(tree.locks_over(&chain)?, &chain).into_iter();
            let (lock, height) = locks
                .find(|(lock, _)| target.conditions.lock_tokens().contains(&lock.id) && tree.is_own(lock))
                .ok_or_else(|| {
                    Code::Stale.because("The If header names no lock of yours on this.").at("If")
                })?;
            let expires_at = end_of(tx, lasts);
            tx.submit("UPDATE locks SET expires_at = ?2 WHERE id = ?1", params![lock.id, expires_at])?;
            Ok((Lock { expires_at, ..lock }, height))
        };
        self.db.write(renew).await
    }

    /// A key may end anyone's. The path does not matter, since a save may have moved the lock.
    pub async fn unlock(&self, area: Area, token: Option<Uuid>) -> Result<()> {
        let area = area.permit::<to::Add>()?;
        let unlock = move |tx: &Tx<'_>| {
            let tree = Scoped::read(tx, &area)?;
            match token.map(|token| tree.lock_with(token)).transpose()?.flatten() {
                Some(lock) if tree.is_own(&lock) || tree.permit.is_back_end() => end_locks(tx, [&lock]),
                Some(_) => Err(Code::Forbidden.because("This lock is someone else's. A key can break it.")),
                None => Err(Code::Conflict
                    .because("There is no such lock. It may have expired.")
                    .at("Lock-Token")),
            }
        };
        self.db.write(unlock).await
    }

    pub async fn locks(&self, area: Area, paging: Paging) -> Result<Page<LockView>> {
        let area = area.permit::<to::Read>()?;
        area.permit.back_end()?;
        let list = move |tx: &ReadTx<'_>| {
            let (root, after) = (Scoped::read(tx, &area)?.id, paging.after::<Uuid>()?.unwrap_or_default());
            let sql = format!(
                "{} WHERE area_id = ?1 AND expires_at > ?2 AND id > ?3 ORDER BY id LIMIT ?4",
                locks::SELECT
            );
            let locks: Vec<Lock> = tx.all(&sql, params![root, tx.now, after, paging.rows_to_fetch()?])?;
            Ok(paging.page(locks, |lock| lock.id)?.map(
                |Lock { id, entry, held_by, is_deep, is_shared, expires_at, .. }| LockView {
                    id,
                    entry: (entry != root).then_some(entry),
                    held_by,
                    deep: is_deep,
                    shared: is_shared,
                    expires_at,
                },
            ))
        };
        self.db.read(list).await
    }

    /// All that keep an entry from being changed, moved or deleted. Without one, all in the area.
    pub async fn break_locks(&self, area: Area, entry: Option<Uuid>) -> Result<()> {
        let area = area.permit::<to::Write>()?;
        area.permit.back_end()?;
        let end = move |tx: &Tx<'_>| {
            let tree = Edit::lock(tx, &area)?;
            let entry = entry.map(|id| tree.live(id)).transpose()?.unwrap_or_default();
            let chain = entry.chain();
            let above = tree.locks_over(&chain[..chain.len().saturating_sub(1)])?;
            end_locks(tx, &[above, tree.locks_within(&entry)?].concat())
        };
        self.db.write(end).await
    }
}
