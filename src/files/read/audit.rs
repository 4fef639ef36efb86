//! The audit trail of downloads. Each is committed before its first byte leaves, or it is refused.

use std::ops::Range;

use uuid::Uuid;

use super::Readable;
use crate::clock::HOUR;
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;
use crate::events::{Event, EventType, Facts};
use crate::files::model::{Holders, RightPlace};
use crate::files::store::{ByteStream, Place};
use crate::files::{BATCH, Files};
use crate::settings::{Kind, Setting};
use crate::tenants;

/// `tenants::COLUMNS` reads it.
pub(crate) const DOWNLOADS: Setting = Setting {
    key: "audit.downloads",
    label: "Record downloads",
    help: "Write an event for each download, before its first byte. Each then waits for a commit.",
    kind: Kind::Boolean { default: false },
    per_tenant: true,
};

impl Files {
    /// `read`, for bytes that go to the caller as they are. A part of the file is not recorded within an
    /// hour of the same viewer's last recorded download of it, since a player asks for hundreds.
    pub async fn download(&self, file: &Readable, range: Range<u64>, is_part: bool) -> Result<ByteStream> {
        // First, so that a file which cannot be served is not recorded.
        let bytes = self.read(file, range).await?;
        self.record_download(file, is_part).await.map(|()| bytes)
    }

    /// Where the store serves the file itself for a minute. A share has to be able to end at once, and gets none.
    pub async fn download_address(
        &self,
        file: &Readable,
        media_type: &str,
        disposition: &str,
        is_part: bool,
    ) -> Result<Option<String>> {
        if file.by.is_visitor() || file.right_place(self.db.now()) != RightPlace::At(Place::Live) {
            return Ok(None);
        }
        let Some(address) = self.store.signed_address(file.key(), media_type, disposition).await? else {
            return Ok(None);
        };
        self.record_download(file, is_part).await.map(|()| Some(address))
    }

    async fn record_download(&self, file: &Readable, is_part: bool) -> Result<()> {
        self.count_downloads(&[file]).await?;
        if !file.by.audits_downloads() {
            return Ok(());
        }
        let (viewing, holders, file) = (viewing_of(file)?, self.holders.clone(), file.clone());
        let is_viewing = move |tx: &ReadTx<'_>| {
            tx.exists("SELECT 1 FROM viewings WHERE hash = ?1 AND until > ?2", params![viewing, tx.now])
        };
        let record = move |tx: &Tx<'_>| {
            let is_new = tx.execute(
                "INSERT INTO viewings (hash, until) VALUES (?1, ?2)
                 ON CONFLICT (hash) DO UPDATE SET until = excluded.until WHERE viewings.until <= ?3",
                params![viewing, tx.now + HOUR, tx.now],
            )? > 0;
            if is_new || !is_part { tell(tx, &holders, &[file], false) } else { Ok(()) }
        };
        if !is_part || !self.db.lookup(is_viewing).await? {
            self.db.write(record).await?;
        }
        Ok(())
    }

    /// Call it before any of these is written into a ZIP.
    pub async fn record_archived(&self, files: Vec<&Readable>) -> Result<()> {
        self.count_downloads(&files).await?;
        let files: Vec<Readable> =
            files.into_iter().filter(|file| file.by.audits_downloads()).cloned().collect();
        let holders = self.holders.clone();
        if files.is_empty() {
            Ok(())
        } else {
            self.db.write(move |tx| tell(tx, &holders, &files, true)).await
        }
    }
}

fn viewing_of(file: &Readable) -> Result<Uuid> {
    let viewer = serde_json::to_vec(&(file.id, file.by.actor(), file.by.link_facts()?))?;
    let mut hash = [0; 16];
    blake3::Hasher::new().update(&viewer).finalize_xof().fill(&mut hash);
    Ok(Uuid::from_bytes(hash))
}

/// It stores no name: a download takes no lock, so one could land just after an erasure.
fn tell(tx: &Tx<'_>, holders: &Holders, files: &[Readable], in_archive: bool) -> Result<()> {
    files.first().map(|file| tenants::hold_off_erasure(tx, file.tenant)).transpose()?;
    let entries = holders.entries_of(tx, &files.iter().map(|file| file.id).collect::<Vec<_>>())?;
    files.iter().try_for_each(|file| {
        let facts = Facts {
            entry: entries.get(&file.id).cloned(),
            link: file.by.link_facts()?,
            share: file.by.share_facts(),
            in_archive: Some(in_archive),
            ..Facts::default()
        };
        Event {
            holder: file.holder.as_deref(),
            field: file.field.as_deref(),
            subject: Some(file.id),
            ..facts.into()
        }
        .write(tx, EventType::FileDownloaded, file.tenant, &file.by.actor())
    })
}

/// One batch. Returns how many.
pub(crate) fn forget_viewings(tx: &Tx<'_>) -> Result<u64> {
    tx.execute(
        "DELETE FROM viewings WHERE until < ?1 AND hash IN (SELECT hash FROM viewings WHERE until < ?1 LIMIT ?2)",
        params![tx.now, BATCH],
    )
}
