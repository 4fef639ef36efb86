//! A folder's entries in some order. A page costs the same wherever it starts.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::entry::{self, Entry, EntryKind};
use super::scoped::Scoped;
use super::sieve::Sieve;
use crate::db::{ToValue, Value};
use crate::error::Result;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Sort {
    #[default]
    Name,
    Size,
    CreatedAt,
    UpdatedAt,
    /// `f1, f2, f10`, with `é` beside `e`.
    Natural,
    #[serde(rename = "-name")]
    NameDown,
    #[serde(rename = "-size")]
    SizeDown,
    #[serde(rename = "-created_at")]
    CreatedAtDown,
    #[serde(rename = "-updated_at")]
    UpdatedAtDown,
    #[serde(rename = "-natural")]
    NaturalDown,
}

/// The last entry of a page, in every respect that a list can be sorted by.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Position {
    kind: EntryKind,
    pub name_key: String,
    #[serde(default)]
    natural_key: String,
    size: u64,
    created_at: i64,
    updated_at: i64,
    pub id: Uuid,
}

impl From<&Entry> for Position {
    fn from(entry: &Entry) -> Self {
        let Entry { kind, id, created_at, updated_at, .. } = *entry;
        Self {
            kind,
            name_key: entry.name_key.clone(),
            natural_key: entry.natural_key.clone(),
            size: entry.size(),
            created_at: created_at.0,
            updated_at: updated_at.0,
            id,
        }
    }
}

pub(super) enum Among {
    Folder(Option<Uuid>),
    These(Vec<Uuid>),
}

impl Scoped<'_> {
    /// Up to `limit` of a folder's entries. It does not ask whether the folder is live.
    pub(super) fn children(
        &self,
        mut among: Among,
        sieve: &Sieve,
        sort: Sort,
        after: Option<&Position>,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        use Sort::*;
        if let Among::Folder(folder) = among
            && let Some(few) = sieve.few(self.tx, "e.parent_id = ?1", vec![Value::Id(self.key(folder))])?
        {
            among = Among::These(few);
        }
        let (direction, beyond) = if matches!(sort, Name | Size | CreatedAt | UpdatedAt | Natural) {
            ("ASC", ">")
        } else {
            ("DESC", "<")
        };
        let (column, last) = match sort {
            Name | NameDown => ("e.name_key", after.map(|at| at.name_key.to_value())),
            Natural | NaturalDown => ("e.natural_key", after.map(|at| at.natural_key.to_value())),
            Size | SizeDown => ("e.size", after.map(|at| at.size.to_value())),
            CreatedAt | CreatedAtDown => ("e.created_at", after.map(|at| at.created_at.to_value())),
            UpdatedAt | UpdatedAtDown => ("e.updated_at", after.map(|at| at.updated_at.to_value())),
        };
        // Names are unique within a folder. The other keys need the id to break ties.
        let (order, resume, bounds) = match sort {
            Name | NameDown if matches!(among, Among::Folder(_)) => (
                format!("{column} {direction}"),
                format!("AND {column} {beyond} ?4"),
                last.into_iter().collect(),
            ),
            _ => (
                format!("{column} {direction}, e.id {direction}"),
                format!("AND ({column}, e.id) {beyond} (?4, ?5)"),
                last.into_iter().chain(after.map(|at| at.id.to_value())).collect::<Vec<_>>(),
            ),
        };
        let (which, key) = match among {
            Among::Folder(folder) => ("e.parent_id = ?1", Value::Id(self.key(folder))),
            Among::These(ids) => ("e.id IN rarray(?1)", Value::Ids(ids.into())),
        };
        let (mut entries, mut bounds) = (Vec::new(), Some(bounds));
        for kind in EntryKind::ALL.iter().skip_while(|kind| after.is_some_and(|at| at.kind != **kind)) {
            // Only the kind in which the last page ended starts part of the way in.
            let (bounds, room) = (bounds.take().unwrap_or_default(), limit - entries.len());
            let resume = if bounds.is_empty() { "" } else { &resume };
            let mut values: Vec<_> =
                [key.clone(), kind.to_value(), room.to_value()].into_iter().chain(bounds).collect();
            let (select, passes) = (entry::select(), sieve.conditions(&mut values));
            let sql = format!(
                "{select} WHERE {which} AND e.kind = ?2 AND e.binned_at IS NULL {resume} {passes} ORDER BY {order} LIMIT ?3"
            );
            entries.extend(self.tx.all::<Entry>(&sql, &values)?);
        }
        Ok(entries)
    }
}
