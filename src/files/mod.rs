//! The one lifecycle beneath every holder. Only a restore and the SQL of tracked columns write
//! bytes or change a state without it.

pub(crate) mod archive;
mod batch;
pub(crate) mod catalog;
pub(crate) mod consume;
mod counter;
pub(crate) mod erase;
mod file;
mod holder;
pub(crate) mod idempotency;
mod import;
mod intake;
pub(crate) mod inventory;
mod lease;
mod origin;
mod precondition;
mod read;
mod receive;
pub(crate) mod resumable;
mod save;
mod scanner;
pub(crate) mod settings;
mod settle;
mod state;
pub(crate) mod sweep;
mod thumbnails;
pub(crate) mod uploads;
pub(crate) mod usage;

use std::ops::Deref;
use std::sync::Arc;

use prometheus_client::metrics::counter::Counter;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

pub(crate) use self::batch::{Batch, Budget, Destination, Written};
pub(crate) use self::consume::{Consumed, look_again, retry_dead_letter};
pub(crate) use self::erase::Erased;
pub(crate) use self::file::{COLUMNS, Fate, File, FileView, Verdict, find, ids, load, move_to_field, rename};
pub(crate) use self::holder::{Holder, Mending, Reference, References};
pub(crate) use self::import::Importer;
pub(crate) use self::intake::{Announced, Chunks, Intake, Rules, Slot};
pub(crate) use self::lease::{LEASE, any_live_lease, break_leases};
pub(crate) use self::origin::{Origin, Stored};
pub(crate) use self::precondition::Precondition;
pub(crate) use self::read::Readable;
pub(crate) use self::save::{Source, Wanted};
pub(crate) use self::scanner::Scanner;
pub(crate) use self::state::{Cause, State, attach, detach};
use crate::db::Db;
use crate::store::SharedStore;

/// How many rows one background transaction takes on.
pub(crate) const BATCH: usize = 500;
/// How many rows one statement changes in a transaction that cannot be split. Large, because each
/// statement costs SQLite a walk over the journal of those before it.
pub(crate) const STATEMENT_ROWS: usize = 20_000;

#[derive(Clone)]
pub(crate) struct Files(Arc<Parts>);

pub(crate) struct Parts {
    pub db: Db,
    pub store: SharedStore,
    pub holders: Vec<Box<dyn Holder>>,
    /// Work that a graceful stop waits for.
    pub tasks: TaskTracker,
    /// Files that cleanup found still in use and attached again.
    pub repairs: Counter,
    importer: Importer,
    scanner: Option<Scanner>,
    leases: lease::Leases,
    decoders: Arc<Semaphore>,
}

impl Files {
    pub fn new(
        db: Db,
        store: SharedStore,
        holders: Vec<Box<dyn Holder>>,
        importer: Importer,
        scanner: Option<Scanner>,
    ) -> Self {
        let (tasks, repairs, leases) = Default::default();
        Self(Arc::new(Parts {
            db,
            store,
            holders,
            tasks,
            repairs,
            importer,
            scanner,
            leases,
            decoders: Semaphore::new(thumbnails::AT_ONCE).into(),
        }))
    }
}

impl Deref for Files {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}
