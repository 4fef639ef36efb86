//! Numbering events after they have committed, by one process at a time.
//!
//! On PostgreSQL, numbers that are taken inside transactions commit out of order, so a reader would pass
//! over some. Waiting for the oldest open transaction would let one idle session stop the feed.

use uuid::Uuid;

use super::{Feed, Follower};
use crate::clock::Time;
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;

const AT_ONCE: usize = 1000;
const COLUMNS: &str = "id, tenant_id, type, time, actor, holder, field, subject, position, facts";

impl Feed {
    /// Returns whether more may be waiting. The commit is synced, since a reader may have a cursor from it.
    pub async fn number(&self) -> Result<bool> {
        let has_any = |tx: &ReadTx<'_>| tx.exists("SELECT 1 FROM outbox LIMIT 1", params![]);
        if !self.db.lookup(has_any).await? {
            return Ok(false);
        }
        let (_turn, follower) = (self.numbering.lock().await, self.follower);
        Ok(self.db.lookup(has_any).await? && self.db.write(move |tx| number_batch(tx, follower)).await?)
    }

    /// Afterwards, whatever had committed before has its place.
    pub async fn number_all(&self) -> Result<()> {
        while self.number().await? {}
        Ok(())
    }
}

/// Returns whether the batch was full.
pub(crate) fn number_batch(tx: &Tx<'_>, follower: Follower) -> Result<bool> {
    let head = take_turn(tx)?;
    tx.never_sort()?;
    let batch: Vec<(i64, Uuid, Time)> =
        tx.all("SELECT written, tenant_id, time FROM outbox ORDER BY written LIMIT ?1", params![AT_ONCE])?;
    let Some(earliest) = batch.iter().map(|(.., time)| time.0).min() else { return Ok(false) };
    // Following the clock, places are not given twice even by a database that has gone back in time.
    let before = head.max(earliest.saturating_mul(1000));
    let (written, mut tenants): (Vec<i64>, Vec<Uuid>) =
        batch.iter().map(|(at, tenant, _)| (at, tenant)).unzip();
    let sql = format!(
        "INSERT INTO events (seq, {COLUMNS})
         SELECT ?2 + ROW_NUMBER() OVER (ORDER BY written), {COLUMNS} FROM outbox WHERE written IN rarray(?1)"
    );
    tx.submit(&sql, params![written, before])?;
    tx.submit("DELETE FROM outbox WHERE written IN rarray(?1)", params![written])?;
    tx.submit("UPDATE feed SET head = ?1", params![before + written.len() as i64])?;
    tenants.sort_unstable();
    tenants.dedup();
    follower(tx, &tenants, before).map(|()| written.len() == AT_ONCE)
}

/// For moving or deleting events. Returns the last place that has been given.
pub(super) fn take_turn(tx: &Tx<'_>) -> Result<i64> {
    tx.one("SELECT head FROM feed FOR UPDATE", params![])
}

pub(crate) fn unnumbered(tx: &ReadTx<'_>) -> Result<u64> {
    tx.one("SELECT COUNT(*) FROM outbox", params![])
}
