//! The feed: events in one order, in which a reader who follows `next` misses none and sees none twice.
//!
//! `number` gives committed events their places, `read` answers with a page, and `wait` holds an empty
//! answer until there is news.

mod cursor;
pub(crate) mod forget;
mod number;
mod query;
mod read;
mod stored;
pub(crate) mod view;
mod visible;
mod wait;

use std::sync::Arc;

use tokio::sync::{Mutex, Notify, broadcast};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub(crate) use self::cursor::position_after;
pub(crate) use self::number::{number_batch, unnumbered};
pub(crate) use self::query::EventQuery;
pub(crate) use self::read::{EventPage, Reader};
use self::wait::News;
use crate::db::{Db, Tx};
use crate::error::Result;

/// Runs in the transaction that numbers events. It gets their tenants, and the place before the first.
pub(crate) type Follower = fn(&Tx<'_>, &[Uuid], i64) -> Result<()>;

/// Clones share everything.
#[derive(Clone)]
pub(crate) struct Feed {
    db: Db,
    follower: Follower,
    /// What stands before `/v1` in the URLs that events hold.
    base_url: Arc<str>,
    /// So that of many who want events numbered, only one takes a connection to wait with.
    numbering: Arc<Mutex<()>>,
    news: broadcast::Sender<Arc<News>>,
    listener_came: Arc<Notify>,
    closing: CancellationToken,
}

impl Feed {
    pub fn new(db: Db, follower: Follower, base_url: &str) -> Self {
        let (numbering, listener_came, closing) = Default::default();
        let news = broadcast::Sender::new(64);
        Self { db, follower, base_url: base_url.into(), numbering, news, listener_came, closing }
    }

    pub fn base_url(&self) -> Arc<str> {
        self.base_url.clone()
    }
}
