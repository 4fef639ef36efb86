//! One record's rows.

use std::collections::{BTreeMap, HashMap};

use uuid::Uuid;

use super::types::Schema;
use super::{FILES_PER_RECORD, Target};
use crate::access::InScope;
use crate::clock::Time;
use crate::db::{ReadTx, params};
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
    /// By file. They order a field, and may have gaps.
    pub positions: HashMap<Uuid, i64>,
}

impl Record {
    pub fn load(tx: &ReadTx<'_>, target: &Target) -> Result<Self> {
        let mut records =
            Self::load_many(tx, target.caller.tenant(), &target.kind, std::slice::from_ref(&target.id))?;
        Ok(records.pop().unwrap_or_default())
    }

    pub fn load_matching(tx: &ReadTx<'_>, target: &Target) -> Result<Self> {
        let record = Self::load(tx, target)?;
        target.precondition.check(&record.etag(), record.revision > 0)?;
        Ok(record)
    }

    /// What `Edit::lock` would find, for the checks that come before any bytes.
    pub fn preview(tx: &ReadTx<'_>, target: &Target) -> Result<(Self, Schema)> {
        let (schema, record) = (Schema::ask(tx, &target.kind)?, Self::load(tx, target)?);
        let schema = schema()?;
        schema.require_writable()?;
        target.precondition.check(&record.etag(), record.revision > 0)?;
        Ok((record, schema))
    }

    pub fn load_many(tx: &ReadTx<'_>, tenant: Uuid, kind: &str, ids: &[String]) -> Result<Vec<Self>> {
        let blank = |id: &String| {
            (id.clone(), Self { tenant, kind: kind.to_owned(), id: id.clone(), ..Self::default() })
        };
        let mut records: HashMap<String, Self> = ids.iter().map(blank).collect();
        let values = params![tenant, kind, ids];
        let rows = "SELECT id, revision, created_at, data FROM records WHERE tenant_id = ?1 AND type = ?2 AND id IN rarray(?3)";
        let files = format!(
            "SELECT r.record_id, r.field, r.position, {} FROM record_files r JOIN files f ON f.id = r.file_id
             WHERE r.tenant_id = ?1 AND r.type = ?2 AND r.record_id IN rarray(?3) ORDER BY r.record_id, r.field, r.position",
            files::COLUMNS
        );
        let (rows, files) = (tx.ask(rows, values)?, tx.ask(&files, values)?);
        for (id, revision, created_at, data) in rows.all::<(String, u64, Time, Option<String>)>()? {
            let record = records.entry(id).or_default();
            (record.revision, record.created_at, record.data) = (revision, Some(created_at), data);
        }
        for (id, field, position, file) in files.all::<(String, String, i64, File)>()? {
            let record = records.entry(id).or_default();
            record.positions.insert(file.id, position);
            record.fields.entry(field).or_default().push(file);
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

    pub fn position_of(&self, file: &File) -> i64 {
        self.positions.get(&file.id).copied().unwrap_or_default()
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.fields.values().flatten()
    }

    /// The file and its field, if the record holds it where the permit reaches.
    pub fn file(&self, permit: &InScope, id: Uuid) -> Result<(&str, &File)> {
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
}
