//! Documents: adding them, replacing their content, and opening it.

use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::entry::{Binned, Entry, EntryKind};
use super::tree::{Lineage, Tree, check_depth, name_taken};
use super::{Allowed, Area, Areas, rules};
use crate::access::Right;
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::files::idempotency::IdempotencyKey;
use crate::files::uploads::{only_one, the_one};
use crate::files::{
    self, Batch, Budget, Cause, Destination, File, Origin, Precondition, Readable, Rules, Slot, Written,
};
use crate::media::FileName;
use crate::page::Items;

#[derive(Debug, Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum OnConflict {
    /// The new one is called `name (2).ext`.
    #[default]
    KeepBoth,
    /// The document gets the new content, and its old content goes to the bin.
    Replace,
    Fail,
}

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Placement {
    /// By default the root.
    parent: Option<Uuid>,
    /// Folders beneath `parent`, such as `a/b`. Missing ones are made.
    path: Option<String>,
    /// What to do when the name is taken.
    #[serde(default)]
    #[param(inline)]
    on_conflict: OnConflict,
}

impl Placement {
    /// In a folder or at the root, keeping both where a name is taken.
    pub fn under(parent: Option<Uuid>) -> Self {
        Self { parent, path: None, on_conflict: OnConflict::KeepBoth }
    }

    /// Beneath the root, keeping both where a name is taken.
    pub fn at(path: &str) -> Self {
        Self { path: Some(path.to_owned()), ..Self::under(None) }
    }
}

impl Areas {
    /// All of the documents or none, and the folders on their path with them.
    pub async fn add_documents(
        &self,
        area: Area,
        placement: Placement,
        origin: Origin<'_>,
        key: Option<IdempotencyKey>,
    ) -> Result<Written> {
        self.add_documents_and(area, placement, origin, key, |_, _| Ok(())).await
    }

    /// `also` runs last in the same transaction.
    pub async fn add_documents_and(
        &self,
        area: Area,
        placement: Placement,
        origin: Origin<'_>,
        key: Option<IdempotencyKey>,
        also: impl FnOnce(&Tx<'_>, &[File]) -> Result<()> + Send + 'static,
    ) -> Result<Written> {
        let (area, Placement { parent, path, on_conflict }) = (area.permit(Right::Write)?, placement);
        let path = FileName::path(&path.unwrap_or_default()).map_err(|error| error.at("path"))?;
        let deeper = path.len();
        let early = move |tree: &Tree<'_>, is_repeat| {
            if is_repeat { Ok(()) } else { check_depth(tree.folder(parent)?.0.len() + deeper) }
        };
        let (batch, slot, ()) = self.begin(&area, key.clone(), early).await?;
        let commit = move |tx: &Tx<'_>, new: &[File]| {
            let tree = Tree::grow(tx, &area)?;
            let (folder, actor) = (make_path(&tree, tree.folder(parent)?, path)?, area.permit.actor());
            let added = new
                .iter()
                .map(|file| Ok(place(&tree, &folder, file.clone(), on_conflict, &actor)?.view(&area.permit)));
            let items = added.collect::<Result<_>>()?;
            files::attach(tx, &files::ids(new), Cause::new(&actor, "uploaded"))?;
            also(tx, new)?;
            Ok(Items { items })
        };
        batch.take(origin, key, move |_| Ok(slot.clone()), commit).await
    }

    /// Makes whichever folders of a path such as `a/b` are missing.
    pub async fn make_folders(&self, area: Area, path: &str) -> Result<()> {
        let (area, path) = (area.permit(Right::Write)?, FileName::path(path)?);
        let make = move |tx: &Tx<'_>| make_path(&Tree::grow(tx, &area)?, Lineage::default(), path).map(drop);
        self.files.db.write(make).await
    }

    /// What a new document has to pass.
    pub async fn rules(&self, area: Area) -> Result<Rules> {
        Ok(self.begin(&area.permit(Right::Write)?, None, |_, _| Ok(())).await?.1.rules)
    }

    /// The document keeps its id and its name.
    pub async fn replace_content(
        &self,
        area: Area,
        id: Uuid,
        precondition: Precondition,
        mut origin: Origin<'_>,
        key: Option<IdempotencyKey>,
    ) -> Result<Written> {
        let area = area.permit(Right::Write)?;
        let seen = precondition.clone();
        let early = move |tree: &Tree<'_>, is_repeat| {
            let (entry, _) = document(tree, id, &if is_repeat { Precondition::default() } else { seen })?;
            FileName::typed(&entry.name)
        };
        let (batch, slot, name) = self.begin(&area, key.clone(), early).await?;
        if let Origin::Bytes(intake) = &mut origin {
            intake.name_by_default(name);
        }
        let commit = move |tx: &Tx<'_>, new: &[File]| {
            let (tree, actor) = (Tree::lock(tx, &area)?, area.permit.actor());
            let (entry, folder) = document(&tree, id, &precondition)?;
            files::attach(tx, &files::ids(new), Cause::new(&actor, "uploaded"))?;
            Ok(replace(&tree, &folder, entry, the_one(new)?.clone(), &actor)?.view(&area.permit))
        };
        batch.take(origin, key, only_one(slot), commit).await
    }

    pub async fn open(&self, area: Area, id: Uuid) -> Result<Readable> {
        let area = area.permit(Right::Read)?;
        let open = move |tx: &Tx<'_>| {
            let (entry, _) = Tree::read(tx, &area)?.live(id)?.split()?;
            Readable::new(&area.permit, entry.file.ok_or_else(Error::not_found)?)
        };
        self.files.db.lookup(open).await
    }

    /// Runs the checks that need no bytes. `check` is told of a repeat, which must get its first answer.
    async fn begin<T: Send + 'static>(
        &self,
        area: &Allowed,
        key: Option<IdempotencyKey>,
        check: impl FnOnce(&Tree<'_>, bool) -> Result<T> + Send + 'static,
    ) -> Result<(Batch, Slot, T)> {
        let early = area.clone();
        let look = move |tx: &Tx<'_>| {
            Ok((
                check(&Tree::read(tx, &early)?, key.map_or(Ok(false), |key| key.is_used(tx))?)?,
                Budget::load(tx, early.permit.tenant())?,
            ))
        };
        let (checked, budget) = self.files.db.read(look).await?;
        let slot = Slot { rules: rules(&budget.settings)?, ..Slot::default() };
        Ok((
            Batch::new(
                &self.files,
                &area.permit,
                Destination::Holder(area.permit.holder().to_owned()),
                budget,
            ),
            slot,
            checked,
        ))
    }
}

