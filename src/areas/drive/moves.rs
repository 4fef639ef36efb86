//! Making folders, moving and deleting on a drive. Each is one transaction.

use super::find::Found;
use super::names::{is_clutter, is_temporary_folder, is_temporary_in};
use super::save::{Arrival, Step};
use super::{Outcome, Path, Target};
use crate::access::{Right, to};
use crate::areas::change::EntryChange;
use crate::areas::edit::Edit;
use crate::areas::entry::Entry;
use crate::areas::path::make_path;
use crate::areas::purge::Purge;
use crate::areas::scoped::Scoped;
use crate::areas::tree::Lineage;
use crate::areas::{ACCEPT, Areas, rules};
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Error, Result};
use crate::failpoint;
use crate::files::{self, File, Readable};
use crate::media::FileName;
use crate::settings::Settings;

/// A move or a copy, within one drive.
#[derive(Debug, Clone)]
pub(crate) struct Transfer {
    pub from: Target,
    pub to: Path,
    pub overwrites: bool,
}

/// Where a transfer ends.
pub(super) struct Landing {
    pub folder: Lineage,
    pub name: FileName,
    /// What has the name now.
    pub occupant: Option<Entry>,
}

impl Transfer {
    /// `source` is the entry that moves, which may take another spelling of its own name.
    pub(super) fn landing(&self, tree: &Scoped<'_>, source: &Lineage, moves: bool) -> Result<Landing> {
        let name = self
            .to
            .last()
            .ok_or_else(|| Code::Forbidden.because("Nothing can take the place of the root."))?
            .clone();
        let (folder, occupant) = match tree.find(&self.to)? {
            Found::Free(folder, _) => (folder, None),
            Found::At(same)
                if moves
                    && same.id() == source.id()
                    && same.0.last().is_some_and(|it| it.name != name.as_str()) =>
            {
                (same.split()?.1, None)
            }
            Found::At(above) if above.id().is_some_and(|id| source.chain().contains(&id)) => {
                return Err(
                    Code::Forbidden.because("The destination is the source, or a folder that it lies in.")
                );
            }
            Found::At(_) if !self.overwrites => {
                return Err(Code::Stale
                    .because("The destination's name is taken, and Overwrite is F.")
                    .at("Overwrite"));
            }
            Found::At(taken) => taken.split().map(|(entry, folder)| (folder, Some(entry)))?,
            found => return Err(found.refusal()),
        };
        if !tree.can(Right::Add, &folder.chain()) {
            return Err(Found::OutOfScope.refusal());
        }
        Ok(Landing { folder, name, occupant })
    }

    /// Gets rid of what has the name.
    pub(super) fn clear(
        &self,
        tree: &Edit<'_>,
        Landing { folder, occupant, .. }: &Landing,
    ) -> Result<Outcome> {
        let Some(occupant) = occupant else { return Ok(Outcome::Created) };
        self.from.delete(tree, occupant, folder).map(|()| Outcome::Replaced)
    }

    /// `typed` is a hidden file as it is detected under its new name.
    fn move_hidden(
        &self,
        tree: &Edit<'_>,
        source: Lineage,
        landing: Landing,
        typed: Option<File>,
    ) -> Result<Outcome> {
        tree.require_own_or_write(&source)?;
        let (mut entry, from) = source.split()?;
        let Some(file) = typed
            .filter(|typed| !entry.drive.is_echo && entry.file.as_ref().is_some_and(|it| it.id == typed.id))
        else {
            return Err(
                Code::Conflict.because("The file has just changed, or is now a document's earlier version.")
            );
        };
        tree.vacate(&entry, &from)?;
        files::retype(tree.tx, tree.proof, &file)?;
        let (rules, folder) = (&rules(&Settings::load(tree.tx, tree.permit.tenant())?)?, &landing.folder);
        let is_draft = is_temporary_in(&from, &entry.name)
            && (tree.has_taken(Step::Drafted, &entry)? || tree.has_taken(Step::Reserved, &entry)?);
        (entry.parent, entry.name, entry.file) = (folder.id(), landing.name.clone().into(), Some(file));
        match &landing.occupant {
            Some(document) if is_draft && document.file.is_some() && !document.is_hidden() => {
                tree.renew(document.clone(), folder, entry, rules).map(|()| Outcome::Replaced)
            }
            _ => {
                let outcome = self.clear(tree, &landing)?;
                tree.require_unlocked(&folder.chain())?;
                let set_aside = tree.set_aside_from(folder, &entry.name)?.filter(|_| is_draft);
                tree.settle(Arrival { entry, folder, rules, set_aside }).map(|()| outcome)
            }
        }
    }

    fn move_entry(&self, tree: &Edit<'_>, source: Lineage, landing: Landing) -> Result<Outcome> {
        let ((entry, from), outcome) = (source.split()?, self.clear(tree, &landing)?);
        let area = self.from.permit::<to::Write>()?;
        let is_temporary = |above: &Lineage, name: &str| {
            above.0.iter().map(|it| &*it.name).chain([name]).any(is_temporary_folder)
        };
        if entry.file.is_none()
            && is_temporary(&from, &entry.name)
            && !is_temporary(&landing.folder, landing.name.as_str())
            && !Settings::load(tree.tx, tree.permit.tenant())?.list(&ACCEPT).is_empty()
        {
            return Err(Code::Forbidden.because(
                "The files in a temporary folder have not passed `files.accept`. Move them one by one.",
            ));
        }
        let (tree, change) =
            (Edit::lock(tree.tx, &area)?, EntryChange::to_place(landing.folder.id(), &landing.name));
        if entry.file.is_some() && is_temporary_in(&landing.folder, landing.name.as_str()) {
            tree.set_aside(&entry, &from, &change).map(|()| outcome)
        } else {
            tree.change(entry.id, &change).map(|_| outcome)
        }
    }
}

