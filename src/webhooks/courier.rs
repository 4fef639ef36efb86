//! Sending what is due. Each webhook has a task of its own, so that a slow endpoint holds up no other.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::sleep;
use uuid::Uuid;

use super::Webhooks;
use super::queue::{self, Leased};
use super::send::Trial;
use super::webhook::Webhook;
use crate::db::{ReadTx, params};
use crate::error::{Error, Result};
use crate::feed::view::EventView;

/// Tries under way for one webhook in one process: once its endpoint has answered, and until then.
const AT_ONCE: usize = 32;
const WHILE_IN_DOUBT: usize = 8;
/// After a try that got no answer, so that a dead endpoint's backlog is not rushed through.
const REST: Duration = Duration::from_secs(1);
/// New events are heard of sooner. This finds retries, and what other processes have changed.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

impl Webhooks {
    /// It ends only with an error. The tries under way then end too, and are made again after their leases.
    pub async fn deliver(&self) -> Result<()> {
        let (mut couriers, mut at_work, mut listener) = (JoinSet::new(), HashMap::new(), None);
        loop {
            let (has_any, due) = self.db.lookup(due_webhooks).await?;
            if has_any != listener.is_some() {
                listener = has_any.then(|| self.feed.listen());
                continue;
            }
            for id in due {
                let start = || {
                    let (webhooks, more) = (self.clone(), Arc::new(Notify::new()));
                    let heard = more.clone();
                    couriers.spawn(async move { (id, webhooks.serve(id, &heard).await) });
                    more
                };
                at_work
                    .entry(id)
                    .and_modify(|more: &mut Arc<Notify>| more.notify_one())
                    .or_insert_with(start);
            }
            tokio::select! {
                Some(()) = OptionFuture::from(listener.as_mut().map(|listener| listener.any())) => {}
                () = self.changed.notified() => {}
                () = sleep(BETWEEN_LOOKS) => {}
                Some(ended) = couriers.join_next() => for ended in [ended].into_iter().chain(std::iter::from_fn(|| couriers.try_join_next())) {
                    let (id, outcome) = ended?;
                    at_work.remove(&id);
                    outcome?;
                }
            }
        }
    }

    /// Until it has nothing due and nothing under way. `more` says that something has become due.
    async fn serve(&self, id: Uuid, more: &Notify) -> Result<()> {
        let (mut tries, mut ended, mut most) = (JoinSet::new(), Vec::<(i64, Trial)>::new(), WHILE_IN_DOUBT);
        loop {
            if let Some((_, last)) = ended.last() {
                most = if last.status.is_some() { AT_ONCE } else { WHILE_IN_DOUBT };
            }
            let (room, base_url, batch) =
                (most.saturating_sub(tries.len()), self.feed.base_url(), std::mem::take(&mut ended));
            // Unsynced: what a power cut undoes is only sent again.
            let leased =
                self.db.write_unsynced(move |tx| queue::exchange(tx, id, &batch, room, &base_url)).await?;
            if let Some(Leased { webhook, events }) = leased {
                let webhook = Arc::new(webhook);
                for (place, event) in events {
                    tries.spawn(self.clone().attempt(webhook.clone(), place, event));
                }
            }
            tokio::select! {
                biased;
                first = tries.join_next() => {
                    let Some(first) = first else { return Ok(()) };
                    for tried in [first].into_iter().chain(std::iter::from_fn(|| tries.try_join_next())) {
                        ended.push(tried.map_err(Error::from)?);
                    }
                }
                () = more.notified(), if tries.len() < most => {}
            }
        }
    }

    async fn attempt(self, webhook: Arc<Webhook>, place: i64, event: EventView) -> (i64, Trial) {
        let trial = self.sender.send(&webhook, &event, self.db.now()).await;
        if trial.status.is_none() {
            sleep(REST).await;
        }
        (place, trial)
    }
}

/// Whether any webhook is on, and those that have something due.
fn due_webhooks(tx: &ReadTx<'_>) -> Result<(bool, Vec<Uuid>)> {
    if !tx.exists("SELECT 1 FROM webhooks WHERE enabled AND NOT held LIMIT 1", params![])? {
        return Ok((false, Vec::new()));
    }
    Ok((
        true,
        tx.all("SELECT id FROM webhooks WHERE enabled AND NOT held AND due_at <= ?1", params![tx.now])?,
    ))
}
