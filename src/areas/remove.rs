//! Removing entries for good: purging the bin, erasing, and removing a whole area.

use uuid::Uuid;

use super::edit::Edit;
use super::tree::Tree;
use super::{Allowed, Area, Areas};
use crate::access::to;
use crate::db::{Tx, params};
use crate::error::Result;
use crate::failpoint;
use crate::files::held_now_or_earlier;
use crate::files::{self, Erased, STATEMENT_ROWS};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Removal {
    /// A live entry, past the bin. Only erasing does that.
    Entry(Uuid),
    /// One item in the bin.
    Binned(Uuid),
    Bin,
    Area,
}

/// Entries that go together, and their files.
pub(super) struct Cut {
    pub entries: Vec<Uuid>,
    pub files: Vec<Uuid>,
}

impl Tree<'_> {
    /// `tops` and all that is beneath them, but not what was binned out of them: that has its own date.
    pub(super) fn beneath(&self, tops: &[Uuid]) -> Result<Cut> {
        let rows = self.tx.all(
            "WITH RECURSIVE down (id, file_id) AS (
                SELECT id, file_id FROM entries WHERE id IN rarray(?1)
                UNION ALL
                SELECT e.id, e.file_id FROM down JOIN entries e ON e.parent_id = down.id AND e.binned_at IS NULL WHERE down.file_id IS NULL
             ) SELECT id, file_id FROM down",
            params![tops],
        )?;
        Ok(Cut::of(rows))
    }

    /// Erasing a document also takes its replaced contents out of the bin. A purge leaves them their own dates.
    fn cut(&self, removal: Removal, erasing: bool) -> Result<Cut> {
        let mut cut = self.named_by(removal)?;
        if erasing && matches!(removal, Removal::Entry(_) | Removal::Binned(_)) {
            let sql =
                "SELECT id, file_id FROM entries WHERE version_of IN rarray(?1) AND version_of IS NOT NULL";
            let versions = Cut::of(self.tx.all(sql, params![cut.entries])?);
            cut.entries.extend(versions.entries);
            cut.files.extend(versions.files);
        }
        Ok(cut)
    }

    fn named_by(&self, removal: Removal) -> Result<Cut> {
        match removal {
            Removal::Entry(id) => self.live(id).and_then(|_| self.beneath(&[id])),
            Removal::Binned(id) => self.in_bin(id).and_then(|_| self.beneath(&[id])),
            Removal::Bin => self.beneath(&self.tx.all(
                "SELECT id FROM entries WHERE area_id = ?1 AND binned_at IS NOT NULL",
                params![self.id],
            )?),
            Removal::Area => self
                .tx
                .all("SELECT id, file_id FROM entries WHERE area_id = ?1", params![self.id])
                .map(Cut::of),
        }
    }
}

impl Cut {
    fn of(rows: Vec<(Uuid, Option<Uuid>)>) -> Self {
        let (mut entries, files): (Vec<Uuid>, Vec<Option<Uuid>>) = rows.into_iter().unzip();
        let mut files: Vec<Uuid> = files.into_iter().flatten().collect();
        // In the order of the tables, so that each statement touches few pages.
        entries.sort_unstable();
        files.sort_unstable();
        Self { entries, files }
    }

    /// Drops the references. It changes no state.
    pub fn delete_entries(&self, tx: &Tx<'_>) -> Result<()> {
        self.entries
            .chunks(STATEMENT_ROWS)
            .try_for_each(|some| tx.submit("DELETE FROM entries WHERE id IN rarray(?1)", params![some]))
    }
}

/// Returns the files whose references it dropped.
fn unlink(tx: &Tx<'_>, area: &Allowed<to::Change>, removal: Removal, erasing: bool) -> Result<Vec<Uuid>> {
    let tree = Edit::lock(tx, area)?;
    let cut = tree.cut(removal, erasing)?;
    cut.delete_entries(tx)?;
    if matches!(removal, Removal::Area) {
        tx.submit("DELETE FROM areas WHERE id = ?1", params![tree.id])?;
    }
    Ok(cut.files)
}

impl Removal {
    fn permit(self, area: &Area) -> Result<Allowed<to::Change>> {
        let permit = match self {
            Self::Binned(_) | Self::Bin => area.permit::<to::Purge>()?.permit.for_change(),
            Self::Entry(_) | Self::Area => area.permit::<to::Delete>()?.permit.for_change(),
        };
        if matches!(self, Self::Entry(_) | Self::Area) {
            permit.back_end()?;
        }
        Ok(Allowed { permit, name: area.name.clone() })
    }
}

impl Areas {
    /// Only detaches the files, so a store that is down cannot fail it. Cleanup then retires them.
    pub async fn remove(&self, area: Area, removal: Removal) -> Result<()> {
        let area = removal.permit(&area)?;
        let reason = if matches!(removal, Removal::Area) { "area removed" } else { "purged from the bin" };
        failpoint::hit("area.before_purge").await?;
        self.db
            .write(move |tx| files::detach(tx, &area.permit, &unlink(tx, &area, removal, false)?, reason))
            .await
    }

    /// Erasing a whole area also erases the files that it held earlier.
    pub async fn erase(&self, area: Area, removal: Removal) -> Result<Erased> {
        let area = removal.permit(&area)?;
        let (back_end, early) = (area.permit.back_end()?, area.clone());
        let widened = move |tx: &Tx<'_>, area: &Allowed<to::Change>, held: Vec<Uuid>| match removal {
            Removal::Area => held_now_or_earlier(tx, area.permit.tenant(), area.permit.holder()),
            _ => Ok(held),
        };
        let select =
            move |tx: &Tx<'_>| widened(tx, &early, Edit::lock(tx, &early)?.cut(removal, true)?.files);
        self.files
            .erase(&back_end, select, move |tx| widened(tx, &area, unlink(tx, &area, removal, true)?))
            .await
    }
}
