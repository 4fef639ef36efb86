//! The bin. Binning and restoring change one row, however much lies beneath it, and no bytes.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::edit::Edit;
use super::entry::{self, Binned, Entry, InBin};
use super::home::Home;
use super::order::{Among, Position, Sort};
use super::scoped::{AsSent, Scoped};
use super::sieve::Sieve;
use super::tree::{MAX_DEPTH, check_depth};
use super::{Area, Areas, BIN_RETENTION_DAYS, EntryView};
use crate::access::to;
use crate::clock::DAY;
use crate::db::{ReadTx, params};
use crate::error::{Error, Result};
use crate::events::EventType;
use crate::failpoint;
use crate::files::BATCH;
use crate::page::{Page, Paging};
use crate::settings::Settings;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Restored {
    #[serde(flatten)]
    pub entry: EntryView,
    /// True if it could not return to its folder, which is binned or gone.
    restored_to_root: bool,
}

impl Areas {
    pub async fn bin(&self, area: Area, id: Uuid) -> Result<()> {
        let area = area.permit::<to::Delete>()?;
        failpoint::hit("area.before_bin").await?;
        self.db.write(move |tx| Edit::lock(tx, &area)?.bin(id)).await
    }

    /// Without `into`, it follows the parent's id, so it survives renames and moves. It never overwrites.
    pub async fn restore(&self, area: Area, id: Uuid, into: Option<Option<Uuid>>) -> Result<Restored> {
        let area = area.permit_for_bin::<to::Write>()?;
        failpoint::hit("area.before_restore").await?;
        self.db.write(move |tx| Edit::lock(tx, &area)?.restore(id, into)).await
    }

    /// What was binned, newest first, or what is inside the binned folder `parent`.
    pub async fn list_bin(
        &self,
        area: Area,
        parent: Option<Uuid>,
        paging: Paging,
    ) -> Result<Page<EntryView>> {
        let area = area.permit_for_bin::<to::Read>()?;
        let list = move |tx: &ReadTx<'_>| {
            let (tree, limit) = (Scoped::read(tx, &area)?, paging.rows_to_fetch()?);
            let (retention, mut homes) =
                (Settings::load(tx, area.permit.tenant())?.limit(&BIN_RETENTION_DAYS), tree.homes());
            let mut view = |entry: &Entry, binned: Option<&Binned>, path: Option<String>| {
                let Binned { at, by, path: own_path } = binned.cloned().ok_or_else(Error::not_found)?;
                let (above, path) = match area.permit.covers_whole() {
                    true => (Vec::new(), path.unwrap_or(own_path)),
                    // The path that it had then may lead through folders that are beyond the scope.
                    false => {
                        let Home { live, names } = homes.of(entry)?.clone();
                        let shown = names.iter().skip(tree.hidden_among(&live)).chain([&entry.name]);
                        let path = shown.map(String::as_str).collect::<Vec<_>>().join("/");
                        (live, path)
                    }
                };
                let purge_at = retention.map(|days| at + DAY * days as u32);
                Ok(entry.unserved(&area.permit, &above).at(path).binned(InBin {
                    binned_at: at,
                    binned_by: by,
                    purge_at,
                }))
            };
            if let Some(parent) = parent {
                let (folder, _) = tree.in_bin(parent).map_err(|error| error.at("parent"))?;
                let entries = tree.children(
                    // What lies beneath a document are its versions.
                    if folder.is_document() { Among::These(Vec::new()) } else { Among::Folder(Some(parent)) },
                    &Sieve::default(),
                    Sort::Name,
                    paging.after::<Position>()?.as_ref(),
                    limit,
                )?;
                let page = paging.page(entries, |entry| Position::from(entry))?;
                return page
                    .try_map(|entry| view(&entry, folder.binned(), Some(folder.path_to(&entry.name))));
            }
            paging
                .page(tree.binned(paging.after()?, limit)?, place_in_bin)?
                .try_map(|entry| view(&entry, entry.binned.as_ref(), None))
        };
        self.db.snapshot(list).await
    }
}

impl Edit<'_> {
    pub(super) fn bin(&self, id: Uuid) -> Result<()> {
        let (mut entry, folder) = self.movable(id)?;
        self.vacate(&entry, &folder)?;
        entry.binned = Some(Binned {
            at: self.binning_time(),
            by: self.permit.actor(),
            path: folder.path_to(&entry.name),
        });
        self.store(&mut entry)?;
        self.tell(EventType::EntryBinned, entry.event(&folder.chain(), None))
    }

    pub(super) fn restore(&self, id: Uuid, into: Option<Option<Uuid>>) -> Result<Restored> {
        let (lineage, Home { live, .. }) = self.in_bin(id)?;
        let ((before, _), mut above) = (lineage.split()?, live.clone());
        let (mut entry, height) = (before.clone(), self.height(&before)?);
        if let Some(folder) = into {
            above = self.folder(folder)?.chain();
            self.permit.at_entry(&above).require_no_gain(self.permit.at_entry(&live))?;
        // Its folder may also have moved so deep since that it no longer fits there.
        } else if above.last() != entry.parent.as_ref() || above.len() + height > MAX_DEPTH {
            let top = (0..above.len()).find(|depth| self.permit.covers_entry(&above[..*depth]));
            above.truncate(top.unwrap_or(above.len()));
        }
        check_depth(above.len() + height)?;
        self.require_unlocked(&above)?;
        let parent = above.last().copied();
        (entry.name, entry.parent, entry.binned) =
            (self.free_name(parent, &entry.name, entry.kind)?, parent, None);
        if entry.version_of.is_some() {
            self.set_version_of(&mut entry, None, 1)?;
        }
        self.store(&mut entry)?;
        self.tell(EventType::EntryRestored, entry.event_since(&above, (&before, live)))?;
        let answer = self.answer(&entry, &above, AsSent { name: None, parent: into.flatten() });
        Ok(Restored { entry: answer, restored_to_root: into.is_none() && parent != before.parent })
    }
}

pub(super) fn place_in_bin(entry: &Entry) -> (i64, Uuid) {
    (entry.binned.as_ref().map_or(0, |binned| binned.at.0), entry.id)
}

impl Scoped<'_> {
    /// What was binned from within the scope, newest first.
    pub(super) fn binned(&self, mut before: Option<(i64, Uuid)>, limit: usize) -> Result<Vec<Entry>> {
        let sql = format!(
            "{} WHERE e.area_id = ?1 AND e.binned_at > ?5 AND (e.binned_at, e.id) < (?2, ?3)
             ORDER BY e.binned_at DESC, e.id DESC LIMIT ?4",
            entry::select()
        );
        let (is_whole, mut found) = (self.permit.covers_whole(), Vec::new());
        let at_once = if is_whole { limit } else { BATCH };
        loop {
            let ((at, id), mut homes) = (before.unwrap_or((i64::MAX, Uuid::max())), self.homes());
            let entries: Vec<Entry> =
                self.tx.all(&sql, params![self.id, at, id, at_once, self.emptied_until])?;
            before = entries.get(at_once - 1).map(place_in_bin);
            for entry in entries {
                if found.len() < limit && (is_whole || self.permit.covers_entry(&homes.of(&entry)?.live)) {
                    found.push(entry);
                }
            }
            if found.len() == limit || before.is_none() {
                return Ok(found);
            }
        }
    }
}
