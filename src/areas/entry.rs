//! An entry's row, and how a caller sees it.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::access::InScope;
use crate::clock::Time;
use crate::db::{FromRow, ReadTx, Row, params, text_enum};
use crate::error::Result;
use crate::events::{EntryFacts, Event, Facts, Previous};
use crate::files::{self, File, FileView};

text_enum! {
    /// Folders come first in a list.
    EntryKind {
        Folder = "folder",
        Document = "document",
    }
}

#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub id: Uuid,
    /// `None` at the root.
    pub parent: Option<Uuid>,
    pub kind: EntryKind,
    pub name: String,
    pub name_key: String,
    pub created_at: Time,
    pub updated_at: Time,
    /// Only on an entry that was itself deleted.
    pub binned: Option<Binned>,
    pub file: Option<File>,
}

#[derive(Debug, Clone)]
pub(super) struct Binned {
    pub at: Time,
    pub by: String,
    pub path: String,
}

/// A query for `Entry` over `entries e`, to be followed by its conditions.
pub(super) fn select() -> String {
    format!(
        "SELECT e.id, NULLIF(e.parent_id, e.area_id), e.kind, e.name, e.name_key, e.created_at, e.updated_at,
                e.binned_at, e.binned_by, e.binned_path, {} FROM entries e LEFT JOIN files f ON f.id = e.file_id",
        files::COLUMNS
    )
}

pub(super) fn load(tx: &ReadTx<'_>, ids: &[Uuid]) -> Result<Vec<Entry>> {
    tx.all(&format!("{} WHERE e.id IN rarray(?1)", select()), params![ids])
}

impl FromRow for Entry {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, parent, kind, name) = FromRow::from_row(row)?;
        let (name_key, created_at, updated_at) = FromRow::from_row(row)?;
        let binned = match FromRow::from_row(row)? {
            (Some(at), Some(by), Some(path)) => Some(Binned { at, by, path }),
            _ => None,
        };
        let file = (kind == EntryKind::Document).then(|| File::from_row(row)).transpose()?;
        Ok(Self { id, parent, kind, name, name_key, created_at, updated_at, binned, file })
    }
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Entry)]
pub(crate) struct EntryView {
    pub id: Uuid,
    kind: EntryKind,
    pub name: String,
    /// Null at the root, which for a token may be the folder that is its scope.
    pub parent: Option<Uuid>,
    /// Null for a folder.
    pub file: Option<FileView>,
    created_at: Time,
    updated_at: Time,
    /// In a search, where it is; in the bin, where it was. Such as `plans/2026/a.pdf`.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(flatten)]
    bin: Option<InBin>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(super) struct InBin {
    pub binned_at: Time,
    pub binned_by: String,
    /// Follows the current setting. Null while items are kept indefinitely.
    pub purge_at: Option<Time>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct EntryWithAncestors {
    #[serde(flatten)]
    pub(super) entry: EntryView,
    /// From the root down.
    pub(super) ancestors: Vec<Ancestor>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(super) struct Ancestor {
    pub id: Uuid,
    pub name: String,
}

impl EntryView {
    pub(super) fn at(self, path: String) -> Self {
        Self { path: Some(path), ..self }
    }

    pub(super) fn binned(self, bin: InBin) -> Self {
        Self { bin: Some(bin), ..self }
    }
}

impl Entry {
    pub fn size(&self) -> u64 {
        self.file.as_ref().map_or(0, |file| file.size)
    }

    /// Here and below, `above` is the chain of the live folders above it.
    pub fn facts(&self, above: &[Uuid]) -> EntryFacts {
        let Self { id, parent, created_at, updated_at, .. } = *self;
        EntryFacts {
            id,
            is_folder: self.kind == EntryKind::Folder,
            parent,
            above: above.to_vec(),
            created_at,
            updated_at,
        }
    }

    /// An event about it as it is now.
    pub fn event(&self, above: &[Uuid], previous: Option<Previous>) -> Event<'_> {
        let facts = Facts { entry: Some(self.facts(above)), previous, ..Facts::default() };
        let subject = self.file.as_ref().map_or(self.id, |file| file.id);
        Event { subject: Some(subject), name: Some(&self.name), ..facts.into() }
    }

    /// The same after a rename or a move.
    pub fn event_since<'a>(
        &'a self,
        above: &[Uuid],
        (before, was_beneath): (&'a Self, Vec<Uuid>),
    ) -> Event<'a> {
        if (&self.name, self.parent) == (&before.name, before.parent) {
            return self.event(above, None);
        }
        let previous = Previous::Folder { parent: before.parent, above: was_beneath };
        Event { previous_name: Some(&before.name), ..self.event(above, Some(previous)) }
    }

    pub fn view(&self, permit: &InScope, above: &[Uuid]) -> EntryView {
        let file = self.file.as_ref().map(|file| file.served_at(permit, format_args!("entries/{}", self.id)));
        EntryView { file, ..self.unserved(permit, above) }
    }

    pub fn unserved(&self, permit: &InScope, above: &[Uuid]) -> EntryView {
        let Self { id, kind, created_at, updated_at, .. } = *self;
        let (parent, file) = (permit.shown_parent(self.parent, above), self.file.as_ref().map(File::view));
        EntryView {
            id,
            kind,
            name: self.name.clone(),
            parent,
            file,
            created_at,
            updated_at,
            path: None,
            bin: None,
        }
    }
}
