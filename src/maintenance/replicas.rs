//! Which servers are running, as far as the database can tell.

use std::time::Duration;

use uuid::Uuid;

use crate::alarms;
use crate::db::{ReadTx, SILENT_TOO_LONG, Tx, params};
use crate::error::Result;

pub(crate) const HEARTBEAT: Duration = Duration::from_secs(SILENT_TOO_LONG.as_secs() / 4);

pub(crate) fn beat(tx: &Tx<'_>, replica: Uuid) -> Result<()> {
    tx.submit(
        "INSERT INTO replicas (id, seen_at) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at",
        params![replica, tx.now],
    )
}

pub(crate) fn leave(tx: &Tx<'_>, replica: Uuid) -> Result<()> {
    tx.submit("DELETE FROM replicas WHERE id = ?1", params![replica])
}

/// With their alarms. A command is no replica, so its alarms last until the next round.
pub(crate) fn forget_dead(tx: &Tx<'_>) -> Result<u64> {
    let dead = tx.execute("DELETE FROM replicas WHERE seen_at < ?1", params![tx.now - SILENT_TOO_LONG])?;
    let live: Vec<Uuid> = tx.all("SELECT id FROM replicas", params![])?;
    let alarms = alarms::list(tx)?;
    let mut orphans = alarms.iter().filter(|alarm| alarm.replica().is_some_and(|id| !live.contains(&id)));
    orphans.try_for_each(|alarm| alarms::set(tx, &alarm.source, None)).map(|()| dead)
}

pub(crate) fn is_alive(tx: &ReadTx<'_>, replica: Uuid) -> Result<bool> {
    tx.exists(
        "SELECT 1 FROM replicas WHERE id = ?1 AND seen_at >= ?2",
        params![replica, tx.now - SILENT_TOO_LONG],
    )
}

pub(super) fn count(tx: &ReadTx<'_>) -> Result<u64> {
    tx.one("SELECT COUNT(*) FROM replicas WHERE seen_at >= ?1", params![tx.now - SILENT_TOO_LONG])
}
