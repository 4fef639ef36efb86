//! A selection of entries, or a whole area, as the members of a ZIP.

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use uuid::Uuid;

use super::entry::Entry;
use super::list::{Position, Sort};
use super::tree::Tree;
use super::{Area, Areas};
use crate::access::{Permit, to};
use crate::clock::Time;
use crate::db::ReadTx;
use crate::delivery::{Archive, Member};
use crate::error::{Code, Result};
use crate::files::{self, BATCH, File, Readable};

const MAX_SELECTED: usize = 1000;

/// One line of the table of contents. All of it is read at one moment, so that a move during the
/// download cannot hide an entry. The rest of each file's row waits until its turn.
struct Line {
    depth: usize,
    name: String,
    modified: Time,
    file: Option<Uuid>,
}

impl Tree<'_> {
    /// The recursion is as deep as folders nest.
    fn contents(&self, entries: Vec<Entry>, depth: usize, lines: &mut Vec<Line>) -> Result<()> {
        for Entry { id, name, updated_at, file, .. } in entries {
            lines.push(Line { depth, name, modified: updated_at, file: file.as_ref().map(|file| file.id) });
            if file.is_none() {
                self.contents_of(Some(id), depth + 1, lines)?;
            }
        }
        Ok(())
    }

    fn contents_of(&self, folder: Option<Uuid>, depth: usize, lines: &mut Vec<Line>) -> Result<()> {
        let mut after = None;
        loop {
            let page = self.children(folder, Sort::Name, after.as_ref(), BATCH)?;
            after = page.last().filter(|_| page.len() == BATCH).map(Position::from);
            self.contents(page, depth, lines)?;
            if after.is_none() {
                return Ok(());
            }
        }
    }

    fn selection(&self, mut selected: Vec<Uuid>) -> Result<Vec<Entry>> {
        if selected.len() > MAX_SELECTED {
            return Err(Code::Malformed
                .because(format!("Name at most {MAX_SELECTED} entries, or their folder."))
                .at("entry"));
        }
        selected.sort_unstable();
        selected.dedup();
        selected.into_iter().map(|id| Ok(self.live(id)?.split()?.0)).collect()
    }
}

/// A file that has been erased since is left out.
fn members(tx: &ReadTx<'_>, permit: &Permit<to::Read>, lines: Vec<Line>) -> Result<Vec<Result<Member>>> {
    let rows = files::load(tx, &lines.iter().filter_map(|line| line.file).collect::<Vec<_>>())?;
    let mut rows: HashMap<Uuid, File> = rows.into_iter().map(|file| (file.id, file)).collect();
    let member = |Line { depth, name, modified, file }| {
        let content =
            if let Some(id) = file { Some(Readable::new(permit, rows.remove(&id)?).ok()?) } else { None };
        Some(Ok(Member { depth, name, modified, content }))
    };
    Ok(lines.into_iter().filter_map(member).collect())
}

impl Areas {
    /// With no entries named, the whole area.
    pub async fn archive(&self, area: Area, selected: Vec<Uuid>) -> Result<Archive> {
        let area = area.permit::<to::Read>()?;
        let (permit, db) = (area.permit.clone(), self.db.clone());
        let read = move |tx: &ReadTx<'_>| {
            let (tree, mut lines) = (Tree::read(tx, &area)?, Vec::new());
            let entries = tree.selection(selected)?;
            let name = if let [only] = &entries[..] { only.name.clone() } else { area.name };
            if entries.is_empty() {
                tree.contents_of(None, 0, &mut lines)
            } else {
                tree.contents(entries, 0, &mut lines)
            }?;
            Ok((name, lines))
        };
        let (name, lines) = db.snapshot(read).await?;
        let batches = stream::iter(lines).chunks(BATCH).then(move |lines| {
            let (permit, db) = (permit.clone(), db.clone());
            async move { db.read(move |tx| members(tx, &permit, lines)).await.map(stream::iter) }
        });
        Ok(Archive { name, members: batches.try_flatten().boxed() })
    }

    /// Refuses what `archive` would, without reading what is beneath the entries.
    pub async fn check_selection(&self, area: Area, selected: Vec<Uuid>) -> Result<()> {
        let area = area.permit::<to::Read>()?;
        self.db.snapshot(move |tx| Tree::read(tx, &area)?.selection(selected).map(drop)).await
    }
}
