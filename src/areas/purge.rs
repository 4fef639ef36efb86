//! Deleting entries for good, a batch at a time. Most purges need one.
//!
//! The first batch makes all of it vanish: it deletes the folder or the area's own row, or marks how
//! far the bin is emptied. A row in `purges` then says what is left, and any process can go on from it.

use uuid::Uuid;

use super::Allowed;
use super::edit::{Edit, lock_name};
use super::entry;
use super::home::{self, Homes};
use crate::access::{Owner, shares};
use crate::clock::Time;
use crate::db::{FromRow, ReadTx, Row, Tx, params, text_enum};
use crate::error::Result;
use crate::events::{self, Event, EventType};
use crate::files;

/// Other writes may wait for a batch.
pub(super) const ENTRIES_AT_ONCE: usize = 250;

text_enum! {
    Kind {
        /// What is beneath some entries.
        Entries = "entries",
        /// The same, because their time in the bin is over.
        Expired = "expired",
        Bin = "bin",
        Area = "area",
    }
}

/// An entry, and its file unless it is a folder.
pub(super) type Node = (Uuid, Option<Uuid>);

#[derive(Debug, Clone)]
pub(super) struct Purge {
    pub id: Uuid,
    pub tenant: Uuid,
    pub area: Uuid,
    pub area_name: String,
    pub kind: Kind,
    pub erases: bool,
    pub actor: String,
    pub binned_until: Option<Time>,
}

impl FromRow for Purge {
    fn from_row(row: &mut Row) -> Result<Self> {
        let ((id, tenant, area, area_name), (kind, erases, actor, binned_until)) = FromRow::from_row(row)?;
        Ok(Self { id, tenant, area, area_name, kind, erases, actor, binned_until })
    }
}

/// Entries that go in one transaction.
#[derive(Default)]
pub(super) struct Cut {
    pub nodes: Vec<Node>,
    /// Those that go in their own right and not with a folder. Each has an event.
    tops: Vec<Uuid>,
    /// For an erasure: the files of versions that were purged earlier.
    former: Vec<Uuid>,
    /// Parents that this batch was the last for, and those that still have rows after it.
    emptied: Vec<Uuid>,
    unfinished: Vec<Uuid>,
    pub is_last: bool,
}

impl Cut {
    pub fn files(&self) -> Vec<Uuid> {
        self.nodes.iter().filter_map(|(_, file)| *file).chain(self.former.iter().copied()).collect()
    }
}

pub(super) fn folders(nodes: &[Node]) -> Vec<Uuid> {
    nodes.iter().filter_map(|(id, file)| file.is_none().then_some(*id)).collect()
}

/// Those that have rows beneath them: the folders, and the documents that keep versions.
fn parents(tx: &ReadTx<'_>, nodes: &[Node]) -> Result<Vec<Uuid>> {
    let documents: Vec<Uuid> = nodes.iter().filter_map(|(id, file)| file.map(|_| *id)).collect();
    let sql = "SELECT DISTINCT parent_id FROM entries WHERE parent_id IN rarray(?1) AND binned_at IS NULL";
    Ok([folders(nodes), if documents.is_empty() { documents } else { tx.all(sql, params![documents])? }]
        .concat())
}

impl Purge {
    /// Of some entries, in the caller's name.
    pub fn within<R>(tree: &Edit<'_>, area: &Allowed<R>, id: Uuid) -> Self {
        let (tenant, actor, area_name) = (area.permit.tenant(), area.permit.actor(), area.name.clone());
        Self {
            id,
            tenant,
            area: tree.id,
            area_name,
            kind: Kind::Entries,
            erases: false,
            actor,
            binned_until: None,
        }
    }

