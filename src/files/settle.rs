//! The one way in which bytes move: the row says where they belong, and they are put there.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use uuid::Uuid;

use super::{BATCH, COLUMNS, Fate, File, Files, load};
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::store::Place;

const AT_ONCE: usize = 16;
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
            let moves = pending
                .into_iter()
                .map(|(file, fate)| async move { (file.id, self.obey(&file, fate).await) });
            for (file, outcome) in stream::iter(moves).buffer_unordered(AT_ONCE).collect::<Vec<_>>().await {
                match outcome {
                    Ok(()) => unsettled.remove(&file),
                    Err(error) => unsettled.insert(file, error),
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

    async fn obey(&self, file: &File, fate: Fate) -> Result<()> {
        let key = file.key();
        if file.has_thumbnail() && matches!(fate, Fate::Gone | Fate::At(Place::Retired)) {
            self.store.purge_thumbnails(key).await?;
        }
        match fate {
            Fate::Undecided => Ok(()),
            Fate::Gone => self.store.purge(key).await,
            Fate::At(place) if self.store.relocate(key, place).await? => Ok(()),
            Fate::At(_) => Err(bytes_missing()),
        }
    }

    async fn changed_since(&self, done: &BTreeMap<Uuid, Fate>) -> Result<Vec<(File, Fate)>> {
        if done.is_empty() {
            return Ok(Vec::new());
        }
        let ids: Vec<Uuid> = done.keys().copied().collect();
        let (rows, now) = self.db.read(move |tx| Ok((load(tx, &ids)?, tx.now))).await?;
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

pub(super) fn defer(tx: &Tx<'_>, files: &[Uuid]) -> Result<()> {
    tx.execute("UPDATE files SET settle_at = ?2 WHERE id IN rarray(?1)", params![files, tx.now]).map(drop)
}

pub(super) fn bytes_missing() -> Error {
    Code::BytesMissing
        .because("The file's bytes are not in the store. `attache reconcile --list` shows what is missing.")
}
