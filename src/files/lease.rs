//! Leases. A row under one belongs to a live process; when it runs out, the process is taken for dead.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::Files;
use crate::db::{Tx, params};
use crate::error::Result;

pub(crate) const LEASE: Duration = Duration::from_secs(120);

/// The files that this process is writing, each with the signal that stops its writer.
#[derive(Default)]
pub(super) struct Leases(Mutex<HashMap<Uuid, CancellationToken>>);

impl Leases {
    pub fn hold(&self, file: Uuid, lost: CancellationToken) {
        self.0.lock().insert(file, lost);
    }

    pub fn release(&self, files: impl Iterator<Item = Uuid>) {
        let mut held = self.0.lock();
        files.for_each(|file| drop(held.remove(&file)));
    }
}

impl Files {
    /// Extends the lease on each file being written here, and stops any writer that has lost its own.
    pub async fn renew_leases(&self) -> Result<()> {
        let mut held = self.leases.0.lock().clone();
        let ids: Vec<Uuid> = held.keys().copied().collect();
        if ids.is_empty() {
            return Ok(());
        }
        let renew = move |tx: &Tx<'_>| {
            // A row that is locked is being committed or abandoned right now, and needs no lease.
            let free: Vec<Uuid> = tx.all(
                "SELECT id FROM files WHERE id IN rarray(?1) AND state = 'preparing' FOR UPDATE SKIP LOCKED",
                params![ids],
            )?;
            tx.all::<Uuid>(
                "UPDATE files SET due_at = ?2 WHERE id IN rarray(?1)
                 AND EXISTS (SELECT 1 FROM tenants t WHERE t.id = files.tenant_id AND t.erasing_since IS NULL)
                 RETURNING id",
                params![free, tx.now + LEASE],
            )
        };
        for renewed in self.db.write_unsynced(renew).await? {
            held.remove(&renewed);
        }
        held.values().for_each(CancellationToken::cancel);
        Ok(())
    }
}

pub(crate) fn any_live_lease(tx: &Tx<'_>) -> Result<bool> {
    tx.exists("SELECT id FROM files WHERE state = 'preparing' AND due_at > ?1 LIMIT 1", params![tx.now])
}

/// For a process that is alone on the store, and so knows that these files' writers are dead.
pub(crate) fn break_leases(tx: &Tx<'_>, files: &[Uuid]) -> Result<()> {
    tx.submit("UPDATE files SET quarantined_until = NULL WHERE id IN rarray(?1)", params![files])?;
    tx.submit(
        "UPDATE files SET due_at = ?2 WHERE id IN rarray(?1) AND state = 'preparing'",
        params![files, tx.now],
    )
}
