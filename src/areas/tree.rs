//! One area's whole tree inside a transaction. Every lookup of an entry goes through it, and so names its
//! area. A request gets to it through `Scoped`.

use std::cell::Cell;
use std::sync::LazyLock;

use uuid::Uuid;

use super::entry::{self, Binned, Entry, EntryKind};
use crate::access::Located;
use crate::clock::Time;
use crate::db::{Asked, ReadTx, params};
use crate::error::{Code, Error, Result};
use crate::media::name::{folded, numbered};

/// How many folders may lie inside each other.
pub(super) const MAX_DEPTH: usize = 100;

const SELECT: &str = "SELECT a.id, (SELECT MAX(p.binned_until) FROM purges p WHERE p.area_id = a.id),
    EXISTS (SELECT 1 FROM locks l WHERE l.area_id = a.id) FROM areas a";
const NEVER: Time = Time(-1);

pub(super) struct Tree<'a> {
    pub tx: &'a ReadTx<'a>,
    /// For an area that was never written, an id that no entry has.
    pub id: Uuid,
    /// While the bin is being emptied: what was binned until then has vanished.
    pub emptied_until: Time,
    /// Without any, no change needs to ask about them.
    pub has_locks: bool,
    /// The lineage that was asked for along with the area's own row.
    foreseen: Cell<Option<(Uuid, Asked<'a>)>>,
}

/// An entry and what lies above it, from the top down. It starts at the root, or at the nearest
/// entry that was binned. The root's own is empty.
#[derive(Debug, Clone, Default)]
pub(super) struct Lineage(pub Vec<Entry>);

impl Lineage {
    pub fn id(&self) -> Option<Uuid> {
        self.0.last().map(|entry| entry.id)
    }

    /// As a permit is asked about it.
    pub fn chain(&self) -> Vec<Uuid> {
        self.0.iter().map(|entry| entry.id).collect()
    }

    pub fn with(&self, entry: Entry) -> Self {
        Self([&self.0[..], &[entry]].concat())
    }

