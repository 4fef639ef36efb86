//! Following a path such as `a/b` beneath a folder, and making what is missing of it.

use super::edit::Edit;
use super::entry::{Entry, EntryKind};
use super::scoped::Scoped;
use super::tree::{Lineage, check_depth};
use crate::error::Result;
use crate::media::FileName;
use crate::media::name::numbered;

enum Step {
    Into(Box<Entry>),
    Missing(String),
}

/// Where a document has the name, one who must not learn that goes on in `name (2)`.
fn step(tree: &Scoped<'_>, folder: &Lineage, name: &FileName) -> Result<Step> {
    let mut number = 1;
    loop {
        let candidate = numbered(name.as_str(), number, false);
        match tree.named(folder.id(), &candidate)? {
            None => return Ok(Step::Missing(candidate)),
            Some(entry) if entry.kind == EntryKind::Folder => return Ok(Step::Into(entry.into())),
            Some(_) if tree.is_blind_in(folder) => number += 1,
            Some(document) => return Err(tree.name_taken(&document, &folder.chain()).at("path")),
        }
    }
}

/// The folder at the path's end, if all of the path is there. It refuses what `make_path` would.
pub(super) fn find_path(
    tree: &Scoped<'_>,
    mut folder: Lineage,
    path: &[FileName],
) -> Result<Option<Lineage>> {
    for name in path {
        let Step::Into(next) = step(tree, &folder, name)? else { return Ok(None) };
        folder.0.push(*next);
    }
    Ok(Some(folder))
}

/// Returns the folder at the path's end, with its names locked.
pub(super) fn make_path(tree: &Edit<'_>, mut folder: Lineage, path: &[FileName]) -> Result<Lineage> {
    check_depth(folder.0.len() + path.len())?;
    for name in path {
        let mut next = step(tree, &folder, name)?;
        if matches!(next, Step::Missing(_)) {
            tree.lock_names(folder.id())?;
            next = step(tree, &folder, name)?;
        }
        folder.0.push(match next {
            Step::Into(entry) => *entry,
            Step::Missing(name) => tree.insert(&folder, name, None, None)?,
        });
    }
    tree.lock_names(folder.id())?;
    Ok(folder)
}
