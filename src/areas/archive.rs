//! A selection of entries, or a whole area, as the members of a ZIP.

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use uuid::Uuid;

use super::bin::place_in_bin;
use super::contents::{Contents, Extent, Line, listed};
use super::entry::Entry;
use super::scoped::{Scoped, Top};
use super::selection::{MAX_SELECTED, outermost};
use super::{Area, Areas};
use crate::access::{Permit, to};
use crate::clock::Time;
use crate::db::ReadTx;
use crate::delivery::{Archive, Member};
use crate::error::{Code, Error, Result};
use crate::files::{self, BATCH, File, Readable};

impl Scoped<'_> {
    fn selection(&self, mut selected: Vec<Uuid>) -> Result<Vec<Entry>> {
        if selected.len() > MAX_SELECTED {
            return Err(Code::Malformed
                .because(format!("Name at most {MAX_SELECTED} entries, or their folder."))
                .at("entry"));
        }
        selected.sort_unstable();
        let tops =
            outermost(&selected, |id| self.live(id)).map_err(|error| Error { field: None, ..error })?;
        Ok(tops.into_iter().map(|(_, entry)| entry).collect())
    }
}

/// A file that has been erased since is left out.
fn members(tx: &ReadTx<'_>, permit: &Permit<to::Read>, lines: Vec<Line>) -> Result<Vec<Result<Member>>> {
    let rows = files::load(tx, &lines.iter().filter_map(|line| line.file).collect::<Vec<_>>())?;
    let mut rows: HashMap<Uuid, File> = rows.into_iter().map(|file| (file.id, file)).collect();
    let member = |Line { depth, name, modified, file, details }| {
        let content =
            if let Some(id) = file { Some(Readable::new(permit, rows.remove(&id)?).ok()?) } else { None };
        Some(Ok(Member { depth, name, modified, content, details }))
    };
    Ok(lines.into_iter().filter_map(member).collect())
}

impl Areas {
    /// With no entries named, all that the caller can read in the area.
    pub async fn archive(&self, area: Area, selected: Vec<Uuid>) -> Result<Archive> {
        self.archive_with(area, selected, Extent::default()).await
    }

    /// For an export: each document is followed by those of its versions that `extent` asks for.
    pub async fn archive_with(&self, area: Area, selected: Vec<Uuid>, extent: Extent) -> Result<Archive> {
        let area = area.permit::<to::Read>()?;
        let permit = area.permit.clone();
        let read = move |tx: &ReadTx<'_>| {
            let tree = Scoped::read(tx, &area)?;
            let (mut entries, mut folder) = (tree.selection(selected)?, None);
            if entries.is_empty() {
                match tree.top()? {
                    Top::Folder(top) => folder = Some(top),
                    Top::Entries(tops) => entries.extend(tops.into_iter().filter_map(|mut top| top.0.pop())),
                }
            }
            let only = if let [only] = &entries[..] {
                Some(only)
            } else {
                folder.as_ref().and_then(|folder| folder.0.last())
            };
            let name = only.map_or(&area.name, |only| &only.name).clone();
            let mut contents = Contents { tree: &tree, extent, lines: Vec::new() };
            match folder {
                Some(folder) => contents.add_children(tree.key(folder.id()), 0),
                None => entries.into_iter().try_for_each(|entry| contents.add(listed(entry), 0)),
            }?;
            Ok((name, contents.lines))
        };
        let turn = self.long_reads.take().await;
        let (name, lines) = self.db.snapshot(move |tx| (read(tx), drop(turn)).0).await?;
        Ok(self.load_as_needed(permit, name, lines))
    }

    /// For an export: each item in the bin, with its folder as that is called now and the time of its binning.
    /// A version whose document is still there is left to that.
    pub async fn bin_archives(&self, area: Area, extent: Extent) -> Result<Vec<(String, Time, Archive)>> {
        let (area, areas) = (area.permit_for_bin::<to::Read>()?, self.clone());
        let read = move |tx: &ReadTx<'_>| {
            let (tree, mut archives, mut before) = (Scoped::read(tx, &area)?, Vec::new(), None);
            while let items = tree.binned(before, BATCH)?
                && let Some(last) = items.last()
            {
                before = Some(place_in_bin(last));
                for item in items {
                    if item.version_of.map(|document| tree.lineage(document)).transpose()?.flatten().is_some()
                    {
                        continue;
                    }
                    let (folder, at, name) = (
                        tree.homes().of(&item)?.names.join("/"),
                        Time(place_in_bin(&item).0),
                        item.name.clone(),
                    );
                    let mut contents = Contents { tree: &tree, extent, lines: Vec::new() };
                    contents.add(listed(item), 0)?;
                    archives.push((
                        folder,
                        at,
                        areas.load_as_needed(area.permit.clone(), name, contents.lines),
                    ));
                }
            }
            Ok(archives)
        };
        self.db.snapshot(read).await
    }

    fn load_as_needed(&self, permit: Permit<to::Read>, name: String, lines: Vec<Line>) -> Archive {
        let db = self.db.clone();
        let batches = stream::iter(lines).chunks(BATCH).then(move |lines| {
            let (permit, db) = (permit.clone(), db.clone());
            async move { db.read(move |tx| members(tx, &permit, lines)).await.map(stream::iter) }
        });
        Archive { name, members: batches.try_flatten().boxed() }
    }

    /// Refuses what `archive` would, without reading what is beneath the entries.
    pub async fn check_selection(&self, area: Area, selected: Vec<Uuid>) -> Result<()> {
        let area = area.permit::<to::Read>()?;
        self.db.snapshot(move |tx| Scoped::read(tx, &area)?.selection(selected).map(drop)).await
    }
}
