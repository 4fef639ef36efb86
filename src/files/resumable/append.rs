//! Appending to a resumable upload. Clients send the whole rest in one request, so it checkpoints as it goes.

use uuid::Uuid;

use super::streams::{Cutter, Joiner};
use super::{Progress, Resumable, give_up_pieces, incomplete, progress};
use crate::access::Caller;
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::failpoint;
use crate::files::batch::Committed;
use crate::files::uploads::{self, no_such_upload, the_one};
use crate::files::{
    Announced, Batch, Budget, Cause, Chunks, Destination, File, Files, Rules, Slot, load, settings,
};
use crate::media::{Accept, FileName};

const CHECKPOINT: u64 = 8 * 1024 * 1024;

/// One request's hold on an upload.
struct Appending<'a> {
    files: &'a Files,
    caller: Caller,
    upload: Resumable,
    writer: Uuid,
}

impl Files {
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
        match (Appending { files: self, caller: caller.clone(), upload, writer })
            .run(&mut Cutter::new(body))
            .await
        {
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
                let _ = self.cancel_upload(caller, id).await;
                Err(error)
            }
            outcome => outcome,
        }
    }
}

impl Appending<'_> {
    async fn run(mut self, body: &mut Cutter<'_>) -> Result<Progress> {
        let tenant = self.caller.tenant();
        // An empty upload has no byte to wait for.
        while self.upload.progress.length == 0 || body.has_more().await? {
            let budget = self.files.db.read(move |tx| Budget::load(tx, tenant)).await?;
            let batch = Batch::new(self.files, &self.caller, Destination::Staging, budget);
            let outcome = self.take_piece(&batch, body).await;
            let spent: Vec<Uuid> = serde_json::from_value(batch.conclude(outcome).await?.answer)?;
            if !spent.is_empty() {
                self.files
                    .settle_unless_store_is_down(&self.files.db.read(move |tx| load(tx, &spent)).await?)
                    .await;
                return self.files.progress(self.caller, self.upload.progress.id).await;
            }
        }
        body.interruption.take().map_or(Ok(self.upload.progress), Err)
    }

    /// Its answer lists the pieces that are no longer needed: none at a checkpoint, and all at the end.
    async fn take_piece(&mut self, batch: &Batch, body: &mut Cutter<'_>) -> Result<Committed> {
        let Progress { id, received, length, expires_at } = self.upload.progress;
        body.room = if body.divisible { CHECKPOINT.min(length - received) } else { length - received };
        let announced = Announced { name: FileName::typed("piece of an upload")?, part: None, size: None };
        let piece = batch.receive_unscanned(announced, &Slot::default(), body).await?;
        if received + piece.size == length {
            return if body.has_more().await? {
                Err(too_long(length))
            } else {
                self.join(batch, piece).await
            };
        }
        self.upload.progress.received += piece.size;
        let writer = self.writer;
        let checkpoint = move |tx: &Tx<'_>, new: &[File]| {
            let piece = the_one(new)?;
            let sql = "UPDATE resumables SET received = received + ?4 WHERE id = ?1 AND writer = ?2 AND received = ?3 AND file_id IS NULL";
            if tx.execute(sql, params![id, writer, received, piece.size])? == 0 {
                return Err(wrong_offset());
            }
            tx.submit(
                "INSERT INTO pieces (resumable_id, start, file_id) VALUES (?1, ?2, ?3)",
                params![id, received, piece.id],
            )?;
            tx.submit("UPDATE files SET due_at = ?2 WHERE id = ?1", params![piece.id, expires_at])?;
            Ok(Vec::<Uuid>::new())
        };
        batch.commit(vec![piece], None, checkpoint).await
    }

    /// The last piece is never a checkpoint of its own: a client takes "all bytes are there" for success.
    /// A takeover does not stop a join, or a client that retries faster than one takes would never finish.
    async fn join(&self, batch: &Batch, tail: File) -> Result<Committed> {
        let (Resumable { progress, name, field, accept }, caller) =
            (self.upload.clone(), self.caller.clone());
        let rules = Rules { accept: Accept::from_patterns(serde_json::from_str(&accept)?), max_bytes: None };
        let slot = Slot { field, rules };
        let (id, committed) = (progress.id, progress.received);
        let mut pieces = Joiner {
            files: self.files,
            resumable: id,
            committed,
            tail: Some(tail.clone()),
            next_start: 0,
            reading: None,
        };
        batch.credit(progress.length);
        failpoint::hit("resumable.before_join").await?;
        let announced = Announced { name: FileName::typed(&name)?, part: None, size: Some(progress.length) };
        let whole = slot.blame(batch.receive(announced, &slot, &mut pieces).await)?;
        let grace = settings::grace(&batch.settings);
        let complete = move |tx: &Tx<'_>, new: &[File]| {
            let (whole, actor) = (the_one(new)?, caller.actor());
            incomplete(tx, &caller, id, true)?.ok_or_else(no_such_upload)?;
            tx.submit(
                "UPDATE resumables SET file_id = ?2, received = length, name = '', expires_at = ?3 WHERE id = ?1",
                params![id, whole.id, whole.due_at],
            )?;
            let cause = Cause::new(&actor, "joined");
            let last: Vec<Uuid> = new.iter().skip(1).map(|tail| tail.id).collect();
            Ok([give_up_pieces(tx, id, grace, cause)?, uploads::abandon(tx, &last, grace, cause)?].concat())
        };
        batch.commit(vec![whole, tail], None, complete).await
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
