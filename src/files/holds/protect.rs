//! What those who destroy files ask first.

use std::collections::HashMap;

use uuid::Uuid;

use crate::clock::Time;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Error, Result};
use crate::files::model::coverage::{STANDS, covers_file, covers_holder};

pub(super) const LOCK: &str = "holds";

/// The first step of a transaction that may destroy something. No hold is placed or ended until its end.
pub(crate) fn keep_steady(tx: &Tx<'_>) -> Result<()> {
    tx.lock_shared(LOCK)
}

/// Those of `files` that are covered, each with the time at which a hold that covers it parks files.
pub(crate) fn parking_of(tx: &ReadTx<'_>, files: &[Uuid]) -> Result<HashMap<Uuid, Time>> {
    if files.is_empty() {
        return Ok(HashMap::new());
    }
    let sql = format!(
        "SELECT f.id, h.parked_at FROM holds h JOIN files f ON {} WHERE f.id IN rarray(?2)",
        covers_file()
    );
    Ok(HashMap::from_iter(tx.all(&sql, params![tx.now, files])?))
}

/// The holder counts even without a file, since an erasure also takes names out of its events.
/// What it returns gives the refusal.
pub(crate) fn ask_to_erase<'a>(
    tx: &ReadTx<'a>,
    tenant: Uuid,
    holder: Option<&str>,
    files: &[Uuid],
) -> Result<impl FnOnce() -> Result<()> + use<'a>> {
    let sql = format!(
        "SELECT h.name FROM holds h WHERE h.tenant_id = ?2 AND {STANDS}
         AND ({} OR EXISTS (SELECT 1 FROM files f WHERE f.id IN rarray(?4) AND {})) ORDER BY h.name LIMIT 1",
        covers_holder("CAST(?3 AS text)"),
        covers_file()
    );
    let asked = tx.ask(&sql, params![tx.now, tenant, holder, files])?;
    Ok(|| asked.first()?.map_or(Ok(()), |name| Err(held(name))))
}

pub(crate) fn refuse_erasing_tenant(tx: &ReadTx<'_>, tenant: Uuid) -> Result<()> {
    let sql =
        format!("SELECT h.name FROM holds h WHERE h.tenant_id = ?2 AND {STANDS} ORDER BY h.name LIMIT 1");
    tx.first(&sql, params![tx.now, tenant])?.map_or(Ok(()), |name| Err(held(name)))
}

fn held(name: String) -> Error {
    Code::Held.because(format!(
        "The legal hold \"{name}\" covers this, so nothing was erased. The admin key can lift the hold."
    ))
}

/// Whether any tenant has a hold, or has had one lately.
pub(crate) fn any_in_use(tx: &ReadTx<'_>) -> Result<bool> {
    let sql = "SELECT 1 FROM holds UNION ALL
               SELECT 1 FROM tenants t WHERE EXISTS (SELECT 1 FROM events WHERE tenant_id = t.id AND type = 'hold.lifted') LIMIT 1";
    tx.exists(sql, params![])
}
