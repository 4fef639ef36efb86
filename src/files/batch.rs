//! The new files of one request, which become visible together or not at all.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::consume::condemn;
use super::idempotency::Attempt;
use super::settings::{self, FILES_PER_REQUEST, QUOTA_BYTES};
use super::state::transition;
use super::{Cause, File, Files, LEASE, Rules, Slot, State, ids, load, usage};
use crate::access::Caller;
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::settings::Settings;
use crate::store::Key;
use crate::{failpoint, tenants};

/// How long a refusal waits for its bytes to be removed before it is sent anyway.
const PATIENCE: Duration = Duration::from_secs(2);

/// What a tenant may still add, read before any bytes are taken.
pub(crate) struct Budget {
    pub settings: Settings,
    used: u64,
}

impl Budget {
    pub fn load(tx: &Tx<'_>, tenant: Uuid) -> Result<Self> {
        let settings = Settings::load(tx, tenant)?;
        let used = if settings.limit(&QUOTA_BYTES).is_some() { usage::of(tx, tenant)?.bytes } else { 0 };
        Ok(Self { settings, used })
    }
}

pub(crate) enum Destination {
    /// `records/job/42` or `areas/p1`.
    Holder(String),
    Staging,
}

/// The answer to a request that wrote files.
pub(crate) struct Written {
    pub answer: Value,
    /// False if the files are committed and served, but not yet under their final names.
    pub settled: bool,
}

pub(super) enum Committed {
    Now {
        answer: Value,
        files: Vec<File>,
    },
    /// By an earlier attempt with the same idempotency key.
    Earlier(Value),
}

pub(crate) struct Batch {
    pub(super) files: Files,
    pub(super) caller: Caller,
    pub(super) settings: Settings,
    destination: Destination,
    /// The bytes that the quota has left for this batch. The commit has the last word.
    room: AtomicU64,
    started: Mutex<Vec<Key>>,
    pub(super) lease_lost: CancellationToken,
}

impl Batch {
    pub fn new(
        files: &Files,
        caller: &Caller,
        destination: Destination,
        Budget { settings, used }: Budget,
    ) -> Self {
        let room =
            settings.limit(&QUOTA_BYTES).map_or(u64::MAX / 2, |quota| quota.saturating_sub(used)).into();
        let (started, lease_lost) = Default::default();
        Self {
            files: files.clone(),
            caller: caller.clone(),
            settings,
            destination,
            room,
            started,
            lease_lost,
        }
    }

    /// Tells the early quota check of bytes that the commit will give back.
    pub fn credit(&self, bytes: u64) {
        self.room.fetch_add(bytes, Ordering::Relaxed);
    }

