//! Following a path such as `a/b` beneath a folder, and making what is missing of it.

use uuid::Uuid;

use super::edit::Edit;
use super::entry::{Entry, EntryKind};
use super::scoped::{Scoped, Top};
use super::tree::{Lineage, check_depth};
use crate::error::{Error, Result};
use crate::media::FileName;
use crate::media::name::{folded, numbered};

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
            Step::Missing(name) => tree.add(&folder, name, None)?,
        });
    }
    tree.lock_names(folder.id())?;
    Ok(folder)
}

impl Scoped<'_> {
    /// The live entry at a path beneath `parent`, or beneath the caller's root.
    pub(super) fn at_path(&self, parent: Option<Uuid>, path: &str) -> Result<Lineage> {
        let nothing = || Error::not_found().at("path");
        let mut names = path.split('/').filter(|name| !name.is_empty());
        let mut found = match if parent.is_some() { Top::Folder(self.folder(parent)?) } else { self.top()? } {
            Top::Folder(folder) => folder,
            Top::Entries(tops) => {
                let first = folded(names.next().ok_or_else(nothing)?);
                tops.into_iter()
                    .find(|top| top.0.last().is_some_and(|it| it.name_key == first))
                    .ok_or_else(nothing)?
            }
        };
        for name in names {
            FileName::typed(name).ok().filter(|_| !found.is_document()).ok_or_else(nothing)?;
            found.0.push(self.named(found.id(), name)?.ok_or_else(nothing)?);
        }
        Ok(found)
    }
}