    /// The next batch, starting with `tops`. It changes nothing. What was binned out of a folder stays,
    /// since that has its own date.
    pub fn next_cut(&self, tx: &ReadTx<'_>, tops: Vec<Node>) -> Result<Cut> {
        let sql = "SELECT folder_id FROM purge_folders WHERE purge_id = ?1 LIMIT ?2";
        let mut open: Vec<Uuid> = tx.all(sql, params![self.id, ENTRIES_AT_ONCE])?;
        let (mut cut, has_more_folders) =
            (Cut { nodes: tops, ..Cut::default() }, open.len() == ENTRIES_AT_ONCE);
        // Each purge keeps to its own entries, since one may erase them and the other not.
        let others = "SELECT 1 FROM purges WHERE area_id = ?1 AND id <> ?2";
        if self.kind == Kind::Area && tx.exists(others, params![self.area, self.id])? {
            return Ok(cut);
        }
        cut.nodes.extend(self.next_of_area(tx)?);
        if self.kind != Kind::Area {
            cut.tops.extend(cut.nodes.iter().map(|(id, _)| *id));
            open.extend(parents(tx, &cut.nodes)?);
        }
        while !open.is_empty()
            && let room @ 1.. = ENTRIES_AT_ONCE.saturating_sub(cut.nodes.len())
        {
            let sql = "SELECT id, file_id FROM entries WHERE parent_id IN rarray(?1) AND binned_at IS NULL LIMIT ?2";
            let children: Vec<Node> = tx.all(sql, params![open, room])?;
            if children.len() < room {
                cut.emptied.append(&mut open);
            }
            open.extend(parents(tx, &children)?);
            cut.nodes.extend(children);
        }
        cut.is_last = cut.nodes.len() < ENTRIES_AT_ONCE && !has_more_folders;
        cut.unfinished = open;
        let ids: Vec<Uuid> = cut.nodes.iter().map(|(id, _)| *id).collect();
        if self.erases && self.kind != Kind::Area {
            cut.former = files::former_versions(tx, &ids)?;
        }
        // Erasing a document takes its versions out of the bin. A purge leaves them their own dates.
        if self.erases && self.kind == Kind::Entries {
            let sql = "SELECT id, file_id FROM entries WHERE version_of IN rarray(?1) AND version_of IS NOT NULL AND binned_at IS NOT NULL";
            let versions: Vec<Node> = tx.all(sql, params![ids])?;
            cut.tops.extend(versions.iter().map(|(id, _)| *id));
            cut.nodes.extend(versions);
        }
        Ok(cut)
    }

    fn next_of_area(&self, tx: &ReadTx<'_>) -> Result<Vec<Node>> {
        match self.kind {
            Kind::Entries | Kind::Expired => Ok(Vec::new()),
            Kind::Bin => tx.all(
                "SELECT id, file_id FROM entries WHERE area_id = ?1 AND binned_at <= ?2
                 AND binned_at > (SELECT COALESCE(MAX(binned_until), -1) FROM purges WHERE area_id = ?1 AND binned_until < ?2) LIMIT ?3",
                params![self.area, self.binned_until, ENTRIES_AT_ONCE],
            ),
            Kind::Area => tx.all(
                "SELECT id, file_id FROM entries WHERE area_id = ?1 LIMIT ?2",
                params![self.area, ENTRIES_AT_ONCE],
            ),
        }
    }

