//! Erasing a tenant: closed at once, then emptied in batches that any process can take up again.

use uuid::Uuid;

use super::cleanup::Round;
use crate::access::{self, Admin};
use crate::db::{Db, Tx};
use crate::error::{Code, Error, Result};
use crate::events::{Event, EventType, Facts};
use crate::files::{Files, TenantErasure, idempotency, usage};
use crate::settings::{self, DEPLOYMENT};
use crate::{alarms, failpoint, feed, tenants, uploads, webhooks};

/// After this commit the tenant shows nothing, takes no write, and none of its credentials works.
pub(crate) async fn begin(db: &Db, files: &Files, admin: &Admin, name: String) -> Result<()> {
    let (files, actor) = (files.clone(), admin.actor());
    let close = move |tx: &Tx<'_>| {
        let tenant = tenants::find(tx, &name)?.ok_or_else(Error::not_found)?.id;
        if tenants::close(tx, tenant)? {
            // The deployment's own, so that it outlives the tenant's events.
            let event = Event::from(Facts { tenant: Some(name), ..Facts::default() });
            event.write(tx, EventType::TenantErased, DEPLOYMENT, &actor)?;
        }
        files.close_tenant(tx, tenant)?;
        access::end_keys(tx, tenant)
    };
    db.write_giving_way(close).await?;
    failpoint::hit("tenant.closed").await
}

impl Round {
    /// Also while the queue is paused: a full disk retires nothing, but it can still delete.
    pub async fn erase_tenants(&mut self) -> Result<()> {
        if !self.may_destroy().await? {
            return Ok(());
        }
        let mut outcome = Ok(());
        for tenant in self.db.read(tenants::closed).await? {
            // One tenant that fails does not keep the others from their erasure.
            outcome = outcome.and(self.erase_more(tenant).await);
        }
        outcome
    }

    async fn erase_more(&mut self, tenant: Uuid) -> Result<()> {
        if self.is_held_after_all(tenant).await? {
            return Ok(());
        }
        if !self.erasures.contains_key(&tenant) && self.forget_rows(tenant).await? > 0 {
            self.has_more = true;
            return Ok(());
        }
        failpoint::hit("tenant.unlinked").await?;
        let at = self.erasures.entry(tenant).or_insert(TenantErasure::START);
        *at = self.files.erase_more_of(tenant, *at, &mut self.tally).await?;
        match at {
            TenantErasure::Erasing(_) | TenantErasure::Forgetting(_) => self.has_more = true,
            TenantErasure::Waiting => {}
            TenantErasure::Done => {
                failpoint::hit("tenant.emptied").await?;
                let forget = move |tx: &Tx<'_>| {
                    // Those of a purge that was still under way.
                    while feed::forget::tenant(tx, tenant)? > 0 {}
                    usage::fold(tx, tenant)?;
                    settings::forget_tenant(tx, tenant)?;
                    tenants::forget(tx, tenant)
                };
                self.db.write(forget).await?;
                self.report.tenants_erased += 1;
            }
        }
        Ok(())
    }

    /// The reference check can find a file in a column that no trigger saw. Then the erasure waits, with an alarm.
    async fn is_held_after_all(&self, tenant: Uuid) -> Result<bool> {
        let holders = self.holders.clone();
        let check = move |tx: &Tx<'_>| {
            let refusal = match holders.allow_erasing(tx, tenant) {
                Err(error) if error.code == Code::FileHeld => Some(error.detail),
                allowed => allowed.map(|()| None)?,
            };
            alarms::set(tx, &format!("erasure of {tenant}"), refusal.as_deref()).map(|()| refusal.is_some())
        };
        self.db.write_unsynced(check).await
    }

    /// One batch of each table. Returns how many rows went.
    async fn forget_rows(&self, tenant: Uuid) -> Result<u64> {
        let holders = self.holders.clone();
        let batch = move |tx: &Tx<'_>| {
            // Two processes that picked the same batch would each take the other's work for the end.
            tx.lock(&format!("erasure/{tenant}"))?;
            let others = [
                access::forget_tenant,
                idempotency::forget_tenant,
                uploads::forget_tenant,
                feed::forget::tenant,
                webhooks::upkeep::forget_tenant,
            ];
            let of_holders = holders.iter().map(|holder| holder.forget_tenant(tx, tenant));
            of_holders.chain(others.map(|forget| forget(tx, tenant))).sum()
        };
        self.db.write(batch).await
    }
}
