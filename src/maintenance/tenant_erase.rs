//! Erasing a tenant: closed at once, then emptied in batches that any process can take up again.

use uuid::Uuid;

use crate::access::{self, Admin};
use crate::db::{Tx, meta};
use crate::error::{Code, Error, Result};
use crate::files::{Consumed, Files, erase, idempotency, inventory, resumable, usage};
use crate::{alarms, failpoint, settings, tenants};

/// In `meta` while the database's log may still hold an erased tenant's rows.
const ROWS_IN_LOG: &str = "erased_rows_in_log";

/// After this commit the tenant shows nothing, takes no write, and none of its credentials works.
pub(crate) async fn begin(files: &Files, _: &Admin, name: String) -> Result<()> {
    let lifecycle = files.clone();
    let close = move |tx: &Tx<'_>| {
        let tenant = tenants::find(tx, &name)?.ok_or_else(Error::not_found)?.id;
        tenants::close(tx, tenant)?;
        // First, so that no file can be attached between the holders' answer and the commit.
        erase::withdraw_ready(tx, tenant)?;
        lifecycle.holders.iter().try_for_each(|holder| holder.allow_erasing(tx, tenant))?;
        access::forget_tenant(tx, tenant)
    };
    files.db.write(close).await?;
    failpoint::hit("tenant.closed").await
}

/// Returns how many tenants are now gone.
pub(super) async fn resume_all(files: &Files, consumed: &mut Consumed) -> Result<u64> {
    let mut erased = 0;
    for tenant in files.db.read(tenants::closed).await? {
        if is_held_after_all(files, tenant).await? {
            continue;
        }
        forget_holders(files, tenant).await?;
        failpoint::hit("tenant.unlinked").await?;
        let mut after = Uuid::nil();
        while !consumed.paused
            && let Some((last, batch)) = files.erase_of_tenant(tenant, after).await?
        {
            consumed.absorb(batch);
            after = last;
        }
        if consumed.paused {
            break;
        }
        erased += u64::from(finish(files, tenant).await?);
    }
    if files.db.read(|tx| meta::get(tx, ROWS_IN_LOG)).await?.is_some() && files.db.empty_log().await? {
        files.db.write_unsynced(|tx| meta::remove(tx, ROWS_IN_LOG)).await?;
    }
    Ok(erased)
}

/// The reference check can find a file in a column that no trigger saw. Then the erasure waits, with an alarm.
async fn is_held_after_all(files: &Files, tenant: Uuid) -> Result<bool> {
    let lifecycle = files.clone();
    let check = move |tx: &Tx<'_>| {
        let refusal = match lifecycle.holders.iter().try_for_each(|holder| holder.allow_erasing(tx, tenant)) {
            Err(error) if error.code == Code::FileHeld => Some(error.detail),
            allowed => allowed.map(|()| None)?,
        };
        alarms::set(tx, &format!("erasure of {tenant}"), refusal.as_deref()).map(|()| refusal.is_some())
    };
    files.db.write_unsynced(check).await
}

async fn forget_holders(files: &Files, tenant: Uuid) -> Result<()> {
    loop {
        let lifecycle = files.clone();
        let batch = move |tx: &Tx<'_>| {
            // Two processes that picked the same batch would each take the other's work for the end.
            tx.lock(&format!("erasure/{tenant}"))?;
            lifecycle.holders.iter().map(|holder| holder.forget_tenant(tx, tenant)).sum()
        };
        if files.db.write::<u64>(batch).await? == 0 {
            return Ok(());
        }
    }
}

/// False while a file is left: one still being written under its lease, or one that cleanup must retry.
async fn finish(files: &Files, tenant: Uuid) -> Result<bool> {
    let mut after = Uuid::nil();
    loop {
        let discarded = files.db.read(move |tx| erase::discarded_of_tenant(tx, tenant, after)).await?;
        let Some(last) = discarded.last() else { break };
        after = last.id;
        files.forget(&discarded).await?;
    }
    if files.db.read(move |tx| inventory::count_of_tenant(tx, tenant)).await? > 0 {
        return Ok(false);
    }
    files.store.tidy(tenant).await?;
    failpoint::hit("tenant.emptied").await?;
    let forget = move |tx: &Tx<'_>| {
        usage::fold(tx, tenant)?;
        access::forget_tenant(tx, tenant)?;
        idempotency::forget_tenant(tx, tenant)?;
        resumable::forget_tenant(tx, tenant)?;
        settings::forget_tenant(tx, tenant)?;
        meta::set(tx, ROWS_IN_LOG, "")?;
        tenants::forget(tx, tenant)
    };
    files.db.write(forget).await.map(|()| true)
}
