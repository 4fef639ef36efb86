//! How a caller sees a record, and reaches its files.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use uuid::Uuid;

use super::record::Record;
use super::types::{FieldRules, Schema};
use super::{Records, Target};
use crate::access::{InScope, Right, to};
use crate::clock::Time;
use crate::db::{ReadTx, params};
use crate::error::{Error, Result};
use crate::files::{self, File, FileView, Readable};
use crate::label;

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Record)]
pub(crate) struct RecordView {
    r#type: String,
    pub id: String,
    /// 0 until the record is first written. Every change adds 1.
    revision: u64,
    /// The same as the `ETag` header. Send it as `If-Match` to save only if nothing has changed.
    pub etag: String,
    #[schema(value_type = Option<Object>)]
    pub data: Option<Box<RawValue>>,
    fields: BTreeMap<String, FieldView>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Field)]
struct FieldView {
    present: bool,
    count: usize,
    bytes: u64,
    files: Vec<FileView>,
    /// Null unless the type declares the field.
    rules: Option<FieldRules>,
}

impl RecordView {
    pub fn files(&self) -> impl Iterator<Item = &FileView> {
        self.fields.values().flat_map(|field| &field.files)
    }
}

impl Record {
    /// A permit to read some fields shows those alone, and no data.
    pub fn view(&self, permit: &InScope, schema: &Schema) -> Result<RecordView> {
        self.view_with(permit, schema, |_| false)
    }

    /// The same with the fields that a save has just written, whether or not its caller can read them.
    pub fn view_with(
        &self,
        permit: &InScope,
        schema: &Schema,
        is_written: impl Fn(&str) -> bool,
    ) -> Result<RecordView> {
        let declared = schema.fields.iter().flat_map(BTreeMap::keys);
        let is_shown = |field: &&String| permit.at_field(field).has(Right::Read) || is_written(field);
        let fields = declared.chain(self.fields.keys()).filter(is_shown).map(|field| {
            let files = self.files_in(field);
            let view = FieldView {
                present: !files.is_empty(),
                count: files.len(),
                bytes: files.iter().map(|file| file.size).sum(),
                files: files.iter().map(|file| view_file(permit, file)).collect(),
                rules: schema.fields.as_ref().and_then(|fields| fields.get(field).cloned()),
            };
            (field.clone(), view)
        });
        let data = self
            .data
            .as_deref()
            .filter(|_| permit.at_whole().has(Right::Read) && !permit.is_visitor())
            .map(serde_json::from_str)
            .transpose()?;
        Ok(RecordView {
            r#type: self.kind.clone(),
            id: self.id.clone(),
            revision: self.revision,
            etag: self.etag(),
            data,
            fields: fields.collect(),
        })
    }
}

pub(super) fn view_file(permit: &InScope, file: &File) -> FileView {
    file.served_at(permit, format_args!("files/{}", file.id))
}

/// For the answer to a change, by one who may not be able to read the field: of another's file, it
/// leaves only what the request itself said.
pub(super) fn as_known_to(permit: &InScope, file: File, sent_name: Option<&str>, now: Time) -> File {
    if may_know(permit, &file) {
        return file;
    }
    let (name, (media_type, size, blake3, uploader, metadata, traits)) =
        (sent_name.unwrap_or_default().to_owned(), Default::default());
    File { name, media_type, size, blake3, uploader, metadata, traits, created_at: now, ..file }
}

pub(super) fn may_know(permit: &InScope, file: &File) -> bool {
    permit.at_field(file.field.as_deref().unwrap_or_default()).has(Right::Read) || file.was_sent_by(permit)
}

fn held_file(tx: &ReadTx<'_>, target: &Target, id: Uuid) -> Result<Option<File>> {
    let sql = format!(
        "SELECT {} FROM record_files r JOIN files f ON f.id = r.file_id
         WHERE r.file_id = ?1 AND r.tenant_id = ?2 AND r.type = ?3 AND r.record_id = ?4",
        files::COLUMNS
    );
    tx.first(&sql, params![id, target.caller.tenant(), target.kind, target.id])
}

impl Records {
    pub async fn get(&self, target: Target) -> Result<RecordView> {
        let permit = target.permit::<to::Read>()?;
        self.db
            .snapshot(move |tx| Record::load(tx, &target)?.view(&permit, &Schema::load(tx, &target.kind)?))
            .await
    }

    pub async fn open(&self, target: Target, file: Uuid) -> Result<Readable> {
        let permit = target.permit::<to::Read>()?;
        let file = self.db.lookup(move |tx| held_file(tx, &target, file)).await?;
        Readable::new(&permit, file.ok_or_else(Error::not_found)?)
    }

    pub async fn describe(&self, target: Target, file: Uuid) -> Result<FileView> {
        let permit = target.permit::<to::Read>()?;
        Ok(view_file(&permit, &*self.open(target, file).await?))
    }

    pub async fn open_first(&self, target: Target, field: &str) -> Result<Readable> {
        let permit = target.permit::<to::Read>()?;
        let sql = format!(
            "SELECT {} FROM record_files r JOIN files f ON f.id = r.file_id
             WHERE r.tenant_id = ?1 AND r.type = ?2 AND r.record_id = ?3 AND r.field = ?4
             ORDER BY r.position LIMIT 1",
            files::COLUMNS
        );
        let field =
            label::check("field", field).map(|()| field.to_owned()).map_err(|_| Error::not_found())?;
        let first = move |tx: &ReadTx<'_>| {
            tx.first(&sql, params![target.caller.tenant(), target.kind, target.id, field])
        };
        Readable::new(&permit, self.db.lookup(first).await?.ok_or_else(Error::not_found)?)
    }
}
