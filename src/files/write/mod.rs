//! Writing: the one way in for new files, whichever door they come through and whoever will hold them.

mod batch;
mod commit;
mod copy;
mod destination;
pub(crate) mod idempotency;
mod incoming;
mod intake;
mod lease;
mod receive;
mod room;
mod rules;
mod strip;
mod writer;

use serde::Serialize;
use serde_json::value::RawValue;

pub(crate) use self::batch::Batch;
use self::commit::Committed;
pub(crate) use self::destination::{Also, Destination, NameCheck, OneFile, Slots, the_one};
pub(crate) use self::idempotency::IdempotencyKey;
pub(crate) use self::incoming::{Incoming, Sent};
pub(crate) use self::intake::{Announced, Chunks, Intake, Scanner};
pub(crate) use self::lease::any_live_lease;
pub(super) use self::lease::{Leases, break_leases};
pub(crate) use self::room::{check_room, room_left};
pub(crate) use self::rules::{Rules, Slot};
pub(crate) use self::writer::Writer;
use super::Files;
use crate::blocking::in_sequence;
use crate::db::{Coming, ReadTx};
use crate::error::{Code, Error, Result};
use crate::settings::Settings;

impl Files {
    /// Stores what is `incoming` and hands it to a destination: all of the files, or none.
    ///
    /// `check` refuses what it can without any bytes, and makes the destination. It is told whether the
    /// key has been used, since the first attempt may have changed what a precondition looks at. The settings
    /// come with its own first read.
    pub async fn write<D: Destination>(
        &self,
        writer: Writer,
        incoming: &mut dyn Incoming,
        key: Option<IdempotencyKey>,
        check: impl Fn(&ReadTx<'_>, &Coming<'_, Settings>, bool) -> Result<D> + Send + 'static,
    ) -> Result<Written<D::Answer>> {
        let key = key.map(|key| writer.sight().map(|sight| key.with_sight(sight))).transpose()?;
        let mut batch = Batch::new(self, writer, key.clone());
        let committed = in_sequence(async {
            // 1. Check: the tenant's budget, and the destination's own rules.
            let (mut destination, is_repeat) = batch.check(check).await?;
            destination.default_name().into_iter().for_each(|name| incoming.name_by_default(name));
            if let Some(key) = key.as_ref().filter(|_| is_repeat) {
                return first_answer(&batch, key, incoming)
                    .await?
                    .map(Committed::Earlier)
                    .ok_or_else(key_expired);
            }

            // 2. Receive: a `preparing` row for each file, then its bytes, synced and checked.
            let files = batch.without_locations(incoming.receive(&batch, &mut destination).await?).await?;

            // 3. Commit: one transaction makes them `ready` and gives them to the destination.
            let attempt = match key.clone() {
                Some(key) => Some(key.with_request(&incoming.summary(&batch).await?)?),
                None => None,
            };
            batch.commit(files, attempt, destination).await
        });

        // 4. Promote the bytes to their final names, or else abandon them.
        match committed.await {
            Ok(Committed::Now { answer, files }) => Ok(Written {
                answer: Answer::New(answer),
                settled: in_sequence(batch.promote(&files)).await?,
            }),
            Ok(Committed::Earlier(answer)) => {
                batch.abandon("repeated request").await;
                Ok(Written::again(answer))
            }
            Err(error) => {
                batch.abandon(error.code.name()).await;
                // A twin that committed meanwhile has used up the uploads, or moved the revision on.
                match key.filter(|_| !error.is_ours() && incoming.is_known_in_advance()) {
                    Some(key) => first_answer(&batch, &key, incoming).await?.map(Written::again).ok_or(error),
                    None => Err(error),
                }
            }
        }
    }
}

async fn first_answer(
    batch: &Batch,
    key: &IdempotencyKey,
    incoming: &mut dyn Incoming,
) -> Result<Option<Box<RawValue>>> {
    let (attempt, key) = (key.clone().with_request(&incoming.summary(batch).await?)?, key.clone());
    batch.files.db.read(move |tx| if key.is_used(tx)? { attempt.earlier_answer(tx) } else { Ok(None) }).await
}

fn key_expired() -> Error {
    Code::Conflict.because("The Idempotency-Key has just expired. Send the request again.")
}

/// The outcome of a write.
pub(crate) struct Written<T> {
    pub answer: Answer<T>,
    /// False if the files are committed and served, but not yet under their final names.
    pub settled: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Answer<T> {
    New(T),
    /// As the first attempt got it, perhaps from an earlier release.
    Repeated(Box<RawValue>),
}

impl<T> Written<T> {
    fn again(answer: Box<RawValue>) -> Self {
        Self { answer: Answer::Repeated(answer), settled: true }
    }

    /// For a write that had no key.
    pub fn new_answer(self) -> Result<T> {
        match self.answer {
            Answer::New(answer) => Ok(answer),
            Answer::Repeated(_) => Err(Error::internal("a write without a key was repeated")),
        }
    }
}
