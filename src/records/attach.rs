//! Attaching a batch of uploaded files to a record.

use std::collections::BTreeMap;

use super::read::view_file;
use super::record::Record;
use super::types::Schema;
use super::{Records, Target};
use crate::access::{Permit, Right};
use crate::db::Tx;
use crate::error::Result;
use crate::files::idempotency::IdempotencyKey;
use crate::files::{
    self, Announced, Batch, Budget, Cause, Destination, File, Intake, Precondition, Rules, Written,
};
use crate::page::Items;
use crate::settings::Settings;

pub(crate) const DEFAULT_FIELD: &str = "file";

/// What a new file does in a field that takes one file and has one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum WhenFull {
    Replace,
    Refuse,
}

impl Records {
    /// All of the files or none. `field` overrides the names of a form's parts.
    pub async fn attach(
        &self,
        target: Target,
        field: Option<String>,
        intake: &mut dyn Intake,
        key: Option<IdempotencyKey>,
    ) -> Result<Written> {
        self.add(target, field, intake, key, WhenFull::Replace, |_, _| Ok(())).await
    }

    /// Like `attach`, but it never replaces a file. `also` runs last in the same transaction.
    pub async fn append(
        &self,
        target: Target,
        field: String,
        intake: &mut dyn Intake,
        also: impl FnOnce(&Tx<'_>, &[File]) -> Result<()> + Send + 'static,
    ) -> Result<Written> {
        self.add(target, Some(field), intake, None, WhenFull::Refuse, also).await
    }

    /// What each file has to pass, if `append` has room for `count` of them.
    pub async fn rules_to_append(&self, target: Target, field: String, count: usize) -> Result<Rules> {
        let permit = target.permit(Right::Write)?;
        let look = move |tx: &Tx<'_>| {
            let ((record, schema), settings) =
                (Record::preview(tx, &target)?, Settings::load(tx, permit.tenant())?);
            make_room(&permit, &record, &schema, &settings, &vec![field.clone(); count], WhenFull::Refuse)?;
            Ok(schema.slot(&field)?.rules)
        };
        self.files.db.read(look).await
    }

    async fn add(
        &self,
        target: Target,
        field: Option<String>,
        intake: &mut dyn Intake,
        key: Option<IdempotencyKey>,
        when_full: WhenFull,
        also: impl FnOnce(&Tx<'_>, &[File]) -> Result<()> + Send + 'static,
    ) -> Result<Written> {
        let permit = target.permit(Right::Write)?;
        let mut early = target.clone();
        if key.is_some() {
            // A repeat must get its first answer, although that attempt has changed the ETag.
            early.precondition = Precondition::default();
        }
        let preview = self
            .files
            .db
            .lookup(move |tx| Ok((Record::preview(tx, &early)?, Budget::load(tx, early.caller.tenant())?)));
        let ((record, schema), budget) = preview.await?;
        let settings = budget.settings.clone();
        let batch = Batch::new(&self.files, &permit, Destination::Holder(permit.holder().to_owned()), budget);

        // Which of them the form replaces is known only at its end, so the early check allows for all.
        let single = |held: &String| {
            field.as_ref().is_none_or(|field| field == held)
                && schema.rules(held).is_ok_and(|rules| rules.max_files == Some(1))
        };
        batch.credit(
            record.files().filter(|file| file.field.as_ref().is_some_and(single)).map(|file| file.size).sum(),
        );

        let (early_permit, early_settings, mut fields) = (permit.clone(), settings.clone(), Vec::new());
        let admit = move |announced: &Announced| {
            let part = announced.part.as_deref().map(|part| part.strip_suffix("[]").unwrap_or(part));
            let field = field.as_deref().or(part.filter(|part| !part.is_empty())).unwrap_or(DEFAULT_FIELD);
            early_permit.require_field(field)?;
            let slot = schema.slot(field)?;
            fields.push(field.to_owned());
            make_room(&early_permit, &record, &schema, &early_settings, &fields, when_full)?;
            Ok(slot)
        };

        batch
            .upload(intake, key, admit, move |tx, new| {
                let (record, schema) = Record::lock(tx, &target)?;
                let fields: Vec<String> = new.iter().filter_map(|file| file.field.clone()).collect();
                let replaced =
                    files::ids(&make_room(&permit, &record, &schema, &settings, &fields, when_full)?);
                let actor = permit.actor();
                record.unlink(tx, &replaced)?;
                files::detach(tx, &replaced, Cause::new(&actor, "replaced"))?;
                fields.iter().zip(new).try_for_each(|(field, file)| record.link(tx, field, file.id))?;
                files::attach(tx, &files::ids(new), Cause::new(&actor, "uploaded"))?;
                record.touch(tx)?;
                also(tx, new)?;
                Ok(Items { items: new.iter().map(|file| view_file(&permit, file)).collect() })
            })
            .await
    }
}

/// Checks that one new file fits into each of `fields`, and returns the files that they replace.
fn make_room(
    permit: &Permit,
    record: &Record,
    schema: &Schema,
    settings: &Settings,
    fields: &[String],
    when_full: WhenFull,
) -> Result<Vec<File>> {
    let (mut counts, mut replaced) = (BTreeMap::<String, usize>::new(), Vec::new());
    for field in fields {
        if !counts.contains_key(field) {
            let held = record.files_in(field);
            let replaces = schema.rules(field)?.max_files == Some(1) && when_full == WhenFull::Replace;
            // Several can be there from before the rule, and leaving fewer is deleting.
            if replaces && held.len() > 1 {
                permit.require(Right::Delete).map_err(|error| error.at(field))?;
            }
            replaced.extend(held.iter().filter(|_| replaces).cloned());
            counts.insert(field.clone(), if replaces { 0 } else { held.len() });
        }
        *counts.entry(field.clone()).or_default() += 1;
    }
    record.check_counts(schema, settings, &counts)?;
    Ok(replaced)
}
