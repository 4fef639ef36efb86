//! Appending to a resumable upload. Clients send the whole rest in one request, so it checkpoints as it goes.

use std::slice;

use async_trait::async_trait;
use serde_json::Value;
use uuid::Uuid;

use super::streams::{Cutter, Joiner};
use super::{Progress, Resumable, give_up_pieces, incomplete, is_for_good, progress};
use crate::access::Caller;
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::files::{
    Batch, Chunks, Destination, File, Incoming, Rules, Slot, Slots, Writer, give_up_staged,
    keep_staged_until, no_such_upload, the_one,
};
use crate::media::{Accept, FileName};
use crate::settings::Settings;
use crate::uploads::Uploads;

const CHECKPOINT: u64 = 8 * 1024 * 1024;

/// What a request says of the bytes that it brings.
#[derive(Clone, Copy)]
pub(crate) struct Addition {
    pub offset: u64,
    pub size: Option<u64>,
    /// Of the whole upload.
    pub length: Option<u64>,
}

/// One request's hold on an upload.
struct Appending<'a> {
    uploads: &'a Uploads,
    caller: Caller,
    upload: Resumable,
    writer: Uuid,
    body: Cutter<'a>,
    /// Where the request has said that it will end.
    announced_end: u64,
    /// Whether the body went past the length, which is the request's fault and not the file's.
    overran: bool,
    /// The piece that was received last, unless it was the end.
    piece: Option<File>,
}

impl Uploads {
    /// Takes over from any earlier request at once, so a stalled one never makes a client wait.
    pub async fn append(
        &self,
        caller: Caller,
        id: Uuid,
        addition: Addition,
        body: &mut dyn Chunks,
    ) -> Result<Progress> {
        let (asking, writer) = (caller.clone(), self.db.new_id());
        let take = move |tx: &Tx<'_>| take_over(tx, &asking, id, writer, addition);
        // A length may be all that the request brings, and is then what its answer promises.
        let taken = match addition.length {
            Some(_) if addition.size.is_none_or(|size| size == 0) => self.db.write(take).await?,
            _ => self.db.write_unsynced(take).await?,
        };
        let Some(upload) = taken else { return self.progress(caller, id).await };
        let mut appending = Appending {
            uploads: self,
            caller: caller.clone(),
            upload,
            writer,
            body: Cutter::new(body),
            announced_end: addition.offset.saturating_add(addition.size.unwrap_or(0)),
            overran: false,
            piece: None,
        };
        match appending.run().await {
            // A retry of the last request may have finished the upload while this one was at it.
            Err(error)
                if error.code == Code::NotFound
                    && let Ok(now) = self.progress(caller.clone(), id).await
                    && now.has_every_byte() =>
            {
                Ok(now)
            }
            Err(error) if is_for_good(&error) && !appending.overran => {
                let _ = self.cancel(caller, id).await;
                Err(error)
            }
            outcome => outcome,
        }
    }
}

/// `None` if the upload is complete already.
fn take_over(
    tx: &Tx<'_>,
    caller: &Caller,
    id: Uuid,
    writer: Uuid,
    addition: Addition,
) -> Result<Option<Resumable>> {
    let Some(mut upload) = incomplete(tx, caller, id, true)? else {
        let whole = progress(tx, caller, id)?;
        if whole.concatenation.is_some() && !whole.is_partial() {
            return Err(Code::Forbidden.because("A final upload is made of its parts, and takes no bytes."));
        }
        return addition.check_against(&whole).map(|()| None);
    };
    let progress = &mut upload.progress;
    if upload.max_bytes.is_some()
        && let Some(length) = addition.length
        && (length < progress.received || length != *progress.length.get_or_insert(length))
    {
        return Err(Code::Malformed
            .because("Upload-Length cannot change once it is given, or be less than what has arrived.")
            .at("Upload-Length"));
    }
    addition.check_against(progress)?;
    // A client takes "all bytes are there" for success, so a length that says so waits for the join.
    let length = progress.length.filter(|_| progress.is_partial() || !progress.has_every_byte());
    tx.submit(
        "UPDATE resumables SET writer = ?2, length = COALESCE(?3, length) WHERE id = ?1",
        params![id, writer, length],
    )?;
    Ok(Some(upload))
}

impl Addition {
    fn check_against(self, progress: &Progress) -> Result<()> {
        if self.offset != progress.received {
            return Err(wrong_offset());
        }
        match self.size.zip(progress.length) {
            Some((size, length)) if size > length.saturating_sub(self.offset) => Err(too_long(length)),
            _ => Ok(()),
        }
    }
}

impl Appending<'_> {
    async fn run(&mut self) -> Result<Progress> {
        let (uploads, files) = (self.uploads, &self.uploads.files);
        while self.lacks_only_the_join() || self.body.has_more().await? {
            let (caller, before, writer) = (self.caller.clone(), self.upload.progress.clone(), self.writer);
            let written = files.write(Writer::staging(&self.caller)?, self, None, move |_, settings, _| {
                Ok(Checkpoint {
                    caller: caller.clone(),
                    settings: settings.get()?.clone(),
                    before: before.clone(),
                    writer,
                })
            });
            if let Some(pieces) = written.await?.new_answer()? {
                files.purge_given_up(pieces).await;
                return uploads.progress(self.caller.clone(), self.upload.progress.id).await;
            }
            if let Some(piece) = self.piece.take() {
                let whole = (FileName::typed(&self.upload.name)?, self.upload.slot()?);
                uploads.join_ahead(&self.caller, &self.upload.progress, &piece, whole).await;
            }
        }
        self.body.interruption.take().map_or_else(|| Ok(self.upload.progress.clone()), Err)
    }

    /// An empty upload, or one whose length came after its last byte.
    fn lacks_only_the_join(&self) -> bool {
        self.upload.progress.has_every_byte() && !self.upload.progress.is_partial()
    }
}

