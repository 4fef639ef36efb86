//! What the next daily purge would take, if some settings were changed.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{BIN_RETENTION_DAYS, VERSIONS_KEPT};
use crate::clock::DAY;
use crate::db::{ReadTx, params};
use crate::error::Result;
use crate::files::usage::Usage;
use crate::settings::{Group, Settings};

/// Of the tenants that the settings would apply to.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct WouldGo {
    /// What would be purged from the bins, with what is inside binned folders.
    bin: Usage,
    /// Earlier versions that would go to the bin.
    versions: Usage,
}

const TOTALS: &str = "SELECT COUNT(file_id), CAST(COALESCE(SUM(size), 0) AS bigint)";

/// `settings` are those that `owner`, a tenant or the deployment, would have.
pub(crate) fn forecast(tx: &ReadTx<'_>, owner: Uuid, settings: &Settings) -> Result<WouldGo> {
    let group = Group::following(tx, owner, settings, &BIN_RETENTION_DAYS)?;
    let expired = format!(
        "WITH RECURSIVE down (id, file_id, size) AS (
             SELECT e.id, e.file_id, e.size FROM areas a JOIN entries e ON e.area_id = a.id
             WHERE a.tenant_id {} rarray(?1) AND e.binned_at <= ?2
             UNION ALL
             SELECT e.id, e.file_id, e.size FROM down JOIN entries e ON e.parent_id = down.id AND e.binned_at IS NULL
         ) {TOTALS} FROM down",
        group.operator()
    );
    let until = (group.value > 0).then(|| tx.now - DAY * group.value as u32);
    let (files, bytes) = tx.one(&expired, params![group.tenants, until])?;
    let bin = Usage { files, bytes };

    let group = Group::following(tx, owner, settings, &VERSIONS_KEPT)?;
    let surplus = format!(
        "{TOTALS} FROM (
             SELECT e.file_id, e.size, ROW_NUMBER() OVER (PARTITION BY e.version_of ORDER BY e.version DESC) AS place
             FROM areas a JOIN entries e ON e.area_id = a.id
             WHERE a.tenant_id {} rarray(?1) AND e.version_of IS NOT NULL AND e.binned_at IS NULL
         ) kept WHERE place > ?2",
        group.operator()
    );
    let (files, bytes) = tx.one(&surplus, params![group.tenants, group.value])?;
    Ok(WouldGo { bin, versions: Usage { files, bytes } })
}
