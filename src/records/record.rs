//! One record's rows.

use std::collections::{BTreeMap, HashMap};

use uuid::Uuid;

use super::types::Schema;
use super::{FILES_PER_RECORD, Target};
use crate::access::Permit;
use crate::clock::Time;
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::files::{self, File};
use crate::settings::Settings;

/// A record that was never written is the default one.
#[derive(Debug, Default)]
pub(super) struct Record {
    pub tenant: Uuid,
    pub kind: String,
    pub id: String,
    pub revision: u64,
    pub created_at: Option<Time>,
    pub data: Option<String>,
    /// No list is empty. The derived flags are computed from these, so they cannot drift.
    pub fields: BTreeMap<String, Vec<File>>,
}

impl Record {
    pub fn load(tx: &Tx<'_>, target: &Target) -> Result<Self> {
        let mut records =
            Self::load_many(tx, target.caller.tenant(), &target.kind, std::slice::from_ref(&target.id))?;
        Ok(records.pop().unwrap_or_default())
    }

    /// For a change: writers of one record take turns, and none touches a tracked one.
    pub fn lock(tx: &Tx<'_>, target: &Target) -> Result<(Self, Schema)> {
        Self::take_turn(tx, target)?;
        Self::preview(tx, target)
    }

    /// A file of a column that is no longer tracked can be removed while other columns still are.
    pub fn lock_to_remove(tx: &Tx<'_>, target: &Target, file: Uuid) -> Result<Self> {
        if !tx.exists("SELECT 1 FROM record_files WHERE file_id = ?1 AND column_id IS NULL", params![file])? {
            return Ok(Self::lock(tx, target)?.0);
        }
        Self::take_turn(tx, target)?;
        Self::load_matching(tx, target)
    }

    fn take_turn(tx: &Tx<'_>, target: &Target) -> Result<()> {
        tx.lock(&format!("record/{}/{}/{}", target.caller.tenant(), target.kind, target.id))
    }

    fn load_matching(tx: &Tx<'_>, target: &Target) -> Result<Self> {
        let record = Self::load(tx, target)?;
        target.precondition.check(&record.etag(), record.revision > 0)?;
        Ok(record)
    }

    /// What `lock` would find, for the checks that come before any bytes.
    pub fn preview(tx: &Tx<'_>, target: &Target) -> Result<(Self, Schema)> {
        let schema = Schema::load(tx, &target.kind)?;
        schema.require_writable()?;
        Ok((Self::load_matching(tx, target)?, schema))
    }

    pub fn load_many(tx: &Tx<'_>, tenant: Uuid, kind: &str, ids: &[String]) -> Result<Vec<Self>> {
        let blank = |id: &String| {
            (id.clone(), Self { tenant, kind: kind.to_owned(), id: id.clone(), ..Self::default() })
        };
        let mut records: HashMap<String, Self> = ids.iter().map(blank).collect();
        let rows: Vec<(String, u64, Time, Option<String>)> = tx.all(
            "SELECT id, revision, created_at, data FROM records WHERE tenant_id = ?1 AND type = ?2 AND id IN rarray(?3)",
            params![tenant, kind, ids],
        )?;
        for (id, revision, created_at, data) in rows {
            let record = records.entry(id).or_default();
            (record.revision, record.created_at, record.data) = (revision, Some(created_at), data);
        }
        let sql = format!(
            "SELECT r.record_id, r.field, {} FROM record_files r JOIN files f ON f.id = r.file_id
             WHERE r.tenant_id = ?1 AND r.type = ?2 AND r.record_id IN rarray(?3) ORDER BY r.record_id, r.field, r.position",
            files::COLUMNS
        );
        for (id, field, file) in tx.all::<(String, String, File)>(&sql, params![tenant, kind, ids])? {
            records.entry(id).or_default().fields.entry(field).or_default().push(file);
        }
        Ok(ids.iter().filter_map(|id| records.remove(id)).collect())
    }

    /// Roughly the bytes that it takes in an answer.
    pub fn weight(&self) -> usize {
        self.data.as_ref().map_or(0, String::len) + 512 * self.files().count()
    }

    pub fn files_in(&self, field: &str) -> &[File] {
        self.fields.get(field).map_or(&[], Vec::as_slice)
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.fields.values().flatten()
    }

    /// The file and its field, if the record holds it where the permit reaches.
    pub fn file(&self, permit: &Permit, id: Uuid) -> Result<(&str, &File)> {
        let mut covered = self.fields.iter().filter(|(field, _)| permit.covers_field(field));
        covered
            .find_map(|(field, files)| Some((field.as_str(), files.iter().find(|file| file.id == id)?)))
            .ok_or_else(Error::not_found)
    }

    /// The hash tells a record from an earlier one of the same name that reached the same revision.
    pub fn etag(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.created_at.map_or(0, |time| time.0).to_le_bytes());
        for (field, files) in &self.fields {
            files
                .iter()
                .fold(hasher.update(field.as_bytes()), |hasher, file| hasher.update(file.id.as_bytes()));
        }
        format!("\"{}-{:.12}\"", self.revision, hasher.finalize().to_hex())
    }

    /// Refuses counts past the field's or the record's limit. Lists that do not grow always pass.
    pub fn check_counts(
        &self,
        schema: &Schema,
        settings: &Settings,
        counts: &BTreeMap<String, usize>,
    ) -> Result<()> {
        let before = self.files().count();
        let mut total = before;
        for (field, &count) in counts {
            let held = self.files_in(field).len();
            total = total - held + count;
            if count > held
                && let Some(limit) = schema.rules(field)?.max_files.filter(|limit| count as u64 > *limit)
            {
                return Err(Code::TooManyFiles
                    .because(format!("The field `{field}` holds at most {limit} file(s)."))
                    .at(field));
            }
        }
        let limit = settings.integer(&FILES_PER_RECORD);
        if total > before && total as u64 > limit {
            return Err(Code::TooManyFiles
                .because(format!("A record holds at most {limit} files. Delete some first.")));
        }
        Ok(())
    }

    /// Appends references to a field. It changes no state.
    pub fn link(&self, tx: &Tx<'_>, field: &str, file: Uuid) -> Result<()> {
        tx.submit(
            "INSERT INTO record_files (file_id, tenant_id, type, record_id, field, position)
             SELECT ?1, ?2, ?3, ?4, ?5, COALESCE(MAX(position), 0) + 1 FROM record_files
             WHERE tenant_id = ?2 AND type = ?3 AND record_id = ?4 AND field = ?5",
            params![file, self.tenant, self.kind, self.id, field],
        )
    }

    /// Drops references. It changes no state.
    pub fn unlink(&self, tx: &Tx<'_>, files: &[Uuid]) -> Result<()> {
        let sql = "DELETE FROM record_files WHERE file_id IN rarray(?1)";
        if files.is_empty() { Ok(()) } else { tx.submit(sql, params![files]) }
    }

    /// Stores `data` under the next revision.
    pub fn touch(&self, tx: &Tx<'_>) -> Result<()> {
        tx.submit(
            "INSERT INTO records (tenant_id, type, id, revision, created_at, data) VALUES (?1, ?2, ?3, 1, ?4, ?5)
             ON CONFLICT (tenant_id, type, id) DO UPDATE SET revision = records.revision + 1, data = excluded.data",
            params![self.tenant, self.kind, self.id, tx.now, self.data],
        )
    }
}
