//! Taking in bytes: streamed to the store, hashed and checked on the way.

use futures_util::TryStreamExt;
use serde::Serialize;

use super::batch::{Committed, lease_lost};
use super::idempotency::IdempotencyKey;
use super::intake::check_size;
use super::settle::bytes_missing;
use super::{Announced, Batch, Chunks, File, Intake, Rules, Slot, Written};
use crate::db::Tx;
use crate::error::{Code, Error, Result};
use crate::media::{self, Sample};
use crate::store::{Place, Sink};
use crate::{blocking, failpoint};

impl Batch {
    /// Receives every file of a request and commits them with `body`. `admit` finds each file its
    /// slot, or refuses it before its bytes are read.
    pub async fn upload<T: Serialize>(
        self,
        intake: &mut dyn Intake,
        key: Option<IdempotencyKey>,
        admit: impl FnMut(&Announced) -> Result<Slot> + Send,
        body: impl FnOnce(&Tx<'_>, &[File]) -> Result<T> + Send + 'static,
    ) -> Result<Written> {
        blocking::in_sequence(async {
            let outcome = self.receive_and_commit(intake, key, admit, body).await;
            self.conclude(outcome).await
        })
        .await
    }

    async fn receive_and_commit<T: Serialize>(
        &self,
        intake: &mut dyn Intake,
        key: Option<IdempotencyKey>,
        admit: impl FnMut(&Announced) -> Result<Slot> + Send,
        body: impl FnOnce(&Tx<'_>, &[File]) -> Result<T> + Send + 'static,
    ) -> Result<Committed> {
        if let Some(key) = key.clone()
            && let Some(key) = self.files.db.lookup(move |tx| Ok(key.is_used(tx)?.then_some(key))).await?
        {
            return self.repeat(intake, key).await;
        }
        let (files, parts) = self.receive_all(intake, admit).await?;
        let sent: Vec<_> =
            parts.iter().zip(&files).map(|(part, file)| (part, &file.name, &file.blake3)).collect();
        let attempt = key.map(|key| key.with_request(&sent)).transpose()?;
        self.commit(files, attempt, body).await
    }

    async fn receive_all(
        &self,
        intake: &mut dyn Intake,
        mut admit: impl FnMut(&Announced) -> Result<Slot> + Send,
    ) -> Result<(Vec<File>, Vec<Option<String>>)> {
        let (mut files, mut parts) = (Vec::new(), Vec::new());
        while let Some(announced) = intake.next_file().await? {
            self.check_count(files.len() + 1)?;
            let slot = admit(&announced)?;
            parts.push(announced.part.clone());
            files.push(slot.blame(self.receive(announced, &slot, intake).await)?);
        }
        if files.is_empty() {
            return Err(Code::NoFile.because("The form holds no file. Add a part that has a `filename`."));
        }
        Ok((files, parts))
    }

    /// Stores nothing and applies no holder's rule: the first attempt may have filled the field.
    async fn repeat(&self, intake: &mut dyn Intake, key: IdempotencyKey) -> Result<Committed> {
        let mut sent = Vec::new();
        while let Some(Announced { name, part, .. }) = intake.next_file().await? {
            self.check_count(sent.len() + 1)?;
            let mut hasher = blake3::Hasher::new();
            while let Some(chunk) = intake.chunk().await? {
                check_size(hasher.update(&chunk).count(), self.size_limit(&Rules::default()))?;
            }
            sent.push((part, String::from(name), hasher.finalize().to_string()));
        }
        let attempt = key.with_request(&sent)?;
        let answer = self.files.db.read(move |tx| attempt.earlier_answer(tx)).await?;
        answer.map(Committed::Earlier).ok_or_else(|| {
            Code::Conflict.because("The Idempotency-Key has just expired. Send the request again.")
        })
    }

    pub(super) async fn receive(
        &self,
        announced: Announced,
        slot: &Slot,
        chunks: &mut dyn Chunks,
    ) -> Result<File> {
        self.scan(self.receive_unscanned(announced, slot, chunks).await?).await
    }

    /// From the store and not on the way in, or a slow client would hold one of the scanner's few threads.
    pub(super) async fn scan(&self, file: File) -> Result<File> {
        if let Some(scanner) = &self.files.scanner {
            let bytes = self.files.store.read(file.key(), Place::Uploading, 0..file.size).await?;
            scanner.check(bytes.ok_or_else(bytes_missing)?).await?;
        }
        Ok(file)
    }

    /// Only for a piece of a file that is scanned when it is whole.
    pub(super) async fn receive_unscanned(
        &self,
        announced: Announced,
        slot: &Slot,
        chunks: &mut dyn Chunks,
    ) -> Result<File> {
        let limit = self.size_limit(&slot.rules);
        if let Some(size) = announced.size {
            check_size(size, limit)?;
            self.spend(size)?;
            self.credit(size);
        }
        let mut file = self.start(announced.name.into(), slot).await?;
        let mut sink = self.files.store.create(file.key(), announced.size).await?;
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
        file.media_type = self.detect(&file, sample).await?;
        slot.rules.accept.check(&file.media_type)?;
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

    /// Most types show in the first bytes. For a container, the blocks that it points to are read back.
    async fn detect(&self, file: &File, mut sample: Sample) -> Result<String> {
        loop {
            let media_type = media::detect(&mut sample, &file.name);
            let Some(range) = sample.wanted() else { return Ok(media_type) };
            let bytes = self
                .files
                .store
                .read(file.key(), Place::Uploading, range.clone())
                .await?
                .ok_or_else(bytes_missing)?;
            let append = |block: Vec<u8>, chunk: bytes::Bytes| async move {
                Ok::<_, Error>([&block, &chunk[..]].concat())
            };
            sample.add(range.start, bytes.try_fold(Vec::new(), append).await?);
        }
    }
}
