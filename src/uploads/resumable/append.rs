//! Appending to a resumable upload. Clients send the whole rest in one request, so it checkpoints as it goes.

use async_trait::async_trait;
use serde_json::Value;
use uuid::Uuid;

use super::streams::{Cutter, Joiner};
use super::{Progress, Resumable, give_up_pieces, incomplete, progress};
use crate::access::Caller;
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::failpoint;
use crate::files::{
    Batch, Chunks, Destination, File, Incoming, Rules, Slot, Slots, Writer, give_up_staged, no_such_upload,
    the_one,
};
use crate::media::{Accept, FileName};
use crate::settings::Settings;
use crate::uploads::Uploads;

const CHECKPOINT: u64 = 8 * 1024 * 1024;

/// One request's hold on an upload.
struct Appending<'a> {
    uploads: &'a Uploads,
    caller: Caller,
    upload: Resumable,
    writer: Uuid,
    body: Cutter<'a>,
}

impl Uploads {
    /// Takes over from any earlier request at once, so a stalled one never makes a client wait.
    pub async fn append(
        &self,
        caller: Caller,
        id: Uuid,
        offset: u64,
        size: Option<u64>,
        body: &mut dyn Chunks,
    ) -> Result<Progress> {
        let (asking, writer) = (caller.clone(), self.db.new_id());
        let take_over = move |tx: &Tx<'_>| {
            let upload = incomplete(tx, &asking, id, true)?;
            let progress =
                upload.as_ref().map_or_else(|| progress(tx, &asking, id), |upload| Ok(upload.progress))?;
            if offset != progress.received {
                return Err(wrong_offset());
            }
            if size.is_some_and(|size| size > progress.length - offset) {
                return Err(too_long(progress.length));
            }
            tx.submit("UPDATE resumables SET writer = ?2 WHERE id = ?1", params![id, writer])?;
            Ok((upload, progress))
        };
        let (upload, progress) = self.db.write_unsynced(take_over).await?;
        let Some(upload) = upload else { return Ok(progress) };
        let appending =
            Appending { uploads: self, caller: caller.clone(), upload, writer, body: Cutter::new(body) };
        match appending.run().await {
            // A retry of the last request may have finished the upload while this one was at it.
            Err(error)
                if error.code == Code::NotFound
                    && let Ok(now) = self.progress(caller.clone(), id).await
                    && now.received == now.length =>
            {
                Ok(now)
            }
            // No retry mends a refused file or a piece that has gone, so the client has to start again.
            Err(error) if matches!(error.code, Code::MediaTypeRefused | Code::Infected | Code::NotFound) => {
                let _ = self.cancel(caller, id).await;
                Err(error)
            }
            outcome => outcome,
        }
    }
}

impl Appending<'_> {
    async fn run(mut self) -> Result<Progress> {
        let (uploads, files) = (self.uploads, &self.uploads.files);
        // An empty upload has no byte to wait for.
        while self.upload.progress.length == 0 || self.body.has_more().await? {
            let (caller, before, writer) = (self.caller.clone(), self.upload.progress, self.writer);
            let written =
                files.write(Writer::staging(&self.caller)?, &mut self, None, move |_, settings, _| {
                    Ok(Checkpoint { caller: caller.clone(), settings: settings.clone(), before, writer })
                });
            if let Some(pieces) = written.await?.new_answer()? {
                files.purge_given_up(pieces).await;
                return uploads.progress(self.caller, before.id).await;
            }
        }
        self.body.interruption.map_or(Ok(self.upload.progress), Err)
    }

    async fn join(&mut self, batch: &Batch, tail: File) -> Result<File> {
        let Resumable { progress, name, field, accept } = self.upload.clone();
        let rules = Rules { accept: Accept::from_patterns(serde_json::from_str(&accept)?), max_bytes: None };
        let slot = Slot { field, rules };
        let mut pieces = Joiner::new(self.uploads, &self.caller, progress, tail);
        batch.credit(progress.length);
        failpoint::hit("resumable.before_join").await?;
        let whole = batch.receive(FileName::typed(&name)?, Some(progress.length), &slot, &mut pieces).await;
        whole.map_err(|error| slot.add_field_to(error))
    }
}

#[async_trait]
impl Incoming for Appending<'_> {
    /// The next piece, and after the last one the whole file. That piece is never a checkpoint of its
    /// own: a client takes "all bytes are there" for success.
    async fn receive(&mut self, batch: &Batch, slots: &mut dyn Slots) -> Result<Vec<File>> {
        let Progress { received, length, .. } = self.upload.progress;
        self.body.room =
            if self.body.divisible { CHECKPOINT.min(length - received) } else { length - received };
        let (name, slot) = (FileName::typed("piece of an upload")?, slots.admit(None)?);
        let piece = batch.receive_unscanned(name, None, &slot, &mut self.body).await?;
        if received + piece.size < length {
            self.upload.progress.received += piece.size;
            return Ok(vec![piece]);
        }
        if self.body.has_more().await? {
            return Err(too_long(length));
        }
        Ok(vec![piece.clone(), self.join(batch, piece).await?])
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
        tx.submit("UPDATE files SET due_at = ?2 WHERE id = ?1", params![piece.id, expires_at])
    }

    /// A takeover does not stop this, or a client that retries faster than a join takes would never finish.
    fn complete(&self, tx: &Tx<'_>, last: &File, whole: &File) -> Result<Vec<Uuid>> {
        let (Self { caller, settings, .. }, id) = (self, self.before.id);
        incomplete(tx, caller, id, true)?.ok_or_else(no_such_upload)?;
        tx.submit(
            "UPDATE resumables SET file_id = ?2, received = length, name = '', expires_at = ?3 WHERE id = ?1",
            params![id, whole.id, whole.due_at],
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
