//! Changing one area's tree. It takes a permit for a change, and the area's lock.

use std::ops::Deref;

use uuid::Uuid;

use super::Allowed;
use super::entry::Entry;
use super::history::Binner;
use super::locks::end_locks;
use super::scoped::Scoped;
use super::tree::Lineage;
use crate::access::{Changes, MayChange, to};
use crate::collation::{natural_key, plain};
use crate::db::{Tx, params};
use crate::error::Result;
use crate::events::{Event, EventType};
use crate::files::{self, File};
use crate::media::FileName;
use crate::media::name::folded;

pub(super) struct Edit<'a> {
    pub tx: &'a Tx<'a>,
    pub proof: MayChange,
    tree: Scoped<'a>,
}

pub(super) fn lock_name(tenant: Uuid, area: &str) -> String {
    format!("area/{tenant}/{area}")
}

impl<'a> Deref for Edit<'a> {
    type Target = Scoped<'a>;

    fn deref(&self) -> &Scoped<'a> {
        &self.tree
    }
}

impl<'a> Edit<'a> {
    /// Changes to the shape of one tree take turns. That is what keeps two moves from making a cycle.
    pub fn lock(tx: &'a Tx<'a>, area: &'a Allowed<impl Changes>) -> Result<Self> {
        tx.lock(&lock_name(area.permit.tenant(), &area.name))?;
        Ok(Self { tx, proof: area.permit.may_change(), tree: Scoped::read(tx, area)? })
    }

    /// Makes the area if it is new. Only `lock` waits for it, so uploads to different folders run side by side.
    pub fn lock_to_add(tx: &'a Tx<'a>, area: &'a Allowed<to::Add>) -> Result<Self> {
        Self::lock_to_add_in(tx, area, None)
    }

    /// `folder` is the one that will be looked up next.
    pub fn lock_to_add_in(tx: &'a Tx<'a>, area: &'a Allowed<to::Add>, folder: Option<Uuid>) -> Result<Self> {
        let tenant = area.permit.tenant();
        area.permit.write_in(tx)?;
        tx.lock_shared(&lock_name(tenant, &area.name))?;
        let tree = Scoped::read_for(tx, area, folder)?;
        if !tree.id.is_max() {
            return Ok(Self { tx, proof: area.permit.may_change(), tree });
        }
        tx.submit(
            "INSERT INTO areas (id, tenant_id, name) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
            params![tx.new_id(), tenant, area.name],
        )?;
        Ok(Self { tx, proof: area.permit.may_change(), tree: Scoped::read(tx, area)? })
    }

    /// After `lock_to_add`, call it before looking at a folder's names. Take folders from the top down.
    pub fn lock_names(&self, folder: Option<Uuid>) -> Result<()> {
        self.tx.lock(&format!("folder/{}", self.key(folder)))
    }

    /// A document if it has a file, else a folder. The caller has checked the name.
    pub fn add(&self, folder: &Lineage, name: String, file: Option<File>) -> Result<Entry> {
        self.insert(folder, Entry::new(self.tx, folder.id(), name, file))
    }

    pub fn insert(&self, folder: &Lineage, mut entry: Entry) -> Result<Entry> {
        self.require_unlocked(&folder.chain())?;
        self.store(&mut entry)?;
        self.permit.count_entry(self.tx)?;
        self.tell(EventType::EntryCreated, entry.event(&folder.chain(), None)).map(|()| entry)
    }

    /// Writes an entry, new or not, that the caller has checked. It writes no event.
    pub fn store(&self, entry: &mut Entry) -> Result<()> {
        // The versions beneath one document need names that differ.
        entry.name_key =
            if entry.is_kept_version() { format!("/{}", entry.version) } else { folded(&entry.name) };
        let Entry {
            id, name, name_key, created_at, updated_at, version, version_of, metadata, drive, ..
        } = &*entry;
        let (file, bin) = (entry.file.as_ref().map(|file| file.id), entry.binned.as_ref());
        // Every list goes by kind, and so passes over a hidden file.
        let kind = if entry.is_hidden() { "hidden" } else { entry.kind.name() };
        self.tx.submit(
            "INSERT INTO entries (id, area_id, parent_id, kind, name, name_key, plain_name, natural_key, file_id, size, created_at,
                                  updated_at, binned_at, binned_by, binned_path, version, version_of, metadata, terms,
                                  modified_at, properties, hidden_until, mark, marked_until)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21, ?22, ?23, ?24)
             ON CONFLICT (id) DO UPDATE SET parent_id = ?3, kind = ?4, name = ?5, name_key = ?6, plain_name = ?7, natural_key = ?8,
                 file_id = ?9, size = ?10, updated_at = ?12, binned_at = ?13, binned_by = ?14, binned_path = ?15,
                 version = ?16, version_of = ?17, metadata = ?18, terms = ?19,
                 modified_at = ?20, properties = ?21, hidden_until = ?22, mark = ?23, marked_until = ?24",
            params![id, self.id, self.key(entry.parent), kind, name, name_key, plain(name), natural_key(name), file, entry.size(),
                    created_at, updated_at, bin.map(|bin| bin.at), bin.map(|bin| &bin.by), bin.map(|bin| &bin.path),
                    version, version_of, metadata.0.as_ref().filter(|_| file.is_none()), metadata.terms()?,
                    drive.modified, drive.properties, drive.hidden_until, drive.mark.map(|it| it.0), drive.mark.map(|it| it.1)],
        )?;
        self.mirror_in_file(entry)
    }

    /// Makes it an earlier version of `document`, or with `None` a document of its own again.
    pub fn set_version_of(&self, entry: &mut Entry, document: Option<Uuid>, version: u64) -> Result<()> {
        (entry.version_of, entry.version) = (document, version);
        entry.file.iter().try_for_each(|file| files::set_version_of(self.tx, self.proof, file.id, document))
    }

    /// For an entry that leaves its place. A lock is on a place, and does not go along.
    pub fn vacate(&self, entry: &Entry, folder: &Lineage) -> Result<()> {
        let entry = folder.with(entry.clone());
        self.require_free_to_leave(&entry)?;
        end_locks(self.tx, self.locks_within(&entry)?.iter().filter(|lock| !lock.is_carried))
    }

    pub fn binner(&self) -> Binner<'_, 'a> {
        let (tenant, holder, actor) = (self.permit.tenant(), self.permit.holder(), self.permit.actor());
        Binner { tx: self.tx, tree: self, tenant, holder, actor, at: self.binning_time() }
    }

    pub fn tell(&self, kind: EventType, event: Event<'_>) -> Result<()> {
        self.permit.tell(self.tx, kind, event)
    }

    /// A download takes its name from the file, and a copy its metadata.
    fn mirror_in_file(&self, entry: &mut Entry) -> Result<()> {
        let Some(file) = &mut entry.file else { return Ok(()) };
        if file.name != entry.name {
            files::rename(self.tx, self.proof, file, FileName::typed(&entry.name)?)?;
        }
        files::annotate(self.tx, self.proof, file, entry.metadata.clone()).map(drop)
    }
}
