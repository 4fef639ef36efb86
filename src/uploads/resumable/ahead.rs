//! Joining a large upload while it is still on its way, so that its last request need not copy all of it.
//!
//! The pieces stay the truth. If this falls behind, fails or is in another process, the last request joins them itself.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use super::streams::Joiner;
use super::{Progress, is_for_good};
use crate::access::Caller;
use crate::error::{Code, Result};
use crate::files::{Batch, File, Slot, Writer};
use crate::media::FileName;
use crate::turns::Whose;
use crate::uploads::Uploads;

/// A smaller one is joined in no time.
const LEAST_BYTES: u64 = 32 * 1024 * 1024;
/// Each holds a file open and a block of memory.
const MOST_AT_ONCE: usize = 32;
/// An upload waits rather than get further ahead of its join.
const PIECES_BEHIND: usize = 2;

#[derive(Clone, Default)]
pub(in crate::uploads) struct RunningJoins(Arc<Mutex<HashMap<Uuid, Running>>>);

/// Dropping it ends the join.
struct Running {
    /// The offset of the piece that it expects next.
    next: u64,
    pieces: mpsc::Sender<File>,
    whole: oneshot::Receiver<Result<(Batch, File)>>,
}

impl RunningJoins {
    pub fn end(&self, upload: Uuid) {
        self.0.lock().remove(&upload);
    }

    /// `None` unless its join is in step and has taken the piece.
    async fn hand_on(&self, upload: Uuid, start: u64, piece: &File) -> Option<Running> {
        let running = self.0.lock().remove(&upload).filter(|running| running.next == start)?;
        running.pieces.send(piece.clone()).await.ok()?;
        Some(Running { next: start + piece.size, ..running })
    }
}

impl Uploads {
    /// Call it when `piece` has been committed, and `progress` counts it.
    pub(super) async fn join_ahead(
        &self,
        caller: &Caller,
        progress: &Progress,
        piece: &File,
        (name, slot): (FileName, Slot),
    ) {
        let is_worth_it =
            |length: &u64| *length >= LEAST_BYTES && self.files.is_on_disk() && !progress.is_partial();
        let Some(length) = progress.length.filter(is_worth_it) else { return };
        let running = self.joins.hand_on(progress.id, progress.received - piece.size, piece).await;
        let mut all = self.joins.0.lock();
        all.retain(|_, other| !other.pieces.is_closed());
        if running.is_some() || all.len() >= MOST_AT_ONCE {
            return all.extend(running.map(|running| (progress.id, running)));
        }
        let ((pieces, later), (done, whole)) = (mpsc::channel(PIECES_BEHIND), oneshot::channel());
        all.insert(progress.id, Running { next: progress.received, pieces, whole });
        let (uploads, caller, so_far) = (self.clone(), caller.clone(), [progress.clone()]);
        // Not among the tasks that a stop waits for. What it leaves is a dead write like any other.
        tokio::spawn(Whose::current().does(async move {
            let Ok(batch) = async { uploads.files.batch_to_adopt(Writer::staging(&caller)?).await }.await
            else {
                return;
            };
            let joiner = Joiner::new(&uploads, &caller, &so_far, None).followed_by(later, length);
            let unwanted = match joiner.join(&batch, name, &slot).await {
                Ok(file) => done.send(Ok((batch, file))).err().and_then(Result::ok).map(|(batch, _)| batch),
                Err(error) => (done.send(Err(error)), Some(batch)).1,
            };
            if let Some(batch) = unwanted {
                batch.abandon("its upload did not go on").await;
            }
        }));
    }

    /// The whole file, which `batch` then commits or abandons. `None` if it has to be joined after all.
    pub(super) async fn end_running_join(
        &self,
        batch: &Batch,
        before: &Progress,
        last: &File,
    ) -> Result<Option<File>> {
        let Some(running) = self.joins.hand_on(before.id, before.received, last).await else {
            return Ok(None);
        };
        match running.whole.await {
            Ok(Ok((other, whole))) => {
                batch.adopt(other);
                Ok(Some(whole))
            }
            Ok(Err(refusal)) if is_for_good(&refusal) && refusal.code != Code::NotFound => Err(refusal),
            _ => Ok(None),
        }
    }
}
