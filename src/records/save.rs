//! A save: a record's data and its lists of files, changed in one transaction.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::edit::Edit;
use super::read::{RecordView, as_known_to, may_know};
use super::record::Record;
use super::sources::Item;
use super::types::Schema;
use super::{Records, Target};
use crate::access::{InScope, Permit, Right, to};
use crate::db::{Coming, ReadTx, Tx};
use crate::error::{Code, Result};
use crate::files::{self, Destination, File, IdempotencyKey, Slot, Slots, Writer, Written};
use crate::media::FileName;
use crate::settings::Settings;
use crate::{json, label};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Save {
    /// A JSON Merge Patch. `null` removes all data.
    #[serde(
        default,
        deserialize_with = "crate::json::even_if_null",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<Object>)]
    data: Option<Value>,
    /// A field that is named becomes exactly that list, `null` clears it, and the others stay.
    #[serde(default)]
    files: BTreeMap<String, Option<Vec<Item>>>,
}

impl Save {
    fn items(&self) -> impl Iterator<Item = (&String, &Item)> {
        self.files.iter().flat_map(|(field, items)| items.iter().flatten().map(move |item| (field, item)))
    }

    /// Applies every rule that needs no new bytes, and returns the files that the save lets go.
    /// It runs before the sources are prepared, and again under the record's lock.
    fn check(
        &self,
        permit: &InScope,
        record: &Record,
        schema: &Schema,
        settings: &Settings,
    ) -> Result<Vec<File>> {
        let mut kept = HashSet::new();
        for (field, item) in self.items() {
            item.name()
                .and_then(|_| self.check_kept(item, field, permit, record, schema, &mut kept))
                .map_err(|error| error.at(field))?;
        }
        let mut dropped = Vec::new();
        for (field, items) in &self.files {
            label::check("field", field)?;
            permit.require_field(field).map_err(|error| error.at(field))?;
            if record.files_in(field).is_empty() {
                schema.rules(field)?;
            }
            let gone: Vec<&File> =
                record.files_in(field).iter().filter(|file| !kept.contains(&file.id)).collect();
            // Replacing a file is writing. Leaving fewer than before is deleting.
            if gone.len() > items.iter().flatten().filter(|item| item.keep.is_none()).count() {
                permit.at_field(field).require(Right::Delete).map_err(|error| error.at(field))?;
            }
            dropped.extend(gone.into_iter().cloned());
        }
        let counts =
            self.files.iter().map(|(field, items)| (field.clone(), items.as_ref().map_or(0, Vec::len)));
        record.check_counts(schema, settings, &counts.collect())?;
        self.merged_data(record)?;
        Ok(dropped)
    }

    fn check_kept(
        &self,
        item: &Item,
        field: &str,
        permit: &InScope,
        record: &Record,
        schema: &Schema,
        kept: &mut HashSet<Uuid>,
    ) -> Result<()> {
        let Some(id) = item.keep else { return Ok(()) };
        let (current, file) = record.file(permit, id).map_err(|_| {
            Code::NotFound
                .because("The record does not hold the file to keep. It may have been deleted meanwhile.")
        })?;
        if !kept.insert(id) || !self.files.contains_key(current) {
            return Err(Code::InvalidValue.because(format!(
                "A file stands in one place only, and {id} would stand in `{current}` as well. Use `copy` for a second one."
            )));
        }
        if current == field {
            return Ok(());
        }
        permit.at_field(field).require_no_gain(permit.at_field(current))?;
        schema.slot(field)?.rules.check_unchanged(file).map_err(|error| match may_know(permit, file) {
            true => error,
            false => Code::InvalidValue.because("The field does not take this file."),
        })
    }

    fn merged_data(&self, record: &Record) -> Result<Option<String>> {
        let patch = match &self.data {
            None => return Ok(record.data.clone()),
            Some(Value::Null) => return Ok(None),
            Some(patch @ Value::Object(_)) => patch,
            Some(_) => {
                return Err(Code::InvalidValue
                    .because("`data` is an object, or null to remove it.")
                    .at("data"));
            }
        };
        let mut data = record.data.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default();
        json_patch::merge(&mut data, patch);
        let data = data.to_string();
        json::check_limits(data.as_bytes()).map_err(|error| error.at("data"))?;
        Ok(Some(data))
    }

