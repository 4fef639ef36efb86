//! Changing one record's rows, each with its event. It takes a permit for a change, and writers of a record take turns.

use std::collections::HashSet;
use std::ops::Deref;

use uuid::Uuid;

use super::Target;
use super::record::Record;
use super::types::Schema;
use crate::access::{Changes, InScope, MayChange, Permit, shares};
use crate::db::{Tx, params};
use crate::error::Result;
use crate::events::{Event, EventType, Previous};
use crate::files::{self, File};
use crate::media::FileName;

/// A locked record, as it was when it was locked.
pub(super) struct Edit<'a> {
    tx: &'a Tx<'a>,
    permit: &'a InScope,
    proof: MayChange,
    record: Record,
}

impl<'a> Edit<'a> {
    /// Refuses a tracked record.
    pub fn lock(tx: &'a Tx<'a>, permit: &'a Permit<impl Changes>, target: &Target) -> Result<(Self, Schema)> {
        take_turn(tx, target)?;
        Record::preview(tx, target)
            .map(|(record, schema)| (Self { tx, permit, proof: permit.may_change(), record }, schema))
    }

    /// A file of a column that is no longer tracked can be removed while other columns still are.
    pub fn lock_to_remove(
        tx: &'a Tx<'a>,
        permit: &'a Permit<impl Changes>,
        target: &Target,
        file: Uuid,
    ) -> Result<Self> {
        take_turn(tx, target)?;
        let is_own =
            tx.ask("SELECT 1 FROM record_files WHERE file_id = ?1 AND column_id IS NULL", params![file])?;
        let record = Record::load_matching(tx, target);
        if is_own.first::<u64>()?.is_none() {
            Schema::load(tx, &target.kind)?.require_writable()?;
        }
        Ok(Self { tx, permit, proof: permit.may_change(), record: record? })
    }

    /// Adds a reference. It changes no state.
    pub fn link(&self, file: &File, field: &str, position: i64) -> Result<()> {
        self.tx.submit(
            "INSERT INTO record_files (file_id, tenant_id, type, record_id, field, position) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            params![file.id, self.tenant, self.kind, self.id, field, position],
        )?;
        self.tell(EventType::FileAttached, about(file, field, position))
    }

    /// Drops the references to those of `files` that it holds. It changes no state.
    pub fn unlink(&self, files: &[Uuid]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        self.tx.submit("DELETE FROM record_files WHERE file_id IN rarray(?1)", params![files])?;
        let gone: HashSet<&Uuid> = files.iter().collect();
        for (field, held) in &self.fields {
            for file in held.iter().filter(|file| gone.contains(&file.id)) {
                self.tell(EventType::FileDetached, about(file, field, self.position_of(file)))?;
            }
        }
        Ok(())
    }

    /// Gives a file that it holds a name, a patch to its metadata, or a place. What stays the same is no event.
    pub fn update(
        &self,
        id: Uuid,
        name: Option<FileName>,
        patch: Option<&serde_json::Value>,
        place: Option<(&str, i64)>,
    ) -> Result<File> {
        let (old_field, old) = self.file(self.permit, id)?;
        let (old_place, mut file) = ((old_field, self.position_of(old)), old.clone());
        let (field, position) = place.unwrap_or(old_place);
        name.map(|name| files::rename(self.tx, self.proof, &mut file, name)).transpose()?;
        let is_annotated = files::annotate(self.tx, self.proof, &mut file, old.metadata.patched(patch)?)?;
        if (field, position) != old_place {
            let sql = "UPDATE record_files SET field = ?2, position = ?3 WHERE file_id = ?1";
            self.tx.submit(sql, params![id, field, position])?;
            files::move_to_field(self.tx, self.proof, &file, field)?;
        } else if file.name == old.name && !is_annotated {
            return Ok(file);
        }
        let mut event = Event { previous_name: Some(&old.name), ..about(&file, field, position) };
        event.facts.previous = Some(Previous::Field { field: old_field.to_owned(), position: old_place.1 });
        self.tell(EventType::FileUpdated, event).map(|()| file)
    }

    /// Moves on to the next revision.
    pub fn touch(&self) -> Result<()> {
        self.store(self.data.as_deref())
    }

    /// The same with other data.
    pub fn store(&self, data: Option<&str>) -> Result<()> {
        self.tx.submit(
            "INSERT INTO records (tenant_id, type, id, revision, created_at, data) VALUES (?1, ?2, ?3, 1, ?4, ?5)
             ON CONFLICT (tenant_id, type, id) DO UPDATE SET revision = records.revision + 1, data = excluded.data",
            params![self.tenant, self.kind, self.id, self.tx.now, data],
        )?;
        if data == self.data.as_deref() {
            Ok(())
        } else {
            self.tell(EventType::RecordUpdated, Event::default())
        }
    }

    /// Returns the files that it held.
    pub fn delete(self) -> Result<Vec<Uuid>> {
        let held: Vec<Uuid> = self.files().map(|file| file.id).collect();
        self.unlink(&held)?;
        if self.revision > 0 || !held.is_empty() {
            self.tell(EventType::RecordDeleted, Event::default())?;
        }
        shares::end_within(self.tx, self.permit)?;
        let sql = "DELETE FROM records WHERE tenant_id = ?1 AND type = ?2 AND id = ?3";
        self.tx.submit(sql, params![self.tenant, self.kind, self.id]).map(|()| held)
    }

    /// With the revision that this change makes.
    fn tell(&self, kind: EventType, mut event: Event<'_>) -> Result<()> {
        event.facts.revision = Some(self.revision + 1);
        self.permit.tell(self.tx, kind, event)
    }
}

fn about<'a>(file: &'a File, field: &'a str, position: i64) -> Event<'a> {
    let (subject, name) = (Some(file.id), Some(file.name.as_str()));
    Event { subject, name, field: Some(field), position: Some(position), ..Event::default() }
}

impl Deref for Edit<'_> {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

fn take_turn(tx: &Tx<'_>, target: &Target) -> Result<()> {
    tx.lock(&format!("record/{}/{}/{}", target.caller.tenant(), target.kind, target.id))
}
