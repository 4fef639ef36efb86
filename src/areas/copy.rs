//! Copying folders and documents within an area, with their metadata and without their versions.

use serde_json::json;
use uuid::Uuid;

use super::edit::Edit;
use super::entry::{Entry, EntryView, OnDrive};
use super::order::{Among, Sort};
use super::scoped::{AsSent, Scoped};
use super::selection::outermost;
use super::sieve::Sieve;
use super::tree::{Lineage, check_depth};
use super::{Allowed, Area, Areas, rules};
use crate::access::{Permit, to};
use crate::db::{Coming, ReadTx, Tx};
use crate::error::{Code, Result};
use crate::files::{self, Destination, File, IdempotencyKey, Readable, Rules, Slot, Slots, Writer, Written};
use crate::ingest::SourcedFile;
use crate::page::Items;
use crate::settings::Settings;

/// Of documents, and of folders.
const MOST: usize = 1000;

/// Depth first, each with the number of copied folders above it.
#[derive(Clone, Default)]
pub(super) struct Originals(pub Vec<(usize, Entry)>);

impl Originals {
    /// The recursion is as deep as folders nest.
    pub fn add(&mut self, tree: &Scoped<'_>, depth: usize, entry: Entry) -> Result<()> {
        let (id, kind, is_folder) = (entry.id, entry.kind, entry.file.is_none());
        if self.0.iter().filter(|(_, other)| other.kind == kind).count() == MOST {
            return Err(Code::TooManyFiles
                .because(format!("One copy takes at most {MOST} {}s in all. Copy it in parts.", kind.name()))
                .at("entries"));
        }
        self.0.push((depth, entry));
        let inside = is_folder.then(|| {
            tree.children(Among::Folder(Some(id)), &Sieve::default(), Sort::Name, None, 2 * MOST + 1)
        });
        // A drive shows these like any other file.
        let on_drive =
            (is_folder && tree.lock_tokens.is_some()).then(|| tree.temporary_files_in(id, MOST + 1));
        let mut children = inside.transpose()?.into_iter().chain(on_drive.transpose()?).flatten();
        children.try_for_each(|child| self.add(tree, depth + 1, child))
    }

    /// The files from the original at `start` on. `part` is what a refusal calls them.
    pub fn files(&self, start: usize, permit: &Permit<to::Read>, part: &str) -> Result<Vec<SourcedFile>> {
        let files = self.0.iter().skip(start).filter_map(|(_, entry)| entry.file.clone());
        files.map(|file| Ok(SourcedFile::copy_of(Readable::new(permit, file)?, part))).collect()
    }

    /// `new` are the copies of `files`. Returns the outermost entries, each with the name that it wanted.
    pub fn insert(self, tree: &Edit<'_>, mut folder: Lineage, new: &[File]) -> Result<Vec<(Entry, String)>> {
        let (start, mut copies, mut tops) = (folder.0.len(), new.iter().cloned(), Vec::new());
        for (depth, original) in self.0 {
            let modified = original.file.as_ref().map(|_| original.modified());
            let Entry { name, kind, metadata, file, drive: OnDrive { properties, hidden_until, .. }, .. } =
                original;
            folder.0.truncate(start + depth);
            check_depth(folder.0.len() + usize::from(file.is_none()))?;
            let free = if depth == 0 || hidden_until.is_some() {
                tree.free_name(folder.id(), &name, kind)?
            } else {
                name.clone()
            };
            let blank = Entry::new(tree.tx, folder.id(), free, file.and_then(|_| copies.next()));
            let drive = OnDrive { modified, properties, ..OnDrive::default() };
            let copy = tree.insert(&folder, Entry { metadata, drive, ..blank })?;
            tops.extend((depth == 0).then(|| (copy.clone(), name)));
            folder.0.push(copy);
        }
        Ok(tops)
    }
}

impl Areas {
    /// A name that is taken in `parent` becomes `name (2)`.
    pub(super) async fn copy(
        &self,
        area: Area,
        ids: Vec<Uuid>,
        parent: Option<Uuid>,
        key: Option<IdempotencyKey>,
    ) -> Result<Written<Items<EntryView>>> {
        let (target, source, summary) =
            (area.permit::<to::Add>()?, area.permit::<to::Read>()?, json!([ids, parent]));
        let read = move |tx: &ReadTx<'_>| {
            let (tree, mut originals, mut files) =
                (Scoped::read(tx, &source)?, Originals::default(), Vec::new());
            for (index, top) in outermost(&ids, |id| tree.live(id))? {
                let start = originals.0.len();
                originals.add(&tree, 0, top)?;
                files.extend(originals.files(start, &source.permit, &format!("entries[{index}]"))?);
            }
            Ok((files, originals))
        };
        let (files, originals) = match self.db.snapshot(read).await {
            Ok((files, originals)) => (Ok(files), originals),
            Err(error) => (Err(error), Originals::default()),
        };
        let (writer, mut copies) =
            (Writer::to(&target.permit), self.ingest.copies(&area.caller, files, summary));
        let check = move |tx: &ReadTx<'_>, settings: &Coming<'_, Settings>, _| {
            Scoped::read(tx, &target)?.folder(parent)?;
            Ok(Copying {
                area: target.clone(),
                parent,
                originals: originals.clone(),
                rules: rules(settings.get()?)?,
            })
        };
        self.files.write(writer, &mut copies, key, check).await
    }
}

struct Copying {
    area: Allowed<to::Add>,
    parent: Option<Uuid>,
    originals: Originals,
    rules: Rules,
}

impl Slots for Copying {
    fn admit(&mut self, _: Option<&str>) -> Result<Slot> {
        Ok(Slot { field: None, rules: self.rules.clone() })
    }
}

impl Destination for Copying {
    type Answer = Items<EntryView>;

    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<Items<EntryView>> {
        let tree = Edit::lock_to_add(tx, &self.area)?;
        let folder = tree.folder(self.parent)?;
        let above = folder.chain();
        tree.lock_names(folder.id())?;
        let tops = self.originals.insert(&tree, folder, new)?;
        let answer = |(copy, name): &(Entry, String)| {
            tree.answer(copy, &above, AsSent { name: Some(name), parent: self.parent })
        };
        let items = tops.iter().map(answer).collect();
        files::attach(tx, &self.area.permit, &files::ids(new), "copied").map(|()| Items { items })
    }
}
