//! Directories that hold files or secrets without their access checks.

use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use crate::error::{Code, Result};

/// For its owner alone, with its parents. One that exists keeps its permissions.
pub(crate) fn create(path: &Path) -> Result<()> {
    let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    created
        .map_err(|error| Code::Misconfigured.because(format!("Cannot create {}: {error}.", path.display())))
}
