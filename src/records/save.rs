//! A save: a record's data and its lists of files, changed in one transaction.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::record::Record;
use super::sources::Item;
use super::types::Schema;
use super::{RecordView, Records, Target};
use crate::access::{Permit, Right};
use crate::db::Tx;
use crate::error::{Code, Result};
use crate::files::idempotency::{Attempt, IdempotencyKey};
use crate::files::{self, Batch, Budget, Cause, Destination, File, Wanted, Written};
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
        permit: &Permit,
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
                permit.require(Right::Delete).map_err(|error| error.at(field))?;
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
        permit: &Permit,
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
        if current == field { Ok(()) } else { schema.slot(field)?.rules.check(file) }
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
        permit: &Permit,
        mut record: Record,
        dropped: &[File],
        new: &[File],
    ) -> Result<()> {
        let actor = permit.actor();
        let named: Vec<Uuid> =
            self.files.keys().flat_map(|field| files::ids(record.files_in(field))).collect();
        record.unlink(tx, &named)?;
        files::detach(tx, &files::ids(dropped), Cause::new(&actor, "left out of a save"))?;
        let mut fresh = new.iter().map(|file| file.id);
        for (field, item) in self.items() {
            if let Some(id) = item.keep {
                let mut file = record.file(permit, id)?.1.clone();
                item.name()?.map(|name| files::rename(tx, &mut file, name)).transpose()?;
                files::move_to_field(tx, &file, field)?;
            }
            item.keep.or_else(|| fresh.next()).map(|id| record.link(tx, field, id)).transpose()?;
        }
        files::attach(tx, &files::ids(new), Cause::new(&actor, "saved"))?;
        record.data = self.merged_data(&record)?;
        record.touch(tx)
    }
}

impl Records {
    /// Answers with the record, as far as the caller may read it.
    pub async fn save(&self, target: Target, save: Save, key: Option<IdempotencyKey>) -> Result<Written> {
        let only_clears = save.data.is_none() && save.items().next().is_none() && !save.files.is_empty();
        let right =
            if only_clears && target.caller.can(Right::Delete) { Right::Delete } else { Right::Write };
        let permit = target.permit(right)?;
        if save.data.is_some() {
            permit.require_whole().map_err(|error| error.at("data"))?;
        }
        let attempt = key.map(|key| key.with_request(&save)).transpose()?;
        self.files.once(attempt.clone(), self.prepare_and_commit(target, permit, save, attempt)).await
    }

    async fn prepare_and_commit(
        &self,
        target: Target,
        permit: Permit,
        save: Save,
        attempt: Option<Attempt>,
    ) -> Result<Written> {
        let early = (self.files.clone(), target.clone(), permit.clone(), save.clone());
        let plan = move |tx: &Tx<'_>| {
            let (files, target, permit, save) = early;
            let ((record, schema), budget) =
                (Record::preview(tx, &target)?, Budget::load(tx, permit.tenant())?);
            let dropped = save.check(&permit, &record, &schema, &budget.settings)?;
            let mut wanted = Vec::new();
            for (field, item) in save.items() {
                if let Some(source) = item.source(tx, &files, &target).map_err(|error| error.at(field))? {
                    wanted.push(Wanted { source, name: item.name()?, slot: schema.slot(field)? });
                }
            }
            Ok((wanted, budget, dropped.iter().map(|file| file.size).sum()))
        };
        let (wanted, budget, freed) = self.files.db.snapshot(plan).await?;
        let settings = budget.settings.clone();
        let batch = Batch::new(&self.files, &permit, Destination::Holder(permit.holder().to_owned()), budget);
        batch.credit(freed);
        let commit = move |tx: &Tx<'_>, new: &[File]| -> Result<RecordView> {
            let (record, schema) = Record::lock(tx, &target)?;
            let dropped = save.check(&permit, &record, &schema, &settings)?;
            save.apply(tx, &permit, record, &dropped, new)?;
            // Without the right to read, a caller gets back only the lists that it has just written.
            let shown =
                if permit.can(Right::Read) { permit } else { permit.narrowed_to(save.files.into_keys()) };
            Record::load(tx, &target)?.view(&shown, &schema)
        };
        batch.save(wanted, attempt, commit).await
    }
}
