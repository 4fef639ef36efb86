//! A selection of entries, or a whole area, as the members of a ZIP.

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use uuid::Uuid;

use super::entry::{Entry, EntryKind};
use super::scoped::{Scoped, Top};
use super::{Area, Areas};
use crate::access::{Permit, to};
use crate::clock::Time;
use crate::db::{ReadTx, params};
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

/// An entry's id, name, time and file.
type Listed = (Uuid, String, Time, Option<Uuid>);

impl Scoped<'_> {
    /// The recursion is as deep as folders nest.
    fn contents(&self, entries: Vec<Listed>, depth: usize, lines: &mut Vec<Line>) -> Result<()> {
        for (id, name, modified, file) in entries {
            lines.push(Line { depth, name, modified, file });
            if file.is_none() {
                self.contents_of(id, depth + 1, lines)?;
            }
        }
        Ok(())
    }

    fn contents_of(&self, folder: Uuid, depth: usize, lines: &mut Vec<Line>) -> Result<()> {
        let sql = "SELECT name_key, id, name, updated_at, file_id FROM entries
                   WHERE parent_id = ?1 AND kind = ?2 AND name_key > ?3 AND binned_at IS NULL ORDER BY name_key LIMIT ?4";
        for kind in EntryKind::ALL {
            let mut after = Some(String::new());
            while let Some(last) = after {
                let page = self.tx.all::<(String, Listed)>(sql, params![folder, kind, last, BATCH])?;
                let (keys, entries): (Vec<_>, _) = page.into_iter().unzip();
                after = keys.into_iter().nth(BATCH - 1);
                self.contents(entries, depth, lines)?;
            }
        }
        Ok(())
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
    /// With no entries named, all that the caller can read in the area.
    pub async fn archive(&self, area: Area, selected: Vec<Uuid>) -> Result<Archive> {
        let area = area.permit::<to::Read>()?;
        let (permit, db) = (area.permit.clone(), self.db.clone());
        let read = move |tx: &ReadTx<'_>| {
            let (tree, mut lines) = (Scoped::read(tx, &area)?, Vec::new());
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
            let listed =
                |entry: Entry| (entry.id, entry.name, entry.updated_at, entry.file.map(|file| file.id));
            match folder {
                Some(folder) => tree.contents_of(tree.key(folder.id()), 0, &mut lines),
                None => tree.contents(entries.into_iter().map(listed).collect(), 0, &mut lines),
            }?;
            Ok((name, lines))
        };
        let turn = self.long_reads.take().await;
        let (name, lines) = db.snapshot(move |tx| (read(tx), drop(turn)).0).await?;

        let batches = stream::iter(lines).chunks(BATCH).then(move |lines| {
            let (permit, db) = (permit.clone(), db.clone());
            async move { db.read(move |tx| members(tx, &permit, lines)).await.map(stream::iter) }
        });
        Ok(Archive { name, members: batches.try_flatten().boxed() })
    }

    /// Refuses what `archive` would, without reading what is beneath the entries.
    pub async fn check_selection(&self, area: Area, selected: Vec<Uuid>) -> Result<()> {
        let area = area.permit::<to::Read>()?;
        self.db.snapshot(move |tx| Scoped::read(tx, &area)?.selection(selected).map(drop)).await
    }
}
