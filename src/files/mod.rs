//! The one lifecycle beneath every holder, and the only code that can reach the store. What it exports
//! here is all that the rest of Attaché may ask of it.

pub(crate) mod backup;
mod cleanup;
mod health;
pub(crate) mod holds;
mod model;
mod pairing;
mod read;
pub(crate) mod reconcile;
mod rewind;
mod settle;
mod storage;
#[cfg(not(test))]
mod store;
/// The simulation plays one.
#[cfg(test)]
pub(crate) mod store;
mod write;

use std::sync::Arc;

use prometheus_client::metrics::counter::Counter;
use tokio_util::task::TaskTracker;

pub use self::cleanup::Consumed;
pub(crate) use self::cleanup::{
    Earlier, Erased, Released, Tally, TenantErasure, erase_earlier_files, erase_later, look_again,
    retry_dead_letter,
};
use self::health::Health;
pub(crate) use self::model::{
    AskedReferences, COLUMNS, File, FileView, Holder, Holders, Mending, Reference, References, State,
    annotate, attach, catalog, detach, detach_later, find, former_versions, give_up_staged, ids, inventory,
    keep_staged_until, load, move_to_field, rename, retype, set_version_of, settings, usage,
};
pub(crate) use self::read::{Cached, Damage, Readable, Watcher, audit, no_such_upload};
pub(crate) use self::rewind::remind_of_later_holds;
pub(crate) use self::storage::Storage;
use self::store::SharedStore;
pub(crate) use self::store::{ByteStream, time_to_copy};
use self::write::Leases;
pub(crate) use self::write::{
    Also, Announced, Answer, Batch, Chunks, Destination, IdempotencyKey, Incoming, Intake, NameCheck,
    OneFile, Rules, Scanner, Sent, Slot, Slots, Writer, Written, any_live_lease, check_room, idempotency,
    room_left, the_one,
};
use crate::db::Db;
use crate::decode::Decoders;

/// How many rows one background transaction takes on.
pub(crate) const BATCH: usize = 500;
/// How many rows one statement changes in a transaction that cannot be split. Large, because each
/// statement costs SQLite a walk over the journal of those before it.
pub(crate) const STATEMENT_ROWS: usize = 20_000;

/// Clones share everything.
#[derive(Clone)]
pub(crate) struct Files {
    db: Db,
    store: SharedStore,
    health: Health,
    /// A larger file is served without a look at its hash.
    check_up_to: u64,
    holders: Holders,
    scanner: Option<Arc<dyn Scanner>>,
    /// Work that a graceful stop waits for.
    tasks: TaskTracker,
    leases: Arc<Leases>,
    repairs: Counter,
    pub decoders: Decoders,
}

impl Files {
    pub fn new(
        db: Db,
        storage: Storage,
        holders: Holders,
        scanner: Option<Arc<dyn Scanner>>,
        tasks: TaskTracker,
        decoders: Decoders,
    ) -> Self {
        Self {
            db,
            store: storage.0,
            health: storage.1,
            check_up_to: u64::MAX,
            holders,
            scanner,
            tasks,
            leases: Arc::default(),
            repairs: Counter::default(),
            decoders,
        }
    }

    /// Counts the files that cleanup found still in use and attached again.
    pub fn repairs(&self) -> Counter {
        self.repairs.clone()
    }
}
