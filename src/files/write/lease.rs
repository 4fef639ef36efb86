//! The lease on a file that is being written. One that has run out can still be renewed: the writer has
//! lost the file only when the sweep has abandoned it, and the commit's compare-and-set finds that out.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Error, Result};
use crate::failpoint;
use crate::files::Files;
use crate::jobs::LEASE;

/// The files that this process is writing, each with the signal that stops its writer.
#[derive(Default)]
pub(crate) struct Leases(Mutex<HashMap<Uuid, CancellationToken>>);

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
            let still_ours: Vec<Uuid> = tx.all(
                "SELECT f.id FROM files f JOIN tenants t ON t.id = f.tenant_id
                 WHERE f.id IN rarray(?1) AND f.state = 'preparing' AND t.erasing_since IS NULL",
                params![ids],
            )?;
            // A row that is locked waits for the next heartbeat, so that it holds up no other.
            let free: Vec<Uuid> = tx.all(
                "SELECT id FROM files WHERE id IN rarray(?1) AND state = 'preparing' FOR UPDATE SKIP LOCKED",
                params![still_ours],
            )?;
            tx.submit("UPDATE files SET due_at = ?2 WHERE id IN rarray(?1)", params![free, tx.now + LEASE])?;
            Ok(still_ours)
        };
        for renewed in self.db.write_unsynced(renew).await? {
            held.remove(&renewed);
        }
        held.values().for_each(CancellationToken::cancel);
        failpoint::hit("lease.renewed").await
    }
}

pub(crate) fn any_live_lease(tx: &ReadTx<'_>) -> Result<bool> {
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

pub(super) fn lease_lost() -> Error {
    Code::Conflict
        .because("The file was given up while it was being written, and nothing was saved. Send it again.")
}