    /// `new` has one file for each item that is not kept, in the order of `items`.
    fn apply(
        &self,
        tx: &Tx<'_>,
        permit: &Permit<to::Change>,
        record: &Edit<'_>,
        dropped: &[File],
        new: &[File],
    ) -> Result<()> {
        record.unlink(&files::ids(dropped))?;
        files::detach(tx, permit, &files::ids(dropped), "left out of a save")?;

        let mut fresh = new.iter();
        for (field, items) in &self.files {
            let mut position = 0;
            for item in items.iter().flatten() {
                position += 1;
                let Some(id) = item.keep else {
                    fresh.next().map(|file| record.link(file, field, position)).transpose()?;
                    continue;
                };
                // It keeps its position where the order allows, so that only what moves has an event.
                if let (current, file) = record.file(permit, id)?
                    && current == field
                {
                    position = position.max(record.position_of(file));
                }
                record.update(id, item.name()?, item.metadata.as_ref(), Some((field, position)))?;
            }
        }
        files::attach(tx, permit, &files::ids(new), "saved")?;
        record.store(self.merged_data(record)?.as_deref())
    }
}

impl Records {
    /// Answers with the record, as far as the caller may read it.
    pub async fn save(
        &self,
        target: Target,
        save: Save,
        key: Option<IdempotencyKey>,
    ) -> Result<Written<RecordView>> {
        let only_clears = save.data.is_none() && save.items().next().is_none() && !save.files.is_empty();
        let permit = match target.permit::<to::Delete>() {
            Ok(permit) if only_clears => permit.for_change(),
            _ => target.permit::<to::Write>()?.for_change(),
        };
        if save.data.is_some() {
            permit
                .require_whole()
                .and_then(|()| permit.refuse_visitor("a record's data"))
                .map_err(|error| error.at("data"))?;
        }
        let mut wanted = Vec::new();
        for (field, item) in save.items() {
            wanted.extend(item.new_file(&target, field).map_err(|error| error.at(field))?);
        }
        let summary = if key.is_some() { serde_json::to_value(&save)? } else { Value::Null };
        let mut sources = self.ingest.sources(&permit, wanted, summary);

        let (writer, save) = (Writer::to(&permit), Arc::new(save));
        let check = move |tx: &ReadTx<'_>, settings: &Coming<'_, Settings>, _| {
            let (record, schema) = Record::preview(tx, &target)?;
            let frees =
                save.check(&permit, &record, &schema, settings.get()?)?.iter().map(|file| file.size).sum();
            let (target, permit, save) = (target.clone(), permit.clone(), save.clone());
            Ok(Saving { target, permit, save, schema, settings: settings.get()?.clone(), frees })
        };
        self.files.write(writer, &mut sources, key, check).await
    }
}

struct Saving {
    target: Target,
    permit: Permit<to::Change>,
    save: Arc<Save>,
    schema: Schema,
    settings: Settings,
    frees: u64,
}

impl Slots for Saving {
    fn admit(&mut self, field: Option<&str>) -> Result<Slot> {
        self.schema.slot(field.unwrap_or_default())
    }
}

impl Destination for Saving {
    type Answer = RecordView;

    fn frees(&self) -> u64 {
        self.frees
    }

    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<RecordView> {
        let Self { target, permit, save, settings, .. } = self;
        let (record, schema) = Edit::lock(tx, &permit, &target)?;
        let dropped = save.check(&permit, &record, &schema, &settings)?;
        save.apply(tx, &permit, &record, &dropped, new)?;

        let names: HashMap<_, _> =
            save.items().filter_map(|(_, item)| Some((item.keep?, item.name().ok()??))).collect();
        let mut saved = Record::load(tx, &target)?;
        for file in saved.fields.values_mut().flatten() {
            *file = as_known_to(&permit, file.clone(), names.get(&file.id).map(FileName::as_str), tx.now);
        }
        saved.view_with(&permit, &schema, |field| save.files.contains_key(field))
    }
}
