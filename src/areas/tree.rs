//! One area's tree inside a transaction. Every lookup of an entry goes through it, and so names its area.

use uuid::Uuid;

use super::Allowed;
use super::entry::{self, Binned, Entry, EntryKind};
use crate::clock::Time;
use crate::db::{ReadTx, params};
use crate::error::{Code, Error, Result};
use crate::media::name::{folded, numbered};

/// How many folders may lie inside each other.
pub(super) const MAX_DEPTH: usize = 100;

const SELECT: &str =
    "SELECT a.id, (SELECT MAX(p.binned_until) FROM purges p WHERE p.area_id = a.id) FROM areas a";
const NEVER: Time = Time(-1);

pub(super) struct Tree<'a> {
    pub tx: &'a ReadTx<'a>,
    /// For an area that was never written, an id that no entry has.
    pub id: Uuid,
    /// While the bin is being emptied: what was binned until then has vanished.
    pub emptied_until: Time,
}

/// An entry and what lies above it, from the top down. It starts at the root, or at the nearest
/// entry that was binned. The root's own is empty.
#[derive(Debug, Clone, Default)]
pub(super) struct Lineage(pub Vec<Entry>);

impl Lineage {
    pub fn id(&self) -> Option<Uuid> {
        self.0.last().map(|entry| entry.id)
    }

    /// How it came into the bin, if it is there.
    pub fn binned(&self) -> Option<&Binned> {
        self.0.first()?.binned.as_ref()
    }

    /// The path of something called `name` in this folder.
    pub fn path_to(&self, name: &str) -> String {
        let above = self
            .0
            .iter()
            .map(|entry| entry.binned.as_ref().map_or(entry.name.as_str(), |binned| &binned.path));
        above.chain([name]).collect::<Vec<_>>().join("/")
    }

    /// The entry itself, and the lineage of its parent.
    pub fn split(mut self) -> Result<(Entry, Self)> {
        Ok((self.0.pop().ok_or_else(Error::not_found)?, self))
    }
}

impl<'a> Tree<'a> {
    pub fn read<R>(tx: &'a ReadTx<'a>, area: &Allowed<R>) -> Result<Self> {
        let sql = format!("{SELECT} WHERE a.tenant_id = ?1 AND a.name = ?2");
        let found = Self::of_row(tx, tx.first(&sql, params![area.permit.tenant(), area.name])?);
        Ok(found.unwrap_or(Self { tx, id: Uuid::max(), emptied_until: NEVER }))
    }

    /// For the lifecycle's questions. `None` if the area has been removed.
    pub fn with_id(tx: &'a ReadTx<'a>, id: Uuid) -> Result<Option<Self>> {
        Ok(Self::of_row(tx, tx.first(&format!("{SELECT} WHERE a.id = ?1"), params![id])?))
    }

    fn of_row(tx: &'a ReadTx<'a>, row: Option<(Uuid, Option<Time>)>) -> Option<Self> {
        row.map(|(id, until)| Self { tx, id, emptied_until: until.unwrap_or(NEVER) })
    }

    /// For an entry that is binned now. Whatever the clocks say, it comes after what has vanished.
    pub fn binning_time(&self) -> Time {
        self.tx.now.max(Time(self.emptied_until.0 + 1))
    }

    /// What `parent_id` holds for a folder.
    pub fn key(&self, folder: Option<Uuid>) -> Uuid {
        folder.unwrap_or(self.id)
    }

