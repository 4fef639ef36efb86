//! Listing a folder and searching an area. A page costs the same wherever it starts.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Cached;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::entry::{self, Ancestor, Entry, EntryKind};
use super::scoped::{Scoped, Top};
use super::tree::Lineage;
use super::{Area, Areas, EntryView, EntryWithAncestors};
use crate::access::to;
use crate::db::{ReadTx, ToValue, Value, params};
use crate::error::{Code, Result};
use crate::media::name::{MAX_CHARACTERS, folded};
use crate::page::{Page, Paging};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Sort {
    #[default]
    Name,
    Size,
    CreatedAt,
    UpdatedAt,
    #[serde(rename = "-name")]
    NameDown,
    #[serde(rename = "-size")]
    SizeDown,
    #[serde(rename = "-created_at")]
    CreatedAtDown,
    #[serde(rename = "-updated_at")]
    UpdatedAtDown,
}

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Listing {
    /// By default the root.
    parent: Option<Uuid>,
    /// By default `name`. A leading `-` reverses it. Folders come first either way.
    #[param(inline)]
    sort: Option<Sort>,
    /// Instead of one folder, the entries of the whole area whose names hold this text, by name.
    q: Option<String>,
}

impl Listing {
    pub fn of(parent: Option<Uuid>) -> Self {
        Self { parent, sort: None, q: None }
    }
}

/// The last entry of a page, in every respect that a list can be sorted by.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Position {
    kind: EntryKind,
    name_key: String,
    size: u64,
    created_at: i64,
    updated_at: i64,
    id: Uuid,
}

impl From<&Entry> for Position {
    fn from(entry: &Entry) -> Self {
        let Entry { kind, id, created_at, updated_at, .. } = *entry;
        Self {
            kind,
            name_key: entry.name_key.clone(),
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
        among: Among,
        sort: Sort,
        after: Option<&Position>,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        use Sort::*;
        let (direction, beyond) =
            if matches!(sort, Name | Size | CreatedAt | UpdatedAt) { ("ASC", ">") } else { ("DESC", "<") };
        let (column, last) = match sort {
            Name | NameDown => ("e.name_key", after.map(|at| at.name_key.to_value())),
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
            let sql = format!(
                "{} WHERE {which} AND e.kind = ?2 AND e.binned_at IS NULL {resume} ORDER BY {order} LIMIT ?3",
                entry::select()
            );
            let values: Vec<_> =
                [key.clone(), kind.to_value(), room.to_value()].into_iter().chain(bounds).collect();
            entries.extend(self.tx.all::<Entry>(&sql, &values)?);
        }
        Ok(entries)
    }

    /// Live entries in the scope. `%` and `_` in `text` mean themselves.
    fn search(
        &self,
        text: &str,
        after: Option<Position>,
        limit: usize,
    ) -> Result<Vec<(Position, EntryView)>> {
        const AT_ONCE: usize = 1000;
        let pattern = format!("%{}%", folded(text).replace('!', "!!").replace('%', "!%").replace('_', "!_"));
        let sql = format!(
            "{} WHERE e.area_id = ?1 AND (e.name_key, e.id) > (?2, ?3) AND e.name_key LIKE ?4 ESCAPE '!' ORDER BY e.name_key, e.id LIMIT ?5",
            entry::select()
        );
        let root = if let Top::Folder(root) = self.top()? { root.id() } else { None };
        let mut last = after.map(|at| (at.name_key, at.id)).unwrap_or_default();
        let (mut found, mut folders) = (Vec::new(), HashMap::<Uuid, Option<Lineage>>::new());
        loop {
            let matches: Vec<Entry> =
                self.tx.all(&sql, params![self.id, last.0, last.1, pattern, AT_ONCE])?;
            let exhausted = matches.len() < AT_ONCE;
            for entry in matches {
                last = (entry.name_key.clone(), entry.id);
                let folder = match folders.entry(self.key(entry.parent)) {
                    _ if entry.binned.is_some() || Some(entry.id) == root => continue,
                    Cached::Occupied(known) => known.into_mut(),
                    Cached::Vacant(new) => {
                        new.insert(entry.parent.map_or(Ok(Some(Lineage::default())), |id| self.lineage(id))?)
                    }
                };
                if let Some(folder) = folder.as_ref().filter(|folder| folder.binned().is_none())
                    && let above = folder.chain()
                    && self.can_read(&entry, &above)
                {
                    let shown = folder.0.iter().skip(self.hidden_among(&above)).chain([&entry]);
                    let path = shown.map(|entry| entry.name.as_str()).collect::<Vec<_>>().join("/");
                    found.push((Position::from(&entry), entry.view(self.permit, &above).at(path)));
                }
                if found.len() == limit {
                    return Ok(found);
                }
            }
            if exhausted {
                return Ok(found);
            }
            folders.clear();
        }
    }
}

impl Areas {
    pub async fn list(
        &self,
        area: Area,
        Listing { parent, sort, q }: Listing,
        paging: Paging,
    ) -> Result<Page<EntryView>> {
        let area = area.permit::<to::Read>()?;
        let list = move |tx: &ReadTx<'_>| {
            let (tree, after, limit) =
                (Scoped::read(tx, &area)?, paging.after::<Position>()?, paging.rows_to_fetch()?);
            let Some(text) = q else {
                let top = if parent.is_some() { Top::Folder(tree.folder(parent)?) } else { tree.top()? };
                // The tops of a scope stand side by side, with no parent.
                let (among, above) = match top {
                    Top::Folder(folder) => (Among::Folder(folder.id()), Some(folder.chain())),
                    Top::Entries(tops) => (Among::These(tops.iter().filter_map(Lineage::id).collect()), None),
                };
                let entries = tree.children(among, sort.unwrap_or_default(), after.as_ref(), limit)?;
                return Ok(paging.page(entries, |entry| Position::from(entry))?.map(|entry| match &above {
                    Some(above) => entry.view(&area.permit, above),
                    None => Entry { parent: None, ..entry }.view(&area.permit, &[]),
                }));
            };
            if parent.is_some()
                || sort.is_some_and(|sort| sort != Sort::Name)
                || text.chars().count() > MAX_CHARACTERS
                || text.contains('\0')
            {
                let detail = format!(
                    "`q` searches the whole area by name, with up to {MAX_CHARACTERS} characters. Leave out `parent` and `sort`."
                );
                return Err(Code::Malformed.because(detail).at("q"));
            }
            Ok(paging
                .page(tree.search(&text, after, limit)?, |(position, _)| position.clone())?
                .map(|(_, entry)| entry))
        };
        self.db.snapshot(list).await
    }

    pub async fn get(&self, area: Area, id: Uuid) -> Result<EntryWithAncestors> {
        let area = area.permit::<to::Read>()?;
        let get = move |tx: &ReadTx<'_>| {
            let tree = Scoped::read(tx, &area)?;
            let (entry, folder) = tree.live(id)?.split()?;
            let above = folder.chain();
            let shown = folder.0.into_iter().skip(tree.hidden_among(&above));
            let ancestors = shown.map(|Entry { id, name, .. }| Ancestor { id, name }).collect();
            Ok(EntryWithAncestors { entry: entry.view(&area.permit, &above), ancestors })
        };
        self.db.snapshot(get).await
    }
}
