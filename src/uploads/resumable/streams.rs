//! A request's body cut into pieces, and the pieces read back as one file.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::TryStreamExt;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::Progress;
use crate::access::Caller;
use crate::db::params;
use crate::error::{Code, Error, Result};
use crate::failpoint;
use crate::files::{Batch, ByteStream, COLUMNS, Chunks, File, Readable, Slot, no_such_upload};
use crate::media::FileName;
use crate::uploads::Uploads;

/// How long a join waits for the next piece.
const PATIENCE: Duration = Duration::from_secs(5 * 60);

/// Hands out a body up to each checkpoint, and ends the piece early if the client is cut off.
pub(super) struct Cutter<'a> {
    body: &'a mut dyn Chunks,
    /// Read from the body, and not yet handed out.
    ahead: Bytes,
    /// What the current piece may still take.
    pub room: u64,
    /// False for a body with a digest, which is kept whole or not at all.
    pub divisible: bool,
    /// Why the body ended before its time. What came until then is worth keeping.
    pub interruption: Option<Error>,
}

impl<'a> Cutter<'a> {
    pub fn new(body: &'a mut dyn Chunks) -> Self {
        Self { divisible: !body.is_checked_at_end(), body, ahead: Bytes::new(), room: 0, interruption: None }
    }

    pub async fn has_more(&mut self) -> Result<bool> {
        while self.ahead.is_empty() && self.interruption.is_none() {
            match self.body.chunk().await {
                Ok(Some(chunk)) => self.ahead = chunk,
                Ok(None) => break,
                Err(error)
                    if self.divisible && matches!(error.code, Code::IncompleteBody | Code::ClientStalled) =>
                {
                    self.interruption = Some(error)
                }
                Err(error) => return Err(error),
            }
        }
        Ok(!self.ahead.is_empty())
    }
}

#[async_trait]
impl Chunks for Cutter<'_> {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        if self.room == 0 || !self.has_more().await? {
            return Ok(None);
        }
        let chunk = self.ahead.split_to(self.room.min(self.ahead.len() as u64) as usize);
        self.room -= chunk.len() as u64;
        Ok(Some(chunk))
    }
}

/// The committed pieces of each upload in turn, then `tail`.
pub(super) struct Joiner<'a> {
    uploads: &'a Uploads,
    caller: &'a Caller,
    committed: &'a [Progress],
    tail: Option<File>,
    /// Pieces that have yet to come, and their bytes.
    later: Option<(mpsc::Receiver<File>, u64)>,
    /// Within the first of `committed`.
    next_start: u64,
    reading: Option<ByteStream>,
}

impl<'a> Joiner<'a> {
    pub fn new(
        uploads: &'a Uploads,
        caller: &'a Caller,
        committed: &'a [Progress],
        tail: Option<File>,
    ) -> Self {
        Self { uploads, caller, committed, tail, later: None, next_start: 0, reading: None }
    }

    /// In place of a tail, until the whole has `length`.
    pub fn followed_by(self, pieces: mpsc::Receiver<File>, length: u64) -> Self {
        let so_far: u64 = self.committed.iter().map(|upload| upload.received).sum();
        Self { later: Some((pieces, length.saturating_sub(so_far))), ..self }
    }

    async fn next_to_come(&mut self) -> Result<Option<File>> {
        let Some((pieces, rest @ 1..)) = &mut self.later else { return Ok(self.tail.take()) };
        let piece = timeout(PATIENCE, pieces.recv()).await.ok().flatten().ok_or_else(no_such_upload)?;
        *rest = rest.saturating_sub(piece.size);
        Ok(Some(piece))
    }

    /// Stores them as one new file, which passes every check that an upload does.
    pub async fn join(mut self, batch: &Batch, name: FileName, slot: &Slot) -> Result<File> {
        let sizes = self.committed.iter().map(|upload| upload.received);
        let size = sizes.chain(self.tail.as_ref().map(|tail| tail.size)).sum::<u64>()
            + self.later.as_ref().map_or(0, |(_, rest)| *rest);
        failpoint::hit("resumable.before_join").await?;
        batch.receive(name, Some(size), slot, &mut self).await.map_err(|error| slot.add_field_to(error))
    }

    async fn next_piece(&mut self) -> Result<Option<File>> {
        while let [first, rest @ ..] = self.committed
            && self.next_start >= first.received
        {
            (self.committed, self.next_start) = (rest, 0);
        }
        let Some(upload) = self.committed.first() else { return self.next_to_come().await };
        let (id, start) = (upload.id, self.next_start);
        let sql = format!(
            "SELECT {COLUMNS} FROM pieces p JOIN files f ON f.id = p.file_id WHERE p.resumable_id = ?1 AND p.start = ?2"
        );
        let piece: File = self
            .uploads
            .db
            .read(move |tx| tx.first(&sql, params![id, start]))
            .await?
            .ok_or_else(no_such_upload)?;
        self.next_start += piece.size;
        Ok(Some(piece))
    }
}

#[async_trait]
impl Chunks for Joiner<'_> {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        loop {
            if let Some(bytes) = &mut self.reading
                && let Some(chunk) = bytes.try_next().await?
            {
                return Ok(Some(chunk));
            }
            let Some(piece) = self.next_piece().await? else { return Ok(None) };
            let piece = Readable::staged(self.caller, piece)?;
            self.reading = Some(self.uploads.files.read(&piece, 0..piece.size).await?);
        }
    }
}
