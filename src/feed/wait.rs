//! Waiting for events. One task in each process looks for them, so that those who wait hold nothing.
//!
//! It asks, and is not told: `LISTEN` does not pass a pooler, and `NOTIFY` in a trigger would make the
//! application's commits wait for each other.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::broadcast::Receiver;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Feed;
use crate::db::{ReadTx, params};
use crate::error::Result;

/// Between two looks while someone listens, and while nobody does.
const EAGER: Duration = Duration::from_millis(50);
const IDLE: Duration = Duration::from_secs(1);
/// With more new events than this, everyone is woken.
const MOST_TOLD: usize = 2000;

/// The tenant and the holder of each new event. `None` if they could be any.
pub(super) struct News(Option<Vec<(Option<String>, Option<String>)>>);

impl News {
    pub fn has(&self, tenant: Option<&str>, is_wanted: impl Fn(Option<&str>) -> bool) -> bool {
        let concerns = |(name, holder): &(Option<String>, Option<String>)| {
            tenant.is_none_or(|tenant| name.as_deref() == Some(tenant)) && is_wanted(holder.as_deref())
        };
        self.0.as_ref().is_none_or(|places| places.iter().any(concerns))
    }
}

/// Hears of every event that is numbered from now on, by any process.
pub(crate) struct Listener(Receiver<Arc<News>>, CancellationToken);

impl Listener {
    /// False if the time runs out, or the server is stopping.
    pub(super) async fn has_by(&mut self, until: Instant, is_wanted: impl Fn(&News) -> bool) -> bool {
        // One that has fallen behind has missed some.
        let wanted = async { while self.0.recv().await.is_ok_and(|news| !is_wanted(&news)) {} };
        matches!(self.1.run_until_cancelled(timeout_at(until, wanted)).await, Some(Ok(())))
    }

    pub async fn any(&mut self) {
        let _ = self.0.recv().await;
    }
}

impl Feed {
    pub fn listen(&self) -> Listener {
        let listener = Listener(self.news.subscribe(), self.closing.clone());
        self.listener_came.notify_one();
        listener
    }

    /// Answers every long poll now, and later ones at once.
    pub fn stop_waiting(&self) {
        self.closing.cancel();
    }

    /// Numbers events and tells the listeners. It ends only with an error.
    pub async fn watch(&self) -> Result<()> {
        let mut told = None;
        loop {
            let look =
                |tx: &ReadTx<'_>| tx.one("SELECT head, EXISTS (SELECT 1 FROM outbox) FROM feed", params![]);
            let (mut head, is_waiting): (i64, bool) = self.db.lookup(look).await?;
            let has_more = is_waiting && self.number().await?;
            if is_waiting {
                head = self.db.lookup(look).await?.0;
            }
            if told != Some(head) && self.news.receiver_count() > 0 {
                let _ = self.news.send(self.db.read(move |tx| news_after(tx, told)).await?.into());
            }
            told = Some(head);
            if has_more {
                continue;
            }
            sleep(EAGER).await;
            if self.news.receiver_count() == 0 {
                let _ = timeout(IDLE, self.listener_came.notified()).await;
            }
        }
    }
}

fn news_after(tx: &ReadTx<'_>, place: Option<i64>) -> Result<News> {
    let Some(place) = place else { return Ok(News(None)) };
    let mut places: Vec<_> = tx.all(
        "SELECT (SELECT name FROM tenants t WHERE t.id = tenant_id), holder FROM events WHERE seq > ?1 ORDER BY seq LIMIT ?2",
        params![place, MOST_TOLD],
    )?;
    let is_all = places.len() < MOST_TOLD;
    places.sort_unstable();
    places.dedup();
    Ok(News(is_all.then_some(places)))
}
