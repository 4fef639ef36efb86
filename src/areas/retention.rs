//! The daily purge of what has been in a bin for long enough.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::edit::lock_name;
use super::tree::Tree;
use super::{Areas, BIN_RETENTION_DAYS};
use crate::clock::DAY;
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;
use crate::failpoint;
use crate::files::{self, BATCH};
use crate::settings::{Settings, groups};

pub(crate) const JOB: &str = "purge-bin";

/// What a purge of the bins removed.
#[derive(Debug, Default, Clone, Copy, Serialize, ToSchema)]
#[non_exhaustive]
pub struct PurgeReport {
    /// Items whose time in the bin was over.
    pub items: u64,
    /// Those, and everything inside them.
    pub entries: u64,
    /// Files that were detached, for cleanup to retire.
    pub files: u64,
}

impl Areas {
    /// Changes rows only, so a store that is down cannot fail it.
    pub async fn purge_expired(&self) -> Result<PurgeReport> {
        let (mut report, mut outcome) = (PurgeReport::default(), Ok(()));
        for area in self.db.read(areas_with_expired_items).await? {
            failpoint::hit("area.before_purge").await?;
            // One area that fails does not keep the others from their purge.
            outcome = outcome.and(self.purge_area(area, &mut report).await);
        }
        outcome.map(|()| report)
    }

    async fn purge_area(&self, area: (Uuid, Uuid, String), report: &mut PurgeReport) -> Result<()> {
        loop {
            let area = area.clone();
            let batch = self.db.write(move |tx| purge_batch(tx, area)).await?;
            report.items += batch.items;
            report.entries += batch.entries;
            report.files += batch.files;
            if batch.items < BATCH as u64 {
                return Ok(());
            }
        }
    }
}

/// Each area's id, tenant and name.
fn areas_with_expired_items(tx: &ReadTx<'_>) -> Result<Vec<(Uuid, Uuid, String)>> {
    let mut areas = Vec::new();
    for group in groups(tx, &BIN_RETENTION_DAYS)?.iter().filter(|group| group.value > 0) {
        let sql = format!(
            "SELECT id, tenant_id, name FROM areas a WHERE tenant_id {} rarray(?1)
             AND EXISTS (SELECT 1 FROM entries e WHERE e.area_id = a.id AND e.binned_at <= ?2)",
            group.operator()
        );
        areas.extend(
            tx.all::<(Uuid, Uuid, String)>(&sql, params![group.tenants, tx.now - DAY * group.value as u32])?,
        );
    }
    Ok(areas)
}

/// Looks again under the lock, since an item may have been restored or the setting changed.
fn purge_batch(tx: &Tx<'_>, (id, tenant, name): (Uuid, Uuid, String)) -> Result<PurgeReport> {
    tx.lock(&lock_name(tenant, &name))?;
    let Some(days) = Settings::load(tx, tenant)?.limit(&BIN_RETENTION_DAYS) else {
        return Ok(PurgeReport::default());
    };
    let expired: Vec<Uuid> = tx.all(
        "SELECT id FROM entries WHERE area_id = ?1 AND binned_at <= ?2 LIMIT ?3",
        params![id, tx.now - DAY * days as u32, BATCH],
    )?;
    let cut = Tree { tx, id }.beneath(&expired)?;
    cut.delete_entries(tx)?;
    files::detach_expired(tx, &cut.files, "its time in the bin was over")?;
    Ok(PurgeReport {
        items: expired.len() as u64,
        entries: cut.entries.len() as u64,
        files: cut.files.len() as u64,
    })
}
