//! Making folders, renaming and moving. These change rows only.

use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::edit::Edit;
use super::entry::EntryKind;
use super::scoped::AsSent;
use super::tree::check_depth;
use super::{Area, Areas, EntryView};
use crate::access::to;
use crate::db::Tx;
use crate::error::{Code, Result};
use crate::events::EventType;
use crate::failpoint;
use crate::media::FileName;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewFolder {
    pub name: String,
    /// By default the root.
    pub parent: Option<Uuid>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EntryChange {
    name: Option<String>,
    /// Absent, it stays where it is. `null` is the root.
    #[serde(default, deserialize_with = "crate::json::even_if_null")]
    #[schema(value_type = Option<Uuid>)]
    parent: Option<Option<Uuid>>,
}

impl Areas {
    pub async fn create_folder(
        &self,
        area: Area,
        NewFolder { name, parent }: NewFolder,
    ) -> Result<EntryView> {
        let (area, name) = (area.permit::<to::Add>()?, FileName::typed(&name)?);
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
            Ok(tree.answer(&tree.insert(&folder, free, None, None)?, &folder.chain(), sent))
        };
        self.db.write(create).await
    }

    pub async fn change(&self, area: Area, id: Uuid, change: EntryChange) -> Result<EntryView> {
        let area = area.permit::<to::Write>()?;
        let name = change.name.as_deref().map(FileName::typed).transpose()?;
        failpoint::hit("area.before_change").await?;
        let apply = move |tx: &Tx<'_>| {
            let tree = Edit::lock(tx, &area)?;
            let (before, source) = tree.movable(id)?;
            let (mut entry, mut above) = (before.clone(), source.chain());
            if let Some(parent) = change.parent {
                let destination = tree.folder(parent)?;
                above = destination.chain();
                if above.contains(&id) {
                    return Err(Code::MoveIntoDescendant
                        .because("A folder cannot move into itself or into a folder inside it.")
                        .at("parent"));
                }
                area.permit
                    .at_entry(&above)
                    .require_no_gain(area.permit.at_entry(&[source.chain(), vec![id]].concat()))?;
                check_depth(above.len() + tree.height(&entry)?)?;
                entry.parent = destination.id();
            }
            entry.name = name.clone().map_or(entry.name, String::from);
            if let Some(existing) =
                tree.named(entry.parent, &entry.name)?.filter(|existing| existing.id != id)
            {
                return Err(tree.name_taken(&existing, &above));
            }
            entry.updated_at = tx.now;
            tree.update(&mut entry)?;
            tree.tell(EventType::EntryUpdated, entry.event_since(&above, (&before, source.chain())))?;
            Ok(tree.answer(
                &entry,
                &above,
                AsSent { name: name.as_ref().map(FileName::as_str), parent: change.parent.flatten() },
            ))
        };
        self.db.write(apply).await
    }
}
