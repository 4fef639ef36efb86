//! Areas as the lifecycle sees them. A binned document holds its file like any other.

use uuid::Uuid;

use super::entry::{self, Entry};
use super::tree::Tree;
use crate::access::{InScope, Owner};
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;
use crate::events::EntryFacts;
use crate::files::{AskedReferences, BATCH, Holder, Reference, References};

pub(crate) struct AreaHolder;

impl Holder for AreaHolder {
    fn references<'a>(&self, tx: &Tx<'a>, files: &[Uuid]) -> Result<AskedReferences<'a>> {
        let rows = tx.ask(
            "SELECT e.file_id, a.name FROM entries e JOIN areas a ON a.id = e.area_id JOIN files f ON f.id = e.file_id
             WHERE e.file_id IN rarray(?1) AND e.file_id IS NOT NULL AND f.tenant_id = a.tenant_id",
            params![files],
        )?;
        let reference = |(file, area)| Reference { file, holder: Owner::Area(area).holder(), field: None };
        Ok(Box::new(move || {
            Ok(References { found: rows.all()?.into_iter().map(reference).collect(), unsure: Vec::new() })
        }))
    }

    fn hides(&self, tx: &ReadTx<'_>, file: Uuid, from: Option<&InScope>) -> Result<bool> {
        let Some((entry, id)) =
            tx.first("SELECT id, area_id FROM entries WHERE file_id = ?1", params![file])?
        else {
            return Ok(false);
        };
        let live = Tree::with_id(tx, id)?.map(|tree| tree.if_live(entry)).transpose()?.flatten();
        Ok(!live.is_some_and(|lineage| from.is_none_or(|permit| permit.covers_entry(&lineage.chain()))))
    }

    fn has(&self, tx: &ReadTx<'_>, tenant: Uuid, scope: &str) -> Result<bool> {
        scope
            .strip_prefix("areas/")
            .map_or(Ok(false), |name| Ok(!Tree::named_in(tx, tenant, name)?.id.is_max()))
    }

    fn entries_of(&self, tx: &ReadTx<'_>, files: &[Uuid]) -> Result<Vec<(Uuid, EntryFacts)>> {
        let sql = format!("{} WHERE e.file_id IN rarray(?1) AND e.file_id IS NOT NULL", entry::select());
        let entries: Vec<Entry> = tx.all(&sql, params![files])?;
        let facts = |entry: Entry| {
            let holding = match entry.version_of.filter(|_| entry.is_kept_version()) {
                Some(document) => Entry { id: document, parent: None, version_of: None, ..entry },
                None => entry,
            };
            Some((holding.file.as_ref()?.id, holding.facts(&[])))
        };
        Ok(entries.into_iter().filter_map(facts).collect())
    }

    fn forget_tenant(&self, tx: &Tx<'_>, tenant: Uuid) -> Result<u64> {
        let entries = tx.execute(
            "DELETE FROM entries WHERE id IN (SELECT id FROM entries WHERE area_id IN (
                 SELECT id FROM areas WHERE tenant_id = ?1 UNION SELECT area_id FROM purges WHERE tenant_id = ?1) LIMIT ?2)",
            params![tenant, BATCH],
        )?;
        let gone = tx.execute(
            "DELETE FROM gone_folders WHERE (area_id, id) IN
             (SELECT area_id, id FROM gone_folders WHERE area_id IN (SELECT id FROM areas WHERE tenant_id = ?1) LIMIT ?2)",
            params![tenant, BATCH],
        )?;
        if entries + gone > 0 {
            return Ok(entries + gone);
        }
        tx.submit("DELETE FROM purges WHERE tenant_id = ?1", params![tenant])?;
        tx.execute(
            "DELETE FROM areas WHERE id IN (SELECT id FROM areas WHERE tenant_id = ?1 LIMIT ?2)",
            params![tenant, BATCH],
        )
    }
}
