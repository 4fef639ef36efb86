//! One action on many entries: all of them or none, in whichever order they are named.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::change::EntryChange;
use super::edit::Edit;
use super::entry::{Entry, EntryView};
use super::scoped::Scoped;
use super::selection::{MAX_SELECTED, at_item, outermost};
use super::{Area, Areas};
use crate::access::to;
use crate::db::Tx;
use crate::error::{Code, Result};
use crate::failpoint;
use crate::files::{Answer, IdempotencyKey, Written};
use crate::page::Items;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = BatchAction)]
enum Action {
    Move,
    Copy,
    Bin,
    Restore,
    Purge,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Batch)]
pub(crate) struct BatchRequest {
    action: Action,
    /// Up to 1,000. What is named together with its folder counts once.
    entries: Vec<Uuid>,
    /// The folder to move, copy or restore into. `null` is the root. A restore needs none.
    #[serde(default, deserialize_with = "crate::json::even_if_null")]
    #[schema(value_type = Option<Uuid>)]
    parent: Option<Option<Uuid>>,
}

impl Areas {
    /// Answers with the entries that are live afterwards. `key` is for a copy, the one action that adds.
    pub async fn batch(
        &self,
        area: Area,
        BatchRequest { action, entries: ids, parent }: BatchRequest,
        key: Option<IdempotencyKey>,
    ) -> Result<Written<Items<EntryView>>> {
        let refuse =
            |field, detail: &str| Err(Code::InvalidValue.because(format!("`{field}` {detail}.")).at(field));
        if ids.len() > MAX_SELECTED {
            return refuse("entries", &format!("has at most {MAX_SELECTED} ids"));
        }
        failpoint::hit("area.before_batch").await?;
        let items = match (action, parent) {
            (Action::Move | Action::Copy, None) => {
                return refuse("parent", "names the folder that they go to, or is null for the root");
            }
            (Action::Bin | Action::Purge, Some(_)) => {
                return refuse("parent", "is only for move, copy and restore");
            }
            (Action::Copy, Some(parent)) => return self.copy(area, ids, parent, key).await,
            (Action::Move, Some(parent)) => {
                let area = area.permit::<to::Write>()?;
                let change = EntryChange::into_folder(parent);
                let apply = move |tx: &Tx<'_>| {
                    let tree = Edit::lock(tx, &area)?;
                    tree.folder(parent)?;
                    each_live(&tree, &ids, |id| tree.change(id, &change))
                };
                self.db.write(apply).await?
            }
            (Action::Bin, None) => {
                let area = area.permit::<to::Delete>()?;
                let bin = move |tx: &Tx<'_>| {
                    Edit::lock(tx, &area).and_then(|tree| each_live(&tree, &ids, |id| tree.bin(id)))
                };
                self.db.write(bin).await.map(|_| Vec::new())?
            }
            (Action::Restore, into) => {
                let area = area.permit_for_bin::<to::Write>()?;
                self.db.write(move |tx| restore(&Edit::lock(tx, &area)?, &ids, into)).await?
            }
            (Action::Purge, None) => {
                self.purge_items(area, move |tree| {
                    Ok(in_bin(tree, &ids)?.into_iter().map(|(_, item)| item).collect())
                })
                .await?;
                Vec::new()
            }
        };
        Ok(Written { answer: Answer::New(Items { items }), settled: true })
    }
}

fn each_live<T>(tree: &Scoped<'_>, ids: &[Uuid], act: impl Fn(Uuid) -> Result<T>) -> Result<Vec<T>> {
    let tops = outermost(ids, |id| tree.live(id))?;
    tops.into_iter().map(|(index, entry)| act(entry.id).map_err(at_item(index))).collect()
}

/// What was binned by itself counts by itself, even beside the folder that it came from.
fn in_bin(tree: &Scoped<'_>, ids: &[Uuid]) -> Result<Vec<(usize, Entry)>> {
    outermost(ids, |id| Ok(tree.in_bin(id)?.0))
}

/// From the top down, so that a folder is back before what was binned out of it.
fn restore(tree: &Edit<'_>, ids: &[Uuid], into: Option<Option<Uuid>>) -> Result<Vec<EntryView>> {
    let (mut homes, mut items) = (tree.homes(), Vec::new());
    for (index, item) in in_bin(tree, ids)? {
        items.push((homes.of(&item)?.names.len(), item.id, index, item));
    }
    items.sort_by_key(|(depth, id, ..)| (*depth, *id));
    let (mut back, mut answers) = (HashSet::new(), Vec::new());
    for (_, id, index, item) in items {
        let folder = item.parent.filter(|_| into.is_some()).map(|id| tree.if_live(id)).transpose()?.flatten();
        let follows_its_folder =
            folder.is_some_and(|folder| folder.chain().iter().any(|id| back.contains(id)));
        answers.push((
            index,
            tree.restore(id, into.filter(|_| !follows_its_folder)).map_err(at_item(index))?.entry,
        ));
        back.insert(id);
    }
    answers.sort_by_key(|(index, _)| *index);
    Ok(answers.into_iter().map(|(_, entry)| entry).collect())
}
