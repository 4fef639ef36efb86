//! The bin. Binning and restoring change one row, however much lies beneath it, and no bytes.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::edit::Edit;
use super::entry::{self, Binned, Entry, InBin};
use super::list::{Position, Sort};
use super::tree::{MAX_DEPTH, Tree};
use super::{Area, Areas, BIN_RETENTION_DAYS, EntryView};
use crate::access::to;
use crate::clock::DAY;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Error, Result};
use crate::events::EventType;
use crate::failpoint;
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
        let bin = move |tx: &Tx<'_>| {
            let tree = Edit::lock(tx, &area)?;
            let (mut entry, folder) = tree.live(id)?.split()?;
            entry.binned = Some(Binned {
                at: tree.binning_time(),
                by: area.permit.actor(),
                path: folder.path_to(&entry.name),
            });
            tree.update(&mut entry)?;
            tree.tell(EventType::EntryBinned, entry.event(None))
        };
        self.db.write(bin).await
    }

    /// It follows the parent's id, so it survives renames and moves, and it never overwrites.
    pub async fn restore(&self, area: Area, id: Uuid) -> Result<Restored> {
        let area = area.permit::<to::Write>()?;
        failpoint::hit("area.before_restore").await?;
        let restore = move |tx: &Tx<'_>| {
            let tree = Edit::lock(tx, &area)?;
            let (before, _) = tree.in_bin(id)?.split()?;
            let mut entry = before.clone();
            let home = entry.parent.map(|parent| tree.lineage(parent)).transpose()?.flatten();
            // Its folder may also have moved so deep since that it no longer fits there.
            let room = MAX_DEPTH.saturating_sub(tree.height(&entry)?);
            let parent = home
                .filter(|home| home.binned().is_none() && home.0.len() <= room)
                .and_then(|home| home.id());
            let restored_to_root = parent != entry.parent;
            (entry.name, entry.parent, entry.binned) =
                (tree.free_name(parent, &entry.name, entry.kind)?, parent, None);
            tree.update(&mut entry)?;
            tree.tell(EventType::EntryRestored, entry.event_since(&before))?;
            Ok(Restored { entry: entry.view(&area.permit), restored_to_root })
        };
        self.db.write(restore).await
    }

    /// What was binned, newest first, or what is inside the binned folder `parent`.
    pub async fn list_bin(
        &self,
        area: Area,
        parent: Option<Uuid>,
        paging: Paging,
    ) -> Result<Page<EntryView>> {
        let area = area.permit::<to::Read>()?;
        let list = move |tx: &ReadTx<'_>| {
            let (tree, limit) = (Tree::read(tx, &area)?, paging.rows_to_fetch()?);
            let retention = Settings::load(tx, area.permit.tenant())?.limit(&BIN_RETENTION_DAYS);
            let view = |entry: &Entry, binned: Option<&Binned>, path: Option<String>| {
                let Binned { at, by, path: own_path } = binned.cloned().ok_or_else(Error::not_found)?;
                let purge_at = retention.map(|days| at + DAY * days as u32);
                Ok(entry.unserved().at(path.unwrap_or(own_path)).binned(InBin {
                    binned_at: at,
                    binned_by: by,
                    purge_at,
                }))
            };
            if let Some(parent) = parent {
                let folder = tree.in_bin(parent).map_err(|error| error.at("parent"))?;
                let entries =
                    tree.children(Some(parent), Sort::Name, paging.after::<Position>()?.as_ref(), limit)?;
                let page = paging.page(entries, |entry| Position::from(entry))?;
                return page
                    .try_map(|entry| view(&entry, folder.binned(), Some(folder.path_to(&entry.name))));
            }
            let (at, id) = paging.after()?.unwrap_or((i64::MAX, Uuid::max()));
            let sql = format!(
                "{} WHERE e.area_id = ?1 AND e.binned_at > ?5 AND (e.binned_at, e.id) < (?2, ?3)
                 ORDER BY e.binned_at DESC, e.id DESC LIMIT ?4",
                entry::select()
            );
            let position = |entry: &Entry| (entry.binned.as_ref().map(|binned| binned.at.0), entry.id);
            paging
                .page(tx.all(&sql, params![tree.id, at, id, limit, tree.emptied_until])?, position)?
                .try_map(|entry| view(&entry, entry.binned.as_ref(), None))
        };
        self.db.snapshot(list).await
    }
}
