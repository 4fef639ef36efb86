//! Taking in bytes: streamed to the store, hashed and checked on the way.

use super::batch::Batch;
use super::intake::Chunks;
use super::lease::lease_lost;
use super::rules::{Rules, Slot, check_size};
use crate::error::Result;
use crate::failpoint;
use crate::files::Files;
use crate::files::model::File;
use crate::files::settle::bytes_missing;
use crate::files::store::{Place, Sink};
use crate::media::{FileName, Sample};

impl Files {
    /// Refuses a size that the virus scanner will not take.
    pub async fn check_scannable(&self, size: u64) -> Result<()> {
        let Some(scanner) = &self.scanner else { return Ok(()) };
        scanner.check_size(size).await
    }
}

impl Batch {
    /// `size` is what the sender announced.
    pub async fn receive(
        &self,
        name: FileName,
        size: Option<u64>,
        slot: &Slot,
        chunks: &mut dyn Chunks,
    ) -> Result<File> {
        if let Some(size) = size {
            self.allow_size(size, &slot.rules).await?;
        }
        let file = self.receive_unscanned(name, size, slot, chunks).await?;
        if size != Some(file.size) {
            self.files.check_scannable(file.size).await?;
        }
        self.scan(file).await
    }

    /// Refuses a file of this size or more, by the limits and by what the scanner takes.
    pub async fn allow_size(&self, size: u64, rules: &Rules) -> Result<()> {
        check_size(size, self.size_limit(rules))?;
        self.files.check_scannable(size).await
    }

    /// From the store and not on the way in, or a slow client would hold one of the scanner's few threads.
    /// The size must have passed `check_scannable`.
    pub(super) async fn scan(&self, file: File) -> Result<File> {
        if let Some(scanner) = &self.files.scanner {
            let bytes = self.files.store.read(file.key(), Place::Uploading, 0..file.size).await?;
            scanner.check(bytes.ok_or_else(bytes_missing)?).await?;
        }
        Ok(file)
    }

    /// Only for a piece of a file that is scanned when it is whole.
    pub async fn receive_unscanned(
        &self,
        name: FileName,
        size: Option<u64>,
        slot: &Slot,
        chunks: &mut dyn Chunks,
    ) -> Result<File> {
        let limit = self.size_limit(&slot.rules);
        if let Some(size) = size {
            check_size(size, limit)?;
            self.spend(size)?;
            self.credit(size);
        }
        let mut file = self.start(name.into(), slot).await?;
        let mut sink = self.files.store.create(file.key(), size).await?;
        let streamed = tokio::select! {
            biased;
            () = self.lease_lost.cancelled() => Err(lease_lost()),
            streamed = self.stream(chunks, &mut *sink, limit) => streamed,
        };
        let (sample, hasher) = match streamed {
            Ok(streamed) => streamed,
            Err(error) => {
                sink.cancel().await;
                return Err(error);
            }
        };
        failpoint::hit("write.streamed").await?;
        sink.finish().await?;
        failpoint::hit("write.synced").await?;
        (file.size, file.blake3) = (hasher.count(), hasher.finalize().to_string());
        (file.media_type, file.traits) = self.files.detect(&file, sample).await?;
        slot.rules.check_type(&file)?;
        Ok(file)
    }

    async fn stream(
        &self,
        chunks: &mut dyn Chunks,
        sink: &mut dyn Sink,
        limit: u64,
    ) -> Result<(Sample, blake3::Hasher)> {
        let (mut sample, mut hasher) = (Sample::default(), blake3::Hasher::new());
        while let Some(chunk) = chunks.chunk().await? {
            check_size(hasher.update(&chunk).count(), limit)?;
            self.spend(chunk.len() as u64)?;
            sample.observe(&chunk);
            sink.write(chunk).await?;
        }
        Ok((sample, hasher))
    }
}
