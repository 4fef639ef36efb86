//! Directories to import from and export to, and the two commands.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use super::{Deployment, Finished, Value, text, walk};

impl Deployment {
    /// Writes a file beneath `source/`.
    pub fn put(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path("source").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// The words of `line` are the arguments, and its paths start at the deployment's directory.
    pub fn typed(&self, line: &str) -> Command {
        let mut command = self.command(&line.split_whitespace().collect::<Vec<_>>());
        command.current_dir(self.path(""));
        command
    }

    pub fn enter(&self, line: &str) -> Finished {
        Finished::of(&mut self.typed(line))
    }

    /// From `source/` into the tenant `acme`.
    pub fn import(&self, flags: &str) -> Finished {
        self.enter(&format!("import source --tenant acme {flags}"))
    }

    pub fn import_listed(&self, manifest: impl AsRef<[u8]>, flags: &str) -> Finished {
        fs::write(self.path("list.csv"), manifest).unwrap();
        self.import(&format!("--manifest list.csv {flags}"))
    }

    pub fn files_under(&self, directory: &str) -> BTreeMap<String, Vec<u8>> {
        let mut found = BTreeMap::new();
        walk(&self.path(directory), "", &mut found);
        found
    }
}

/// Each of a report's skipped paths, in order, with some words of its reason.
#[track_caller]
pub fn assert_skipped(report: &Value, expected: &[(&str, &str)]) {
    let skipped = report["skipped"].as_array().unwrap();
    let agrees = |(found, (path, words)): (&Value, &(&str, &str))| {
        found["path"] == *path && text(&found["reason"]).contains(words)
    };
    assert!(
        skipped.len() == expected.len() && skipped.iter().zip(expected).all(agrees),
        "{:#}",
        report["skipped"]
    );
}
