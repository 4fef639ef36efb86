//! Attaching a batch of uploaded files to a record.

use std::collections::BTreeMap;

use super::edit::Edit;
use super::read::view_file;
use super::record::Record;
use super::types::Schema;
use super::{Records, Target};
use crate::access::{InScope, Permit, Right, to};
use crate::db::{Coming, ReadTx, Tx};
use crate::error::Result;
use crate::files::{
    self, Also, Destination, File, FileView, IdempotencyKey, Incoming, Rules, Sent, Slot, Slots, Writer,
    Written,
};
use crate::page::Items;
use crate::precondition::Precondition;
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
        sent: &mut dyn Incoming,
        key: Option<IdempotencyKey>,
    ) -> Result<Written<Items<FileView>>> {
        self.add(target, field, sent, key, WhenFull::Replace, None).await
    }

    /// Like `attach`, but it never replaces a file.
    pub async fn append(&self, target: Target, field: String, sent: &mut Sent, also: Also) -> Result<()> {
        self.add(target, Some(field), sent, None, WhenFull::Refuse, Some(also)).await.map(drop)
    }

    /// What each file has to pass, if `append` has room for `count` of them.
    pub async fn rules_to_append(&self, target: Target, field: String, count: usize) -> Result<Rules> {
        let permit = target.permit::<to::Add>()?;
        let look = move |tx: &ReadTx<'_>| {
            let ((record, schema), settings) =
                (Record::preview(tx, &target)?, Settings::load(tx, permit.tenant())?);
            make_room(&permit, &record, &schema, &settings, &vec![field.clone(); count], WhenFull::Refuse)?;
            Ok(schema.slot(&field)?.rules)
        };
        self.db.read(look).await
    }

    async fn add(
        &self,
        target: Target,
        field: Option<String>,
        sent: &mut dyn Incoming,
        key: Option<IdempotencyKey>,
        when_full: WhenFull,
        also: Option<Also>,
    ) -> Result<Written<Items<FileView>>> {
        let permit = target.permit::<to::Add>()?;
        // Whether a condition holds tells what is there.
        if !target.precondition.is_empty() && target.permit::<to::Write>().is_err() {
            target.permit::<to::Read>()?;
        }
        let (writer, mut early) = (Writer::to(&permit), target.clone());
        if key.is_some() {
            // A repeat must get its first answer, although that attempt has changed the ETag.
            early.precondition = Precondition::default();
        }
        let check = move |tx: &ReadTx<'_>, settings: &Coming<'_, Settings>, _| {
            let (record, schema) = Record::preview(tx, &early)?;
            let (target, permit, field, also) = (target.clone(), permit.clone(), field.clone(), also.clone());
            Ok(Attaching {
                target,
                permit,
                field,
                when_full,
                also,
                record,
                schema,
                settings: settings.get()?.clone(),
                admitted: Vec::new(),
            })
        };
        self.files.write(writer, sent, key, check).await
    }
}

struct Attaching {
    target: Target,
    permit: Permit<to::Add>,
    field: Option<String>,
    when_full: WhenFull,
    also: Option<Also>,
    /// As they were before the first byte.
    record: Record,
    schema: Schema,
    settings: Settings,
    /// The field of each file so far.
    admitted: Vec<String>,
}

impl Slots for Attaching {
    fn admit(&mut self, part: Option<&str>) -> Result<Slot> {
        let part = part.map(|part| part.strip_suffix("[]").unwrap_or(part));
        let field = self.field.as_deref().or(part.filter(|part| !part.is_empty())).unwrap_or(DEFAULT_FIELD);
        self.permit.require_field(field)?;
        let slot = self.schema.slot(field)?;
        self.admitted.push(field.to_owned());
        make_room(&self.permit, &self.record, &self.schema, &self.settings, &self.admitted, self.when_full)?;
        Ok(slot)
    }
}

impl Destination for Attaching {
    type Answer = Items<FileView>;

    /// Which of the single files a form replaces is known only at its end, so this allows for all.
    fn frees(&self) -> u64 {
        let single = |held: &String| {
            self.field.as_ref().is_none_or(|field| field == held)
                && self.schema.rules(held).is_ok_and(|rules| rules.max_files == Some(1))
        };
        self.record.files().filter(|file| file.field.as_ref().is_some_and(single)).map(|file| file.size).sum()
    }

    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<Items<FileView>> {
        let Self { target, permit, settings, admitted, .. } = &self;
        let (record, schema) = Edit::lock(tx, permit, target)?;
        let replaced = files::ids(&make_room(permit, &record, &schema, settings, admitted, self.when_full)?);
        record.unlink(&replaced)?;
        files::detach(tx, permit, &replaced, "replaced")?;
        let mut ends = BTreeMap::new();
        for (field, file) in admitted.iter().zip(new) {
            let last = record.files_in(field).last().filter(|last| !replaced.contains(&last.id));
            let end = ends.entry(field).or_insert(last.map_or(0, |last| record.position_of(last)));
            *end += 1;
            record.link(file, field, *end)?;
        }
        files::attach(tx, permit, &files::ids(new), "uploaded")?;
        record.touch()?;
        self.also.iter().try_for_each(|also| also(tx, new))?;
        Ok(Items { items: new.iter().map(|file| view_file(permit, file)).collect() })
    }
}

/// Checks that one new file fits into each of `fields`, and returns the files that they replace.
fn make_room(
    permit: &InScope,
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
            let rights = permit.at_field(field);
            let replaces = schema.rules(field)?.max_files == Some(1)
                && when_full == WhenFull::Replace
                && rights.has(Right::Write);
            // Several can be there from before the rule, and leaving fewer is deleting.
            if replaces && held.len() > 1 {
                rights.require(Right::Delete).map_err(|error| error.at(field))?;
            }
            replaced.extend(held.iter().filter(|_| replaces).cloned());
            counts.insert(field.clone(), if replaces { 0 } else { held.len() });
        }
        *counts.entry(field.clone()).or_default() += 1;
    }
    record.check_counts(schema, settings, &counts)?;
    Ok(replaced)
}
