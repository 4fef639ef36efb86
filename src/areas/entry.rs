//! An entry's row, and how a caller sees it.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::access::InScope;
use crate::clock::Time;
use crate::db::{FromRow, ReadTx, Row, Tx, params, text_enum};
use crate::error::Result;
use crate::events::{EntryFacts, Event, Facts, Previous};
use crate::files::{self, File, FileView};
use crate::media::name::folded;
use crate::metadata::Metadata;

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
    /// As the row had it when it was read. A cursor that computed its own could differ, and never move on.
    pub natural_key: String,
    pub created_at: Time,
    pub updated_at: Time,
    /// Only on an entry that was itself deleted.
    pub binned: Option<Binned>,
    pub file: Option<File>,
    pub metadata: Metadata,
    pub version: u64,
    /// On an earlier version, its document. Unless it is binned, that is its `parent` too.
    pub version_of: Option<Uuid>,
    pub drive: OnDrive,
}

/// What only a drive knows of an entry.
#[derive(Debug, Clone, Default)]
pub(super) struct OnDrive {
    /// The time that a client gave the content.
    pub modified: Option<Time>,
    /// The client's own, as JSON.
    pub properties: Option<String>,
    /// On a file that only drives show: when cleanup next looks at it.
    pub hidden_until: Option<Time>,
    /// Its file is a document's earlier version, which it shows and does not hold.
    pub is_echo: bool,
    /// A step in a save, and until when the save can go on from it.
    pub mark: Option<(Uuid, Time)>,
}

#[derive(Debug, Clone)]
pub(super) struct Binned {
    pub at: Time,
    pub by: String,
    pub path: String,
}

/// A query for `Entry` over `entries e`, to be followed by its conditions.
pub(super) fn select() -> String {
    select_with("e.file_id")
}

/// `file` is the id of the file that an entry shows.
pub(super) fn select_with(file: &str) -> String {
    format!(
        "SELECT e.id, NULLIF(e.parent_id, e.area_id), e.kind = 'folder', e.name, e.name_key, e.natural_key, e.created_at, e.updated_at,
                e.binned_at, e.binned_by, e.binned_path, e.metadata, e.version, e.version_of,
                e.modified_at, e.properties, e.hidden_until, e.echo_of IS NOT NULL, e.mark, e.marked_until, {}
         FROM entries e LEFT JOIN files f ON f.id = {file}",
        files::COLUMNS
    )
}

pub(super) fn load(tx: &ReadTx<'_>, ids: &[Uuid]) -> Result<Vec<Entry>> {
    tx.all(&format!("{} WHERE e.id IN rarray(?1)", select()), params![ids])
}

impl FromRow for Entry {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, parent, is_folder, name) = FromRow::from_row(row)?;
        let kind = if is_folder { EntryKind::Folder } else { EntryKind::Document };
        let (name_key, natural_key, created_at, updated_at) = FromRow::from_row(row)?;
        let binned = match FromRow::from_row(row)? {
            (Some(at), Some(by), Some(path)) => Some(Binned { at, by, path }),
            _ => None,
        };
        let (metadata, version, version_of) = FromRow::from_row(row)?;
        let (modified, properties, hidden_until, is_echo) = FromRow::from_row(row)?;
        let mark = Option::zip(row.take()?, row.take()?);
        let drive = OnDrive { modified, properties, hidden_until, is_echo, mark };
        let file = (kind == EntryKind::Document).then(|| File::from_row(row)).transpose()?;
        let metadata = file.as_ref().map_or(Metadata(metadata), |file| file.metadata.clone());
        Ok(Self {
            id,
            parent,
            kind,
            name,
            name_key,
            natural_key,
            created_at,
            updated_at,
            binned,
            file,
            metadata,
            version,
            version_of,
            drive,
        })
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
    /// The number of a document's content, from 1. Null for a folder.
    pub version: Option<u64>,
    metadata: Metadata,
    created_at: Time,
    updated_at: Time,
    /// In a search, where it is; in the bin, where it was. Such as `plans/2026/a.pdf`.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    /// With `on_conflict=skip`: this was there, and what was sent has been dropped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub skipped: bool,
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
    /// One that has no row yet: a document if it has a file, else a folder.
    pub fn new(tx: &Tx<'_>, parent: Option<Uuid>, name: String, file: Option<File>) -> Self {
        Self {
            id: tx.new_id(),
            parent,
            kind: if file.is_some() { EntryKind::Document } else { EntryKind::Folder },
            name_key: folded(&name),
            natural_key: String::new(),
            name,
            created_at: tx.now,
            updated_at: tx.now,
            binned: None,
            metadata: file.as_ref().map(|file| file.metadata.clone()).unwrap_or_default(),
            file,
            version: 1,
            version_of: None,
            drive: OnDrive::default(),
        }
    }

    /// Such a row is an entry on a drive alone.
    pub fn is_hidden(&self) -> bool {
        self.drive.hidden_until.is_some()
    }

    /// Such a row is no entry to any caller.
    pub fn is_kept_version(&self) -> bool {
        self.version_of.is_some() && self.binned.is_none()
    }

    fn shown_version(&self) -> Option<u64> {
        self.file.as_ref().map(|_| self.version)
    }

    /// As a drive shows it. A rename leaves a document's as it is.
    pub fn modified(&self) -> Time {
        self.drive.modified.unwrap_or(self.file.as_ref().map_or(self.updated_at, |file| file.created_at))
    }

    pub fn size(&self) -> u64 {
        self.file.as_ref().map_or(0, |file| file.size)
    }

    /// Here and below, `above` is the chain of the live folders above it.
    pub fn facts(&self, above: &[Uuid]) -> EntryFacts {
        let Self { id, parent, created_at, updated_at, version_of, .. } = *self;
        EntryFacts {
            id,
            is_folder: self.kind == EntryKind::Folder,
            parent,
            above: above.to_vec(),
            created_at,
            updated_at,
            version: self.shown_version(),
            version_of,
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
        self.shown(permit, above, |file| file.served_at(permit, format_args!("entries/{}", self.id)))
    }

    pub fn unserved(&self, permit: &InScope, above: &[Uuid]) -> EntryView {
        self.shown(permit, above, File::view)
    }

    fn shown(&self, permit: &InScope, above: &[Uuid], view: impl Fn(&File) -> FileView) -> EntryView {
        let Self { id, kind, created_at, updated_at, .. } = *self;
        EntryView {
            id,
            kind,
            name: self.name.clone(),
            parent: permit.shown_parent(self.parent, above),
            file: self.file.as_ref().map(|file| view(file).without_metadata()),
            version: self.shown_version(),
            metadata: self.metadata.clone(),
            created_at,
            updated_at,
            path: None,
            skipped: false,
            bin: None,
        }
    }
}
