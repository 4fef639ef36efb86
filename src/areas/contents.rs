//! The table of contents of a ZIP or an export.

use uuid::Uuid;

use super::entry::{Entry, EntryKind};
use super::scoped::Scoped;
use crate::clock::Time;
use crate::db::params;
use crate::delivery::Details;
use crate::error::Result;
use crate::files::BATCH;
use crate::metadata::Metadata;

/// What an export takes beside the live entries.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Extent {
    pub bin: bool,
    pub versions: bool,
}

/// One line of the table of contents. All of it is read at one moment, so that a move during the
/// download cannot hide an entry. The rest of each file's row waits until its turn.
pub(super) struct Line {
    pub depth: usize,
    pub name: String,
    pub modified: Time,
    pub file: Option<Uuid>,
    pub details: Details,
}

/// An entry's id, name, time and file; its version, and its metadata if it is a folder.
type Listed = ((Uuid, String, Time, Option<Uuid>), (u64, Option<String>));

pub(super) fn listed(Entry { id, name, updated_at, file, version, metadata, .. }: Entry) -> Listed {
    let file = file.map(|file| file.id);
    ((id, name, updated_at, file), (version, metadata.0.filter(|_| file.is_none())))
}

pub(super) struct Contents<'a> {
    pub tree: &'a Scoped<'a>,
    pub extent: Extent,
    pub lines: Vec<Line>,
}

impl Contents<'_> {
    /// The recursion is as deep as folders nest.
    pub(super) fn add(
        &mut self,
        ((id, name, modified, file), (version, metadata)): Listed,
        depth: usize,
    ) -> Result<()> {
        let details =
            Details { metadata: Metadata(metadata), version: file.map(|_| version), ..Details::default() };
        self.lines.push(Line { depth, name, modified, file, details });
        match file {
            None => self.add_children(id, depth + 1),
            Some(_) if version > 1 && (self.extent.bin || self.extent.versions) => {
                self.add_versions(id, depth)
            }
            Some(_) => Ok(()),
        }
    }

    pub(super) fn add_children(&mut self, folder: Uuid, depth: usize) -> Result<()> {
        let sql = "SELECT name_key, id, name, updated_at, file_id, version, metadata FROM entries
                   WHERE parent_id = ?1 AND kind = ?2 AND name_key > ?3 AND binned_at IS NULL ORDER BY name_key LIMIT ?4";
        for kind in EntryKind::ALL {
            let mut after = Some(String::new());
            while let Some(last) = after {
                let page = self.tree.tx.all::<(String, Listed)>(sql, params![folder, kind, last, BATCH])?;
                after = page.get(BATCH - 1).map(|(key, _)| key.clone());
                page.into_iter().try_for_each(|(_, entry)| self.add(entry, depth))?;
            }
        }
        Ok(())
    }

    fn add_versions(&mut self, document: Uuid, depth: usize) -> Result<()> {
        let sql = "SELECT name, created_at, file_id, version, binned_at FROM entries WHERE version_of = ?1 AND version_of IS NOT NULL
                   AND (binned_at > ?2 OR binned_at IS NULL AND ?3) ORDER BY version";
        let versions =
            self.tree.tx.all(sql, params![document, self.tree.emptied_until, self.extent.versions])?;
        self.lines.extend(versions.into_iter().map(|((name, modified, file), (version, binned_at))| Line {
            depth,
            name,
            modified,
            file,
            details: Details { version, binned_at, is_earlier: true, ..Details::default() },
        }));
        Ok(())
    }
}
