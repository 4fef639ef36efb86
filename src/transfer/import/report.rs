//! What an import did with each file.

use serde::Serialize;
use uuid::Uuid;

use super::ledger::Imported;
use super::plan::Item;
use crate::db::text_enum;
use crate::files::State;
use crate::transfer::names::CLASH;
use crate::transfer::{Place, Remark};

text_enum! {
    Status {
        Imported = "imported",
        AlreadyImported = "already_imported",
        WouldImport = "would_import",
    }
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Report {
    pub dry_run: bool,
    /// By this run. In a dry run, what a real one would.
    pub imported: u64,
    pub bytes: u64,
    pub already_imported: u64,
    /// Files for tracked columns whose ids the application has yet to write.
    pub awaiting_column: u64,
    /// The error that ended it before its last file.
    pub stopped: Option<String>,
    pub renamed: Vec<Remark>,
    pub skipped: Vec<Remark>,
    /// About files that were imported all the same.
    pub warnings: Vec<Remark>,
    /// Columns of the manifest that were taken for the user's own.
    pub ignored_columns: Vec<String>,
    pub files: Vec<Landed>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Landed {
    /// The file's. None for a new one in a dry run.
    pub id: Option<Uuid>,
    /// The document's, in an area.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<Uuid>,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    pub path: String,
    #[serde(flatten)]
    pub place: Place,
    pub name: String,
}

impl Report {
    pub(super) fn add(&mut self, item: &Item, status: Status, imported: Option<&Imported>) {
        if status == Status::AlreadyImported {
            self.already_imported += 1;
        } else {
            self.imported += 1;
            self.bytes += item.source.size;
        }
        self.awaiting_column += u64::from(imported.is_some_and(|it| it.file.state == State::Ready));
        let name = imported.map_or(item.name.as_str(), |it| &it.file.name);
        let later_reason =
            if status == Status::Imported { CLASH } else { "Its name clashed, or was changed since." };
        let reason = item.renamed_because.as_deref().or((name != item.name.as_str()).then_some(later_reason));
        self.renamed.extend(reason.map(|reason| item.remark(reason).now_called(name)));
        self.files.push(Landed {
            id: imported.map(|it| it.file.id),
            entry: imported.and_then(|it| it.entry),
            status,
            line: item.line,
            path: item.path.to_string_lossy().into(),
            place: item.place.clone(),
            name: name.to_owned(),
        });
    }

    pub(super) fn absorb(&mut self, part: Self) {
        self.imported += part.imported;
        self.bytes += part.bytes;
        self.already_imported += part.already_imported;
        self.awaiting_column += part.awaiting_column;
        self.stopped = self.stopped.take().or(part.stopped);
        self.renamed.extend(part.renamed);
        self.skipped.extend(part.skipped);
        self.files.extend(part.files);
    }

    /// Into the order of the source, whichever worker was first.
    pub(super) fn sort(&mut self) {
        self.renamed.sort();
        self.skipped.sort();
        self.files.sort_by(|a, b| (a.line, &a.path, &a.name).cmp(&(b.line, &b.path, &b.name)));
    }
}
