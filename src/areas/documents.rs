//! Documents: adding them, and opening their content.

use serde::Deserialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::edit::Edit;
use super::entry::{Entry, EntryKind, EntryView};
use super::path::{find_path, make_path};
use super::replace::replace;
use super::scoped::{AsSent, Scoped};
use super::tree::{Lineage, check_depth};
use super::{Allowed, Area, Areas, rules};
use crate::access::{Right, to};
use crate::db::{Coming, ReadTx, Tx};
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
    /// The document gets the new content as its next version.
    Replace,
    Fail,
    /// The document that is there stays, and the answer has it with `skipped`.
    Skip,
}

impl OnConflict {
    /// Returns the folder. Replacing takes `write` whether or not the name is taken, so the refusal tells nothing.
    fn allowed_in(self, tree: &Scoped<'_>, parent: Option<Uuid>) -> Result<Lineage> {
        let folder = tree.folder(parent)?;
        if matches!(self, Self::Replace) {
            tree.permit
                .at_entry(&folder.chain())
                .require(Right::Write)
                .map_err(|error| error.at("on_conflict"))?;
        }
        Ok(folder)
    }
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
    /// A patch, for a document that is replaced. New ones bring their own.
    #[serde(skip)]
    #[param(ignore)]
    pub metadata: Option<Value>,
}

impl Placement {
    /// In a folder or at the root, keeping both where a name is taken.
    pub fn under(parent: Option<Uuid>) -> Self {
        Self { parent, path: None, on_conflict: OnConflict::KeepBoth, metadata: None }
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
        Placement { parent, path, on_conflict, metadata }: Placement,
        incoming: &mut dyn Incoming,
        key: Option<IdempotencyKey>,
        also: Option<Also>,
    ) -> Result<Written<Items<EntryView>>> {
        let area = area.permit::<to::Add>()?;
        let path = FileName::path(&path.unwrap_or_default()).map_err(|error| error.at("path"))?;
        let writer = Writer::to(&area.permit);
        let check = move |tx: &ReadTx<'_>, settings: &Coming<'_, Settings>, is_repeat: bool| {
            if !is_repeat {
                let tree = Scoped::read_for(tx, &area, parent)?;
                let folder = on_conflict.allowed_in(&tree, parent)?;
                check_depth(folder.0.len() + path.len())?;
                find_path(&tree, folder, &path)?;
            }
            let (area, path, also) = (area.clone(), path.clone(), also.clone());
            Ok(Adding {
                area,
                parent,
                path,
                on_conflict,
                metadata: metadata.clone(),
                settings: settings.get()?.clone(),
                rules: rules(settings.get()?)?,
                also,
            })
        };
        self.files.write(writer, incoming, key, check).await
    }

    /// What a new document has to pass.
    pub async fn rules(&self, area: Area) -> Result<Rules> {
        let tenant = area.permit::<to::Add>()?.permit.tenant();
        self.db.read(move |tx| rules(&Settings::load(tx, tenant)?)).await
    }

    pub async fn open(&self, area: Area, id: Uuid) -> Result<Readable> {
        let area = area.permit::<to::Read>()?;
        let open = move |tx: &ReadTx<'_>| {
            let (entry, _) = Scoped::read_for(tx, &area, Some(id))?.live(id)?.split()?;
            Readable::new(&area.permit, entry.file.ok_or_else(Error::not_found)?)
        };
        self.db.lookup(open).await
    }
}

struct Adding {
    area: Allowed<to::Add>,
    parent: Option<Uuid>,
    path: Vec<FileName>,
    on_conflict: OnConflict,
    metadata: Option<Value>,
    settings: Settings,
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
            let tree = Scoped::read(tx, &area)?;
            let found = find_path(&tree, tree.folder(parent)?, &path)?;
            let Some(folder) = found.filter(|folder| !tree.is_blind_in(folder)) else { return Ok(()) };
            tree.named(folder.id(), name.as_str())?
                .map_or(Ok(()), |existing| Err(tree.name_taken(&existing, &folder.chain())))
        }))
    }
}

impl Destination for Adding {
    type Answer = Items<EntryView>;

    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<Items<EntryView>> {
        let (tree, permit) = (Edit::lock_to_add_in(tx, &self.area, self.parent)?, &self.area.permit);
        let folder = make_path(&tree, self.on_conflict.allowed_in(&tree, self.parent)?, &self.path)?;
        let (mut items, mut placed, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
        for file in new {
            let entry = self.place(&tree, &folder, file.clone())?;
            let is_placed = entry.file.as_ref().is_some_and(|held| held.id == file.id);
            if is_placed { &mut placed } else { &mut skipped }.push(file.id);
            let mut answer =
                tree.answer(&entry, &folder.chain(), AsSent { name: Some(&file.name), parent: self.parent });
            answer.skipped = !is_placed;
            items.push(answer);
        }
        files::attach(tx, permit, &placed, "uploaded")?;
        files::give_up_staged(tx, permit, &skipped, &self.settings, "skipped")?;
        self.also.iter().try_for_each(|also| also(tx, new))?;
        Ok(Items { items })
    }
}

impl Adding {
    fn place(&self, tree: &Edit<'_>, folder: &Lineage, file: File) -> Result<Entry> {
        let Some(existing) = tree.named(folder.id(), &file.name)? else {
            return tree.add(folder, file.name.clone(), Some(file));
        };
        let is_document = existing.kind == EntryKind::Document;
        match self.on_conflict {
            OnConflict::Replace if is_document => {
                replace(tree, folder, existing, file, self.metadata.as_ref())
            }
            OnConflict::Skip if is_document && tree.can_read(&existing, &folder.chain()) => Ok(existing),
            OnConflict::Replace | OnConflict::Fail | OnConflict::Skip if !tree.is_blind_in(folder) => {
                Err(tree.name_taken(&existing, &folder.chain()))
            }
            _ => tree.add(folder, tree.free_name(folder.id(), &file.name, EntryKind::Document)?, Some(file)),
        }
    }
}
