//! Moving in and out: ordinary files into a tenant, and a tenant into ordinary files.

pub(crate) mod export;
pub(crate) mod import;
pub(crate) mod manifest;
mod names;

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;

/// Where in a tenant a file is, or is to go.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub(crate) enum Place {
    Field {
        #[serde(rename = "type")]
        kind: String,
        record: String,
        field: String,
    },
    Folder {
        area: String,
        /// Such as `plans/2026`. Empty at the root.
        folder: String,
    },
}

/// Something that was skipped or renamed, and why.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Remark {
    /// In the manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    pub path: String,
    /// The new name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub reason: String,
}

impl Remark {
    fn about(path: impl AsRef<Path>, line: Option<u64>, reason: impl Display) -> Self {
        Self { line, path: path.as_ref().to_string_lossy().into(), name: None, reason: reason.to_string() }
    }

    fn now_called(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }
}

/// Is told of each step: how many more files are done, and their bytes.
pub(crate) type Advance<'a> = &'a (dyn Fn(u64, u64) + Sync);

fn beneath(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