impl Resumable {
    fn slot(&self) -> Result<Slot> {
        let Resumable { field, accept, max_bytes, .. } = self.clone();
        let accept = Accept::from_patterns(serde_json::from_str(&accept)?);
        Ok(Slot { field, rules: Rules { accept, max_bytes, strips_location: false } })
    }

    /// An upload that was begun without a length is held to its limits as its size comes to light.
    async fn allow_size(&self, batch: &Batch, at_least: u64) -> Result<()> {
        if self.max_bytes.is_none() {
            return Ok(());
        }
        let slot = self.slot()?;
        batch.allow_size(at_least, &slot.rules).await.map_err(|error| slot.add_field_to(error))
    }
}

#[async_trait]
impl Incoming for Appending<'_> {
    /// The next piece, and after the last one the whole file. That piece is never a checkpoint of its
    /// own: a client takes "all bytes are there" for success.
    async fn receive(&mut self, batch: &Batch, slots: &mut dyn Slots) -> Result<Vec<File>> {
        let Progress { received, length, .. } = self.upload.progress;
        let expected = length.unwrap_or(self.announced_end);
        self.upload.allow_size(batch, expected).await?;
        let rest = length.map_or(u64::MAX, |length| length - received);
        self.body.room = if self.body.divisible { CHECKPOINT.min(rest) } else { rest };
        let (name, slot) = (FileName::typed("piece of an upload")?, slots.admit(None)?);
        let piece = batch.receive_unscanned(name, None, &slot, &mut self.body).await?;
        let (end, is_last) = (received + piece.size, piece.size == rest);
        if end > expected {
            self.upload.allow_size(batch, end).await?;
        }
        if is_last && self.body.has_more().await? {
            self.overran = true;
            return Err(too_long(end));
        }
        if !is_last || self.upload.progress.is_partial() {
            (self.upload.progress.received, self.piece) = (end, Some(piece.clone()));
            return Ok(vec![piece]);
        }
        if let Some(whole) = self.uploads.end_running_join(batch, &self.upload.progress, &piece).await? {
            return Ok(vec![piece, whole]);
        }
        batch.credit(end);
        let (committed, name) = (slice::from_ref(&self.upload.progress), FileName::typed(&self.upload.name)?);
        let pieces = Joiner::new(self.uploads, &self.caller, committed, Some(piece.clone()));
        Ok(vec![piece, pieces.join(batch, name, &self.upload.slot()?).await?])
    }

    /// Its offset is what makes an append safe to repeat.
    async fn summary(&mut self, _: &Batch) -> Result<Value> {
        Ok(Value::Null)
    }
}

struct Checkpoint {
    caller: Caller,
    settings: Settings,
    before: Progress,
    writer: Uuid,
}

impl Slots for Checkpoint {
    fn admit(&mut self, _: Option<&str>) -> Result<Slot> {
        Ok(Slot::default())
    }
}

impl Destination for Checkpoint {
    /// At the end, the pieces that are no longer needed.
    type Answer = Option<Vec<Uuid>>;

    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<Self::Answer> {
        match new {
            [last, whole] => self.complete(tx, last, whole).map(Some),
            _ => self.add_piece(tx, the_one(new)?).map(|()| None),
        }
    }
}

impl Checkpoint {
    fn add_piece(&self, tx: &Tx<'_>, piece: &File) -> Result<()> {
        let Progress { id, received, expires_at, .. } = self.before;
        let sql = "UPDATE resumables SET received = received + ?4 WHERE id = ?1 AND writer = ?2 AND received = ?3 AND file_id IS NULL";
        if tx.execute(sql, params![id, self.writer, received, piece.size])? == 0 {
            return Err(wrong_offset());
        }
        tx.submit(
            "INSERT INTO pieces (resumable_id, start, file_id) VALUES (?1, ?2, ?3)",
            params![id, received, piece.id],
        )?;
        keep_staged_until(tx, piece, expires_at)
    }

    /// A takeover does not stop this, or a client that retries faster than a join takes would never finish.
    fn complete(&self, tx: &Tx<'_>, last: &File, whole: &File) -> Result<Vec<Uuid>> {
        let (Self { caller, settings, .. }, id) = (self, self.before.id);
        incomplete(tx, caller, id, true)?.ok_or_else(no_such_upload)?;
        tx.submit(
            "UPDATE resumables SET file_id = ?2, received = ?4, length = ?4, name = '', expires_at = ?3 WHERE id = ?1",
            params![id, whole.id, whole.due_at, whole.size],
        )?;
        let earlier = give_up_pieces(tx, caller, id, settings, "joined")?;
        Ok([earlier, give_up_staged(tx, caller, &[last.id], settings, "joined")?].concat())
    }
}

fn wrong_offset() -> Error {
    Code::Conflict.because(
        "Upload-Offset is not where the upload stands, or another request has taken over. Ask with HEAD.",
    )
}

fn too_long(length: u64) -> Error {
    Code::FileTooLarge.because(format!("The body goes past the Upload-Length of {length} bytes."))
}
