//! What a client stores on an entry for itself.

use std::collections::BTreeMap;

use super::Target;
use crate::access::to;
use crate::areas::Areas;
use crate::areas::edit::Edit;
use crate::clock::{MINUTE, Time};
use crate::db::{Tx, params};
use crate::error::{Code, Result};

const MAX_BYTES: usize = 16 * 1024;

/// The door decides what a name and a value look like.
pub(crate) type Properties = BTreeMap<String, String>;

#[derive(Debug, Default)]
pub(crate) struct PropertyChanges {
    /// In order. `None` removes one.
    pub values: Vec<(String, Option<String>)>,
    pub modified: Option<Time>,
}

pub(super) fn read(stored: Option<&str>) -> Result<Properties> {
    Ok(stored.map(serde_json::from_str).transpose()?.unwrap_or_default())
}

fn stored_form(properties: &Properties) -> Result<Option<String>> {
    let text = serde_json::to_string(properties)?;
    if text.len() > MAX_BYTES {
        return Err(
            Code::BodyTooLarge.because(format!("An entry's properties take at most {MAX_BYTES} bytes."))
        );
    }
    Ok((!properties.is_empty()).then_some(text))
}

/// A save does not fail for want of room: then the newer ones are all that stay.
pub(super) fn merged(older: Option<String>, newer: Option<String>) -> Result<Option<String>> {
    if newer.is_none() {
        return Ok(older);
    }
    let both = read(older.as_deref())?.into_iter().chain(read(newer.as_deref())?).collect();
    Ok(stored_form(&both).unwrap_or(newer))
}

impl Areas {
    /// All of the changes or none. No event tells of them, since the API shows none of it.
    pub async fn change_properties(&self, target: Target, changes: PropertyChanges) -> Result<()> {
        let area = target.permit::<to::Add>()?;
        let change = move |tx: &Tx<'_>| {
            let tree = Edit::lock(tx, &area)?;
            let (entry, folder) = target.found_in(&tree)?.beneath_root()?;
            let lineage = folder.with(entry.clone());
            // A folder does not say who made it, and Explorer gives each new one its times.
            match entry.file {
                None if entry.created_at + MINUTE > tx.now => area.permit.require_entry(&lineage.chain()),
                _ => tree.require_own_or_write(&lineage),
            }?;
            tree.require_unlocked(&lineage.chain())?;
            let mut properties = read(entry.drive.properties.as_deref())?;
            for (name, value) in changes.values {
                match value {
                    Some(value) => properties.insert(name, value),
                    None => properties.remove(&name),
                };
            }
            tx.submit(
                "UPDATE entries SET properties = ?2, modified_at = ?3 WHERE id = ?1",
                params![entry.id, stored_form(&properties)?, changes.modified.or(entry.drive.modified)],
            )
        };
        self.db.write(change).await
    }
}
