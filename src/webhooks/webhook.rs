//! A webhook's row, and how its owner sees it.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::clock::Time;
use crate::db::{FromRow, ReadTx, Row, Tx, params};
use crate::error::{Error, Result};
use crate::events::Types;
use crate::settings::DEPLOYMENT;

/// A query for `Webhook`, to be followed by its conditions.
pub(super) const SELECT: &str = "SELECT id, tenant_id, url, types, secret, old_secret, old_until, enabled, held, \
    created_at, last_success_at, last_error_at, last_error FROM webhooks";

#[derive(Clone)]
pub(super) struct Webhook {
    pub id: Uuid,
    pub tenant: Uuid,
    pub url: String,
    pub types: Types,
    pub secret: String,
    /// The secret before it, and until when that signs too.
    pub old_secret: Option<(String, Time)>,
    pub enabled: bool,
    pub held: bool,
    created_at: Time,
    last_success_at: Option<Time>,
    last_error: Option<LastError>,
}

impl FromRow for Webhook {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, tenant, url, types): (_, _, _, String) = FromRow::from_row(row)?;
        let (secret, old_secret, old_until): (_, Option<_>, Option<_>) = FromRow::from_row(row)?;
        let (enabled, held, created_at, last_success_at) = FromRow::from_row(row)?;
        let (at, detail): (Option<_>, Option<_>) = FromRow::from_row(row)?;
        let last_error = at.zip(detail).map(|(at, detail)| LastError { at, detail });
        let (types, old_secret) = (serde_json::from_str(&types)?, old_secret.zip(old_until));
        Ok(Self {
            id,
            tenant,
            url,
            types,
            secret,
            old_secret,
            enabled,
            held,
            created_at,
            last_success_at,
            last_error,
        })
    }
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Webhook)]
pub(crate) struct WebhookView {
    id: Uuid,
    url: String,
    #[schema(value_type = Vec<String>)]
    types: Types,
    /// False after an answer of 410. Its events wait meanwhile.
    enabled: bool,
    /// True from a restore until an operator resumes the webhooks.
    held: bool,
    /// Events that wait to be sent, or to be tried again.
    backlog: u64,
    /// Events that were given up. `replay` sends them again.
    failed: u64,
    last_success_at: Option<Time>,
    last_error: Option<LastError>,
    created_at: Time,
    /// Only in the answer that makes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = WebhookError)]
struct LastError {
    at: Time,
    detail: String,
}

impl Webhook {
    pub fn find(tx: &ReadTx<'_>, owner: Uuid, id: Uuid) -> Result<Self> {
        let found: Option<Self> = tx.first(&format!("{SELECT} WHERE id = ?1"), params![id])?;
        found.filter(|webhook| webhook.tenant == owner).ok_or_else(Error::not_found)
    }

    /// Whoever changes its deliveries holds this lock, so that its `due_at` misses none of them.
    pub fn lock(tx: &Tx<'_>, id: Uuid) -> Result<Option<Self>> {
        tx.first(&format!("{SELECT} WHERE id = ?1 FOR UPDATE"), params![id])
    }

    pub fn lock_own(tx: &Tx<'_>, owner: Uuid, id: Uuid) -> Result<Self> {
        Self::lock(tx, id)?.filter(|webhook| webhook.tenant == owner).ok_or_else(Error::not_found)
    }

    /// A condition on `events`. `slot` is the parameter that has its tenant.
    pub fn takes_tenant(&self, slot: &str) -> String {
        if self.tenant == DEPLOYMENT {
            format!("CAST({slot} AS uuid) IS NOT NULL")
        } else {
            format!("tenant_id = {slot}")
        }
    }

    pub fn view(self, tx: &ReadTx<'_>) -> Result<WebhookView> {
        let Self { id, url, types, enabled, held, created_at, last_success_at, last_error, .. } = self;
        let sql = "SELECT COUNT(due_at), COUNT(*) - COUNT(due_at) FROM deliveries WHERE webhook_id = ?1";
        let (backlog, failed) = tx.one(sql, params![id])?;
        Ok(WebhookView {
            id,
            url,
            types,
            enabled,
            held,
            backlog,
            failed,
            last_success_at,
            last_error,
            created_at,
            secret: None,
        })
    }

    pub fn view_with_secret(self, tx: &ReadTx<'_>) -> Result<WebhookView> {
        Ok(WebhookView { secret: Some(self.secret.clone()), ..self.view(tx)? })
    }
}
