//! Documents: adding them, and opening their content.

use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::edit::Edit;
use super::entry::{Entry, EntryKind, EntryView};
use super::replace::replace;
use super::tree::{Lineage, Tree, check_depth, name_taken};
use super::{Allowed, Area, Areas, rules};
use crate::access::to;
use crate::db::{ReadTx, Tx};
use crate::error::{Error, Result};
use crate::files::{
    self, Also, Destination, File, IdempotencyKey, Incoming, NameCheck, Readable, Rules, Slot, Slots, Writer,
    Written,
};
use crate::media::FileName;
use crate::page::Items;
use crate::settings::Settings;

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

    /// Fails where it would have replaced.
    pub fn replacing_nothing(self) -> Self {
        match self.on_conflict {
            OnConflict::Replace => Self { on_conflict: OnConflict::Fail, ..self },
            _ => self,
        }
    }
}

impl Areas {
    /// All of the documents or none, and the folders on their path with them.
    pub async fn add_documents(
        &self,
        area: Area,
        Placement { parent, path, on_conflict }: Placement,
        incoming: &mut dyn Incoming,
        key: Option<IdempotencyKey>,
        also: Option<Also>,
    ) -> Result<Written<Items<EntryView>>> {
        let area = area.permit::<to::Write>()?;
        let path = FileName::path(&path.unwrap_or_default()).map_err(|error| error.at("path"))?;
        let writer = Writer::to(&area.permit);
        let check = move |tx: &ReadTx<'_>, settings: &Settings, is_repeat: bool| {
            if !is_repeat {
                let tree = Tree::read(tx, &area)?;
                check_depth(tree.folder(parent)?.0.len() + path.len())?;
                find_path(&tree, parent, &path)?;
            }
            let (area, path, also) = (area.clone(), path.clone(), also.clone());
            Ok(Adding { area, parent, path, on_conflict, rules: rules(settings)?, also })
        };
        self.files.write(writer, incoming, key, check).await
    }

    /// Makes whichever folders of a path such as `a/b` are missing.
    pub async fn make_folders(&self, area: Area, path: &str) -> Result<()> {
        let (area, path) = (area.permit::<to::Write>()?, FileName::path(path)?);
        self.db
            .write(move |tx| make_path(&Edit::lock_to_add(tx, &area)?, Lineage::default(), path).map(drop))
            .await
    }

    /// What a new document has to pass.
    pub async fn rules(&self, area: Area) -> Result<Rules> {
        let tenant = area.permit::<to::Write>()?.permit.tenant();
        self.db.read(move |tx| rules(&Settings::load(tx, tenant)?)).await
    }

    pub async fn open(&self, area: Area, id: Uuid) -> Result<Readable> {
        let area = area.permit::<to::Read>()?;
        let open = move |tx: &ReadTx<'_>| {
            let (entry, _) = Tree::read(tx, &area)?.live(id)?.split()?;
            Readable::new(&area.permit, entry.file.ok_or_else(Error::not_found)?)
        };
        self.db.lookup(open).await
    }
}

struct Adding {
    area: Allowed<to::Write>,
    parent: Option<Uuid>,
    path: Vec<FileName>,
    on_conflict: OnConflict,
    rules: Rules,
    also: Option<Also>,
}

impl Slots for Adding {
    fn admit(&mut self, _: Option<&str>) -> Result<Slot> {
        Ok(Slot { field: None, rules: self.rules.clone() })
    }

    fn name_check(&self, name: &FileName) -> Option<NameCheck> {
        matches!(self.on_conflict, OnConflict::Fail).then_some(())?;
        let (area, parent, path, name) = (self.area.clone(), self.parent, self.path.clone(), name.clone());
        Some(Box::new(move |tx| {
            let tree = Tree::read(tx, &area)?;
            let Some(folder) = find_path(&tree, parent, &path)? else { return Ok(()) };
            tree.named(folder, name.as_str())?.map_or(Ok(()), |existing| Err(name_taken(&existing)))
        }))
    }
}

impl Destination for Adding {
    type Answer = Items<EntryView>;

    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<Items<EntryView>> {
        let (tree, permit) = (Edit::lock_to_add(tx, &self.area)?, &self.area.permit);
        let (folder, actor) = (make_path(&tree, tree.folder(self.parent)?, self.path)?, permit.actor());
        let added = new
            .iter()
            .map(|file| Ok(place(&tree, &folder, file.clone(), self.on_conflict, &actor)?.view(permit)));
        let items = added.collect::<Result<_>>()?;
        files::attach(tx, permit, &files::ids(new), "uploaded")?;
        self.also.iter().try_for_each(|also| also(tx, new))?;
        Ok(Items { items })
    }
}

/// The folder at the path's end, if all of the path is there. It refuses what `make_path` would.
fn find_path(tree: &Tree<'_>, mut folder: Option<Uuid>, path: &[FileName]) -> Result<Option<Option<Uuid>>> {
    for name in path {
        match tree.named(folder, name.as_str())? {
            Some(entry) if entry.kind == EntryKind::Document => return Err(name_taken(&entry).at("path")),
            Some(entry) => folder = Some(entry.id),
            None => return Ok(None),
        }
    }
    Ok(Some(folder))
}

/// Returns the folder at the path's end, with its names locked.
fn make_path(tree: &Edit<'_>, mut folder: Lineage, path: Vec<FileName>) -> Result<Lineage> {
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
    tree: &Edit<'_>,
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
