//! What an import is asked for, and the files that this comes to. Planning only reads.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::source::Source;

use crate::access::Owner;

use crate::areas::Past;
use crate::error::Result;
use crate::label;
use crate::media::FileName;
use crate::transfer::{Place, Remark};

/// Beside a manifest, the destinations here are for rows that name none.
pub(crate) struct Request {
    pub directory: PathBuf,
    pub manifest: Option<PathBuf>,
    pub ignored_columns: Vec<String>,
    pub area: Option<String>,
    pub folder: Option<String>,
    pub kind: Option<String>,
    pub field: Option<String>,
}

#[derive(Default)]
pub(crate) struct Plan {
    pub(super) items: Vec<Item>,
    pub(super) folders: Vec<Folder>,
    pub(super) skipped: Vec<Remark>,
    /// Folders. A file is reported once it is in.
    pub(super) renamed: Vec<Remark>,
    pub(super) warnings: Vec<Remark>,
    pub(super) ignored_columns: Vec<String>,
}

pub(super) struct Item {
    /// Within the source directory, or as the manifest spells it.
    pub path: PathBuf,
    pub line: Option<u64>,
    pub source: Source,
    pub place: Place,
    pub name: FileName,
    /// Why `name` is not the file's own.
    pub renamed_because: Option<String>,
    /// The same in every run.
    pub identity: String,
    /// What the manifest says that the content is.
    pub blake3: Option<String>,
    pub notes: Notes,
}

/// What only a manifest can say.
#[derive(Default)]
pub(super) struct Notes {
    pub metadata: Option<Value>,
    pub past: Past,
    /// For an earlier version, the identity of its document.
    pub version_of: Option<String>,
}

impl Notes {
    /// Live entries come first, then the bin from the top down, then the versions of all those.
    pub fn phase(&self) -> usize {
        if self.version_of.is_some() {
            usize::MAX
        } else {
            self.past.binned.map_or(0, |(depth, _)| depth + 1)
        }
    }
}

/// One that no file would bring about as it should be.
pub(super) struct Folder {
    pub line: Option<u64>,
    pub area: String,
    pub folder: String,
    pub notes: Notes,
}

impl Request {
    /// Refuses names that would make every file fail.
    pub fn check(&self) -> Result<()> {
        self.area.as_deref().map(Owner::area).transpose()?;
        self.kind.as_deref().map(|kind| label::check("type", kind)).transpose()?;
        self.field.as_deref().map(|field| label::check("field", field)).transpose()?;
        folder_path(self.folder.as_deref().unwrap_or_default()).map(drop)
    }
}

impl Plan {
    pub fn bytes(&self) -> u64 {
        bytes(&self.items)
    }
}

impl Item {
    pub fn remark(&self, reason: impl std::fmt::Display) -> Remark {
        Remark::about(&self.path, self.line, reason)
    }
}

pub(super) fn bytes(items: &[Item]) -> u64 {
    items.iter().map(|item| item.source.size).sum()
}

/// It holds what was asked for, and not where the source is mounted or which name a clash led to.
pub(super) fn identity(path: &Path, asked: &Place, asked_name: &str) -> Result<String> {
    let parts = serde_json::to_vec(&(path.as_os_str().as_bytes(), asked, asked_name))?;
    Ok(blake3::hash(&parts).to_string())
}

/// `a/b`, however many slashes stand around it.
pub(super) fn folder_path(text: &str) -> Result<String> {
    Ok(FileName::path(text)?.iter().map(FileName::as_str).collect::<Vec<_>>().join("/"))
}
