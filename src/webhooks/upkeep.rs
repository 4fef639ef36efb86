//! What an operator and cleanup do for all webhooks: the alarms, a restore, a tenant's erasure.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::alarms;
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;

const GIVEN_UP_ALARM: &str = "webhooks";
const HELD_ALARM: &str = "restored webhooks";
pub(super) const HELD: &str = "The webhooks of a restored backup send nothing, since this may be a copy. \
    Delete those that it should not have, then run `attache resume-webhooks`.";
const DELETED_AT_ONCE: usize = 5000;

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = WebhookTotals)]
pub(crate) struct Totals {
    /// Events that wait to be sent, also for webhooks that are off.
    pub backlog: u64,
    /// Events that were given up.
    pub failed: u64,
}

pub(crate) fn totals(tx: &ReadTx<'_>) -> Result<Totals> {
    let (backlog, failed) =
        tx.one("SELECT COUNT(due_at), COUNT(*) - COUNT(due_at) FROM deliveries", params![])?;
    Ok(Totals { backlog, failed })
}

/// Raises or clears both alarms.
pub(crate) fn review(tx: &Tx<'_>) -> Result<()> {
    let failing: Vec<(Uuid, Option<String>)> = tx.all(
        "SELECT id, (SELECT name FROM tenants t WHERE t.id = w.tenant_id) FROM webhooks w WHERE enabled
         AND (SELECT 1 FROM deliveries WHERE webhook_id = w.id AND due_at IS NULL LIMIT 1) = 1 ORDER BY id LIMIT 10",
        params![],
    )?;
    let name = |(id, tenant): &(Uuid, Option<String>)| {
        format!("{id} of {}", tenant.as_deref().unwrap_or("the deployment"))
    };
    let detail = format!(
        "Events were given up after three days of tries. Mend the endpoint and replay, or switch the webhook off: {}.",
        failing.iter().map(name).collect::<Vec<_>>().join(", ")
    );
    alarms::set(tx, GIVEN_UP_ALARM, (!failing.is_empty()).then_some(&detail))?;
    alarms::set(
        tx,
        HELD_ALARM,
        tx.exists("SELECT 1 FROM webhooks WHERE held LIMIT 1", params![])?.then_some(HELD),
    )
}

/// Part of a restore. Their events go on being queued.
pub(crate) fn hold_all(tx: &Tx<'_>) -> Result<()> {
    tx.submit("UPDATE webhooks SET held = TRUE", params![])?;
    review(tx)
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Resumed {
    /// How many webhooks were held.
    pub resumed: u64,
}

pub(crate) fn resume_all(tx: &Tx<'_>) -> Result<Resumed> {
    let resumed = tx.execute("UPDATE webhooks SET held = FALSE WHERE held", params![])?;
    review(tx).map(|()| Resumed { resumed })
}

/// One batch of a webhook's deliveries, and after the last the webhook. Returns whether it is gone.
pub(super) fn delete_more(tx: &Tx<'_>, webhook: Uuid) -> Result<bool> {
    tx.submit("UPDATE webhooks SET enabled = FALSE WHERE id = ?1", params![webhook])?;
    let deleted = tx.execute(
        "DELETE FROM deliveries WHERE webhook_id = ?1 AND seq IN (SELECT seq FROM deliveries WHERE webhook_id = ?1 LIMIT ?2)",
        params![webhook, DELETED_AT_ONCE],
    )?;
    if deleted == DELETED_AT_ONCE as u64 {
        return Ok(false);
    }
    tx.submit("DELETE FROM webhooks WHERE id = ?1", params![webhook]).map(|()| true)
}

/// One batch of a closed tenant's rows. Returns 0 if none is left.
pub(crate) fn forget_tenant(tx: &Tx<'_>, tenant: Uuid) -> Result<u64> {
    let next = tx.first("SELECT id FROM webhooks WHERE tenant_id = ?1 LIMIT 1", params![tenant])?;
    next.map_or(Ok(0), |webhook| delete_more(tx, webhook).map(|_| 1))
}
