//! Reading a manifest's columns for metadata, versions and the bin.

use std::collections::HashMap;

use super::plan::{Item, Notes, Plan, Request};
use crate::areas::Past;
use crate::clock::Time;
use crate::error::{Code, Result};
use crate::media::FileName;
use crate::metadata;
use crate::transfer::Remark;
use crate::transfer::manifest::Row;

fn filled(cell: &str) -> Option<&str> {
    Some(cell).filter(|cell| !cell.is_empty())
}

/// `version_of` is still the path that the row gives.
pub(super) fn of(row: &Row, request: &Request, is_in_area: bool) -> Result<Notes> {
    let refuse = |reason: &str| Code::ImportRefused.because(reason);
    let version = filled(&row.version).map(|it| {
        it.parse::<u32>()
            .ok()
            .filter(|it| *it > 0)
            .ok_or_else(|| refuse("Its `version` is no whole number from 1. If the column is your own, pass --ignore-column version."))
    });
    let time = |text: &str| {
        serde_json::from_value::<Time>(text.into())
            .map_err(|_| refuse("Its `binned_at` is no time such as 2026-03-01T09:30:00Z."))
    };
    let binned_at = filled(&row.binned_at).map(time).transpose()?;
    let (item, whole) = (format!("{}/", row.binned), format!("{}/{}/", row.folder, row.name));
    if row.version_of.is_empty()
        && (binned_at.is_some() || !row.binned.is_empty())
        && (binned_at.is_none() || !whole.trim_start_matches('/').starts_with(&item))
    {
        return Err(refuse(
            "`binned` is the path of the row's own entry or of a folder above it, and goes with `binned_at`.",
        ));
    }
    let above = FileName::path(&format!("{}/{}", request.folder.as_deref().unwrap_or_default(), row.binned))?
        .len()
        .saturating_sub(1);
    let past = Past {
        version: version.transpose()?.map(u64::from).filter(|it| *it > 1 || !row.version_of.is_empty()),
        binned: binned_at.map(|at| (above, at)),
    };
    if !is_in_area && (past != Past::default() || !row.version_of.is_empty()) {
        return Err(refuse(
            "Only an area has versions and a bin. If the column is your own, pass --ignore-column.",
        ));
    }
    Ok(Notes {
        metadata: filled(&row.metadata).map(metadata::parse_patch).transpose()?,
        past,
        version_of: filled(&row.version_of).map(str::to_owned),
    })
}

/// Turns each `version_of` into the identity of that row, and skips a version that has none.
pub(super) fn find_documents(plan: &mut Plan) {
    let documents = plan.items.iter().filter(|item| item.notes.version_of.is_none());
    let identities: HashMap<_, _> =
        documents.map(|item| ((item.path.clone(), item.place.clone()), item.identity.clone())).collect();
    plan.items.retain_mut(|item| {
        let Some(path) = item.notes.version_of.take() else { return true };
        item.notes.version_of = identities.get(&(path.into(), item.place.clone())).cloned();
        plan.skipped.extend(
            item.notes
                .version_of
                .is_none()
                .then(|| item.remark("Its `version_of` is the path of no row for the same folder.")),
        );
        item.notes.version_of.is_some()
    });
}

/// A warning if the daily purge would send versions to the bin that were kept.
pub(super) fn surplus_versions(items: &[Item], kept: u64) -> Option<Remark> {
    let mut counts = HashMap::<_, u64>::new();
    let mut versions =
        items.iter().filter(|item| item.notes.version_of.is_some() && item.notes.past.binned.is_none());
    let first = versions
        .find(|item| *counts.entry(&item.notes.version_of).and_modify(|it| *it += 1).or_insert(1) > kept)?;
    Some(first.remark(format!("`files.versions_kept` is {kept} here. Raise it, or the daily purge sends versions such as this to the bin.")))
}
