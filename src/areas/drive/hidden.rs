//! Files that only drives show. They are rows among the entries, so they go wherever their folder goes, and
//! count toward the quota. They have no events, no versions and no place in the bin.

use std::time::Duration;

use uuid::Uuid;

use crate::access::Right;
use crate::areas::edit::Edit;
use crate::areas::entry::Entry;
use crate::areas::scoped::Scoped;
use crate::areas::tree::Lineage;
use crate::clock::{DAY, MINUTE};
use crate::db::{Tx, params};
use crate::error::Result;
use crate::files;
use crate::media::name::folded;

/// After this, a temporary file that nothing has renamed becomes a document: it may be somebody's only copy.
pub(super) const TEMPORARY: Duration = MINUTE.saturating_mul(10);
/// After this, what cannot be a document is deleted.
pub(super) const CLUTTER: Duration = DAY.saturating_mul(30);

impl Scoped<'_> {
    /// For what a client does to a file as part of sending it, which `add` allows on one's own.
    pub(super) fn require_own_or_write(&self, entry: &Lineage) -> Result<()> {
        let file = entry.0.last().and_then(|entry| entry.file.as_ref());
        let right =
            if file.is_some_and(|file| file.was_sent_by(self.permit)) { Right::Add } else { Right::Write };
        self.permit.at_entry(&entry.chain()).require(right)
    }
}

impl Edit<'_> {
    pub(super) fn drop_hidden(&self, hidden: &Entry, folder: &Lineage) -> Result<()> {
        self.vacate(hidden, folder)?;
        let file = hidden.file.as_ref().filter(|_| !hidden.drive.is_echo).map(|file| file.id);
        forget(self.tx, &self.permit.actor(), (hidden.id, file))
    }

    /// Under the name of `like`, it shows the content which that had.
    pub(super) fn leave_echo(&self, like: &Entry) -> Result<()> {
        let Entry { name, name_key, created_at, .. } = like;
        let (parent, file) = (self.key(like.parent), like.file.as_ref().map(|file| file.id));
        self.tx.submit(
            "INSERT INTO entries (id, area_id, parent_id, kind, name, name_key, size, created_at, updated_at, modified_at, hidden_until, echo_of)
             VALUES (?1, ?2, ?3, 'hidden', ?4, ?5, 0, ?6, ?6, ?7, ?8, ?9) ON CONFLICT DO NOTHING",
            params![self.tx.new_id(), self.id, parent, name, name_key, created_at, like.modified(), self.tx.now + TEMPORARY, file],
        )
    }

    /// A hidden row that no drive shows may still have the name: an echo of nothing, or one behind an entry.
    pub(super) fn make_room(&self, for_hidden: &Entry) -> Result<()> {
        let sql = "SELECT id, file_id FROM entries WHERE parent_id = ?1 AND kind = 'hidden' AND name_key = ?2 AND binned_at IS NULL AND id <> ?3";
        let other = self
            .tx
            .first(sql, params![self.key(for_hidden.parent), folded(&for_hidden.name), for_hidden.id])?;
        other.map_or(Ok(()), |row| forget(self.tx, &self.permit.actor(), row))
    }
}

/// Deletes a hidden row, and lets go of the file that it holds.
pub(super) fn forget(tx: &Tx<'_>, actor: &str, (row, file): (Uuid, Option<Uuid>)) -> Result<()> {
    tx.submit("DELETE FROM entries WHERE id = ?1", params![row])?;
    file.map_or(Ok(()), |file| files::detach_later(tx, actor, &[file], "a drive's own file"))
}
