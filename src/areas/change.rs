//! Making folders, renaming and moving. These change rows only.

use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::edit::Edit;
use super::tree::{check_depth, name_taken};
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
        let (area, name) = (area.permit::<to::Write>()?, FileName::typed(&name)?);
        let create = move |tx: &Tx<'_>| {
            let tree = Edit::lock_to_add(tx, &area)?;
            check_depth(tree.folder(parent)?.0.len() + 1)?;
            tree.lock_names(parent)?;
            if let Some(existing) = tree.named(parent, name.as_str())? {
                return Err(name_taken(&existing));
            }
            Ok(tree.insert(parent, name.into(), None, None)?.view(&area.permit))
        };
        self.db.write(create).await
    }

    pub async fn change(&self, area: Area, id: Uuid, change: EntryChange) -> Result<EntryView> {
        let area = area.permit::<to::Write>()?;
        let name = change.name.as_deref().map(FileName::typed).transpose()?;
        failpoint::hit("area.before_change").await?;
        let apply = move |tx: &Tx<'_>| {
            let tree = Edit::lock(tx, &area)?;
            let (before, _) = tree.live(id)?.split()?;
            let mut entry = before.clone();
            if let Some(parent) = change.parent {
                let destination = tree.folder(parent)?;
                if destination.0.iter().any(|above| above.id == id) {
                    return Err(Code::MoveIntoDescendant
                        .because("A folder cannot move into itself or into a folder inside it.")
                        .at("parent"));
                }
                check_depth(destination.0.len() + tree.height(&entry)?)?;
                entry.parent = parent;
            }
            entry.name = name.map_or(entry.name, String::from);
            if let Some(existing) =
                tree.named(entry.parent, &entry.name)?.filter(|existing| existing.id != id)
            {
                return Err(name_taken(&existing));
            }
            entry.updated_at = tx.now;
            tree.update(&mut entry)?;
            tree.tell(EventType::EntryUpdated, entry.event_since(&before))?;
            Ok(entry.view(&area.permit))
        };
        self.db.write(apply).await
    }
}
