//! The job that ends a hidden file's time: it becomes a document, waits, or goes.

use uuid::Uuid;

use super::hidden::{CLUTTER, forget};
use super::names::is_clutter;
use crate::access::Owner;
use crate::areas::edit::lock_name;
use crate::areas::entry::{self, Entry};
use crate::areas::purge::{ENTRIES_AT_ONCE, Node};
use crate::areas::rules;
use crate::areas::tree::{Lineage, Tree};
use crate::clock::DAY;
use crate::db::{Tx, params};
use crate::error::Result;
use crate::events::{Event, EventType};
use crate::files::Rules;
use crate::settings::Settings;

const ACTOR: &str = "attache";

enum Fate {
    Document(Lineage),
    Waits,
    Goes,
}

/// One batch, in one area. Returns 0 if none is due.
pub(crate) fn review_hidden(tx: &Tx<'_>) -> Result<u64> {
    let next = "SELECT a.tenant_id, a.name FROM entries e JOIN areas a ON a.id = e.area_id JOIN tenants t ON t.id = a.tenant_id
                WHERE e.hidden_until <= ?1 AND t.erasing_since IS NULL ORDER BY e.hidden_until LIMIT 1";
    let Some((tenant, area)) = tx.first::<(Uuid, String)>(next, params![tx.now])? else { return Ok(0) };
    tx.lock(&lock_name(tenant, &area))?;
    let (tree, rules) = (Tree::named_in(tx, tenant, &area)?, rules(&Settings::load(tx, tenant)?)?);
    let holder = Owner::Area(area).holder();
    // `IS TRUE` keeps the database to the index of what is hidden.
    let due = "SELECT id, file_id FROM entries WHERE hidden_until <= ?1 AND (area_id = ?2) IS TRUE LIMIT ?3";
    for (id, file) in tx.all::<Node>(due, params![tx.now, tree.id, ENTRIES_AT_ONCE])? {
        let Some(entry) = file.map(|_| entry::load(tx, &[id])).transpose()?.and_then(|mut it| it.pop())
        else {
            forget(tx, ACTOR, (id, None))?;
            continue;
        };
        match fate(&tree, &entry, &rules)? {
            Fate::Goes => forget(tx, ACTOR, (id, file))?,
            Fate::Waits => {
                tx.submit("UPDATE entries SET hidden_until = ?2 WHERE id = ?1", params![id, tx.now + DAY])?
            }
            Fate::Document(folder) => {
                tx.submit(
                    "UPDATE entries SET kind = 'document', hidden_until = NULL, mark = NULL WHERE id = ?1",
                    params![id],
                )?;
                let actor = entry.file.as_ref().and_then(|file| file.uploader.as_deref()).unwrap_or(ACTOR);
                let event = Event { holder: Some(&holder), ..entry.event(&folder.chain(), None) };
                event.write(tx, EventType::EntryCreated, tenant, actor)?;
            }
        }
    }
    Ok(1)
}

fn fate(tree: &Tree<'_>, entry: &Entry, rules: &Rules) -> Result<Fate> {
    let folder = entry.parent.map_or(Ok(Some(Lineage::default())), |id| tree.lineage(id))?;
    // Without a folder it is left to the purge under way, which may be an erasure.
    let (Some(folder), Some(file)) = (folder, &entry.file) else { return Ok(Fate::Waits) };
    let is_accepted = rules.check_type(file).is_ok();
    Ok(if is_clutter(&entry.name) || !is_accepted && file.size == 0 {
        Fate::Goes
    } else if folder.binned().is_some() {
        Fate::Waits
    } else if is_accepted && tree.named(entry.parent, &entry.name)?.is_none() {
        Fate::Document(folder)
    } else if file.created_at + CLUTTER > tree.tx.now {
        Fate::Waits
    } else {
        Fate::Goes
    })
}
