//! Finding entries at any depth, by name.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Cached;

use uuid::Uuid;

use super::entry::{self, Entry, EntryView};
use super::order::Position;
use super::scoped::Scoped;
use super::sieve::Sieve;
use super::tree::Lineage;
use crate::db::{ToValue, Value};
use crate::error::Result;

/// `IS TRUE` keeps the database from going folder by folder and sorting all that it finds.
const IS_BENEATH: &str = "e.area_id = ?1 AND (e.parent_id IN (
    WITH RECURSIVE down (id) AS (
        SELECT id FROM entries WHERE id = ?2
        UNION ALL
        SELECT c.id FROM down JOIN entries c ON c.parent_id = down.id AND c.kind = 'folder' AND c.binned_at IS NULL
    ) SELECT id FROM down)) IS TRUE";

/// Each query is sent all of them.
const MOST_PASSED_OVER: usize = 2000;

impl Scoped<'_> {
    /// Live entries in the scope, each with its path. Without `beneath`, those of the whole area.
    pub(super) fn search(
        &self,
        beneath: Option<Uuid>,
        sieve: &Sieve,
        after: Option<Position>,
        limit: usize,
    ) -> Result<Vec<(Position, EntryView)>> {
        let mut within = if beneath.is_some() { IS_BENEATH } else { "e.area_id = ?1" };
        let mut values: Vec<_> = [self.id].into_iter().chain(beneath).map(Value::Id).collect();
        if let Some(few) = sieve.few(self.tx, within, values.clone())? {
            (within, values) = ("e.id IN rarray(?1)", vec![Value::Ids(few.into())]);
        }
        let (passes, next, at_once) = (sieve.conditions(&mut values), values.len() + 1, limit.max(200));
        let sql = format!(
            "{} WHERE {within} AND e.binned_at IS NULL AND e.hidden_until IS NULL {passes} AND (e.name_key, e.id) > (?{next}, ?{})
             AND e.parent_id NOT IN rarray(?{}) ORDER BY e.name_key, e.id LIMIT ?{}",
            entry::select(),
            next + 1,
            next + 2,
            next + 3
        );
        let (mut last, mut found) = (after.map(|at| (at.name_key, at.id)).unwrap_or_default(), Vec::new());
        // The database passes over the rest of a folder that has turned out to be in the bin.
        let mut binned: Vec<Uuid> = Vec::new();
        loop {
            let bounds = [last.0.to_value(), last.1.to_value(), binned.to_value(), at_once.to_value()];
            let matches: Vec<Entry> = self.tx.all(&sql, &[&values[..], &bounds].concat())?;
            let (is_last, mut folders) = (matches.len() < at_once, HashMap::new());
            for entry in matches {
                last = (entry.name_key.clone(), entry.id);
                let folder = match folders.entry(entry.parent) {
                    _ if entry.is_kept_version() => continue,
                    Cached::Occupied(known) => known.into_mut(),
                    Cached::Vacant(new) => {
                        new.insert(entry.parent.map_or(Ok(Some(Lineage::default())), |id| self.if_live(id))?)
                    }
                };
                found.extend(folder.as_ref().and_then(|folder| self.hit(&entry, folder)));
                if found.len() == limit {
                    return Ok(found);
                }
            }
            if is_last {
                return Ok(found);
            }
            binned.extend(folders.into_iter().filter_map(|(id, live)| id.filter(|_| live.is_none())));
            binned.truncate(MOST_PASSED_OVER);
        }
    }

    fn hit(&self, entry: &Entry, folder: &Lineage) -> Option<(Position, EntryView)> {
        let above = Some(folder.chain()).filter(|above| self.can_read(entry, above))?;
        let shown = folder.0.iter().skip(self.hidden_among(&above)).chain([entry]);
        let path = shown.map(|entry| entry.name.as_str()).collect::<Vec<_>>().join("/");
        Some((Position::from(entry), entry.view(self.permit, &above).at(path)))
    }
}