impl Target {
    fn delete(&self, tree: &Edit<'_>, entry: &Entry, folder: &Lineage) -> Result<()> {
        let (tx, lineage) = (tree.tx, folder.with(entry.clone()));
        if entry.is_hidden() {
            // Another's temporary file may be their work.
            let is_own = entry.file.as_ref().is_some_and(|file| file.was_sent_by(tree.permit));
            if !is_own && !entry.drive.is_echo && !is_clutter(&entry.name) {
                tree.permit.at_entry(&folder.chain()).require(Right::Delete)?;
            } else if !tree.can(Right::Delete, &folder.chain()) {
                tree.require_own_or_write(&lineage)?;
            }
            return tree.drop_hidden(entry, folder);
        }
        // The folder of a save that is over would only litter the bin.
        let holds_more =
            "SELECT 1 FROM entries WHERE parent_id = ?1 AND binned_at IS NULL AND echo_of IS NULL LIMIT 1";
        if entry.file.is_none()
            && is_temporary_folder(&entry.name)
            && tree.can(Right::Write, &folder.chain())
            && !tx.exists(holds_more, params![entry.id])?
        {
            tree.vacate(entry, folder)?;
            let purge = Purge::within(tree, &self.permit::<to::Write>()?, tx.new_id());
            return purge.delete(tx, &purge.next_cut(tx, vec![(entry.id, None)])?);
        }
        Edit::lock(tx, &self.permit::<to::Delete>()?)?.bin(entry.id)
    }

    /// What the path names, if the conditions hold.
    pub(super) fn found_in(&self, tree: &Scoped<'_>) -> Result<Found> {
        let found = tree.find(&self.path)?;
        self.conditions.check(tree, &found).map(|()| found)
    }
}

impl Areas {
    pub async fn make_folder_at(&self, target: Target) -> Result<()> {
        let area = target.permit::<to::Add>()?;
        let make = move |tx: &Tx<'_>| {
            let tree = Edit::lock_to_add(tx, &area)?;
            if let Found::Free(folder, _) = tree.find(&target.path)? {
                tree.lock_names(folder.id())?;
            }
            let (folder, path) = match target.found_in(&tree)? {
                Found::Free(folder, name) => (folder, vec![name]),
                Found::Unseen(folder, path) => (folder, path),
                found => return Err(found.refusal()),
            };
            area.permit.require_entry(&folder.chain())?;
            make_path(&tree, folder, &path).map(drop)
        };
        self.db.write(make).await
    }

    /// An entry goes to the bin.
    pub async fn delete_at(&self, target: Target) -> Result<()> {
        let area = target.permit_or_add::<to::Delete>()?;
        let delete = move |tx: &Tx<'_>| {
            let tree = Edit::lock(tx, &area)?;
            let (entry, folder) = target.found_in(&tree)?.beneath_root()?;
            target.delete(&tree, &entry, &folder)
        };
        self.db.write(delete).await
    }

    /// What is overwritten goes to the bin, unless this ends a save.
    pub async fn move_at(&self, transfer: Transfer) -> Result<Outcome> {
        let area = transfer.from.permit_or_add::<to::Write>()?;
        let typed = self.typed_for(&transfer).await?;
        failpoint::hit("area.before_change").await?;
        let apply = move |tx: &Tx<'_>| {
            let tree = Edit::lock(tx, &area)?;
            let (entry, folder) = transfer.from.found_in(&tree)?.beneath_root()?;
            let (is_hidden, source) = (entry.is_hidden(), folder.with(entry));
            let landing = transfer.landing(&tree, &source, true)?;
            if is_hidden {
                transfer.move_hidden(&tree, source, landing, typed)
            } else {
                transfer.move_entry(&tree, source, landing)
            }
        };
        let outcome = self.db.write(apply).await?;
        failpoint::hit("area.moved").await.map(|()| outcome)
    }

    /// A temporary name has not told whether a text is a table, or an old Office file a letter.
    async fn typed_for(&self, Transfer { from, to, .. }: &Transfer) -> Result<Option<File>> {
        let (Ok(area), Some(name), path) = (from.permit::<to::Read>(), to.last(), from.path.clone()) else {
            return Ok(None);
        };
        let find = move |tx: &ReadTx<'_>| {
            let Found::At(mut found) = Scoped::read(tx, &area)?.find(&path)? else {
                return Ok::<_, Error>(None);
            };
            let file = found.0.pop().filter(Entry::is_hidden).and_then(|it| it.file);
            file.map(|file| Readable::new(&area.permit, file)).transpose()
        };
        let Some(file) = self.db.lookup(find).await? else { return Ok(None) };
        self.files.typed_as(&file, name).await.map(Some)
    }
}
