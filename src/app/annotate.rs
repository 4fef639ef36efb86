//! Changing the metadata of a file that is known by its id alone, through whichever holder has it.

use serde_json::Value;
use uuid::Uuid;

use super::Attache;
use crate::access::{BackEnd, Caller, Owner};
use crate::areas::{Area, EntryChange};
use crate::error::{Error, Result};
use crate::precondition::Precondition;
use crate::records::{FileChange, Target};
use crate::tracking;

impl Attache {
    pub async fn annotate(&self, by: &BackEnd, id: Uuid, patch: Value) -> Result<()> {
        let (file, entry) =
            self.files.linkable(by, vec![id]).await?.remove(&id).ok_or_else(Error::not_found)?;
        let caller = Caller::clone(by);
        match (file.holder.as_deref().and_then(Owner::parse), entry) {
            (Some(Owner::Area(name)), Some(entry)) => {
                let area = Area { caller, name };
                // An earlier version's file leads to the same entry.
                self.areas
                    .open(area.clone(), entry)
                    .await
                    .ok()
                    .filter(|current| current.id == id)
                    .ok_or_else(Error::not_found)?;
                self.areas.change(area, entry, EntryChange::of_metadata(patch)).await.map(drop)
            }
            (owner, _) => {
                let (by, same) = (by.clone(), patch.clone());
                match (self.db.write(move |tx| tracking::annotate(tx, &by, id, &same)).await?, owner) {
                    (true, _) => Ok(()),
                    (false, Some(Owner::Record { kind, id: record })) => {
                        let target =
                            Target { caller, kind, id: record, precondition: Precondition::default() };
                        self.records
                            .change_file(target, id, FileChange { name: None, metadata: Some(patch) })
                            .await
                            .map(drop)
                    }
                    (false, _) => Err(Error::not_found()),
                }
            }
        }
    }
}
