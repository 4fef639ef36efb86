//! The daily purge of what has been in a bin for long enough, and of the versions beyond their number.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::edit::lock_name;
use super::purge::{Cut, ENTRIES_AT_ONCE, Kind, Node, Purge};
use super::{Areas, BIN_RETENTION_DAYS, VERSIONS_KEPT, home};
use crate::clock::DAY;
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;
use crate::failpoint;

use super::history::Binner;
use super::tree::{Lineage, Tree};
use crate::access::Owner;
use crate::settings::{Settings, groups};

pub(crate) const JOB: &str = "purge-bin";
const DOCUMENTS_AT_ONCE: usize = 10_000;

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
    /// Versions that went to the bin, because `files.versions_kept` has been lowered.
    pub versions_binned: u64,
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
        let mut after = Uuid::nil();
        while let documents = self.db.read(move |tx| documents_with_surplus(tx, after)).await?
            && let Some((last, ..)) = documents.last()
        {
            after = *last;
            for document in documents {
                report.versions_binned +=
                    self.db.write_at_ease(move |tx| bin_surplus(tx, document)).await? as u64;
            }
        }
        while self.db.write_at_ease(home::forget_gone).await? > 0 {}
        outcome.map(|()| report)
    }

    async fn purge_area(&self, area: (Uuid, Uuid, String), report: &mut PurgeReport) -> Result<()> {
        loop {
            let (area, id) = (area.clone(), self.db.new_id());
            let (items, mut cut) = self.db.write_at_ease(move |tx| begin_purge(tx, id, area)).await?;
            report.items += items as u64;
            loop {
                report.entries += cut.nodes.len() as u64;
                report.files += cut.files().len() as u64;
                if cut.is_last {
                    break;
                }
                let Some(next) = self.db.write_at_ease(move |tx| Purge::next_batch(tx, id)).await? else {
                    break;
                };
                cut = next;
            }
            if items < ENTRIES_AT_ONCE {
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
fn begin_purge(
    tx: &Tx<'_>,
    id: Uuid,
    (area, tenant, area_name): (Uuid, Uuid, String),
) -> Result<(usize, Cut)> {
    tx.lock(&lock_name(tenant, &area_name))?;
    let until = Settings::load(tx, tenant)?.limit(&BIN_RETENTION_DAYS).map(|days| tx.now - DAY * days as u32);
    // Not what another purge has made vanish: that one may be an erasure.
    let expired: Vec<Node> = tx.all(
        "SELECT id, file_id FROM entries WHERE area_id = (SELECT id FROM areas WHERE id = ?1) AND binned_at <= ?2
         AND NOT EXISTS (SELECT 1 FROM purges WHERE area_id = ?1 AND kind = 'bin') LIMIT ?3",
        params![area, until, ENTRIES_AT_ONCE],
    )?;
    let (items, actor) = (expired.len(), "attache".to_owned());
    let purge =
        Purge { id, tenant, area, area_name, kind: Kind::Expired, erases: false, actor, binned_until: None };
    let cut = purge.next_cut(tx, expired)?;
    purge.delete(tx, &cut)?;
    purge.let_go(tx, &cut).map(|()| (items, cut))
}

/// The next few, each with its tenant and its area's name.
fn documents_with_surplus(tx: &ReadTx<'_>, after: Uuid) -> Result<Vec<(Uuid, Uuid, String)>> {
    let mut found: Vec<(Uuid, Uuid, String)> = Vec::new();
    for group in groups(tx, &VERSIONS_KEPT)? {
        let sql = format!(
            "SELECT e.version_of, a.tenant_id, a.name FROM areas a JOIN entries e ON e.area_id = a.id
             WHERE a.tenant_id {} rarray(?1) AND e.version_of > ?2 AND e.version_of IS NOT NULL AND e.binned_at IS NULL
             GROUP BY 1, 2, 3 HAVING COUNT(*) > ?3 ORDER BY 1 LIMIT ?4",
            group.operator()
        );
        found.extend(tx.all(&sql, params![group.tenants, after, group.value, DOCUMENTS_AT_ONCE])?);
    }
    found.sort();
    found.truncate(DOCUMENTS_AT_ONCE);
    Ok(found)
}

fn bin_surplus(tx: &Tx<'_>, (id, tenant, area): (Uuid, Uuid, String)) -> Result<usize> {
    tx.lock(&lock_name(tenant, &area))?;
    let (tree, holder) = (Tree::named_in(tx, tenant, &area)?, Owner::Area(area).holder());
    let Some((document, _)) = tree.lineage(id)?.map(Lineage::split).transpose()? else { return Ok(0) };
    Binner { tx, tree: &tree, tenant, holder: &holder, actor: "attache".to_owned(), at: tree.binning_time() }
        .bin_surplus(&document)
}