    pub fn is_document(&self) -> bool {
        self.0.last().is_some_and(|entry| entry.kind == EntryKind::Document)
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
    pub fn named_in(tx: &'a ReadTx<'a>, tenant: Uuid, name: &str) -> Result<Self> {
        Self::named_for(tx, tenant, name, None)
    }

    /// `entry` is the one that will be looked up next, before anything is changed.
    pub fn named_for(tx: &'a ReadTx<'a>, tenant: Uuid, name: &str, entry: Option<Uuid>) -> Result<Self> {
        let row =
            tx.ask(&format!("{SELECT} WHERE a.tenant_id = ?1 AND a.name = ?2"), params![tenant, name])?;
        let foreseen = Cell::new(entry.map(|id| ask_lineage(tx, id).map(|asked| (id, asked))).transpose()?);
        let (id, until, has_locks) = row.first()?.unwrap_or((Uuid::max(), None, false));
        Ok(Self { foreseen, ..Self::of_row(tx, (id, until, has_locks)) })
    }

    /// For the lifecycle's questions. `None` if the area has been removed.
    pub fn with_id(tx: &'a ReadTx<'a>, id: Uuid) -> Result<Option<Self>> {
        Ok(tx.first(&format!("{SELECT} WHERE a.id = ?1"), params![id])?.map(|row| Self::of_row(tx, row)))
    }

    fn of_row(tx: &'a ReadTx<'a>, (id, until, has_locks): (Uuid, Option<Time>, bool)) -> Self {
        Self { tx, id, emptied_until: until.unwrap_or(NEVER), has_locks, foreseen: Cell::new(None) }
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
        let foreseen = self.foreseen.take().filter(|(known, _)| *known == id);
        let asked = foreseen.map_or_else(|| ask_lineage(self.tx, id), |(_, asked)| Ok(asked))?;
        let mut rows: Vec<(Uuid, Entry)> = asked.all()?;
        rows.retain(|(area, _)| *area == self.id);
        let (mut entries, mut next) = (Vec::with_capacity(rows.len()), Some(id));
        while let Some(index) = rows.iter().position(|(_, entry)| Some(entry.id) == next) {
            let (_, entry) = rows.swap_remove(index);
            next = entry.parent;
            entries.push(entry);
        }
        entries.reverse();
        // Otherwise it is in a folder that has been purged, or was in a bin that has been emptied.
        let is_there = entries.first().is_some_and(|top| match &top.binned {
            Some(binned) => binned.at > self.emptied_until,
            None => top.parent.is_none(),
        });
        Ok(is_there.then_some(Lineage(entries)))
    }

    pub fn if_live(&self, id: Uuid) -> Result<Option<Lineage>> {
        Ok(self.lineage(id)?.filter(|lineage| lineage.binned().is_none()))
    }

    /// The entry whose name clashes with `name`.
    pub fn named(&self, folder: Option<Uuid>, name: &str) -> Result<Option<Entry>> {
        let sql = format!(
            "{} WHERE e.parent_id = ?1 AND e.kind IN ('folder', 'document') AND e.name_key = ?2 AND e.binned_at IS NULL",
            entry::select()
        );
        self.tx.first(&sql, params![self.key(folder), folded(name)])
    }

    /// The hidden files in which a Mac and Office keep what they know of an entry.
    pub fn companions(&self, of: &Entry) -> Result<Vec<Entry>> {
        let sql = format!(
            "{} WHERE e.parent_id = ?1 AND e.kind = 'hidden' AND e.name_key IN (?2, ?3) AND e.binned_at IS NULL AND e.echo_of IS NULL",
            entry::select()
        );
        let [mac, office] = ["._", "~$"].map(|start| folded(&format!("{start}{}", of.name)));
        self.tx.all(&sql, params![self.key(of.parent), mac, office])
    }

    /// The hidden files in a folder that are soon to become documents.
    pub fn temporary_files_in(&self, folder: Uuid, limit: usize) -> Result<Vec<Entry>> {
        let sql = format!(
            "{} WHERE e.parent_id = ?1 AND e.kind = 'hidden' AND e.binned_at IS NULL AND e.echo_of IS NULL AND e.mark IS NOT NULL LIMIT ?2",
            entry::select()
        );
        self.tx.all(&sql, params![folder, limit])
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

/// In no order, and each with its area. One statement sees one moment, whatever moves meanwhile.
fn ask_lineage<'a>(tx: &ReadTx<'a>, id: Uuid) -> Result<Asked<'a>> {
    static SQL: LazyLock<String> = LazyLock::new(|| {
        let up = "WITH RECURSIVE up (id) AS (
                SELECT id FROM entries WHERE id = ?1 AND (version_of IS NULL OR binned_at IS NOT NULL) AND hidden_until IS NULL
                UNION ALL
                SELECT (SELECT NULLIF(parent_id, area_id) FROM entries WHERE id = up.id AND binned_at IS NULL) FROM up WHERE up.id IS NOT NULL
            ) SELECT id FROM up";
        format!("{} WHERE e.id IN few(({up}))", entry::select().replacen("SELECT ", "SELECT e.area_id, ", 1))
    });
    tx.ask(&SQL, params![id])
}

pub(crate) fn check_depth(depth: usize) -> Result<()> {
    if depth <= MAX_DEPTH {
        Ok(())
    } else {
        Err(Code::TooDeep.because(format!("Folders nest at most {MAX_DEPTH} deep.")))
    }
}

/// How a token's scope or a share finds its entry.
pub(crate) fn locate(tx: &ReadTx<'_>, tenant: Uuid, area: &str, entry: Uuid) -> Result<Option<Located>> {
    let found = Tree::named_in(tx, tenant, area)?.if_live(entry)?;
    Ok(found.map(|lineage| Located { chain: lineage.chain(), is_folder: !lineage.is_document() }))
}
