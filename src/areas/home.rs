//! Where something in the bin came from, which decides whose scope it is in.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Cached;

use uuid::Uuid;

use super::entry::Entry;
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;
use crate::files::BATCH;

/// The folders above an entry as they are now, from the top down.
#[derive(Debug, Clone, Default)]
pub(super) struct Home {
    /// Those before the first that is binned or gone.
    pub live: Vec<Uuid>,
    /// Of all that have not been purged.
    pub names: Vec<String>,
}

/// Remembers each parent that it has looked up.
pub(super) struct Homes<'a> {
    tx: &'a ReadTx<'a>,
    area: Uuid,
    known: HashMap<Option<Uuid>, Home>,
}

impl<'a> Homes<'a> {
    pub fn new(tx: &'a ReadTx<'a>, area: Uuid) -> Self {
        Self { tx, area, known: HashMap::from([(None, Home::default())]) }
    }

    pub fn of(&mut self, entry: &Entry) -> Result<&Home> {
        let new = match self.known.entry(entry.parent) {
            Cached::Occupied(known) => return Ok(known.into_mut()),
            Cached::Vacant(new) => new,
        };
        let above: Vec<(Option<Uuid>, Option<String>, bool)> = self.tx.all(
            "WITH RECURSIVE up (id, height) AS (
                 SELECT parent_id, 0 FROM entries WHERE id = ?1
                 UNION ALL
                 SELECT COALESCE((SELECT parent_id FROM entries WHERE id = up.id),
                                 (SELECT parent_id FROM gone_folders WHERE area_id = ?2 AND id = up.id)), height + 1
                 FROM up WHERE up.id <> ?2
             ) SELECT id, (SELECT name FROM entries WHERE id = up.id),
                      COALESCE((SELECT binned_at IS NULL FROM entries WHERE id = up.id), FALSE)
               FROM up ORDER BY height DESC",
            params![entry.id, self.area],
        )?;
        // A trail that ends before the root leaves the entry to those who have the whole area.
        let folders =
            above.split_first().filter(|(top, _)| top.0 == Some(self.area)).map_or(&[][..], |(_, rest)| rest);
        Ok(new.insert(Home {
            live: folders.iter().map_while(|(id, _, is_live)| id.filter(|_| *is_live)).collect(),
            names: folders.iter().filter_map(|(_, name, _)| name.clone()).collect(),
        }))
    }
}

/// Call it before deleting them.
pub(super) fn note_gone(tx: &Tx<'_>, folders: &[Uuid]) -> Result<()> {
    let sql = "INSERT INTO gone_folders (area_id, id, parent_id, gone_at)
               SELECT area_id, id, parent_id, ?2 FROM entries WHERE id IN rarray(?1)";
    if folders.is_empty() { Ok(()) } else { tx.submit(sql, params![folders, tx.now]) }
}

/// One batch of those that have outlived everything that was in the bin with them. Returns how many.
pub(super) fn forget_gone(tx: &Tx<'_>) -> Result<u64> {
    tx.execute(
        "DELETE FROM gone_folders WHERE (area_id, id) IN (
             SELECT area_id, id FROM gone_folders g
             WHERE COALESCE((SELECT MIN(binned_at) FROM entries WHERE area_id = g.area_id AND binned_at IS NOT NULL), g.gone_at + 1) > g.gone_at
             LIMIT ?1)",
        params![BATCH],
    )
}
