//! Having a decoder look into a file, and keeping what it learns.

use futures_util::{StreamExt, TryStreamExt};
use uuid::Uuid;

use super::Readable;
use crate::db::{ReadTx, Tx, params};
use crate::decode::{Decoded, Family, Fault, Task};
use crate::error::{Code, Result};
use crate::files::model::{AWAITS_CHARSET, COLUMNS, File, find};
use crate::files::{BATCH, Files};
use crate::media::{self, Sample, Traits};

impl Files {
    pub async fn decode(&self, file: &Readable, family: Family, task: Task) -> Result<Decoded> {
        self.look_into(file, family, task).await
    }

    /// The job: every file that waits, as far as this process has a decoder for it.
    pub async fn describe_waiting(&self) -> Result<()> {
        let sql =
            format!("SELECT {COLUMNS} FROM files f WHERE f.awaits = ?1 AND f.id > ?2 ORDER BY f.id LIMIT ?3");
        // Texts are quick, and are shown wrongly until they have been looked at.
        for family in [None].into_iter().chain(Family::ALL.iter().filter(|it| it.can_be_decoded()).map(Some))
        {
            let (awaits, mut after) = (family.map_or(AWAITS_CHARSET, |family| family.name()), Uuid::nil());
            loop {
                let sql = sql.clone();
                let files = self
                    .db
                    .read(move |tx: &ReadTx<'_>| tx.all::<File>(&sql, params![awaits, after, BATCH]))
                    .await?;
                let Some(last) = files.last() else { break };
                after = last.id;
                for file in &files {
                    self.describe(file, family.copied()).await?;
                }
            }
        }
        Ok(())
    }

    /// A fault of the one file ends its wait, so that it is not met again in each round.
    async fn describe(&self, file: &File, family: Option<Family>) -> Result<()> {
        let outcome = match family {
            _ if !file.must_have_bytes() => Ok(()),
            Some(family) if family.takes(file.size) => {
                self.look_into(file, family, Task::Measure).await.map(drop)
            }
            Some(_) => Ok(()),
            None => self.note_charset(file).await,
        };
        match outcome {
            Err(error) if error.code == Code::DecoderUnavailable => Ok(()),
            Err(error) if error.code.status() == 503 => Err(error),
            _ => self.note(file, |_| {}).await,
        }
    }

    async fn note_charset(&self, file: &File) -> Result<()> {
        let (mut head, mut sample) =
            (self.read_unchecked(file, 0..file.size.min(1 << 16)).await?, Sample::default());
        while let Some(chunk) = head.try_next().await? {
            sample.observe(&chunk);
        }
        let charset = media::detect(&mut sample, &file.name).1.charset;
        self.note(file, move |traits| traits.charset.clone_from(&charset)).await
    }

    async fn look_into(&self, file: &File, family: Family, task: Task) -> Result<Decoded> {
        let (input, half) = (self.decoders.take_turn().await?, family.most_bytes() / 2);
        // A video has its index at one end or the other, and its first frames at the start.
        let middle = file.size.min(half)..file.size.saturating_sub(half).max(file.size.min(half));
        for part in
            if middle.is_empty() { [0..file.size, 0..0] } else { [0..middle.start, middle.end..file.size] }
        {
            if !part.is_empty() {
                let bytes = self.read_unchecked(file, part.clone()).await?;
                // Damage in the store must not pass for an unreadable file.
                input
                    .write(
                        part.start,
                        if middle.is_empty() { super::verify::verified(bytes, file).boxed() } else { bytes },
                    )
                    .await?;
            }
        }
        let decoded = self.decoders.run(input, family, task).await?;
        if decoded.fault == Some(Fault::UnfitConverter) {
            tracing::warn!(file = %file.id, "a converter could not run in its confinement, or lacks a codec");
        }
        let is_whole = !matches!(task, Task::Thumbnail(shape) if shape.page() > 1);
        let is_unreadable = is_whole && decoded.fault == Some(Fault::Unreadable);
        let measures =
            Some(decoded.measures).filter(|it| *it != Default::default()).unwrap_or(file.traits.measures);
        if is_unreadable || measures != file.traits.measures {
            self.note(file, move |traits| {
                (traits.measures, traits.is_unreadable) = (measures, traits.is_unreadable || is_unreadable)
            })
            .await?;
        }
        Ok(decoded)
    }

    async fn note(&self, file: &File, change: impl Fn(&mut Traits) + Send + 'static) -> Result<()> {
        let (tenant, id) = (file.tenant, file.id);
        let note = move |tx: &Tx<'_>| {
            // It never waits for a row that the application's transaction holds. The next look notes it instead.
            let is_free =
                tx.exists("SELECT 1 FROM files WHERE id = ?1 FOR UPDATE SKIP LOCKED", params![id])?;
            let Some(mut file) = find(tx, tenant, id)?.filter(|file| is_free && file.is_described()) else {
                return Ok(());
            };
            change(&mut file.traits);
            tx.submit(
                "UPDATE files SET traits = ?2, awaits = NULL WHERE id = ?1",
                params![id, file.stored_traits()?],
            )
        };
        self.db.write_unsynced(note).await
    }
}
