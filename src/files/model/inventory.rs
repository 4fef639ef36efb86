//! Counting and walking the files of all tenants, for the maintenance jobs.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::coverage::IS_COVERED;
use super::state::State;
use crate::db::{ReadTx, params};
use crate::error::Result;
use crate::files::store::Key;

/// Attached files are nearly all there are, so they are taken from the usage instead of being counted.
pub(crate) fn count_by_state(tx: &ReadTx<'_>) -> Result<BTreeMap<&'static str, u64>> {
    let mut counts: BTreeMap<_, _> = State::ALL.iter().map(|state| (state.name(), 0)).collect();
    let waiting: Vec<(State, u64)> =
        tx.all("SELECT state, COUNT(*) FROM files WHERE due_at IS NOT NULL GROUP BY state", params![])?;
    counts.extend(waiting.into_iter().map(|(state, count)| (state.name(), count)));
    let in_use: u64 = tx.one("SELECT CAST(COALESCE(SUM(files), 0) AS bigint) FROM usage", params![])?;
    let ready = counts.get(State::Ready.name()).copied().unwrap_or_default();
    counts.insert(State::Attached.name(), in_use.saturating_sub(ready));
    Ok(counts)
}

pub(crate) fn count_with_bytes_left(tx: &ReadTx<'_>, tenant: Uuid) -> Result<u64> {
    tx.one("SELECT COUNT(*) FROM files WHERE tenant_id = ?1 AND state <> 'discarded'", params![tenant])
}

/// A batch of the files that must have bytes, in the order of their ids.
pub(crate) fn with_bytes(tx: &ReadTx<'_>, after: Uuid, limit: usize) -> Result<Vec<Uuid>> {
    let sql =
        format!("SELECT id FROM files WHERE id > ?1 AND state IN {} ORDER BY id LIMIT ?2", State::WITH_BYTES);
    tx.all(&sql, params![after, limit])
}

/// Those of `files` whose bytes belong under their plain name and are not about to move, sorted.
pub(crate) fn at_rest(tx: &ReadTx<'_>, files: &[Uuid]) -> Result<Vec<Key>> {
    // A retired file has a verdict.
    let sql = format!(
        "SELECT tenant_id, id, staged FROM files WHERE id IN rarray(?1)
         AND state IN {} AND verdict IS NULL AND quarantined_until IS NULL",
        State::WITH_BYTES
    );
    let rows = tx.all(&sql, params![files])?;
    let mut keys: Vec<Key> =
        rows.into_iter().map(|(tenant, file, staged)| Key { tenant, file, staged }).collect();
    keys.sort_unstable();
    Ok(keys)
}

pub(crate) fn every_id(tx: &ReadTx<'_>, after: Uuid, limit: usize) -> Result<Vec<Uuid>> {
    tx.all("SELECT id FROM files WHERE id > ?1 ORDER BY id LIMIT ?2", params![after, limit])
}

/// Of `files f`, at the time `?1`.
fn is_erased() -> String {
    format!("(COALESCE(verdict, '') = 'delete' OR doomed AND NOT {})", *IS_COVERED)
}

/// Files that are still being written, or whose bytes are being removed.
pub(crate) fn without_a_future(tx: &ReadTx<'_>) -> Result<Vec<Uuid>> {
    let sql = format!(
        "SELECT id FROM files f WHERE due_at IS NOT NULL AND (state = 'preparing' OR {})",
        is_erased()
    );
    tx.all(&sql, params![tx.now])
}

pub(crate) fn erased_among(tx: &ReadTx<'_>, mut files: Vec<Uuid>) -> Result<Vec<Uuid>> {
    let sql = format!("SELECT id FROM files f WHERE id IN rarray(?2) AND NOT {} ORDER BY id", is_erased());
    let kept: Vec<Uuid> = tx.all(&sql, params![tx.now, files])?;
    files.retain(|file| kept.binary_search(file).is_err());
    Ok(files)
}
