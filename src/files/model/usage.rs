//! How much each tenant stores. Changes are appended, so that writers never wait on a counter.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::file::File;
use super::settings::QUOTA_BYTES;
use super::state::State;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Error, Result};
use crate::settings::{Group, Settings};

/// The files that are attached, binned, staged or prepared.
#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
pub(crate) struct Usage {
    pub files: u64,
    pub bytes: u64,
}

pub(super) fn add(tx: &Tx<'_>, tenant: Uuid, files: i64, bytes: i64) -> Result<()> {
    tx.submit(
        "INSERT INTO usage (tenant_id, files, bytes) VALUES (?1, ?2, ?3)",
        params![tenant, files, bytes],
    )
}

/// For files that have become `ready` in this transaction.
pub(in crate::files) fn add_new(tx: &Tx<'_>, tenant: Uuid, files: &[File]) -> Result<()> {
    let bytes = files.iter().map(|file| file.size as i64).sum();
    if files.is_empty() { Ok(()) } else { add(tx, tenant, files.len() as i64, bytes) }
}

pub(crate) fn of(tx: &ReadTx<'_>, tenant: Uuid) -> Result<Usage> {
    let (files, bytes) = tx.one(
        "SELECT CAST(COALESCE(SUM(files), 0) AS bigint), CAST(COALESCE(SUM(bytes), 0) AS bigint)
         FROM usage WHERE tenant_id = ?1",
        params![tenant],
    )?;
    Ok(Usage { files, bytes })
}

/// Sums the tenant's changes into one row and returns its bytes. Until the transaction ends, no other
/// that checks the quota gets past this point.
pub(crate) fn fold(tx: &Tx<'_>, tenant: Uuid) -> Result<u64> {
    tx.lock(&format!("usage/{tenant}"))?;
    let changes: Vec<(i64, i64)> =
        tx.returning("DELETE FROM usage WHERE tenant_id = ?1 RETURNING files, bytes", params![tenant])?;
    let (files, bytes) =
        changes.iter().fold((0, 0), |(files, bytes), change| (files + change.0, bytes + change.1));
    if (files, bytes) != (0, 0) {
        add(tx, tenant, files, bytes)?;
    }
    Ok(bytes.max(0).unsigned_abs())
}

pub(crate) fn unfolded_tenants(tx: &ReadTx<'_>) -> Result<Vec<Uuid>> {
    tx.all("SELECT tenant_id FROM usage GROUP BY tenant_id HAVING COUNT(*) > 1", params![])
}

pub(in crate::files) fn over_quota(quota: u64) -> Error {
    Code::QuotaExceeded.because(format!(
        "This would take the tenant past its quota of {quota} bytes. Delete files, empty the bin or raise `quota.bytes`."
    ))
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct OverQuota {
    tenant: String,
    /// What it stores.
    bytes: u64,
}

/// The ten largest tenants that would be past their quota if `owner`, a tenant or the deployment, had `settings`.
pub(crate) fn past_quota(tx: &ReadTx<'_>, owner: Uuid, settings: &Settings) -> Result<Vec<OverQuota>> {
    let group = Group::following(tx, owner, settings, &QUOTA_BYTES)?;
    let sql = format!(
        "SELECT t.name, CAST(SUM(u.bytes) AS bigint) FROM usage u JOIN tenants t ON t.id = u.tenant_id
         WHERE t.id {} rarray(?1) AND t.erasing_since IS NULL
         GROUP BY t.name HAVING CAST(SUM(u.bytes) AS bigint) > ?2 ORDER BY 2 DESC LIMIT 10",
        group.operator()
    );
    let rows = tx.all(&sql, params![group.tenants, settings.limit(&QUOTA_BYTES)])?;
    Ok(rows.into_iter().map(|(tenant, bytes)| OverQuota { tenant, bytes }).collect())
}

/// For rows that came from a backup.
pub(crate) fn recount(tx: &Tx<'_>) -> Result<()> {
    let sql = format!(
        "INSERT INTO usage (tenant_id, files, bytes)
         SELECT tenant_id, COUNT(*), SUM(size) FROM files WHERE state IN {} GROUP BY tenant_id",
        State::IN_USE
    );
    tx.submit(&sql, params![])
}

/// Of all tenants, with the deleted files that are still kept.
pub(crate) fn stored_bytes(tx: &ReadTx<'_>) -> Result<u64> {
    tx.one(
        "SELECT CAST((SELECT COALESCE(SUM(bytes), 0) FROM usage) + (SELECT COALESCE(SUM(size), 0) FROM files
         WHERE state IN ('detached', 'retired') AND due_at IS NOT NULL) AS bigint)",
        params![],
    )
}
