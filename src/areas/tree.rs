//! One area's tree inside a transaction. Every lookup of an entry goes through it, and so names its area.

use uuid::Uuid;

use super::Allowed;
use super::entry::{self, Binned, Entry, EntryKind};
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::files::{self, File};
use crate::media::FileName;
use crate::media::name::{folded, numbered};
use crate::tenants;

/// How many folders may lie inside each other.
pub(super) const MAX_DEPTH: usize = 100;

pub(super) struct Tree<'a> {
    pub tx: &'a Tx<'a>,
    /// For an area that was never written, an id that no entry has.
    pub id: Uuid,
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

pub(super) fn lock_name(tenant: Uuid, area: &str) -> String {
    format!("area/{tenant}/{area}")
}

impl<'a> Tree<'a> {
    pub fn read(tx: &'a Tx<'a>, area: &Allowed) -> Result<Self> {
        let id = tx.first(
            "SELECT id FROM areas WHERE tenant_id = ?1 AND name = ?2",
            params![area.permit.tenant(), area.name],
        )?;
        Ok(Self { tx, id: id.unwrap_or(Uuid::max()) })
    }

    /// Changes to the shape of one tree take turns. That is what keeps two moves from making a cycle.
    pub fn lock(tx: &'a Tx<'a>, area: &Allowed) -> Result<Self> {
        tx.lock(&lock_name(area.permit.tenant(), &area.name))?;
        Self::read(tx, area)
    }

    /// For adding entries. Only `lock` waits for it, so uploads to different folders run side by side.
    pub fn grow(tx: &'a Tx<'a>, area: &Allowed) -> Result<Self> {
        let tenant = area.permit.tenant();
        tenants::keep_open(tx, tenant)?;
        tx.lock_shared(&lock_name(tenant, &area.name))?;
        let tree = Self::read(tx, area)?;
        if !tree.id.is_max() {
            return Ok(tree);
        }
        tx.submit(
            "INSERT INTO areas (id, tenant_id, name) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
            params![tx.new_id(), tenant, area.name],
        )?;
        Self::read(tx, area)
    }

    /// In a growing tree, call it before looking at a folder's names. Take folders from the top down.
    pub fn lock_names(&self, folder: Option<Uuid>) -> Result<()> {
        self.tx.lock(&format!("folder/{}", self.key(folder)))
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
        let mut entries: Vec<Entry> =
            self.tx.all(&format!("{} WHERE e.id IN rarray(?1)", entry::select()), params![above])?;
        entries.sort_by_key(|entry| above.iter().position(|id| *id == entry.id));
        Ok(Some(Lineage(entries)))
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

    /// A document if it has a file, else a folder. The caller has checked the name.
    pub fn insert(
        &self,
        folder: Option<Uuid>,
        name: String,
        file: Option<File>,
        binned: Option<Binned>,
    ) -> Result<Entry> {
        let (id, now, name_key) = (self.tx.new_id(), self.tx.now, folded(&name));
        let kind = if file.is_some() { EntryKind::Document } else { EntryKind::Folder };
        let mut entry = Entry {
            id,
            parent: folder,
            kind,
            name,
            name_key,
            created_at: now,
            updated_at: now,
            binned,
            file,
        };
        let (file, bin) = (entry.file.as_ref().map(|file| file.id), entry.binned.as_ref());
        self.tx.submit(
            "INSERT INTO entries (id, area_id, parent_id, kind, name, name_key, file_id, size, created_at, updated_at, binned_at, binned_by, binned_path)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?9, ?10, ?11, ?12)",
            params![id, self.id, self.key(folder), kind, entry.name, entry.name_key, file, entry.size(), now,
                    bin.map(|bin| bin.at), bin.map(|bin| &bin.by), bin.map(|bin| &bin.path)],
        )?;
        self.name_its_file(&mut entry)?;
        Ok(entry)
    }

    /// Writes back an entry that the caller has changed and checked.
    pub fn update(&self, entry: &mut Entry) -> Result<()> {
        entry.name_key = folded(&entry.name);
        let (file, bin) = (entry.file.as_ref().map(|file| file.id), entry.binned.as_ref());
        self.tx.submit(
            "UPDATE entries SET parent_id = ?2, name = ?3, name_key = ?4, file_id = ?5, size = ?6, updated_at = ?7,
                                binned_at = ?8, binned_by = ?9, binned_path = ?10, version_of = NULL WHERE id = ?1",
            params![entry.id, self.key(entry.parent), entry.name, entry.name_key, file, entry.size(), entry.updated_at,
                    bin.map(|bin| bin.at), bin.map(|bin| &bin.by), bin.map(|bin| &bin.path)],
        )?;
        self.name_its_file(entry)
    }

    /// A download takes its name from the file.
    fn name_its_file(&self, entry: &mut Entry) -> Result<()> {
        match &mut entry.file {
            Some(file) if file.name != entry.name => {
                files::rename(self.tx, file, FileName::typed(&entry.name)?)
            }
            _ => Ok(()),
        }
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
