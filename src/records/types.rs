//! Declared record types: which fields a record has, and what each takes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::{Admin, Owner, Part, Place};
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Error, Result};
use crate::files::{Rules, Slot};
use crate::label;
use crate::media::Accept;
use crate::page::{Page, Paging};
use crate::precondition::Precondition;

const MAX_FIELDS: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FieldRules {
    /// Media types (`application/pdf`), families (`image/*`) or extensions (`.pdf`). Empty takes any.
    #[serde(default)]
    accept: Vec<String>,
    max_bytes: Option<u64>,
    /// With 1, a new file replaces the old one.
    pub(super) max_files: Option<u64>,
    /// Remove the GPS position from each photo that comes in.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    strip_location: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum StoredRules {
    Declared(FieldRules),
    /// By `attache.set_rules`, whose `accept` is still as it was written.
    FromSql {
        written: FieldRules,
    },
}

fn read_fields(stored: &str) -> Result<BTreeMap<String, FieldRules>> {
    let read = |(field, rules)| match rules {
        StoredRules::Declared(rules) => (field, rules),
        StoredRules::FromSql { written } => {
            (field, FieldRules { accept: Accept::parse_leniently(written.accept).into_patterns(), ..written })
        }
    };
    Ok(serde_json::from_str::<BTreeMap<String, StoredRules>>(stored)?.into_iter().map(read).collect())
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Declaration {
    fields: BTreeMap<String, FieldRules>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct RecordType {
    r#type: String,
    fields: BTreeMap<String, FieldRules>,
}

/// What applies to every record of one type.
#[derive(Debug, Clone)]
pub(crate) struct Schema {
    /// `None` for an undeclared type, which takes any field and any content.
    pub(super) fields: Option<BTreeMap<String, FieldRules>>,
    /// Its records mirror a table of the application.
    pub tracked: bool,
}

impl Schema {
    pub fn load(tx: &ReadTx<'_>, kind: &str) -> Result<Self> {
        Self::ask(tx, kind)?()
    }

    pub fn ask<'a>(tx: &ReadTx<'a>, kind: &str) -> Result<impl FnOnce() -> Result<Self> + use<'a>> {
        label::check("type", kind)?;
        let asked = tx.ask(
            "SELECT (SELECT fields FROM record_types WHERE name = ?1),
                    EXISTS (SELECT 1 FROM tracked_columns WHERE record_type = ?1)",
            params![kind],
        )?;
        Ok(|| {
            let (fields, tracked): (Option<String>, bool) = asked.first()?.unwrap_or_default();
            Ok(Self { fields: fields.as_deref().map(read_fields).transpose()?, tracked })
        })
    }

    pub fn rules(&self, field: &str) -> Result<FieldRules> {
        label::check("field", field)?;
        let Some(fields) = &self.fields else { return Ok(FieldRules::default()) };
        fields.get(field).cloned().ok_or_else(|| {
            let known: Vec<&str> = fields.keys().map(String::as_str).collect();
            Code::UnknownField
                .because(format!("This type has no field `{field}`. Its fields are: {}.", known.join(", ")))
                .at(field)
        })
    }

    pub fn slot(&self, field: &str) -> Result<Slot> {
        let FieldRules { accept, max_bytes, strip_location, .. } = self.rules(field)?;
        Ok(Slot {
            field: Some(field.to_owned()),
            rules: Rules {
                accept: Accept::from_patterns(accept),
                max_bytes,
                strips_location: strip_location,
            },
        })
    }

    pub(super) fn require_writable(&self) -> Result<()> {
        if !self.tracked {
            return Ok(());
        }
        Err(Code::TrackedRecord
            .because("This record mirrors a row of the application's own table. Change that row instead."))
    }
}

/// Files that are already attached stay, whatever the new rules say.
pub(crate) fn declare(
    tx: &Tx<'_>,
    _: &Admin,
    name: String,
    precondition: &Precondition,
    Declaration { mut fields }: Declaration,
) -> Result<RecordType> {
    label::check("type", &name)?;
    if fields.len() > MAX_FIELDS {
        return Err(Code::InvalidValue
            .because(format!("A type has at most {MAX_FIELDS} fields."))
            .at("fields"));
    }
    for (field, rules) in &mut fields {
        label::check("field", field)?;
        rules.accept = Accept::parse(&rules.accept).map_err(|error| error.at(field))?.into_patterns();
        if rules.max_bytes == Some(0) || rules.max_files == Some(0) {
            return Err(Code::InvalidValue
                .because("`max_bytes` and `max_files` are at least 1. Leave one out for no limit.")
                .at(field));
        }
    }
    tx.lock("record types")?;
    precondition.check_existence(tx.exists("SELECT 1 FROM record_types WHERE name = ?1", params![name])?)?;
    tx.submit(
        "INSERT INTO record_types (name, fields) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET fields = excluded.fields",
        params![name, serde_json::to_string(&fields)?],
    )?;
    Ok(RecordType { r#type: name, fields })
}

pub(crate) fn get(tx: &ReadTx<'_>, name: String) -> Result<RecordType> {
    let fields = Schema::load(tx, &name)?.fields.ok_or_else(Error::not_found)?;
    Ok(RecordType { r#type: name, fields })
}

pub(crate) fn list(tx: &ReadTx<'_>, paging: &Paging) -> Result<Page<RecordType>> {
    let rows = tx.all(
        "SELECT name, fields FROM record_types WHERE name > ?1 ORDER BY name LIMIT ?2",
        params![paging.after::<String>()?.unwrap_or_default(), paging.rows_to_fetch()?],
    )?;
    let page = paging.page(rows, |(name, _): &(String, String)| name.clone())?;
    page.try_map(|(name, fields)| Ok(RecordType { r#type: name, fields: read_fields(&fields)? }))
}

/// The records stay, and their type takes anything again.
pub(crate) fn undeclare(tx: &Tx<'_>, _: &Admin, name: &str) -> Result<()> {
    match tx.execute("DELETE FROM record_types WHERE name = ?1", params![name])? {
        0 => Err(Error::not_found()),
        _ => Ok(()),
    }
}

/// Refuses a scope that names a field which its type cannot have.
pub(crate) fn check_place(tx: &ReadTx<'_>, place: &Place) -> Result<()> {
    match (&place.owner, &place.part) {
        (Owner::Record { kind, .. }, Some(Part::Field(field))) => {
            Schema::load(tx, kind)?.rules(field).map(drop)
        }
        _ => Ok(()),
    }
}
