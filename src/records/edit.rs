//! Changing one record's rows. It takes a permit for a change, and writers of a record take turns.

use std::ops::Deref;

use uuid::Uuid;

use super::Target;
use super::record::Record;
use super::types::Schema;
use crate::access::{Changes, Permit};
use crate::db::{Tx, params};
use crate::error::Result;

/// A locked record, as it was when it was locked.
pub(super) struct Edit<'a> {
    tx: &'a Tx<'a>,
    record: Record,
}

impl<'a> Edit<'a> {
    /// Refuses a tracked record.
    pub fn lock(tx: &'a Tx<'a>, _: &Permit<impl Changes>, target: &Target) -> Result<(Self, Schema)> {
        take_turn(tx, target)?;
        Record::preview(tx, target).map(|(record, schema)| (Self { tx, record }, schema))
    }

    /// A file of a column that is no longer tracked can be removed while other columns still are.
    pub fn lock_to_remove(
        tx: &'a Tx<'a>,
        permit: &Permit<impl Changes>,
        target: &Target,
        file: Uuid,
    ) -> Result<Self> {
        if !tx.exists("SELECT 1 FROM record_files WHERE file_id = ?1 AND column_id IS NULL", params![file])? {
            return Ok(Self::lock(tx, permit, target)?.0);
        }
        take_turn(tx, target)?;
        Record::load_matching(tx, target).map(|record| Self { tx, record })
    }

    /// Appends references to a field. It changes no state.
    pub fn link(&self, field: &str, file: Uuid) -> Result<()> {
        self.tx.submit(
            "INSERT INTO record_files (file_id, tenant_id, type, record_id, field, position)
             SELECT ?1, ?2, ?3, ?4, ?5, COALESCE(MAX(position), 0) + 1 FROM record_files
             WHERE tenant_id = ?2 AND type = ?3 AND record_id = ?4 AND field = ?5",
            params![file, self.tenant, self.kind, self.id, field],
        )
    }

    /// Drops references. It changes no state.
    pub fn unlink(&self, files: &[Uuid]) -> Result<()> {
        let sql = "DELETE FROM record_files WHERE file_id IN rarray(?1)";
        if files.is_empty() { Ok(()) } else { self.tx.submit(sql, params![files]) }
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
        )
    }

    /// Returns the files that it held.
    pub fn delete(self) -> Result<Vec<Uuid>> {
        let held: Vec<Uuid> = self.files().map(|file| file.id).collect();
        self.unlink(&held)?;
        let sql = "DELETE FROM records WHERE tenant_id = ?1 AND type = ?2 AND id = ?3";
        self.tx.submit(sql, params![self.tenant, self.kind, self.id]).map(|()| held)
    }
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
