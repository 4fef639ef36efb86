//! Erasing a tenant: closed at once, then emptied in batches that any process can take up again.

use uuid::Uuid;

use super::cleanup::Round;
use crate::access::{self, Admin};
use crate::db::{Db, Tx, meta};
use crate::error::{Code, Error, Result};
use crate::files::{Files, Tally, idempotency, usage};
use crate::{alarms, failpoint, settings, tenants, uploads};

/// In `meta` while the database's log may still hold an erased tenant's rows.
const ROWS_IN_LOG: &str = "erased_rows_in_log";

/// After this commit the tenant shows nothing, takes no write, and none of its credentials works.
pub(crate) async fn begin(db: &Db, files: &Files, _: &Admin, name: String) -> Result<()> {
    let files = files.clone();
    let close = move |tx: &Tx<'_>| {
        let tenant = tenants::find(tx, &name)?.ok_or_else(Error::not_found)?.id;
        tenants::close(tx, tenant)?;
        files.close_tenant(tx, tenant)?;
        access::forget_tenant(tx, tenant)
    };
    db.write(close).await?;
    failpoint::hit("tenant.closed").await
}

impl Round {
    /// Also while the queue is paused: a full disk retires nothing, but it can still delete.
    pub async fn erase_tenants(&mut self) -> Result<()> {
        if !self.may_destroy().await? {
            return Ok(());
        }
        let (mut tally, mut outcome) = (Tally::default(), Ok(()));
        for tenant in self.db.read(tenants::closed).await? {
            if tally.outage.is_none() {
                // One tenant that fails does not keep the others from their erasure.
                let erased = self.erase_tenant(tenant, &mut tally).await;
                outcome = outcome.and(erased.map(|erased| self.report.tenants_erased += u64::from(erased)));
            }
        }
        self.tally.absorb(tally);
        if self.db.read(|tx| meta::get(tx, ROWS_IN_LOG)).await?.is_some() && self.db.empty_log().await? {
            self.db.write_unsynced(|tx| meta::remove(tx, ROWS_IN_LOG)).await?;
        }
        outcome
    }

    /// Returns whether it is now gone.
    async fn erase_tenant(&self, tenant: Uuid, tally: &mut Tally) -> Result<bool> {
        if self.is_held_after_all(tenant).await? {
            return Ok(false);
        }
        self.forget_holders(tenant).await?;
        failpoint::hit("tenant.unlinked").await?;
        if !self.files.erase_all_of(tenant, tally).await? {
            return Ok(false);
        }
        failpoint::hit("tenant.emptied").await?;
        let forget = move |tx: &Tx<'_>| {
            usage::fold(tx, tenant)?;
            access::forget_tenant(tx, tenant)?;
            idempotency::forget_tenant(tx, tenant)?;
            uploads::forget_tenant(tx, tenant)?;
            settings::forget_tenant(tx, tenant)?;
            meta::set(tx, ROWS_IN_LOG, "")?;
            tenants::forget(tx, tenant)
        };
        self.db.write(forget).await.map(|()| true)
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

    async fn forget_holders(&self, tenant: Uuid) -> Result<()> {
        loop {
            let holders = self.holders.clone();
            let batch = move |tx: &Tx<'_>| {
                // Two processes that picked the same batch would each take the other's work for the end.
                tx.lock(&format!("erasure/{tenant}"))?;
                holders.iter().map(|holder| holder.forget_tenant(tx, tenant)).sum()
            };
            if self.db.write::<u64>(batch).await? == 0 {
                return Ok(());
            }
        }
    }
}
