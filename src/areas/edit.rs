//! Changing one area's tree. It takes a permit for a change, and the area's lock.

use std::ops::Deref;

use uuid::Uuid;

use super::Allowed;
use super::entry::{Binned, Entry, EntryKind};
use super::scoped::Scoped;
use super::tree::Lineage;
use crate::access::{Changes, MayChange, to};
use crate::db::{Tx, params};
use crate::error::Result;
use crate::events::{Event, EventType};
use crate::files::{self, File};
use crate::media::FileName;
use crate::media::name::folded;
use crate::tenants;

pub(super) struct Edit<'a> {
    pub tx: &'a Tx<'a>,
    proof: MayChange,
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
        let tenant = area.permit.tenant();
        tenants::write_in(tx, tenant)?;
        tx.lock_shared(&lock_name(tenant, &area.name))?;
        let tree = Scoped::read(tx, area)?;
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
    pub fn insert(
        &self,
        folder: &Lineage,
        name: String,
        file: Option<File>,
        binned: Option<Binned>,
    ) -> Result<Entry> {
        let (id, now, name_key) = (self.tx.new_id(), self.tx.now, folded(&name));
        let kind = if file.is_some() { EntryKind::Document } else { EntryKind::Folder };
        let mut entry = Entry {
            id,
            parent: folder.id(),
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
            params![id, self.id, self.key(folder.id()), kind, entry.name, entry.name_key, file, entry.size(), now,
                    bin.map(|bin| bin.at), bin.map(|bin| &bin.by), bin.map(|bin| &bin.path)],
        )?;
        self.name_its_file(&mut entry)?;
        self.permit.count_entry(self.tx)?;
        // What starts in the bin is replaced content, which `entry.replaced` tells of.
        if entry.binned.is_none() {
            self.tell(EventType::EntryCreated, entry.event(&folder.chain(), None))?;
        }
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

    pub fn tell(&self, kind: EventType, event: Event<'_>) -> Result<()> {
        self.permit.tell(self.tx, kind, event)
    }

    /// A download takes its name from the file.
    fn name_its_file(&self, entry: &mut Entry) -> Result<()> {
        match &mut entry.file {
            Some(file) if file.name != entry.name => {
                files::rename(self.tx, self.proof, file, FileName::typed(&entry.name)?)
            }
            _ => Ok(()),
        }
    }
}