    pub(super) fn spend(&self, bytes: u64) -> Result<()> {
        let spent =
            self.room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(bytes));
        spent.map(drop).map_err(|_| usage::over_quota(self.settings.integer(&QUOTA_BYTES)))
    }

    pub(super) fn size_limit(&self, rules: &Rules) -> u64 {
        rules.size_limit(self.caller.max_bytes(), &self.settings)
    }

    pub(super) fn check_count(&self, count: usize) -> Result<()> {
        let limit = self.settings.integer(&FILES_PER_REQUEST);
        if count as u64 <= limit {
            return Ok(());
        }
        Err(Code::TooManyFiles
            .because(format!("One request takes at most {limit} files. Send them in several.")))
    }

    /// Records a file as `preparing`, before any of its bytes exist.
    pub(super) async fn start(&self, name: String, slot: &Slot) -> Result<File> {
        let (db, actor) = (&self.files.db, self.caller.actor());
        let (now, holder) = match &self.destination {
            Destination::Holder(holder) => (db.now(), Some(holder.clone())),
            Destination::Staging => (db.now(), None),
        };
        let file = File {
            id: db.new_id(),
            tenant: self.caller.tenant(),
            staged: holder.is_none(),
            state: State::Preparing,
            name,
            media_type: String::new(),
            size: 0,
            blake3: String::new(),
            uploader: self.caller.subject().map(str::to_owned),
            holder,
            field: slot.field.clone(),
            created_at: now,
            changed_at: now,
            due_at: Some(now + LEASE),
            verdict: None,
            quarantined_until: None,
        };
        let row = file.clone();
        let insert = move |tx: &Tx<'_>| {
            tenants::keep_open(tx, row.tenant)?;
            let history = Cause::new(&actor, "started").history_line(now, row.state)?;
            tx.execute(
                "INSERT INTO files (id, tenant_id, staged, state, uploader, holder, field, created_at, changed_at, due_at, history)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8, ?9, ?10)",
                params![row.id, row.tenant, row.staged, row.state, row.uploader, row.holder, row.field, now, row.due_at, history],
            )
        };
        self.started.lock().push(file.key());
        // If a power cut takes the row, a marker still tells what the bytes are. S3 has no markers.
        if self.files.store.has_markers() {
            db.write_unsynced(insert).await?
        } else {
            db.write(insert).await?
        };
        self.files.leases.hold(file.id, self.lease_lost.clone());
        failpoint::hit("write.recorded").await?;
        Ok(file)
    }

    /// Makes the files `ready` and runs `body`, the holder's part, in the same transaction.
    pub(super) async fn commit<T: Serialize>(
        &self,
        mut files: Vec<File>,
        attempt: Option<Attempt>,
        body: impl FnOnce(&Tx<'_>, &[File]) -> Result<T> + Send + 'static,
    ) -> Result<Committed> {
        let (tenant, actor) = (self.caller.tenant(), self.caller.actor());
        let expiry = settings::expiry(&self.settings);
        failpoint::hit("write.before_commit").await?;
        let commit = move |tx: &Tx<'_>| {
            tenants::keep_open(tx, tenant)?;
            if let Some(answer) = attempt.as_ref().map(|attempt| attempt.take_turn(tx)).transpose()?.flatten()
            {
                return Ok(Committed::Earlier(answer));
            }
            // Read again, since a transfer can take hours.
            let quota = Settings::load(tx, tenant)?.limit(&QUOTA_BYTES);
            let used_before = quota.map(|_| usage::fold(tx, tenant)).transpose()?;
            make_ready(tx, &mut files, expiry, &actor)?;
            let answer = serde_json::to_value(body(tx, &files)?)?;
            // A tenant over its quota may still make changes that add nothing.
            if let Some((quota, before)) = quota.zip(used_before)
                && usage::of(tx, tenant)?.bytes > quota.max(before)
            {
                return Err(usage::over_quota(quota));
            }
            attempt.map(|attempt| attempt.remember(tx, &answer)).transpose()?;
            Ok(Committed::Now { answer, files })
        };
        let committed = self.files.db.write(commit).await?;
        failpoint::hit("write.committed").await?;
        Ok(committed)
    }

    /// Every batch ends here: its files are promoted, or abandoned.
    pub(super) async fn conclude(self, outcome: Result<Committed>) -> Result<Written> {
        match outcome {
            Ok(Committed::Now { answer, files }) => {
                let settled = !self.files.store.has_markers() || self.files.settle_or_defer(&files).await;
                failpoint::hit("write.promoted").await?;
                Ok(Written { answer, settled })
            }
            Ok(Committed::Earlier(answer)) => {
                self.abandon("repeated request").await;
                Ok(Written { answer, settled: true })
            }
            Err(error) => {
                self.abandon(error.code.name()).await;
                Err(error)
            }
        }
    }

    async fn abandon(&self, reason: &'static str) {
        let keys = self.started.lock().clone();
        if keys.is_empty() {
            return;
        }
        let (files, actor, grace) =
            (self.files.clone(), self.caller.actor(), settings::grace(&self.settings));
        let task = self.files.tasks.spawn(async move {
            let ids: Vec<Uuid> = keys.iter().map(|key| key.file).collect();
            let abandon = move |tx: &Tx<'_>| {
                let cause = Cause::new(&actor, reason);
                condemn(
                    tx,
                    &transition(tx, &ids, (State::Preparing, State::Abandoned), tx.now + grace, cause)?,
                )?;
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
        });
        if let Ok(Ok(Err(error))) = tokio::time::timeout(PATIENCE, task).await {
            tracing::warn!(cause = %error, "a refused request's files are left for cleanup");
        }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.files.leases.release(self.started.get_mut().iter().map(|key| key.file));
    }
}

fn make_ready(tx: &Tx<'_>, files: &mut [File], expiry: Duration, actor: &str) -> Result<()> {
    for file in files.iter_mut() {
        tx.submit(
            "UPDATE files SET name = ?2, media_type = ?3, size = ?4, blake3 = ?5 WHERE id = ?1",
            params![file.id, file.name, file.media_type, file.size, file.blake3],
        )?;
        (file.state, file.due_at) = (State::Ready, Some(tx.now + expiry));
    }
    let ready = transition(
        tx,
        &ids(files),
        (State::Preparing, State::Ready),
        tx.now + expiry,
        Cause::new(actor, "checked"),
    )?;
    if ready.len() == files.len() { Ok(()) } else { Err(lease_lost()) }
}

pub(super) fn lease_lost() -> Error {
    Code::Conflict
        .because("The file was given up while it was being written, and nothing was saved. Send it again.")
}
