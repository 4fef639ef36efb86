//! Sending again: what has failed, or everything after a cursor.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::webhook::Webhook;
use super::{Subscriber, Webhooks, queue, upkeep};
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;
use crate::feed;

const AT_ONCE: usize = 2000;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Replay {
    /// A cursor of the feed: send every event after it, or with `""` all that are kept. Without it, those whose last try failed.
    after: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Replayed {
    queued: u64,
}

/// Queues one batch of the places in a range. Returns how many, and the last place if more may follow.
type Batch = fn(&Tx<'_>, &Webhook, (i64, i64)) -> Result<(u64, Option<i64>)>;

impl Webhooks {
    pub async fn replay(&self, by: Subscriber, id: Uuid, Replay { after }: Replay) -> Result<Replayed> {
        let (owner, tenant) = (by.id(), by.tenant.as_ref().map(|caller| caller.tenant()));
        let batch: Batch = if after.is_some() { all_again } else { failed_again };
        self.feed.number_all().await?;
        let range = move |tx: &ReadTx<'_>| {
            after.map_or(Ok((0, i64::MAX)), |after| feed::position_after(tx, tenant, &after))
        };
        let (first, last) = self.db.snapshot(range).await?;
        let (mut queued, mut next) = (0, Some(first));
        while let Some(after) = next {
            let step = move |tx: &Tx<'_>| {
                tx.never_sort()?;
                let done = batch(tx, &Webhook::lock_own(tx, owner, id)?, (after, last))?;
                upkeep::review(tx).map(|()| done)
            };
            let (count, rest) = self.db.write_at_ease(step).await?;
            (queued, next) = (queued + count, rest);
            self.changed.notify_one();
        }
        Ok(Replayed { queued })
    }
}

fn all_again(tx: &Tx<'_>, webhook: &Webhook, (after, last): (i64, i64)) -> Result<(u64, Option<i64>)> {
    let sql = format!(
        "SELECT seq FROM events WHERE seq > ?1 AND seq <= ?2 AND {} ORDER BY seq LIMIT 1 OFFSET ?4",
        webhook.takes_tenant("?3")
    );
    let end = tx.first(&sql, params![after, last, webhook.tenant, AT_ONCE])?;
    Ok((queue::add(tx, webhook, (after, end.unwrap_or(last)))?, end))
}

fn failed_again(tx: &Tx<'_>, webhook: &Webhook, (after, last): (i64, i64)) -> Result<(u64, Option<i64>)> {
    let sql = "SELECT seq FROM deliveries WHERE webhook_id = ?1 AND seq > ?2 ORDER BY seq LIMIT 1 OFFSET ?3";
    let end = tx.first(sql, params![webhook.id, after, AT_ONCE])?;
    let queued = tx.execute(
        "UPDATE deliveries SET due_at = ?4, failures = 0, failing_since = NULL
         WHERE webhook_id = ?1 AND seq > ?2 AND seq <= ?3 AND failures > 0",
        params![webhook.id, after, end.unwrap_or(last), tx.now],
    )?;
    queue::schedule(tx, webhook.id).map(|()| (queued, end))
}
