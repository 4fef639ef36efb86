//! Removing the location from photos, after they have arrived by whichever route and before they commit.

use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::TryStreamExt;

use super::batch::Batch;
use super::intake::Chunks;
use super::rules::{Slot, may_have_location};
use crate::db::Tx;
use crate::decode::{Family, Fault, Task};
use crate::error::{Code, Result};
use crate::files::model::{self, Cause, File, State, load};
use crate::files::settle::bytes_missing;
use crate::files::store::{ByteStream, Place};
use crate::media::FileName;

impl Batch {
    pub(super) async fn without_locations(&self, mut files: Vec<File>) -> Result<Vec<File>> {
        let wanted = self.to_strip.lock().clone();
        for file in files.iter_mut().filter(|file| wanted.contains(&file.id) && may_have_location(file)) {
            let slot = Slot { field: file.field.clone(), ..Slot::default() };
            let edits = self.find_location(file).await.map_err(|error| slot.add_field_to(error))?;
            if !edits.is_empty() {
                *file = self.rewrite(file, edits, &slot).await?;
            }
            file.traits.has_no_location = true;
        }
        Ok(files)
    }

    async fn bytes_of(&self, file: &File) -> Result<ByteStream> {
        self.files.store.read(file.key(), Place::Uploading, 0..file.size).await?.ok_or_else(bytes_missing)
    }

    async fn find_location(&self, file: &File) -> Result<Vec<(u64, Vec<u8>)>> {
        let refuse = |why: &str| {
            Err(Code::LocationNotRemoved
                .because(format!("The location has to be removed from photos here, and this one {why}.")))
        };
        if !Family::Image.takes(file.size) {
            return refuse(&format!(
                "is larger than the {} bytes up to which that is done",
                Family::Image.most_bytes()
            ));
        }
        let input = self.files.decoders.take_turn().await?;
        input.write(0, self.bytes_of(file).await?).await?;
        let decoded = self.files.decoders.run(input, Family::Image, Task::FindLocation).await?;
        match decoded.fault {
            None => Ok(decoded.edits),
            Some(Fault::Unreadable) => refuse("has damaged metadata. Save it again from a photo program"),
            Some(fault) => Err(fault.into()),
        }
    }

    /// Stored bytes never change, so it becomes another file, and the first is removed at once.
    async fn rewrite(&self, sent: &File, edits: Vec<(u64, Vec<u8>)>, slot: &Slot) -> Result<File> {
        self.credit(sent.size);
        let mut edited = Edited { bytes: self.bytes_of(sent).await?, edits, done: 0..0 };
        let mut clean =
            self.receive_unscanned(FileName::typed(&sent.name)?, Some(sent.size), slot, &mut edited).await?;
        (clean.metadata, clean.traits.sent_blake3) = (sent.metadata.clone(), Some(sent.blake3.clone()));
        self.copied_uploads
            .lock()
            .iter_mut()
            .filter(|(_, copy, _)| *copy == sent.id)
            .for_each(|(_, copy, _)| *copy = clean.id);
        let (id, actor, settings) = (sent.id, self.caller.actor(), self.settings.clone());
        self.files.leases.release([id].into_iter());
        let abandon = move |tx: &Tx<'_>| {
            model::abandon(
                tx,
                &[id],
                State::Preparing,
                &settings,
                Cause::new(&actor, "stored again without its location"),
            )?;
            load(tx, &[id])
        };
        self.files.settle_or_defer(&self.files.db.write(abandon).await?).await;
        Ok(clean)
    }
}

struct Edited {
    bytes: ByteStream,
    edits: Vec<(u64, Vec<u8>)>,
    /// Where the last chunk lay.
    done: Range<u64>,
}

#[async_trait]
impl Chunks for Edited {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let Some(mut chunk) = self.bytes.try_next().await?.map(Vec::from) else { return Ok(None) };
        self.done = self.done.end..self.done.end + chunk.len() as u64;
        let changes = self.edits.iter().flat_map(|(start, bytes)| (*start..).zip(bytes));
        changes
            .filter(|(at, _)| self.done.contains(at))
            .for_each(|(at, byte)| chunk[(at - self.done.start) as usize] = *byte);
        Ok(Some(chunk.into()))
    }
}
