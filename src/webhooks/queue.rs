//! The queue's rows: adding deliveries, leasing them, and recording how each try went.

use std::time::Duration;

use uuid::Uuid;

use super::send::{PATIENCE, Trial};
use super::upkeep;
use super::webhook::{self, Webhook};
use crate::clock::{DAY, HOUR, Time};
use crate::db::{Tx, params};
use crate::error::Result;
use crate::feed::view::{self, EventView};
use crate::settings::DEPLOYMENT;

/// Short, since what was under way in a process that died waits this long.
const LEASE: Duration = PATIENCE.saturating_add(Duration::from_secs(5));
const LONGEST_DELAY: Duration = HOUR.saturating_mul(4);
const GIVE_UP_AFTER: Duration = DAY.saturating_mul(3);
const GONE: u16 = 410;

/// The feed's `Follower`. A webhook that is off gets its events too, and they wait for it.
pub(crate) fn add_new(tx: &Tx<'_>, tenants: &[Uuid], after: i64) -> Result<()> {
    let sql = format!("{} WHERE tenant_id IN rarray(?1) ORDER BY tenant_id, id FOR UPDATE", webhook::SELECT);
    let webhooks: Vec<Webhook> = tx.all(&sql, params![[tenants, &[DEPLOYMENT]].concat()])?;
    webhooks.iter().try_for_each(|webhook| add(tx, webhook, (after, i64::MAX)).map(drop))
}

/// Queues the webhook's events after the first place and up to the second, afresh. Returns how many.
pub(super) fn add(tx: &Tx<'_>, webhook: &Webhook, (after, last): (i64, i64)) -> Result<u64> {
    let sql = format!(
        "INSERT INTO deliveries (webhook_id, seq, due_at) SELECT ?1, seq, ?2 FROM events
         WHERE seq > ?3 AND seq <= ?4 AND (type || '') IN rarray(?5) AND {}
         ON CONFLICT (webhook_id, seq) DO UPDATE SET due_at = excluded.due_at, failures = 0, failing_since = NULL",
        webhook.takes_tenant("?6")
    );
    let added = tx
        .execute(&sql, params![webhook.id, tx.now, after, last, webhook.types.names()[..], webhook.tenant])?;
    if added > 0 { schedule(tx, webhook.id).map(|()| added) } else { Ok(0) }
}

pub(super) fn schedule(tx: &Tx<'_>, webhook: Uuid) -> Result<()> {
    let sql = "UPDATE webhooks SET due_at = (SELECT MIN(due_at) FROM deliveries WHERE webhook_id = ?1) WHERE id = ?1";
    tx.submit(sql, params![webhook])
}

/// Deliveries under a lease, each with its place.
pub(super) struct Leased {
    pub webhook: Webhook,
    pub events: Vec<(i64, EventView)>,
}

/// Records the tries that have ended, and leases up to `room` more. `None` if it has nothing to send.
pub(super) fn exchange(
    tx: &Tx<'_>,
    id: Uuid,
    ended: &[(i64, Trial)],
    room: usize,
    base_url: &str,
) -> Result<Option<Leased>> {
    let Some(webhook) = Webhook::lock(tx, id)? else { return Ok(None) };
    record(tx, id, ended)?;
    let is_gone = ended.iter().any(|(_, trial)| trial.status == Some(GONE));
    if is_gone {
        tracing::warn!(webhook = %id, "an endpoint answered 410, so its webhook is switched off");
        tx.submit("UPDATE webhooks SET enabled = FALSE WHERE id = ?1", params![id])?;
    }
    let room = if webhook.enabled && !webhook.held && !is_gone { room } else { 0 };
    tx.never_sort()?;
    let due: Vec<i64> = tx.all(
        "SELECT seq FROM deliveries WHERE webhook_id = ?1 AND due_at <= ?2 ORDER BY due_at, seq LIMIT ?3",
        params![id, tx.now, room],
    )?;
    if due.is_empty() {
        return schedule(tx, id).map(|()| None);
    }
    let sql = "UPDATE deliveries SET due_at = ?3 WHERE webhook_id = ?1 AND seq IN rarray(?2)";
    tx.submit(sql, params![id, due, tx.now + LEASE])?;
    // Read afresh for each try, so that a name which has been erased since is not sent.
    let events = view::at_places(tx, due.clone(), base_url)?;
    remove(tx, id, due.into_iter().filter(|place| events.iter().all(|(seq, _)| seq != place)).collect())?;
    schedule(tx, id).map(|()| Some(Leased { webhook, events }))
}

fn record(tx: &Tx<'_>, webhook: Uuid, ended: &[(i64, Trial)]) -> Result<()> {
    let (delivered, failed): (Vec<_>, Vec<_>) = ended.iter().partition(|(_, trial)| trial.delivered);
    remove(tx, webhook, delivered.iter().map(|(place, _)| *place).collect())?;
    delivered.last().into_iter().chain(failed.last()).try_for_each(|(_, trial)| note(tx, webhook, trial))?;
    if failed.is_empty() {
        return Ok(());
    }
    let counted: Vec<(i64, u64, Time)> = tx.returning(
        "UPDATE deliveries SET failures = failures + 1, failing_since = COALESCE(failing_since, ?3)
         WHERE webhook_id = ?1 AND seq IN rarray(?2) RETURNING seq, failures, failing_since",
        params![webhook, failed.iter().map(|(place, _)| *place).collect::<Vec<_>>(), tx.now],
    )?;
    let mut has_given_up = false;
    for (place, failures, since) in counted {
        let due = (tx.now < since + GIVE_UP_AFTER).then(|| tx.now + delay(failures));
        has_given_up |= due.is_none();
        tx.submit(
            "UPDATE deliveries SET due_at = ?3 WHERE webhook_id = ?1 AND seq = ?2",
            params![webhook, place, due],
        )?;
    }
    if has_given_up { upkeep::review(tx) } else { Ok(()) }
}

/// 1, 2, 4… seconds. Cleanup's delays are minutes, but here someone waits, and most faults are a restart.
fn delay(failures: u64) -> Duration {
    Duration::from_secs(1 << failures.saturating_sub(1).min(20)).min(LONGEST_DELAY)
}

fn remove(tx: &Tx<'_>, webhook: Uuid, places: Vec<i64>) -> Result<()> {
    let sql = "DELETE FROM deliveries WHERE webhook_id = ?1 AND seq IN rarray(?2)";
    if places.is_empty() { Ok(()) } else { tx.submit(sql, params![webhook, places]) }
}

/// As the webhook's last success or its last error.
pub(super) fn note(tx: &Tx<'_>, webhook: Uuid, trial: &Trial) -> Result<()> {
    match &trial.error {
        None => tx.submit("UPDATE webhooks SET last_success_at = ?2 WHERE id = ?1", params![webhook, tx.now]),
        Some(error) => tx.submit(
            "UPDATE webhooks SET last_error_at = ?2, last_error = ?3 WHERE id = ?1",
            params![webhook, tx.now, error],
        ),
    }
}
