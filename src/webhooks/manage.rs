//! Making, changing and deleting webhooks.

use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::send::{Trial, new_secret};
use super::webhook::{self, Webhook, WebhookView};
use super::{Subscriber, Webhooks, queue, upkeep};
use crate::clock::DAY;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::events::Types;
use crate::feed::view::EventView;
use crate::page::{Page, Paging};
use crate::tenants;

/// For one tenant, and for the deployment.
const MOST_WEBHOOKS: u64 = 20;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewWebhook {
    url: String,
    /// Such as `entry.created` or `file.*`. By default all.
    types: Option<Vec<String>>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WebhookChange {
    /// The backlog goes to the new one.
    url: Option<String>,
    /// For events from now on. `null` is all.
    #[serde(default, deserialize_with = "crate::json::even_if_null")]
    #[schema(value_type = Option<Vec<String>>)]
    types: Option<Option<Vec<String>>>,
    enabled: Option<bool>,
}

fn stored_types(written: Option<Vec<String>>) -> Result<String> {
    let types = written.map(|written| Types::parse(&written, "types")).transpose()?;
    Ok(serde_json::to_string(&types.unwrap_or_default())?)
}

impl Webhooks {
    /// It gets the events of every change from now on, and of none before.
    pub async fn create(&self, by: Subscriber, NewWebhook { url, types }: NewWebhook) -> Result<WebhookView> {
        let (types, url, secret) = (stored_types(types)?, self.sender.check_url(&url).await?, new_secret()?);
        self.feed.number_all().await?;
        let create = move |tx: &Tx<'_>| {
            let (id, owner) = (tx.new_id(), by.id());
            by.tenant.as_ref().map(|_| tenants::write_in(tx, owner)).transpose()?;
            tx.lock(&format!("webhooks/{owner}"))?;
            if tx.one::<u64>("SELECT COUNT(*) FROM webhooks WHERE tenant_id = ?1", params![owner])?
                >= MOST_WEBHOOKS
            {
                return Err(Code::InvalidValue.because(format!(
                    "There are {MOST_WEBHOOKS} webhooks here, which is the most. Delete one first."
                )));
            }
            tx.submit(
                "INSERT INTO webhooks (id, tenant_id, url, types, secret, created_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                params![id, owner, url, types, secret, tx.now],
            )?;
            Webhook::find(tx, owner, id)?.view_with_secret(tx)
        };
        self.db.write(create).await.inspect(|_| self.changed.notify_one())
    }

    pub async fn list(&self, by: Subscriber, paging: Paging) -> Result<Page<WebhookView>> {
        self.feed.number().await?;
        let list = move |tx: &ReadTx<'_>| {
            let sql = format!("{} WHERE tenant_id = ?1 AND id > ?2 ORDER BY id LIMIT ?3", webhook::SELECT);
            let rows = tx.all(
                &sql,
                params![by.id(), paging.after::<Uuid>()?.unwrap_or_default(), paging.rows_to_fetch()?],
            )?;
            paging.page(rows, |webhook: &Webhook| webhook.id)?.try_map(|webhook| webhook.view(tx))
        };
        self.db.read(list).await
    }

    pub async fn get(&self, by: Subscriber, id: Uuid) -> Result<WebhookView> {
        // So that the backlog has the caller's last change in it.
        self.feed.number().await?;
        self.db.read(move |tx| Webhook::find(tx, by.id(), id)?.view(tx)).await
    }

    pub async fn change(&self, by: Subscriber, id: Uuid, change: WebhookChange) -> Result<WebhookView> {
        let types = change.types.map(stored_types).transpose()?;
        let url = match &change.url {
            Some(url) => Some(self.sender.check_url(url).await?),
            None => None,
        };
        self.feed.number_all().await?;
        let apply = move |tx: &Tx<'_>| {
            Webhook::lock_own(tx, by.id(), id)?;
            tx.submit(
                "UPDATE webhooks SET url = COALESCE(?2, url), types = COALESCE(?3, types), enabled = COALESCE(?4, enabled) WHERE id = ?1",
                params![id, url, types, change.enabled],
            )?;
            upkeep::review(tx)?;
            Webhook::find(tx, by.id(), id)?.view(tx)
        };
        self.db.write(apply).await.inspect(|_| self.changed.notify_one())
    }

    /// The old secret signs too for a day, so that a receiver can change over without missing an event.
    pub async fn rotate_secret(&self, by: Subscriber, id: Uuid) -> Result<WebhookView> {
        let secret = new_secret()?;
        let rotate = move |tx: &Tx<'_>| {
            Webhook::lock_own(tx, by.id(), id)?;
            let sql = "UPDATE webhooks SET old_secret = secret, old_until = ?3, secret = ?2 WHERE id = ?1";
            tx.submit(sql, params![id, secret, tx.now + DAY])?;
            Webhook::find(tx, by.id(), id)?.view_with_secret(tx)
        };
        self.db.write(rotate).await
    }

    /// One try, now, also while the webhook is off. It is not queued and not tried again.
    pub async fn test(&self, by: Subscriber, id: Uuid) -> Result<Trial> {
        let (owner, now) = (by.id(), self.db.now());
        let webhook = self.db.read(move |tx| Webhook::find(tx, owner, id)).await?;
        if webhook.held {
            return Err(Code::Conflict.because(upkeep::HELD));
        }
        let tenant = by.tenant.as_ref().map(|caller| caller.tenant_name().to_owned());
        let trial = self
            .sender
            .send(&webhook, &EventView::sample(self.db.new_id(), now, tenant, by.actor), now)
            .await;
        self.db.write(move |tx| queue::note(tx, id, &trial).map(|()| trial)).await
    }

    /// A large backlog goes a batch at a time, and the webhook is off meanwhile.
    pub async fn delete(&self, by: Subscriber, id: Uuid) -> Result<()> {
        let owner = by.id();
        let batch = move |tx: &Tx<'_>| {
            Webhook::lock_own(tx, owner, id)?;
            let is_gone = upkeep::delete_more(tx, id)?;
            upkeep::review(tx).map(|()| is_gone)
        };
        while !self.db.write_at_ease(batch).await? {}
        Ok(())
    }
}
