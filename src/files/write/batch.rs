//! The new files of one request, and the tenant's budget for them.

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::destination::{Destination, NameCheck};
use super::idempotency::IdempotencyKey;
use super::room::Room;
use super::rules::{Rules, Slot};
use super::writer::Writer;
use crate::access::Caller;
use crate::clock::Time;
use crate::db::{Coming, ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::files::Files;
use crate::files::model::settings::FILES_PER_REQUEST;
use crate::files::model::{Cause, File, State};
use crate::files::store::Key;
use crate::jobs::LEASE;
use crate::media::Traits;
use crate::metadata::Metadata;
use crate::settings::Settings;
use crate::{failpoint, tenants};

pub(crate) struct Batch {
    pub(super) files: Files,
    pub(super) caller: Caller,
    /// `None` for staged files.
    pub(super) holder: Option<String>,
    key: Option<IdempotencyKey>,
    pub(super) settings: Settings,
    pub(super) begun_at: Time,
    room: Room,
    pub(super) started: Mutex<Vec<Key>>,
    /// The staged files that it has copied, each with its copy and slot. Only the commit uses them up.
    pub(super) copied_uploads: Mutex<Vec<(Uuid, Uuid, Slot)>>,
    /// The files that are for a place with `strip_location`.
    pub(super) to_strip: Mutex<Vec<Uuid>>,
    pub(super) lease_lost: CancellationToken,
}

impl Batch {
    pub(super) fn new(
        files: &Files,
        Writer { caller, holder, .. }: Writer,
        key: Option<IdempotencyKey>,
    ) -> Self {
        let (settings, room, started, copied_uploads, to_strip, lease_lost) = Default::default();
        Self {
            files: files.clone(),
            caller,
            holder,
            key,
            settings,
            begun_at: files.db.now(),
            room,
            started,
            copied_uploads,
            to_strip,
            lease_lost,
        }
    }

    /// Returns the destination, and whether the key has been used.
    pub(super) async fn check<D: Destination>(
        &mut self,
        check: impl Fn(&ReadTx<'_>, &Coming<'_, Settings>, bool) -> Result<D> + Send + 'static,
    ) -> Result<(D, bool)> {
        let (caller, key) = (self.caller.clone(), self.key.clone());
        let look = move |tx: &ReadTx<'_>| {
            let settings = Settings::ask(tx, caller.tenant())?;
            let is_repeat = key.as_ref().map_or(Ok(false), |key| key.is_used(tx))?;
            let (destination, settings) = (check(tx, &settings, is_repeat)?, settings.get()?.clone());
            Ok((Room::of(tx, &caller, &settings, destination.frees())?, settings, destination, is_repeat))
        };
        let (destination, is_repeat);
        (self.room, self.settings, destination, is_repeat) = self.files.db.lookup(look).await?;
        Ok((destination, is_repeat))
    }

    /// Its files become this batch's, to commit or to abandon.
    pub fn adopt(&self, mut other: Self) {
        self.started.lock().append(other.started.get_mut());
    }

    pub async fn check_name(&self, check: Option<NameCheck>) -> Result<()> {
        let (Some(check), key) = (check, self.key.clone()) else { return Ok(()) };
        // A twin of this request may have just taken the name. Then the commit gives its answer.
        let look = move |tx: &ReadTx<'_>| match (check(tx), &key) {
            (Err(_), Some(key)) if key.is_used(tx)? => Ok(()),
            (outcome, _) => outcome,
        };
        self.files.db.lookup(look).await
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Tells the early quota check of bytes that the commit will give back.
    pub fn credit(&self, bytes: u64) {
        self.room.credit(bytes);
    }

    pub(super) fn spend(&self, bytes: u64) -> Result<()> {
        self.room.spend(bytes)
    }

    pub(super) fn size_limit(&self, rules: &Rules) -> u64 {
        rules.size_limit(self.caller.max_bytes(), &self.settings)
    }

    pub fn check_count(&self, count: usize) -> Result<()> {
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
        let (now, holder) = (db.now(), self.holder.clone());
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
            metadata: Metadata::default(),
            traits: Traits::default(),
        };
        let row = file.clone();
        let insert = move |tx: &Tx<'_>| {
            let history = Cause::new(&actor, "started").history_line(now, row.state)?;
            let sql = format!(
                "INSERT INTO files (tenant_id, id, staged, state, uploader, holder, field, created_at, changed_at, due_at, history)
                 SELECT id, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8, ?9, ?10 {}",
                tenants::OPEN_TENANT
            );
            let values = params![
                row.tenant,
                row.id,
                row.staged,
                row.state,
                row.uploader,
                row.holder,
                row.field,
                now,
                row.due_at,
                history
            ];
            tx.submit_exactly(&sql, values, 1, tenants::being_erased)
        };
        self.started.lock().push(file.key());
        self.to_strip.lock().extend(slot.rules.strips_location.then_some(file.id));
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
}

impl Files {
    /// For receiving a file ahead of the write that will commit it, and that will answer for the quota.
    pub async fn batch_to_adopt(&self, writer: Writer) -> Result<Batch> {
        let mut batch = Batch::new(self, writer, None);
        let tenant = batch.caller.tenant();
        batch.settings = self.db.read(move |tx| Settings::load(tx, tenant)).await?;
        Ok(batch)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.files.leases.release(self.started.get_mut().iter().map(|key| key.file));
    }
}
