//! Noticing a database that has gone back in time, and would take live files for garbage.
//!
//! The store keeps a counter that follows the database's. The database's is always committed first,
//! so it is behind only if it has lost commits.

use futures_util::TryStreamExt;

use super::model::{COLUMNS, File, find};
use super::{Files, holds};
use crate::db::{ReadTx, Tx, meta, params};
use crate::error::{Code, Error, Result};
use crate::files::store::{Found, Place};
use crate::{alarms, events};

const COUNTER: &str = "counter";
const ALARM: &str = "rewound";
const EXPLANATION: &str = "The database is older than the store, so nothing is deleted. \
    Review `attache reconcile --list`, place again any legal hold that is newer than the database, then run `attache accept-rewind`.";

fn counter(tx: &ReadTx<'_>) -> Result<u64> {
    meta::get(tx, COUNTER)?.map_or(Ok(0), |text| text.parse().map_err(Error::internal))
}

/// A backup knows nothing of later holds. Where holds are in use, the alarm stays until `accept_rewind`.
pub(crate) fn remind_of_later_holds(tx: &Tx<'_>) -> Result<()> {
    let reminder = "This deployment was restored. Place again any legal hold that is newer than the backup, then run `attache accept-rewind`.";
    alarms::set(tx, ALARM, holds::any_in_use(tx)?.then_some(reminder))
}

impl Files {
    /// Fails with `DatabaseRewound`, and raises the alarm, if the database is behind the store.
    pub async fn require_current_database(&self) -> Result<u64> {
        let in_store = self.store.counter().await?;
        if self.db.read(counter).await? >= in_store {
            return Ok(in_store);
        }
        tracing::error!("{EXPLANATION}");
        self.db.write(|tx| alarms::set(tx, ALARM, Some(EXPLANATION))).await?;
        Err(Code::DatabaseRewound.because(EXPLANATION))
    }

    /// The same, and makes any copy of the database from before this moment one that is behind.
    /// Call it before anything is destroyed.
    pub async fn advance_counter(&self) -> Result<()> {
        let Err(error) = self.count_on_from(self.store.counter().await?, false).await else { return Ok(()) };
        self.require_current_database().await?;
        // A full disk must still be able to delete.
        tracing::warn!(cause = %error, "the store's counter was not advanced");
        Ok(())
    }

    /// Takes the database as it is for the truth. Returns false if it was not behind.
    pub async fn accept_rewind(&self) -> Result<bool> {
        let in_store = self.store.counter().await?;
        let behind = self.db.read(counter).await? < in_store;
        if behind {
            self.forget_writes_that_may_have_committed().await?;
            self.unmark_newer_files().await?;
            self.db.write(events::end_cursors).await?;
            self.count_on_from(in_store, true).await?;
        }
        self.db.write(|tx| alarms::set(tx, ALARM, None)).await?;
        Ok(behind)
    }

    async fn count_on_from(&self, in_store: u64, even_if_behind: bool) -> Result<()> {
        let advance = move |tx: &Tx<'_>| {
            tx.lock(COUNTER)?;
            let current = counter(tx)?;
            if current < in_store && !even_if_behind {
                return Err(Code::DatabaseRewound.because(EXPLANATION));
            }
            let next = current.max(in_store) + 1;
            meta::set(tx, COUNTER, &next.to_string()).map(|()| next)
        };
        self.store.set_counter(self.db.write(advance).await?).await
    }

    /// A write that was under way at the database's moment may have been acknowledged after it. Cleanup
    /// would delete its bytes. Without the row they are unknown, and are kept like all newer bytes.
    async fn forget_writes_that_may_have_committed(&self) -> Result<()> {
        let sql =
            format!("SELECT {COLUMNS} FROM files f WHERE f.state = 'preparing' AND f.due_at IS NOT NULL");
        for file in self.db.read(move |tx| tx.all::<File>(&sql, params![])).await? {
            let has = async |place| self.store.size(file.key(), place).await.map(|size| size.is_some());
            let writer_is_gone = file.due_at <= Some(self.db.now());
            if has(Place::Live).await? || writer_is_gone && has(Place::Uploading).await? {
                let forget = "DELETE FROM files WHERE id = ?1 AND state = 'preparing'";
                self.db.write(move |tx| tx.submit(forget, params![file.id])).await?;
            }
        }
        Ok(())
    }

    /// A marker without a row is removed as garbage. But a power cut can undo the promotion of a file
    /// that was acknowledged, so these become plain files, which are kept.
    async fn unmark_newer_files(&self) -> Result<()> {
        let mut scan = self.store.scan();
        while let Some(batch) = scan.try_next().await? {
            for found in batch {
                if let Found::Bytes(key, Place::Uploading | Place::Quarantine) = found
                    && self.db.read(move |tx| find(tx, key.tenant, key.file)).await?.is_none()
                {
                    self.store.relocate(key, Place::Live).await?;
                }
            }
        }
        Ok(())
    }
}
