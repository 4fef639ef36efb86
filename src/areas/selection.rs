//! A list of entries in a request.

use std::collections::HashSet;

use uuid::Uuid;

use super::entry::Entry;
use super::tree::Lineage;
use crate::error::{Error, Result};

pub(super) const MAX_SELECTED: usize = 1000;

pub(super) fn at_item(index: usize) -> impl Fn(Error) -> Error {
    move |error| Error { field: Some(format!("entries[{index}]")), ..error }
}

/// Each with its place in `ids`. It leaves out repeats, and what lies in a folder that is named too.
pub(super) fn outermost(ids: &[Uuid], find: impl Fn(Uuid) -> Result<Lineage>) -> Result<Vec<(usize, Entry)>> {
    let (named, mut seen, mut found) = (HashSet::<&Uuid>::from_iter(ids), HashSet::new(), Vec::new());
    for (index, id) in ids.iter().enumerate().filter(|(_, id)| seen.insert(*id)) {
        let (entry, folder) = find(*id).and_then(Lineage::split).map_err(at_item(index))?;
        if !folder.0.iter().any(|above| named.contains(&above.id)) {
            found.push((index, entry));
        }
    }
    Ok(found)
}
