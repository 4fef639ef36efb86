//! The one way in which bytes move: the row says where they belong, and they are put there.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::model::{COLUMNS, File, RightPlace, load};
use super::{BATCH, Files};
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::files::store::{Move, Place};

/// A row that changes more often than this is being settled by whoever changes it.
const ROUNDS: usize = 4;

/// The files that could not be settled, each with its reason.
pub(super) type Unsettled = BTreeMap<Uuid, Error>;

impl Files {
    /// Moves or purges each file's bytes as its row says, then reads the rows again in case one changed
    /// meanwhile. The rows given may be stale: only a purge cannot be undone, and its verdict is final.
    pub(super) async fn settle(&self, files: &[File]) -> Unsettled {
        let now = self.db.now();
        let mut pending: Vec<(File, RightPlace)> =
            files.iter().map(|file| (file.clone(), file.right_place(now))).collect();
        let mut unsettled = Unsettled::new();
        for _ in 0..ROUNDS {
            let done: BTreeMap<Uuid, RightPlace> = pending
                .iter()
                .filter(|(_, right)| *right != RightPlace::Nowhere)
                .map(|(file, right)| (file.id, *right))
                .collect();
            let moves: Vec<Move> =
                pending.iter().filter_map(|(file, right)| move_for(file, *right)).collect();
            for (Move { key, .. }, outcome) in moves.iter().zip(self.store.carry_out(moves.clone()).await) {
                match outcome {
                    Ok(true) => unsettled.remove(&key.file),
                    Ok(false) => unsettled.insert(key.file, bytes_missing()),
                    Err(error) => unsettled.insert(key.file, error),
                };
            }
            match self.changed_since(&done).await {
                Ok(changed) if changed.is_empty() => break,
                Ok(changed) => pending = changed,
                Err(error) => {
                    unsettled.extend(done.into_keys().map(|file| (file, error.clone())));
                    break;
                }
            }
        }
        unsettled
    }

    async fn changed_since(&self, done: &BTreeMap<Uuid, RightPlace>) -> Result<Vec<(File, RightPlace)>> {
        if done.is_empty() {
            return Ok(Vec::new());
        }
        let ids: Vec<Uuid> = done.keys().copied().collect();
        let (rows, now) = self.db.lookup(move |tx| Ok((load(tx, &ids)?, tx.now))).await?;
        let places = rows.into_iter().map(|file| (file.right_place(now), file));
        Ok(places
            .filter(|(right, file)| done.get(&file.id) != Some(right))
            .map(|(right, file)| (file, right))
            .collect())
    }

    /// Settles, and leaves what fails for `settle_overdue`. Returns whether nothing failed.
    pub(super) async fn settle_or_defer(&self, files: &[File]) -> bool {
        let unsettled = self.settle(files).await;
        let Some(error) = unsettled.values().next() else { return true };
        tracing::warn!(files = unsettled.len(), cause = %error, "files are left to settle in the background");
        let ids: Vec<Uuid> = unsettled.into_keys().collect();
        // If this fails too, the marker is still there for reconciliation to find.
        let _ = self.db.write(move |tx| defer(tx, &ids)).await;
        false
    }

    /// Stops at the first sign of an outage, so that a silent store costs one timeout and not hundreds.
    pub(super) async fn settle_unless_store_is_down(&self, files: &[File]) -> (Unsettled, Option<Error>) {
        // A disk syncs once for all that it is given.
        let between_probes = if self.store.has_markers() { BATCH } else { 32 };
        let mut unsettled = Unsettled::new();
        for (index, some) in files.chunks(between_probes).enumerate() {
            let failures = self.settle(some).await;
            let failed = !failures.is_empty();
            unsettled.extend(failures);
            if failed && let Err(error) = self.store.probe().await {
                tracing::warn!(cause = %error, "cleanup waits for the store");
                unsettled.extend(
                    files.iter().skip((index + 1) * between_probes).map(|file| (file.id, error.clone())),
                );
                return (unsettled, Some(error));
            }
        }
        (unsettled, None)
    }

    /// Removes the bytes of staged files that were given up. Cleanup would come to them after the grace
    /// period, so this only frees the room sooner. No request waits for more than a few.
    pub async fn purge_given_up(&self, ids: Vec<Uuid>) {
        let (files, count) = (self.clone(), ids.len());
        let purge = async move {
            if let Ok(rows) = files.db.read(move |tx| load(tx, &ids)).await {
                files.settle_unless_store_is_down(&rows).await;
            }
        };
        match count {
            0 => {}
            1..=16 => purge.await,
            _ => drop(self.tasks.spawn(purge)),
        }
    }

    /// Tries again where bytes are known to be under the wrong name. Returns how many are now settled.
    pub async fn settle_overdue(&self) -> Result<u64> {
        let sql =
            format!("SELECT {COLUMNS} FROM files f WHERE f.settle_at <= ?1 ORDER BY f.settle_at LIMIT ?2");
        let (files, asked_at) =
            self.db.read(move |tx| Ok((tx.all::<File>(&sql, params![tx.now, BATCH])?, tx.now))).await?;
        if files.is_empty() {
            return Ok(0);
        }
        let unsettled = self.settle(&files).await;
        // Missing bytes are for reconciliation to report: no retry brings them back.
        let (failed, done): (Vec<Uuid>, Vec<Uuid>) = files
            .iter()
            .map(|file| file.id)
            .partition(|id| unsettled.get(id).is_some_and(|error| error.code != Code::BytesMissing));
        self.db
            .write(move |tx| {
                defer(tx, &failed)?;
                tx.execute(
                    "UPDATE files SET settle_at = NULL WHERE id IN rarray(?1) AND settle_at <= ?2",
                    params![done, asked_at],
                )
            })
            .await
    }
}

fn move_for(file: &File, right: RightPlace) -> Option<Move> {
    let to = match right {
        RightPlace::Undecided => return None,
        RightPlace::At(place) => Some(place),
        RightPlace::Nowhere => None,
    };
    let purge_thumbnails = file.may_have_stored_thumbnails() && matches!(to, None | Some(Place::Retired));
    Some(Move { key: file.key(), to, purge_thumbnails })
}

pub(super) fn defer(tx: &Tx<'_>, files: &[Uuid]) -> Result<()> {
    tx.submit("UPDATE files SET settle_at = ?2 WHERE id IN rarray(?1)", params![files, tx.now])
}

pub(super) fn bytes_missing() -> Error {
    Code::BytesMissing
        .because("The file's bytes are not in the store. `attache reconcile --list` shows what is missing.")
}
