//! Keys for one tenant's back end. A key is shown once and stored as a hash.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Admin, BackEnd, random_secret, unknown_credential};
use crate::clock::Time;
use crate::db::{Db, params};
use crate::error::{Error, Result};
use crate::events::{Event, EventType, Facts, KeyFacts};
use crate::label;
use crate::page::{Page, Paging};
use crate::tenants::{self, Tenant};

pub(super) const PREFIX: &str = "atk_";

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewKey {
    /// A reminder of what the key is for.
    name: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct TenantKey {
    id: Uuid,
    name: Option<String>,
    created_at: Time,
    /// Only in the answer that creates it.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
}

/// A key has 256 random bits, so a fast hash is as good as a slow one.
fn hash(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_string()
}

pub(super) async fn verify(db: &Db, secret: &str) -> Result<(Uuid, Tenant)> {
    let hash = hash(secret);
    let sql = format!(
        "SELECT k.id, {} FROM tenant_keys k JOIN tenants t ON t.id = k.tenant_id WHERE k.hash = ?1",
        tenants::COLUMNS
    );
    db.lookup(move |tx| tx.first(&sql, params![hash])).await?.ok_or_else(unknown_credential)
}

/// Only the admin may, or a key that has leaked could outlive its revocation through a new one.
pub(crate) async fn create(
    db: &Db,
    _: &Admin,
    caller: &BackEnd,
    NewKey { name }: NewKey,
) -> Result<TenantKey> {
    name.as_deref().map(|name| label::check_id("name", name)).transpose()?;
    let (tenant, actor, secret) = (caller.tenant(), caller.actor(), format!("{PREFIX}{}", random_secret()?));
    db.write(move |tx| {
        tenants::write_in(tx, tenant)?;
        let id = tx.new_id();
        tx.execute(
            "INSERT INTO tenant_keys (id, tenant_id, hash, name, created_at) VALUES (?1, ?2, ?3, ?4, ?5)",
            params![id, tenant, hash(&secret), name, tx.now],
        )?;
        key_event(id, name.clone()).write(tx, EventType::KeyCreated, tenant, &actor)?;
        Ok(TenantKey { id, name, created_at: tx.now, key: Some(secret) })
    })
    .await
}

pub(crate) async fn list(db: &Db, caller: &BackEnd, paging: Paging) -> Result<Page<TenantKey>> {
    let tenant = caller.tenant();
    db.read(move |tx| {
        let rows = tx.all(
            "SELECT id, name, created_at FROM tenant_keys WHERE tenant_id = ?1 AND id > ?2 ORDER BY id LIMIT ?3",
            params![tenant, paging.after::<Uuid>()?.unwrap_or_default(), paging.rows_to_fetch()?],
        )?;
        let keys = rows.into_iter().map(|(id, name, created_at)| TenantKey { id, name, created_at, key: None });
        paging.page(keys.collect(), |key| key.id)
    })
    .await
}

/// The tokens that the key made end with it.
pub(crate) async fn revoke(db: &Db, caller: &BackEnd, key: Uuid) -> Result<()> {
    let (tenant, actor) = (caller.tenant(), caller.actor());
    db.write(move |tx| {
        let revoke = "DELETE FROM tenant_keys WHERE tenant_id = ?1 AND id = ?2 RETURNING name";
        let name = tx.returning(revoke, params![tenant, key])?.pop().ok_or_else(Error::not_found)?;
        key_event(key, name).write(tx, EventType::KeyRevoked, tenant, &actor)
    })
    .await
}

fn key_event(id: Uuid, name: Option<String>) -> Event<'static> {
    Facts { key: Some(KeyFacts { id, name }), ..Facts::default() }.into()
}
