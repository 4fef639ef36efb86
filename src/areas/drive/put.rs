//! Sending a file to a path, and fetching one.

use super::find::Found;
use super::save::{Arrival, Step};
use super::{Outcome, Target, tag};
use crate::access::{Right, to};
use crate::areas::edit::Edit;
use crate::areas::entry::{Entry, EntryKind, OnDrive};
use crate::areas::path::make_path;
use crate::areas::scoped::Scoped;
use crate::areas::tree::Lineage;
use crate::areas::{Allowed, Areas, rules};
use crate::clock::Time;
use crate::db::{Coming, ReadTx, Tx};
use crate::error::{Error, Result};
use crate::files::{
    self, Destination, File, Incoming, OneFile, Readable, Rules, Slot, Slots, Writer, the_one,
};
use crate::media::{Accept, FileName};
use crate::settings::Settings;

impl Areas {
    /// With the time of its content. `None` for a folder.
    pub async fn open_at(&self, target: Target) -> Result<Option<(Readable, Time)>> {
        let area = target.permit::<to::Read>()?;
        let open = move |tx: &ReadTx<'_>| {
            let tree = Scoped::read(tx, &area)?;
            let mut found = match tree.find(&target.path)? {
                Found::Tops(_) => return Ok(None),
                found => found.existing()?,
            };
            area.permit.require_entry(&found.chain())?;
            let Some((modified, Some(file))) = found.0.pop().map(|it| (it.modified(), it.file)) else {
                return Ok(None);
            };
            Ok(Some((Readable::new(&area.permit, file)?, modified)))
        };
        self.db.lookup(open).await
    }

    /// Answers with the tag of what is stored. A client that gives `modified` is sending a finished file,
    /// even if that is empty.
    pub async fn put(
        &self,
        target: Target,
        modified: Option<Time>,
        incoming: &mut dyn Incoming,
    ) -> Result<(Outcome, String)> {
        let area = target.permit::<to::Add>()?;
        let writer = Writer::to(&area.permit);
        let check = move |tx: &ReadTx<'_>, settings: &Coming<'_, Settings>, _| {
            let tree = Scoped::read(tx, &area)?;
            place(&tree, &target, tree.find(&target.path)?)?;
            let rules = rules(settings.get()?)?;
            // Whether the type matters depends on whether the file stays hidden, which the commit decides.
            let slot = OneFile::new(Slot {
                field: None,
                rules: Rules { accept: Accept::default(), ..rules.clone() },
            });
            Ok(Putting { area: area.clone(), target: target.clone(), modified, rules, slot })
        };
        self.files.write(writer, incoming, None, check).await?.new_answer()
    }
}

enum Place {
    Free(Lineage),
    Document(Entry, Lineage),
    Hidden(Entry, Lineage),
    /// The folders on the way are made, and a name that is taken gets a number.
    HandedIn(Lineage, Vec<FileName>),
}

/// It refuses all that can be known without the bytes.
fn place(tree: &Scoped<'_>, target: &Target, found: Found) -> Result<Place> {
    target.conditions.check(tree, &found)?;
    let may_add_to = |folder: &Lineage| {
        tree.permit.at_entry(&folder.chain()).require(Right::Add)?;
        tree.require_unlocked(&folder.chain())
    };
    match found {
        Found::Free(folder, _) => may_add_to(&folder).map(|()| Place::Free(folder)),
        Found::Unseen(folder, mut path) => {
            path.pop();
            may_add_to(&folder).map(|()| Place::HandedIn(folder, path))
        }
        Found::At(hidden) if hidden.0.last().is_some_and(Entry::is_hidden) => {
            tree.require_own_or_write(&hidden)?;
            tree.require_unlocked(&hidden.chain())?;
            hidden.split().map(|(entry, folder)| Place::Hidden(entry, folder))
        }
        Found::At(document) if document.is_document() => {
            let (entry, folder) = document.split()?;
            tree.require_right_to_renew(&entry, &folder).map(|()| Place::Document(entry, folder))
        }
        found => Err(found.refusal()),
    }
}

struct Putting {
    area: Allowed<to::Add>,
    target: Target,
    modified: Option<Time>,
    rules: Rules,
    slot: OneFile,
}

impl Slots for Putting {
    fn admit(&mut self, _: Option<&str>) -> Result<Slot> {
        self.slot.admit()
    }
}

impl Destination for Putting {
    type Answer = (Outcome, String);

    fn default_name(&self) -> Option<FileName> {
        self.target.path.last().cloned()
    }

    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<Self::Answer> {
        let (tree, file, rules) = (Edit::lock_to_add(tx, &self.area)?, the_one(new)?, &self.rules);
        let (name, above) = self.target.path.split_last().ok_or_else(Error::not_found)?;
        let above = tree.find(above)?;
        match &above {
            Found::At(folder) => tree.lock_names(folder.id())?,
            Found::Tops(tops) => tree.lock_folder_of(tops, name)?,
            _ => {}
        }
        // The tops were read before that lock.
        let found =
            if let Found::Tops(_) = above { tree.find(&self.target.path) } else { tree.step(above, name) }?;
        let place = place(&tree, &self.target, found)?;
        files::attach(tx, &self.area.permit, &[file.id], "uploaded")?;

        let mut entry = Entry::new(tx, None, file.name.clone(), Some(file.clone()));
        entry.drive.modified = self.modified;
        tree.mark(
            &mut entry,
            Some(if file.size == 0 && self.modified.is_none() { Step::Reserved } else { Step::Drafted }),
        )?;
        let settle = |entry: Entry, folder: &Lineage| {
            // One from another folder would take that folder's lock too.
            let set_aside = tree.set_aside_from(folder, &entry.name)?.filter(|it| it.parent == folder.id());
            tree.settle(Arrival { entry: Entry { parent: folder.id(), ..entry }, folder, rules, set_aside })
        };
        let outcome = if matches!(place, Place::Free(_) | Place::HandedIn(..)) {
            Outcome::Created
        } else {
            Outcome::Replaced
        };
        match place {
            Place::Document(document, folder) => tree.renew(document, &folder, entry, rules)?,
            Place::Free(folder) => tree.permit.count_entry(tx).and_then(|()| settle(entry, &folder))?,
            Place::Hidden(echo, folder) if echo.drive.is_echo => {
                tree.drop_hidden(&echo, &folder).and_then(|()| settle(entry, &folder))?;
            }
            // It keeps its id, and so its lock.
            Place::Hidden(old, folder) => {
                files::detach(tx, &self.area.permit, &files::ids(old.file.as_slice()), "a drive's own file")?;
                let drive = OnDrive { modified: self.modified, mark: entry.drive.mark, ..old.drive };
                settle(Entry { id: old.id, drive, ..entry }, &folder)?;
            }
            Place::HandedIn(folder, path) => {
                rules.check_type(file)?;
                let folder = make_path(&tree, folder, &path)?;
                let name = tree.free_name(folder.id(), &entry.name, EntryKind::Document)?;
                tree.mark(&mut entry, None)?;
                tree.insert(&folder, Entry { parent: folder.id(), name, ..entry })?;
            }
        }
        Ok((outcome, tag(file).to_owned()))
    }
}

impl Edit<'_> {
    fn lock_folder_of(&self, tops: &[Lineage], name: &FileName) -> Result<()> {
        match self.step(Found::Tops(tops.to_vec()), name)? {
            Found::At(top) => self.lock_names(top.split()?.0.parent),
            _ => Ok(()),
        }
    }
}
