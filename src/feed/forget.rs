//! Deleting events: for their age, and with their tenant.

use uuid::Uuid;

use super::number::take_turn;
use crate::clock::{DAY, Time};
use crate::db::{Tx, params};
use crate::error::Result;
use crate::events::names;
use crate::files::{BATCH, holds};
use crate::settings::{DEPLOYMENT, Kind, Setting, groups};

pub(crate) const RETENTION_DAYS: Setting = Setting {
    key: "events.retention_days",
    label: "Keep events",
    help: "Days for which events stay in the feed. 0 keeps them for ever.",
    kind: Kind::Integer { default: 30, min: 0, max: 36_500 },
    per_tenant: true,
};

/// Of the tenant `t.id`, before the time `?2`, and beyond those that holds are known to keep. One that a
/// webhook is still trying to send stays.
const IS_OLD: &str = "e.tenant_id = t.id AND e.seq < CAST(?2 AS bigint) * 1000 AND e.time < ?2
    AND e.seq > COALESCE((SELECT MAX(events_until) FROM holds WHERE tenant_id = t.id), 0) AND NOT EXISTS (
    SELECT 1 FROM webhooks w JOIN deliveries d ON d.webhook_id = w.id AND d.seq = e.seq
    WHERE w.tenant_id IN (t.id, ?3) AND w.enabled AND NOT w.held AND d.due_at IS NOT NULL)";

/// One batch. Returns how many it looked at.
pub(crate) fn old_events(tx: &Tx<'_>) -> Result<u64> {
    holds::keep_steady(tx)?;
    let mut examined = 0;
    for group in groups(tx, &RETENTION_DAYS)?.iter().filter(|group| group.value > 0) {
        let until = tx.now - DAY * group.value as u32;
        let owners = format!(
            "SELECT id FROM (SELECT id FROM tenants UNION ALL SELECT ?3) t
             WHERE id {} rarray(?1) AND (SELECT 1 FROM events e WHERE {IS_OLD} LIMIT 1) = 1 LIMIT ?4",
            group.operator()
        );
        for tenant in tx.all::<Uuid>(&owners, params![group.tenants, until, DEPLOYMENT, BATCH])? {
            examined += forget_before(tx, tenant, until)?;
            if examined >= BATCH as u64 {
                return Ok(examined);
            }
        }
    }
    Ok(examined)
}

fn forget_before(tx: &Tx<'_>, tenant: Uuid, until: Time) -> Result<u64> {
    take_turn(tx)?;
    tx.never_sort()?;
    let sql = format!(
        "SELECT e.seq, {} FROM events e WHERE {} ORDER BY e.seq LIMIT ?5",
        *holds::IS_EVENT_KEPT,
        IS_OLD.replace("t.id", "?4")
    );
    let old: Vec<(i64, bool)> = tx.all(&sql, params![tx.now, until, DEPLOYMENT, tenant, BATCH])?;
    let places: Vec<i64> = old.iter().filter(|(_, is_kept)| !is_kept).map(|(place, _)| *place).collect();
    if let Some((last_kept, _)) = old.iter().rfind(|(_, is_kept)| *is_kept) {
        tx.submit("UPDATE holds SET events_until = ?2 WHERE tenant_id = ?1", params![tenant, last_kept])?;
    }
    places.last().map(|last| move_horizon(tx, tenant, *last)).transpose()?;
    delete(tx, tenant, places).map(|_| old.len() as u64)
}

fn move_horizon(tx: &Tx<'_>, tenant: Uuid, place: i64) -> Result<()> {
    tx.submit("UPDATE feed SET sweeps = sweeps + 1", params![])?;
    tx.submit(
        "INSERT INTO horizons (tenant_id, seq, sweep) SELECT ?1, ?2, sweeps FROM feed WHERE TRUE
         ON CONFLICT (tenant_id) DO UPDATE SET sweep = excluded.sweep,
             seq = CASE WHEN excluded.seq > horizons.seq THEN excluded.seq ELSE horizons.seq END",
        params![tenant, place],
    )
}

/// One batch of a closed tenant's events, numbered or not. Returns how many.
pub(crate) fn tenant(tx: &Tx<'_>, tenant: Uuid) -> Result<u64> {
    take_turn(tx)?;
    let unnumbered = tx.returning(
        "DELETE FROM outbox WHERE written IN (SELECT written FROM outbox WHERE tenant_id = ?1 LIMIT ?2) RETURNING subject, id",
        params![tenant, BATCH],
    )?;
    names::forget_with(tx, &unnumbered)?;
    tx.submit("DELETE FROM horizons WHERE tenant_id = ?1", params![tenant])?;
    let places = tx.all("SELECT seq FROM events WHERE tenant_id = ?1 LIMIT ?2", params![tenant, BATCH])?;
    Ok(delete(tx, tenant, places)? + unnumbered.len() as u64)
}

fn delete(tx: &Tx<'_>, tenant: Uuid, places: Vec<i64>) -> Result<u64> {
    tx.submit(
        "DELETE FROM deliveries WHERE seq IN rarray(?1) AND webhook_id IN (SELECT id FROM webhooks WHERE tenant_id IN (?2, ?3))",
        params![places, tenant, DEPLOYMENT],
    )?;
    let deleted =
        tx.returning("DELETE FROM events WHERE seq IN rarray(?1) RETURNING subject, id", params![places])?;
    names::forget_with(tx, &deleted).map(|()| deleted.len() as u64)
}
