//! Records: the application's objects, each with a revision, optional data, and files in named fields.

mod archive;
mod attach;
mod change;
mod edit;
mod holder;
mod list;
mod read;
mod record;
mod save;
mod sources;
pub(crate) mod types;

pub(crate) use self::attach::DEFAULT_FIELD;
pub(crate) use self::change::FileChange;
pub(crate) use self::holder::RecordHolder;
pub(crate) use self::list::{RecordFilter, TypeInUse};
pub(crate) use self::read::RecordView;
pub(crate) use self::save::Save;
use crate::access::{Caller, Needs, Owner, Permit};
use crate::db::Db;
use crate::error::Result;
use crate::files::Files;
use crate::ingest::Ingest;
use crate::precondition::Precondition;
use crate::settings::{Kind, Setting};

pub(crate) const FILES_PER_RECORD: Setting = Setting {
    key: "limits.files_per_record",
    label: "Files per record",
    help: "The most files that one record may hold, over all its fields.",
    kind: Kind::Integer { default: 1000, min: 1, max: 10_000 },
    per_tenant: true,
};

#[derive(Clone)]
pub(crate) struct Records {
    db: Db,
    files: Files,
    ingest: Ingest,
}

impl Records {
    pub fn new(db: Db, files: Files, ingest: Ingest) -> Self {
        Self { db, files, ingest }
    }
}

/// One record, as a caller names it. Nothing is allowed yet.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub caller: Caller,
    pub kind: String,
    pub id: String,
    /// Applies to every change.
    pub precondition: Precondition,
}

impl Target {
    pub fn permit<R: Needs>(&self) -> Result<Permit<R>> {
        self.caller.permit(Owner::record(&self.kind, &self.id)?)
    }
}
