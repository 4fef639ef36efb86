//! Writing an event, in the transaction of the change that it tells of. `feed` reads them.

mod facts;
pub(crate) mod names;
mod types;

use uuid::Uuid;

pub(crate) use self::facts::{EntryFacts, Facts, HoldFacts, KeyFacts, LinkFacts, Previous, ShareFacts};
pub(crate) use self::types::{EventType, Types};
use crate::db::{Tx, params};
use crate::error::Result;

#[derive(Debug, Default)]
pub(crate) struct Event<'a> {
    pub holder: Option<&'a str>,
    pub field: Option<&'a str>,
    /// The file, or else the folder.
    pub subject: Option<Uuid>,
    /// Without one, readers get the name from the subject's event before it.
    pub name: Option<&'a str>,
    pub previous_name: Option<&'a str>,
    pub position: Option<i64>,
    pub facts: Facts,
}

impl Event<'_> {
    /// Call it while holding the lock that orders the change, which then orders the event too.
    pub fn write(self, tx: &Tx<'_>, kind: EventType, tenant: Uuid, actor: &str) -> Result<()> {
        let (id, Self { holder, field, subject, position, facts, .. }) = (tx.new_id(), &self);
        tx.submit(
            "INSERT INTO outbox (id, tenant_id, type, time, actor, holder, field, subject, position, facts)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
            params![
                id,
                tenant,
                kind,
                tx.now,
                actor,
                holder,
                field,
                subject,
                position,
                serde_json::to_string(facts)?
            ],
        )?;
        let Some(name) = self.name else { return Ok(()) };
        let folder_in = holder.filter(|_| facts.is_of_folder()).map(|holder| names::area_key(tenant, holder));
        tx.submit(
            "INSERT INTO event_names (subject, event_id, name, previous_name, folder_in) VALUES (?1, ?2, ?3, ?4, ?5)",
            params![subject, id, name, self.previous_name, folder_in],
        )
    }
}

impl From<Facts> for Event<'_> {
    fn from(facts: Facts) -> Self {
        Self { facts, ..Self::default() }
    }
}

/// For a database that has gone back in time. Readers may have seen events that it no longer has.
pub(crate) fn end_cursors(tx: &Tx<'_>) -> Result<()> {
    tx.submit(
        "UPDATE feed SET epoch = ?1, head = (SELECT COALESCE(MAX(seq), 0) FROM events)",
        params![tx.now],
    )
}
