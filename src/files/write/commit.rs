//! How a write ends: its files are committed and promoted, or abandoned.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::value::RawValue;
use uuid::Uuid;

use super::batch::Batch;
use super::destination::Destination;
use super::idempotency::{Attempt, pass_on_mentions};
use super::lease::lease_lost;
use super::rules::Slot;
use crate::access::Caller;
use crate::db::Tx;
use crate::error::{Error, Result};
use crate::failpoint;
use crate::files::model::settings::{self, QUOTA_BYTES};
use crate::files::model::{self, Cause, File, State, give_up_staged, load, usage};
use crate::files::read::no_such_upload;
use crate::settings::Settings;
use crate::turns::Whose;

/// How long a refusal waits for its bytes to be removed before it is sent anyway.
const PATIENCE: Duration = Duration::from_secs(2);
const QUICK: Duration = Duration::from_secs(1);

pub(super) enum Committed<T> {
    Now {
        answer: T,
        files: Vec<File>,
    },
    /// By an earlier attempt with the same idempotency key.
    Earlier(Box<RawValue>),
}

impl Batch {
    /// Where an upload commits. Before this transaction nothing of it is visible, and after it all is.
    pub(super) async fn commit<D: Destination>(
        &self,
        mut files: Vec<File>,
        attempt: Option<Attempt>,
        destination: D,
    ) -> Result<Committed<D::Answer>> {
        let (caller, holder, uploads) =
            (self.caller.clone(), self.holder.clone(), self.copied_uploads.lock().clone());
        let (early, begun_at) = (self.settings.clone(), self.begun_at);
        failpoint::hit("write.before_commit").await?;
        let commit = move |tx: &Tx<'_>| {
            let tenant = caller.tenant();
            caller.write_in(tx)?;
            if let Some(answer) = attempt.as_ref().map(|attempt| attempt.take_turn(tx)).transpose()?.flatten()
            {
                return Ok(Committed::Earlier(answer));
            }
            // Read again, since a transfer can take hours. A quick one saves the wait for them.
            let settings = Settings::ask(tx, tenant)?;
            let early = if begun_at + QUICK < tx.now { settings.get()? } else { &early };
            let used_before = early.limit(&QUOTA_BYTES).map(|_| usage::fold(tx, tenant)).transpose()?;

            make_ready(tx, &mut files, settings::expiry(early), &caller.actor())?;
            use_up(tx, &caller, uploads, early)?;
            let answer = destination.commit(tx, &files)?;
            let quota = settings.get()?.limit(&QUOTA_BYTES);
            usage::add_new(tx, tenant, &files)?;

            // A tenant over its quota may still make changes that add nothing. A quota that was set during
            // a quick upload is checked without its lock, which it is too late to take.
            if let Some(quota) = quota
                && usage::of(tx, tenant)?.bytes > quota.max(used_before.unwrap_or(0))
            {
                return Err(usage::over_quota(quota));
            }
            caller.count_uploads(tx, files.iter().map(|file| (file.id, file.size)), holder.is_none())?;
            attempt.map(|attempt| attempt.remember(tx, holder.as_deref(), &answer)).transpose()?;
            Ok(Committed::Now { answer, files })
        };
        let committed = self.files.db.write(commit).await?;
        failpoint::hit("write.committed").await?;
        Ok(committed)
    }

    /// False if that is left to cleanup. The files are served either way.
    pub(super) async fn promote(&self, files: &[File]) -> Result<bool> {
        let settled = !self.files.store.has_markers() || self.files.settle_or_defer(files).await;
        failpoint::hit("write.promoted").await?;
        let used_up = self.copied_uploads.lock().iter().map(|(id, ..)| *id).collect();
        self.files.purge_given_up(used_up).await;
        Ok(settled)
    }

    pub async fn abandon(&self, reason: &'static str) {
        let keys = self.started.lock().clone();
        if keys.is_empty() {
            return;
        }
        let (files, actor, settings) = (self.files.clone(), self.caller.actor(), self.settings.clone());
        let task = self.files.tasks.spawn(Whose::current().does(async move {
            let ids: Vec<Uuid> = keys.iter().map(|key| key.file).collect();
            let abandon = move |tx: &Tx<'_>| {
                model::abandon(tx, &ids, State::Preparing, &settings, Cause::new(&actor, reason))?;
                load(tx, &ids)
            };
            // A commit that reported an error may have happened. Then the compare-and-set loses, and
            // settling by the rows promotes the bytes instead of removing them.
            let rows = files.db.write(abandon).await?;
            failpoint::hit("write.abandoned").await?;
            files.settle_or_defer(&rows).await;
            // A row outlives its lease by days, so one that is gone was erased with its tenant or never made.
            for key in keys.into_iter().filter(|key| rows.iter().all(|row| row.id != key.file)) {
                files.store.purge(key).await?;
            }
            Ok::<_, Error>(())
        }));
        if let Ok(Ok(Err(error))) = tokio::time::timeout(PATIENCE, task).await {
            tracing::warn!(cause = %error, "a refused request's files are left for cleanup");
        }
    }
}

/// The caller counts them as used.
fn make_ready(tx: &Tx<'_>, files: &mut [File], expiry: Duration, actor: &str) -> Result<()> {
    files.iter_mut().try_for_each(|file| {
        (file.state, file.due_at) = (State::Ready, Some(tx.now + expiry));
        model::describe_as_ready(tx, file, Cause::new(actor, "checked"), lease_lost)
    })
}

fn use_up(tx: &Tx<'_>, caller: &Caller, uploads: Vec<(Uuid, Uuid, Slot)>, settings: &Settings) -> Result<()> {
    uploads.iter().try_for_each(|(upload, copy, _)| pass_on_mentions(tx, *upload, *copy))?;
    // By id, since one upload may stand in several places.
    for (upload, slot) in BTreeMap::from_iter(uploads.into_iter().map(|(upload, _, slot)| (upload, slot))) {
        if give_up_staged(tx, caller, &[upload], settings, "saved")?.is_empty() {
            return Err(slot.add_field_to(no_such_upload()));
        }
    }
    Ok(())
}