fn document(tree: &Tree<'_>, id: Uuid, precondition: &Precondition) -> Result<(Entry, Lineage)> {
    let (entry, folder) = tree.live(id)?.split()?;
    let file = entry
        .file
        .as_ref()
        .ok_or_else(|| Code::InvalidValue.because("This is a folder. Only a document has content."))?;
    precondition.check(&file.blake3, true)?;
    Ok((entry, folder))
}

/// Returns the folder at the path's end, with its names locked.
fn make_path(tree: &Tree<'_>, mut folder: Lineage, path: Vec<FileName>) -> Result<Lineage> {
    check_depth(folder.0.len() + path.len())?;
    for name in path {
        let mut existing = tree.named(folder.id(), name.as_str())?;
        if existing.is_none() {
            tree.lock_names(folder.id())?;
            existing = tree.named(folder.id(), name.as_str())?;
        }
        folder.0.push(match existing {
            Some(entry) if entry.kind == EntryKind::Document => return Err(name_taken(&entry).at("path")),
            Some(entry) => entry,
            None => tree.insert(folder.id(), name.into(), None, None)?,
        });
    }
    tree.lock_names(folder.id())?;
    Ok(folder)
}

fn place(
    tree: &Tree<'_>,
    folder: &Lineage,
    file: File,
    on_conflict: OnConflict,
    actor: &str,
) -> Result<Entry> {
    let name = match (tree.named(folder.id(), &file.name)?, on_conflict) {
        (None, _) => file.name.clone(),
        (Some(_), OnConflict::KeepBoth) => tree.free_name(folder.id(), &file.name, EntryKind::Document)?,
        (Some(existing), OnConflict::Replace) if existing.kind == EntryKind::Document => {
            return replace(tree, folder, existing, file, actor);
        }
        (Some(existing), _) => return Err(name_taken(&existing)),
    };
    tree.insert(folder.id(), name, Some(file), None)
}

/// The old content stays attached, as a document of its own in the bin.
fn replace(tree: &Tree<'_>, folder: &Lineage, mut entry: Entry, file: File, actor: &str) -> Result<Entry> {
    let old = entry.file.replace(file);
    entry.updated_at = tree.tx.now;
    tree.update(&mut entry)?;
    let binned = Binned { at: tree.tx.now, by: actor.to_owned(), path: folder.path_to(&entry.name) };
    let version = tree.insert(entry.parent, entry.name.clone(), old, Some(binned))?;
    tree.tx.execute("UPDATE entries SET version_of = ?2 WHERE id = ?1", params![version.id, entry.id])?;
    Ok(entry)
}
