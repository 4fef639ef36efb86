//! Webhooks: each event sent to a URL at least once. The queue is the table `deliveries`, which is filled
//! in the transaction that numbers the events.

mod courier;
mod manage;
pub(crate) mod queue;
mod replay;
mod send;
pub(crate) mod upkeep;
mod webhook;

use std::sync::Arc;

use ipnet::IpNet;
use tokio::sync::Notify;
use uuid::Uuid;

pub(crate) use self::manage::{NewWebhook, WebhookChange};
pub(crate) use self::replay::{Replay, Replayed};
use self::send::Sender;
pub(crate) use self::send::{Trial, Tries};
pub(crate) use self::webhook::WebhookView;
use crate::access::{Admin, BackEnd};
use crate::db::Db;
use crate::feed::Feed;
use crate::settings::DEPLOYMENT;

/// Clones share everything.
#[derive(Clone)]
pub(crate) struct Webhooks {
    db: Db,
    feed: Feed,
    sender: Arc<Sender>,
    /// Makes this process look for due deliveries now.
    changed: Arc<Notify>,
}

impl Webhooks {
    pub fn new(db: Db, feed: Feed, allowed: &[IpNet]) -> Self {
        Self { db, feed, sender: Sender::new(allowed).into(), changed: Arc::default() }
    }

    pub fn tries(&self) -> Tries {
        self.sender.tries.clone()
    }
}

/// Whose webhooks a request is about: a tenant's, or the deployment's, which get every tenant's events.
#[derive(Clone)]
pub(crate) struct Subscriber {
    tenant: Option<BackEnd>,
    actor: String,
}

impl Subscriber {
    pub fn deployment(admin: &Admin) -> Self {
        Self { tenant: None, actor: admin.actor() }
    }

    pub fn tenant(caller: BackEnd) -> Self {
        Self { actor: caller.actor(), tenant: Some(caller) }
    }

    fn id(&self) -> Uuid {
        self.tenant.as_ref().map_or(DEPLOYMENT, |caller| caller.tenant())
    }
}
