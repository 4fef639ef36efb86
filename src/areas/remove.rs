//! Removing entries for good: purging the bin, erasing, and removing a whole area.

use uuid::Uuid;

use super::bin::place_in_bin;
use super::edit::Edit;
use super::entry::{self, Entry};
use super::purge::{Cut, ENTRIES_AT_ONCE, Kind, Node, Purge};
use super::scoped::Scoped;
use super::tree::Lineage;
use super::{Allowed, Area, Areas};
use crate::access::{InScope, shares, to};
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;
use crate::events::{self, Event, EventType};
use crate::failpoint;
use crate::files::{Earlier, Erased, Released};

/// How many batches a request works through itself. Cleanup does any more.
const BATCHES: usize = 10_000 / ENTRIES_AT_ONCE;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Removal {
    /// A live entry, past the bin. Only erasing does that.
    Entry(Uuid),
    /// One item in the bin.
    Binned(Uuid),
    /// A document's earlier version, by its number. Only erasing does that.
    Version(Uuid, u64),
    Bin,
    Area,
}

impl Removal {
    fn permit(self, area: &Area) -> Result<Allowed<to::Change>> {
        let permit = match self {
            Self::Binned(_) | Self::Bin => area.permit_for_bin::<to::Purge>()?.permit.for_change(),
            Self::Entry(_) | Self::Version(..) | Self::Area => {
                area.permit::<to::Delete>()?.permit.for_change()
            }
        };
        if matches!(self, Self::Entry(_) | Self::Version(..) | Self::Area) {
            permit.back_end()?;
        }
        Ok(Allowed { permit, name: area.name.clone(), lock_tokens: None })
    }
}

impl Areas {
    /// Only detaches the files, so a store that is down cannot fail it. Cleanup then retires them.
    pub async fn remove(&self, area: Area, removal: Removal) -> Result<()> {
        let area = removal.permit(&area)?;
        failpoint::hit("area.before_purge").await?;
        if matches!(removal, Removal::Bin) && !area.permit.covers_whole() {
            return self.empty_own_part_of_bin(area).await;
        }
        self.purge(area, move |tx, area, id| Plan::make(tx, area, removal, id, false)).await
    }

    /// `select` names the items, under the area's lock.
    pub(super) async fn purge_items(
        &self,
        area: Area,
        select: impl FnOnce(&Scoped<'_>) -> Result<Vec<Entry>> + Send + 'static,
    ) -> Result<()> {
        let plan = move |tx: &Tx<'_>, area: &Allowed<to::Change>, id| {
            let tree = Edit::lock(tx, area)?;
            Plan::of_items(&tree, area, &select(&tree)?, id)
        };
        self.purge(Removal::Bin.permit(&area)?, plan).await
    }

    /// No mark can make these vanish together, since the rest of the bin stays.
    async fn empty_own_part_of_bin(&self, area: Allowed<to::Change>) -> Result<()> {
        let mut before = None;
        loop {
            let reader = area.clone();
            let items = self
                .db
                .snapshot(move |tx| Scoped::read(tx, &reader)?.binned(before, ENTRIES_AT_ONCE))
                .await?;
            let Some(last) = items.last() else { return Ok(()) };
            before = Some(place_in_bin(last));
            self.purge(area.clone(), move |tx, area, id| {
                let tree = Edit::lock(tx, area)?;
                Plan::of_items(&tree, area, &still_binned(&tree, &items)?, id)
            })
            .await?;
        }
    }

    async fn purge(
        &self,
        area: Allowed<to::Change>,
        plan: impl FnOnce(&Tx<'_>, &Allowed<to::Change>, Uuid) -> Result<Plan> + Send + 'static,
    ) -> Result<()> {
        let id = self.db.new_id();
        let first = move |tx: &Tx<'_>| {
            let plan = plan(tx, &area, id)?;
            plan.carry_out(tx, &area.permit)?;
            plan.purge.let_go(tx, &plan.cut).map(|()| plan.cut.is_last)
        };
        let mut is_done = self.db.write(first).await?;
        for _ in 1..BATCHES {
            if is_done || failpoint::hit("area.between_batches").await.is_err() {
                break;
            }
            // It has vanished, so a failure from here on is cleanup's to meet.
            is_done = !matches!(self.db.write_at_ease(move |tx| Purge::next_batch(tx, id)).await, Ok(Some(cut)) if !cut.is_last);
        }
        Ok(())
    }

    /// Erasing a whole area also erases the files that it held earlier.
    pub async fn erase(&self, area: Area, removal: Removal) -> Result<Erased> {
        let (area, id) = (removal.permit(&area)?, self.db.new_id());
        let (tenant, name) =
            (area.permit.tenant(), matches!(removal, Removal::Area).then(|| area.name.clone()));
        let (back_end, early, holder) =
            (area.permit.back_end()?, area.clone(), Some(area.permit.holder().to_owned()));
        let select = move |tx: &Tx<'_>| Ok(Plan::make(tx, &early, removal, id, true)?.files());
        let release = move |tx: &Tx<'_>| {
            let plan = Plan::make(tx, &area, removal, id, true)?;
            plan.carry_out(tx, &area.permit)?;
            let has_all_earlier =
                plan.earlier.as_ref().map_or(Ok(true), |it| it.leave_rest_to_cleanup(tx, &area.permit))?;
            Ok(Released { files: plan.files(), is_all: has_all_earlier })
        };
        let mut erased = self.files.erase(&back_end, holder.clone(), select, release).await?;

