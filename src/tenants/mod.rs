//! Tenants: the application's customers. Every other row names one by its internal id.

use uuid::Uuid;

use crate::clock::Time;
use crate::collation::plain;
use crate::db::{FromRow, ReadTx, Row, Tx, params};
use crate::error::{Code, Error, Result};
use crate::page::{Page, Paging, write_cursor};

const SEARCHED_AT_ONCE: usize = 10_000;
/// The end of a statement that does what `hold_off_erasure` does, for the tenant `?1`.
pub(crate) const OPEN_TENANT: &str = "FROM tenants WHERE id = ?1 AND erasing_since IS NULL FOR KEY SHARE";

/// With the setting `audit.downloads`, so that a download needs no lookup of its own for it.
pub(crate) const COLUMNS: &str = "t.id, t.name, t.created_at, t.erasing_since, t.token_epoch, t.unused, \
    COALESCE((SELECT value FROM settings WHERE tenant_id = t.id AND key = 'audit.downloads'), \
             (SELECT value FROM deployment_settings WHERE key = 'audit.downloads'), '') = 'true'";

#[derive(Debug, Clone)]
pub(crate) struct Tenant {
    /// Never reused, so nothing of an erased tenant belongs to a new one of the same name.
    pub id: Uuid,
    pub name: String,
    pub created_at: Time,
    pub erasing_since: Option<Time>,
    pub token_epoch: i64,
    /// No write in it has succeeded yet, so it is shown nowhere.
    pub unused: bool,
    pub audits_downloads: bool,
}

impl FromRow for Tenant {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.take()?,
            name: row.take()?,
            created_at: row.take()?,
            erasing_since: row.take()?,
            token_epoch: row.take()?,
            unused: row.take()?,
            audits_downloads: row.take()?,
        })
    }
}

pub(crate) fn find(tx: &ReadTx<'_>, name: &str) -> Result<Option<Tenant>> {
    tx.first(&format!("SELECT {COLUMNS} FROM tenants t WHERE t.name = ?1"), params![name])
}

pub(crate) fn find_or_create(tx: &Tx<'_>, name: &str) -> Result<Tenant> {
    tx.submit(
        "INSERT INTO tenants (id, name, created_at, unused) VALUES (?1, ?2, ?3, TRUE) ON CONFLICT DO NOTHING",
        params![tx.new_id(), name, tx.now],
    )?;
    find(tx, name)?.ok_or_else(being_erased)
}

pub(crate) fn list(tx: &ReadTx<'_>, paging: &Paging) -> Result<Page<Tenant>> {
    let tenants = tx.all(
        &format!(
            "SELECT {COLUMNS} FROM tenants t WHERE t.name > ?1 AND NOT t.unused ORDER BY t.name LIMIT ?2"
        ),
        params![paging.after::<String>()?.unwrap_or_default(), paging.rows_to_fetch()?],
    )?;
    paging.page(tenants, |tenant: &Tenant| tenant.name.clone())
}

/// Those with `text` in their names. The databases fold case differently, so the names are compared here.
pub(crate) fn search(tx: &ReadTx<'_>, text: &str, paging: &Paging) -> Result<Page<Tenant>> {
    let names: Vec<String> = tx.all(
        "SELECT name FROM tenants WHERE name > ?1 AND NOT unused ORDER BY name LIMIT ?2",
        params![paging.after::<String>()?.unwrap_or_default(), SEARCHED_AT_ONCE],
    )?;
    let (rest, wanted) = (names.get(SEARCHED_AT_ONCE - 1).map(write_cursor).transpose()?, plain(text));
    let found: Vec<String> = names
        .into_iter()
        .filter(|name| plain(name).contains(&wanted))
        .take(paging.rows_to_fetch()?)
        .collect();
    let sql = format!("SELECT {COLUMNS} FROM tenants t WHERE t.name IN rarray(?1) ORDER BY t.name");
    let page = paging.page(tx.all(&sql, params![found[..]])?, |tenant: &Tenant| tenant.name.clone())?;
    Ok(Page { next: page.next.or(rest), ..page })
}

/// The first step of every write that adds something, and what makes a new tenant real.
pub(crate) fn write_in(tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
    if tx.admitted_to.get() != Some(tenant) {
        hold_off_erasure(tx, tenant)?;
        tx.submit("UPDATE tenants SET unused = FALSE WHERE id = ?1 AND unused", params![tenant])?;
    }
    Ok(())
}

/// The same for one that is known to be real.
pub(crate) fn write_again_in(tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
    if tx.admitted_to.replace(Some(tenant)) == Some(tenant) { Ok(()) } else { hold_off_erasure(tx, tenant) }
}

/// Keeps an erasure from starting until the transaction ends, without making writers wait for each other.
pub(crate) fn hold_off_erasure(tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
    tx.require(&format!("SELECT 1 {OPEN_TENANT}"), params![tenant], being_erased)
}

pub(crate) fn being_erased() -> Error {
    Code::TenantErasing.because("The tenant is being erased. Its name can be used again when that is done.")
}

/// Waits for the writes under way, and refuses all later ones. False if it was closed already.
pub(crate) fn close(tx: &Tx<'_>, tenant: Uuid) -> Result<bool> {
    tx.exists("SELECT id FROM tenants WHERE id = ?1 FOR UPDATE", params![tenant])?;
    let close = "UPDATE tenants SET erasing_since = ?2 WHERE id = ?1 AND erasing_since IS NULL";
    Ok(tx.execute(close, params![tenant, tx.now])? > 0)
}

pub(crate) fn closed(tx: &ReadTx<'_>) -> Result<Vec<Uuid>> {
    tx.all("SELECT id FROM tenants WHERE erasing_since IS NOT NULL ORDER BY erasing_since", params![])
}

pub(crate) fn forget(tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
    tx.submit("DELETE FROM tenants WHERE id = ?1", params![tenant])
}
