//! The one way in which bytes move: the row says where they belong, and they are put there.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::{BATCH, COLUMNS, Fate, File, Files, load};
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::store::{Move, Place};

/// A row that changes more often than this is being settled by whoever changes it.
const ROUNDS: usize = 4;

/// The files that could not be settled, each with its reason.
pub(crate) type Unsettled = BTreeMap<Uuid, Error>;

impl Files {
    /// Moves or purges each file's bytes as its row says, then reads the rows again in case one changed
    /// meanwhile. The rows given may be stale: only a purge cannot be undone, and its verdict is final.
    pub async fn settle(&self, files: &[File]) -> Unsettled {
        let now = self.db.now();
        let mut pending: Vec<(File, Fate)> =
            files.iter().map(|file| (file.clone(), file.fate(now))).collect();
        let mut unsettled = Unsettled::new();
        for _ in 0..ROUNDS {
            let done: BTreeMap<Uuid, Fate> = pending
                .iter()
                .filter(|(_, fate)| *fate != Fate::Gone)
                .map(|(file, fate)| (file.id, *fate))
                .collect();
            let moves: Vec<Move> = pending.iter().filter_map(|(file, fate)| move_for(file, *fate)).collect();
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

    async fn changed_since(&self, done: &BTreeMap<Uuid, Fate>) -> Result<Vec<(File, Fate)>> {
        if done.is_empty() {
            return Ok(Vec::new());
        }
        let ids: Vec<Uuid> = done.keys().copied().collect();
        let reload = move |tx: &Tx<'_>| Ok((load(tx, &ids)?, tx.now));
        let (rows, now) =
            if done.len() == 1 { self.db.lookup(reload).await? } else { self.db.read(reload).await? };
        let fates = rows.into_iter().map(|file| (file.fate(now), file));
        Ok(fates
            .filter(|(fate, file)| done.get(&file.id) != Some(fate))
            .map(|(fate, file)| (file, fate))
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

fn move_for(file: &File, fate: Fate) -> Option<Move> {
    let to = match fate {
        Fate::Undecided => return None,
        Fate::At(place) => Some(place),
        Fate::Gone => None,
    };
    let purge_thumbnails = file.has_thumbnail() && matches!(to, None | Some(Place::Retired));
    Some(Move { key: file.key(), to, purge_thumbnails })
}

pub(super) fn defer(tx: &Tx<'_>, files: &[Uuid]) -> Result<()> {
    tx.submit("UPDATE files SET settle_at = ?2 WHERE id IN rarray(?1)", params![files, tx.now])
}

pub(super) fn bytes_missing() -> Error {
    Code::BytesMissing
        .because("The file's bytes are not in the store. `attache reconcile --list` shows what is missing.")
}
