//! Making folders, renaming, moving and annotating. These change rows only.

use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::edit::Edit;
use super::entry::{Entry, EntryKind};
use super::scoped::AsSent;
use super::tree::check_depth;
use super::{Area, Areas, EntryView};
use crate::access::to;
use crate::db::Tx;
use crate::error::{Code, Result};
use crate::events::EventType;
use crate::failpoint;
use crate::media::FileName;
use crate::metadata::Metadata;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewFolder {
    pub name: String,
    /// By default the root.
    pub parent: Option<Uuid>,
    #[schema(value_type = Option<Metadata>)]
    pub metadata: Option<Value>,
}

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EntryChange {
    name: Option<String>,
    /// Absent, it stays where it is. `null` is the root.
    #[serde(default, deserialize_with = "crate::json::even_if_null")]
    #[schema(value_type = Option<Uuid>)]
    parent: Option<Option<Uuid>>,
    /// A JSON Merge Patch. `null` empties it.
    #[serde(default, deserialize_with = "crate::json::even_if_null")]
    #[schema(value_type = Option<Metadata>)]
    metadata: Option<Value>,
}

impl EntryChange {
    pub fn of_metadata(patch: Value) -> Self {
        Self { metadata: Some(patch), ..Self::default() }
    }

    pub(super) fn to_place(parent: Option<Uuid>, name: &FileName) -> Self {
        Self { name: Some(name.as_str().to_owned()), ..Self::into_folder(parent) }
    }

    pub(super) fn into_folder(parent: Option<Uuid>) -> Self {
        Self { parent: Some(parent), ..Self::default() }
    }
}

impl Areas {
    pub async fn create_folder(
        &self,
        area: Area,
        NewFolder { name, parent, metadata }: NewFolder,
    ) -> Result<EntryView> {
        let (area, name) = (area.permit::<to::Add>()?, FileName::typed(&name)?);
        let metadata = Metadata::default().patched(metadata.as_ref())?;
        let create = move |tx: &Tx<'_>| {
            let tree = Edit::lock_to_add(tx, &area)?;
            let folder = tree.folder(parent)?;
            check_depth(folder.0.len() + 1)?;
            tree.lock_names(folder.id())?;
            let free = match tree.named(folder.id(), name.as_str())? {
                None => name.as_str().to_owned(),
                Some(_) if tree.is_blind_in(&folder) => {
                    tree.free_name(folder.id(), name.as_str(), EntryKind::Folder)?
                }
                Some(existing) => return Err(tree.name_taken(&existing, &folder.chain())),
            };
            let sent = AsSent { name: Some(name.as_str()), parent };
            let entry =
                tree.insert(&folder, Entry { metadata, ..Entry::new(tx, folder.id(), free, None) })?;
            Ok(tree.answer(&entry, &folder.chain(), sent))
        };
        self.db.write(create).await
    }

    pub async fn change(&self, area: Area, id: Uuid, change: EntryChange) -> Result<EntryView> {
        let area = area.permit::<to::Write>()?;
        failpoint::hit("area.before_change").await?;
        self.db.write(move |tx| Edit::lock(tx, &area)?.change(id, &change)).await
    }
}

impl Edit<'_> {
    pub(super) fn change(&self, id: Uuid, change: &EntryChange) -> Result<EntryView> {
        let name = change.name.as_deref().map(FileName::typed).transpose()?;
        let only_annotates = change.metadata.is_some() && name.is_none() && change.parent.is_none();
        let (before, source) = if only_annotates { self.live(id)?.split() } else { self.movable(id) }?;
        let (mut entry, mut above) = (before.clone(), source.chain());
        if let Some(parent) = change.parent {
            let destination = self.folder(parent)?;
            above = destination.chain();
            if above.contains(&id) {
                return Err(Code::MoveIntoDescendant
                    .because("A folder cannot move into itself or into a folder inside it.")
                    .at("parent"));
            }
            self.permit
                .at_entry(&above)
                .require_no_gain(self.permit.at_entry(&[source.chain(), vec![id]].concat()))?;
            check_depth(above.len() + self.height(&entry)?)?;
            entry.parent = destination.id();
        }
        entry.name = name.clone().map_or(entry.name, String::from);
        if let Some(existing) = self.named(entry.parent, &entry.name)?.filter(|existing| existing.id != id) {
            return Err(self.name_taken(&existing, &above));
        }
        if only_annotates {
            self.require_unlocked(&[&above[..], &[id]].concat())?;
        } else {
            self.vacate(&before, &source)?;
            self.require_unlocked(&above)?;
            entry.drive.mark = None;
        }
        (entry.metadata, entry.updated_at) = (entry.metadata.patched(change.metadata.as_ref())?, self.tx.now);
        self.store(&mut entry)?;
        self.tell(EventType::EntryUpdated, entry.event_since(&above, (&before, source.chain())))?;
        let sent = AsSent { name: name.as_ref().map(FileName::as_str), parent: change.parent.flatten() };
        Ok(self.answer(&entry, &above, sent))
    }
}