    /// Drops the references, and notes what is left. It changes no file's state.
    pub fn delete(&self, tx: &Tx<'_>, cut: &Cut) -> Result<()> {
        let holder = Owner::Area(self.area_name.clone()).holder();
        let mut homes = Homes::new(tx, self.area);
        for top in
            entry::load(tx, &cut.tops)?.into_iter().filter(|top| !top.is_kept_version() && !top.is_hidden())
        {
            let event = Event { holder: Some(&holder), ..top.event(&homes.of(&top)?.live, None) };
            event.write(tx, EventType::EntryPurged, self.tenant, &self.actor)?;
        }
        if self.erases {
            events::names::forget(tx, &folders(&cut.nodes))?;
            files::idempotency::blank_answers_about(tx, &folders(&cut.nodes))?;
        }
        if self.erases && self.kind == Kind::Entries {
            forget_names_of(tx, &folders(&cut.nodes))?;
        }
        let ids: Vec<Uuid> = cut.nodes.iter().map(|(id, _)| *id).collect();
        if self.kind != Kind::Area {
            home::note_gone(tx, &folders(&cut.nodes))?;
            shares::end_of_entries(tx, &self.actor, &ids)?;
        }
        tx.submit("DELETE FROM entries WHERE id IN rarray(?1)", params![ids])?;
        if cut.is_last {
            return tx.submit("DELETE FROM purges WHERE id = ?1", params![self.id]);
        }
        let Self { id, tenant, area, area_name, kind, erases, actor, binned_until } = self;
        tx.submit(
            "INSERT INTO purges (id, tenant_id, area_id, area_name, kind, erases, actor, binned_until)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO NOTHING",
            params![id, tenant, area, area_name, kind, erases, actor, binned_until],
        )?;
        tx.submit(
            "DELETE FROM purge_folders WHERE purge_id = ?1 AND folder_id IN rarray(?2)",
            params![id, cut.emptied],
        )?;
        let note = "INSERT INTO purge_folders (purge_id, folder_id) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        cut.unfinished.iter().try_for_each(|folder| tx.submit(note, params![id, folder]))
    }

    /// Cleanup then retires the files, or removes their bytes.
    pub fn let_go(&self, tx: &Tx<'_>, cut: &Cut) -> Result<()> {
        let reason = match self.kind {
            _ if self.erases => return files::erase_later(tx, &self.actor, &cut.files()),
            Kind::Entries | Kind::Bin => "purged from the bin",
            Kind::Expired => "its time in the bin was over",
            Kind::Area => "area removed",
        };
        files::detach_later(tx, &self.actor, &cut.files(), reason)
    }

    /// Deletes the next batch of one that is under way. `None` if it has been finished.
    pub fn go_on(tx: &Tx<'_>, id: Uuid) -> Result<Option<(Self, Cut)>> {
        let sql = "SELECT id, tenant_id, area_id, area_name, kind, erases, actor, binned_until FROM purges WHERE id = ?1";
        let Some(seen) = tx.first::<Self>(sql, params![id])? else { return Ok(None) };
        tx.lock(&lock_name(seen.tenant, &seen.area_name))?;
        let Some(purge) = tx.first::<Self>(sql, params![id])? else { return Ok(None) };
        let cut = purge.next_cut(tx, Vec::new())?;
        purge.delete(tx, &cut).map(|()| Some((purge, cut)))
    }

    /// `go_on` and `let_go`.
    pub fn next_batch(tx: &Tx<'_>, id: Uuid) -> Result<Option<Cut>> {
        Self::go_on(tx, id)?.map(|(purge, cut)| purge.let_go(tx, &cut).map(|()| cut)).transpose()
    }
}

/// One batch of the newest purge, so that a short one does not wait for a long one. Returns 0 if none
/// is under way.
pub(crate) fn resume_purge(tx: &Tx<'_>) -> Result<u64> {
    // That of a whole area waits for the others in it.
    let next = "SELECT id FROM purges ORDER BY kind = 'area', id DESC LIMIT 1";
    let Some(id) = tx.first(next, params![])? else {
        return Ok(0);
    };
    Purge::next_batch(tx, id).map(|_| 1)
}

/// What was binned from beneath these folders stays, but no longer says where it was.
fn forget_names_of(tx: &Tx<'_>, folders: &[Uuid]) -> Result<()> {
    let mut level = folders.to_vec();
    let mut is_top = true;
    while !level.is_empty() {
        let sql = "UPDATE entries SET binned_path = name WHERE parent_id IN rarray(?1) AND binned_at IS NOT NULL RETURNING id, file_id";
        let binned: Vec<Node> = tx.returning(sql, params![level])?;
        // The other folders in the top ones are erased themselves, in this batch or a later one.
        let sql =
            "SELECT id FROM entries WHERE parent_id IN rarray(?1) AND kind = 'folder' AND binned_at IS NULL";
        let inner: Vec<Uuid> = if is_top { Vec::new() } else { tx.all(sql, params![level])? };
        (level, is_top) = ([self::folders(&binned), inner].concat(), false);
    }
    Ok(())
}
