//! A file by its id alone, for a back end that has nothing but an event, and for the links that it makes.

use std::collections::HashMap;

use uuid::Uuid;

use super::Readable;
use crate::access::{BackEnd, Caller};
use crate::db::ReadTx;
use crate::error::{Error, Result};
use crate::files::Files;
use crate::files::model::catalog::{self, Filter};
use crate::files::model::{File, State, find, load};
use crate::page::{Page, Paging};

/// A staged file is its uploader's alone.
fn has_its_own_url(file: &File, caller: &Caller) -> bool {
    file.tenant == caller.tenant() && !file.staged && State::IN_USE.contains(file.state)
}

impl Files {
    /// A key also gets what is in a bin. A link sleeps there.
    pub async fn open_by_id(&self, caller: Caller, id: Uuid) -> Result<Readable> {
        if !caller.is_link() {
            caller.back_end()?;
        }
        let holders = self.holders.clone();
        let open = move |tx: &ReadTx<'_>| {
            let file = find(tx, caller.tenant(), id)?.filter(|file| has_its_own_url(file, &caller));
            let entry = || Ok::<_, Error>(holders.entries_of(tx, &[id])?.remove(&id).map(|entry| entry.id));
            let is_allowed =
                caller.is_back_end() || caller.is_link_to(id, entry()?) && !holders.hide(tx, id, None)?;
            file.filter(|_| is_allowed)
                .map(|file| Readable { file, by: caller.clone() })
                .ok_or_else(Error::not_found)
        };
        self.db.lookup(open).await
    }

    /// What a legal hold keeps, deleted or not. Only an export reads these.
    pub async fn open_held(&self, caller: BackEnd, hold: &str, paging: Paging) -> Result<Page<Readable>> {
        let filter = Filter::of_hold(hold);
        let open = move |tx: &ReadTx<'_>| {
            catalog::rows(tx, &caller, &filter, &paging)?
                .try_map(|(file, ..)| Ok(Readable { file, by: Caller::clone(&caller) }))
        };
        self.db.read(open).await
    }

    /// Those of `ids` that `open_by_id` would serve, each with the entry that holds it.
    pub async fn linkable(
        &self,
        caller: &BackEnd,
        ids: Vec<Uuid>,
    ) -> Result<HashMap<Uuid, (File, Option<Uuid>)>> {
        let (caller, holders) = (caller.clone(), self.holders.clone());
        let look = move |tx: &ReadTx<'_>| {
            let entries = holders.entries_of(tx, &ids)?;
            let files = load(tx, &ids)?.into_iter().filter(|file| has_its_own_url(file, &caller));
            let placed = |file: File| {
                let entry = entries.get(&file.id).map(|entry| entry.id);
                (file.id, (file, entry))
            };
            Ok(files.map(placed).collect())
        };
        self.db.snapshot(look).await
    }
}