        // These have vanished already, so no failure has to bring them back.
        let next = move |tx: &Tx<'_>| {
            Ok(Purge::go_on(tx, id)?.map(|(_, cut)| cut.files()).unwrap_or_default().into())
        };
        // Erasing an area takes over the purges that were under way in it.
        let is_left = move |tx: &ReadTx<'_>| {
            tx.exists(
                "SELECT 1 FROM purges WHERE id = ?1 OR tenant_id = ?2 AND area_name = ?3",
                params![id, tenant, name],
            )
        };
        for _ in 0..BATCHES {
            match self.db.lookup(is_left.clone()).await {
                Ok(false) => return Ok(erased),
                Ok(true)
                    if erased == Erased::Wholly && failpoint::hit("area.between_batches").await.is_ok() => {}
                _ => break,
            }
            erased =
                self.files.erase(&back_end, holder.clone(), |_| Ok(Vec::new()), next).await.unwrap_or_else(
                    |cause| {
                        tracing::warn!(%cause, "an erasure is left for cleanup to finish");
                        Erased::PurgePending
                    },
                );
        }
        Ok(Erased::PurgePending)
    }
}

/// The first batch of a removal, under the area's lock.
struct Plan {
    purge: Purge,
    cut: Cut,
    /// The path of a folder that is erased, with a closing slash.
    erased_path: Option<String>,
    earlier: Option<Earlier>,
}

impl Plan {
    /// It changes nothing.
    fn make(
        tx: &Tx<'_>,
        area: &Allowed<to::Change>,
        removal: Removal,
        id: Uuid,
        erases: bool,
    ) -> Result<Self> {
        let tree = Edit::lock(tx, area)?;
        let (kind, top) = match removal {
            Removal::Entry(id) => {
                let entry = tree.live(id)?;
                (Kind::Entries, tree.require_free_to_leave(&entry).map(|()| entry)?)
            }
            Removal::Binned(id) => (Kind::Entries, tree.in_bin(id)?.0),
            Removal::Version(id, number) => {
                (Kind::Entries, Lineage(vec![tree.earlier_version(&tree.live(id)?.split()?.0, number)?]))
            }
            Removal::Bin => (Kind::Bin, Lineage::default()),
            Removal::Area => (Kind::Area, Lineage::default()),
        };
        let newest = "SELECT MAX(binned_at) FROM entries WHERE area_id = ?1 AND binned_at > ?2";
        let binned_until =
            if kind == Kind::Bin { tx.one(newest, params![tree.id, tree.emptied_until])? } else { None };
        let purge = Purge { kind, erases, binned_until, ..Purge::within(&tree, area, id) };
        let node = top.0.last().map(node_of);
        let companions = top.0.last().filter(|_| erases).map(|entry| tree.companions(entry)).transpose()?;
        Ok(Self {
            cut: purge
                .next_cut(tx, node.into_iter().chain(companions.iter().flatten().map(node_of)).collect())?,
            erased_path: matches!((erases, node), (true, Some((_, None)))).then(|| top.path_to("")),
            earlier: (erases && kind == Kind::Area).then(|| Earlier::of(tx, &area.permit)).transpose()?,
            purge,
        })
    }

    fn of_items(tree: &Edit<'_>, area: &Allowed<to::Change>, items: &[Entry], id: Uuid) -> Result<Self> {
        let purge = Purge::within(tree, area, id);
        Ok(Self {
            cut: purge.next_cut(tree.tx, items.iter().map(node_of).collect())?,
            erased_path: None,
            earlier: None,
            purge,
        })
    }

    fn files(&self) -> Vec<Uuid> {
        self.earlier
            .iter()
            .flat_map(|earlier| earlier.files.iter().copied())
            .chain(self.cut.files())
            .collect()
    }

    fn carry_out(&self, tx: &Tx<'_>, permit: &InScope) -> Result<()> {
        let Purge { tenant, area, area_name, .. } = &self.purge;
        if let Some(path) = &self.erased_path {
            // What was binned from a folder that has left it since can be told only by its path.
            tx.submit(
                "UPDATE entries SET binned_path = name
                 WHERE area_id = ?1 AND binned_at IS NOT NULL AND substr(binned_path, 1, length(?2)) = ?2",
                params![area, path],
            )?;
        }
        if self.purge.kind == Kind::Area && !area.is_max() {
            tx.submit("DELETE FROM areas WHERE id = ?1", params![area])?;
            permit.tell(tx, EventType::AreaRemoved, Event::default())?;
        }
        if self.purge.kind == Kind::Area {
            shares::end_within(tx, permit)?;
        }
        if self.earlier.is_some() {
            events::names::forget_folders(tx, *tenant, permit.holder())?;
            // Their files are still attached, so they are not among the earlier ones.
            let sql = "UPDATE purges SET erases = TRUE WHERE tenant_id = ?1 AND area_name = ?2";
            tx.submit(sql, params![tenant, area_name])?;
        }
        self.purge.delete(tx, &self.cut)
    }
}

fn node_of(entry: &Entry) -> Node {
    (entry.id, entry.file.as_ref().map(|file| file.id))
}

/// Those of `items` that are still in the caller's part of the bin.
fn still_binned(tree: &Scoped<'_>, items: &[Entry]) -> Result<Vec<Entry>> {
    let (mut homes, mut found) = (tree.homes(), Vec::new());
    for item in entry::load(tree.tx, &items.iter().map(|item| item.id).collect::<Vec<_>>())? {
        let is_there = item.binned.as_ref().is_some_and(|binned| binned.at > tree.emptied_until);
        if is_there && tree.permit.covers_entry(&homes.of(&item)?.live) {
            found.push(item);
        }
    }
    Ok(found)
}