    pub fn lineage(&self, id: Uuid) -> Result<Option<Lineage>> {
        let above: Vec<Uuid> = self.tx.all(
            "WITH RECURSIVE up (id, parent_id, binned_at, height) AS (
                SELECT id, parent_id, binned_at, 0 FROM entries WHERE id = ?1 AND area_id = ?2
                UNION ALL
                SELECT e.id, e.parent_id, e.binned_at, height + 1 FROM up JOIN entries e ON e.id = up.parent_id WHERE up.binned_at IS NULL
             ) SELECT id FROM up ORDER BY height DESC",
            params![id, self.id],
        )?;
        if above.is_empty() {
            return Ok(None);
        }
        let mut entries = entry::load(self.tx, &above)?;
        entries.sort_by_key(|entry| above.iter().position(|id| *id == entry.id));
        // Otherwise it is in a folder that has been purged, or was in a bin that has been emptied.
        let is_there = entries.first().is_some_and(|top| match &top.binned {
            Some(binned) => binned.at > self.emptied_until,
            None => top.parent.is_none(),
        });
        Ok(is_there.then_some(Lineage(entries)))
    }

    pub fn live(&self, id: Uuid) -> Result<Lineage> {
        self.lineage(id)?.filter(|lineage| lineage.binned().is_none()).ok_or_else(Error::not_found)
    }

    pub fn in_bin(&self, id: Uuid) -> Result<Lineage> {
        self.lineage(id)?.filter(|lineage| lineage.binned().is_some()).ok_or_else(Error::not_found)
    }

    /// A live folder that a request names as `parent`, or the root.
    pub fn folder(&self, id: Option<Uuid>) -> Result<Lineage> {
        let Some(id) = id else { return Ok(Lineage::default()) };
        let lineage = self.live(id).map_err(|error| error.at("parent"))?;
        if lineage.0.last().is_some_and(|entry| entry.kind == EntryKind::Document) {
            return Err(Code::InvalidValue.because("`parent` is a document. Name a folder.").at("parent"));
        }
        Ok(lineage)
    }

    /// The entry whose name clashes with `name`.
    pub fn named(&self, folder: Option<Uuid>, name: &str) -> Result<Option<Entry>> {
        let sql = format!(
            "{} WHERE e.parent_id = ?1 AND e.kind IN ('folder', 'document') AND e.name_key = ?2 AND e.binned_at IS NULL",
            entry::select()
        );
        self.tx.first(&sql, params![self.key(folder), folded(name)])
    }

    /// `name`, or else `name (2).ext` or the like.
    pub fn free_name(&self, folder: Option<Uuid>, name: &str, kind: EntryKind) -> Result<String> {
        let candidate = |number| numbered(name, number, kind == EntryKind::Document);
        let taken = |number| self.named(folder, &candidate(number)).map(|entry| entry.is_some());
        // Doubling, then halving, so the thousandth `image.png` costs twenty looks and not a thousand.
        let (mut used, mut free) = (0, 1);
        while taken(free)? {
            (used, free) = (free, free * 2);
        }
        while free - used > 1 {
            let middle = u64::midpoint(used, free);
            *(if taken(middle)? { &mut used } else { &mut free }) = middle;
        }
        Ok(candidate(free))
    }

    /// How many folders deep it goes, itself included. What was binned out of it does not count.
    pub fn height(&self, entry: &Entry) -> Result<usize> {
        if entry.kind == EntryKind::Document {
            return Ok(0);
        }
        let height: u64 = self.tx.one(
            "WITH RECURSIVE down (id, height) AS (
                SELECT id, 1 FROM entries WHERE id = ?1
                UNION ALL
                SELECT e.id, height + 1 FROM down JOIN entries e ON e.parent_id = down.id AND e.kind = 'folder' AND e.binned_at IS NULL
             ) SELECT MAX(height) FROM down",
            params![entry.id],
        )?;
        Ok(height as usize)
    }
}

pub(super) fn check_depth(depth: usize) -> Result<()> {
    if depth <= MAX_DEPTH {
        Ok(())
    } else {
        Err(Code::TooDeep.because(format!("Folders nest at most {MAX_DEPTH} deep.")))
    }
}

pub(super) fn name_taken(existing: &Entry) -> Error {
    let detail = format!(
        "The folder already has a {} called \"{}\". Choose another name.",
        existing.kind.name(),
        existing.name
    );
    Error { existing_id: Some(existing.id), ..Code::NameTaken.because(detail).at("name") }
}
