//! The words that the summaries of an import and an export share.

use indicatif::{HumanBytes, HumanCount};

use crate::transfer::Remark;

pub(super) fn count(number: u64, thing: &str) -> String {
    format!("{} {thing}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}

pub(super) fn files_and_bytes(files: u64, bytes: u64) -> String {
    format!("{} ({})", count(files, "file"), HumanBytes(bytes))
}

/// Each on a line, and then `done` with their numbers, where it stays in sight.
pub(super) fn summary(done: &str, renamed: &[Remark], skipped: &[Remark]) -> String {
    let lines = [("renamed", renamed), ("skipped", skipped)]
        .into_iter()
        .flat_map(|(verb, remarks)| remarks.iter().map(move |remark| describe(verb, remark)));
    let totals = format!("{done} {} renamed, {} skipped.", renamed.len(), skipped.len());
    lines.chain([totals]).collect::<Vec<_>>().join("\n")
}

/// Names are quoted and escaped, since one may hold a terminal's control codes.
pub(super) fn describe(verb: &str, Remark { line, path, name, reason }: &Remark) -> String {
    let line = line.map(|line| format!("line {line}, ")).unwrap_or_default();
    let name = name.as_ref().map(|name| format!(" to {name:?}")).unwrap_or_default();
    format!("{verb} {line}{path:?}{name}: {reason}")
}
