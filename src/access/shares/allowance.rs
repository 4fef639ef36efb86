//! What visitors use up: downloads, and bytes. For any other caller, these do nothing.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::share::Share;
use super::unavailable;
use crate::access::caller::Caller;
use crate::access::credential::Visit;
use crate::clock::Time;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Error, Result};

const MOST_ENTRIES: u64 = 10_000;

impl Caller {
    pub fn is_visitor(&self) -> bool {
        self.visit().is_some()
    }

    /// Those of `files` that this visit has yet to be counted for. It refuses more than are left.
    pub fn uncounted_downloads(&self, tx: &ReadTx<'_>, files: &[Uuid]) -> Result<Vec<Uuid>> {
        let Some(visit) = self.visit() else { return Ok(Vec::new()) };
        let sql = "SELECT file_id FROM share_downloads WHERE visit = ?1 AND file_id IN rarray(?2)";
        let counted = BTreeSet::<Uuid>::from_iter(tx.all(sql, params![visit.id, files])?);
        let new: Vec<Uuid> = files.iter().copied().filter(|file| !counted.contains(file)).collect();
        match Share::find(tx, visit.share)?.ok_or_else(unavailable)?.downloads_left() {
            Some(0) if !new.is_empty() => Err(Code::ShareLimit.because("This link has no downloads left.")),
            Some(left) if left < new.len() as u64 => Err(Code::ShareLimit.because(format!(
                "Each file counts as a download, and this link has only {left} left. Choose fewer files."
            ))),
            _ => Ok(new),
        }
    }

    /// Under the share's lock, so that of two who want the last one, one gets it.
    pub fn count_downloads(&self, tx: &Tx<'_>, files: &[Uuid]) -> Result<()> {
        let Some(visit) = self.visit() else { return Ok(()) };
        lock(tx, visit)?;
        let new = self.uncounted_downloads(tx, files)?;
        let note = "INSERT INTO share_downloads (visit, file_id, until) VALUES (?1, ?2, ?3)";
        new.iter().try_for_each(|file| tx.submit(note, params![visit.id, file, Time(visit.until)]))?;
        tx.submit(
            "UPDATE shares SET downloads = downloads + ?2, last_used_at = ?3 WHERE id = ?1",
            params![visit.share, new.len(), tx.now],
        )
    }

    /// The bytes that its share still takes, and the refusal of any more.
    pub fn room_in_share(&self, tx: &ReadTx<'_>) -> Result<Option<(u64, Error)>> {
        let Some(visit) = self.visit() else { return Ok(None) };
        let share = Share::find(tx, visit.share)?.ok_or_else(unavailable)?;
        let room = |limit: u64| Ok((limit.saturating_sub(bytes_taken(tx, &share)?), full(limit)));
        share.terms.max_total_bytes.map(room).transpose()
    }

    /// For each new folder or document. They may weigh nothing, so a limit on bytes alone would not bound them.
    pub fn count_entry(&self, tx: &Tx<'_>) -> Result<()> {
        let Some(visit) = self.visit() else { return Ok(()) };
        let is_bounded = lock(tx, visit)?.terms.max_total_bytes.is_some();
        let count: Vec<u64> = tx.returning(
            "UPDATE shares SET entries = entries + 1 WHERE id = ?1 RETURNING entries",
            params![visit.share],
        )?;
        if is_bounded && count.iter().any(|count| *count > MOST_ENTRIES) {
            return Err(Code::ShareLimit
                .because(format!("This link takes {MOST_ENTRIES} files and folders in all, and is full.")));
        }
        Ok(())
    }

    /// The last step of a write's commit, which has each new file's id and size.
    pub fn count_uploads(
        &self,
        tx: &Tx<'_>,
        files: impl Iterator<Item = (Uuid, u64)>,
        are_staged: bool,
    ) -> Result<()> {
        let Some(visit) = self.visit() else { return Ok(()) };
        let (mut share, files) = (lock(tx, visit)?, Vec::from_iter(files));
        let added = if are_staged { &[] } else { &files[..] };
        share.counts.uploaded_bytes += added.iter().map(|(_, size)| size).sum::<u64>();
        tx.submit(
            "UPDATE shares SET uploads = uploads + ?2, uploaded_bytes = ?3, last_used_at = ?4 WHERE id = ?1",
            params![share.id, added.len(), share.counts.uploaded_bytes, tx.now],
        )?;
        let note = "INSERT INTO share_uploads (share_id, file_id) VALUES (?1, ?2)";
        files
            .iter()
            .filter(|_| are_staged)
            .try_for_each(|(file, _)| tx.submit(note, params![share.id, file]))?;
        tx.submit(
            "DELETE FROM share_uploads WHERE share_id = ?1 AND COALESCE((SELECT state FROM files WHERE id = file_id), '') <> 'ready'",
            params![share.id],
        )?;
        match share.terms.max_total_bytes {
            Some(limit) if !files.is_empty() && bytes_taken(tx, &share)? > limit => Err(full(limit)),
            _ => Ok(()),
        }
    }
}

/// A transfer can outlast its share.
fn lock(tx: &Tx<'_>, visit: &Visit) -> Result<Share> {
    match Share::lock(tx, visit.share)? {
        Some(share) if share.admits(tx, visit)? => Ok(share),
        _ => Err(unavailable()),
    }
}

/// What visitors have added, and what they have staged and not yet used, cancelled or let expire.
fn bytes_taken(tx: &ReadTx<'_>, share: &Share) -> Result<u64> {
    let staged: u64 = tx.one(
        "SELECT CAST(COALESCE(SUM((SELECT size FROM files WHERE id = file_id AND state = 'ready')), 0) AS bigint)
         FROM share_uploads WHERE share_id = ?1",
        params![share.id],
    )?;
    Ok(share.counts.uploaded_bytes + staged)
}

fn full(limit: u64) -> Error {
    Code::ShareLimit.because(format!("There is no room for this file. This link takes {limit} bytes in all."))
}

/// One batch of those whose visit is over. Returns how many.
pub(crate) fn forget_downloads(tx: &Tx<'_>) -> Result<u64> {
    tx.execute(
        "DELETE FROM share_downloads WHERE (visit, file_id) IN (SELECT visit, file_id FROM share_downloads WHERE until < ?1 LIMIT 500)",
        params![tx.now],
    )
}
