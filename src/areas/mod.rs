//! File areas: trees of folders and documents, each with a bin.

mod archive;
mod batch;
mod bin;
mod change;
mod contents;
mod copy;
mod documents;
pub(crate) mod drive;
mod edit;
mod entry;
mod forecast;
mod history;
mod holder;
mod home;
mod list;
mod locks;
mod order;
mod overview;
mod path;
mod purge;
mod reinstate;
mod remove;
mod replace;
pub(crate) mod retention;
mod scoped;
mod search;
mod selection;
mod sieve;
mod tree;
mod versions;

pub(crate) use self::batch::BatchRequest;
pub(crate) use self::bin::Restored;
pub(crate) use self::change::{EntryChange, NewFolder};
pub(crate) use self::contents::Extent;
pub(crate) use self::documents::Placement;
pub(crate) use self::entry::{EntryView, EntryWithAncestors};
pub(crate) use self::forecast::{WouldGo, forecast};
pub(crate) use self::holder::AreaHolder;
pub(crate) use self::list::Listing;
pub(crate) use self::locks::{Lock, forget_locks};
pub(crate) use self::overview::{AreaName, AreaView, fold_usage};
pub(crate) use self::purge::resume_purge;
pub(crate) use self::reinstate::Past;
pub(crate) use self::remove::Removal;
pub(crate) use self::tree::{check_depth, locate};
pub(crate) use self::versions::Version;
use uuid::Uuid;

use crate::access::{Caller, Needs, Owner, Permit, to};
use crate::db::Db;
use crate::error::Result;
use crate::files::{Files, Rules};
use crate::ingest::Ingest;
use crate::media::Accept;
use crate::settings::{Kind, MAX_INTEGER, Setting, Settings};
use crate::turns::Turns;

pub(crate) const SETTINGS: [&Setting; 5] =
    [&BIN_RETENTION_DAYS, &VERSIONS_KEPT, &ACCEPT, &MAX_BYTES, &STRIP_LOCATION];

const BIN_RETENTION_DAYS: Setting = Setting {
    key: "files.bin_retention_days",
    label: "Keep items in the bin",
    help: "Days for which a deleted item stays in its area's bin before the daily purge. 0 keeps items indefinitely.",
    kind: Kind::Integer { default: 90, min: 0, max: 36_500 },
    per_tenant: true,
};

pub(crate) const VERSIONS_KEPT: Setting = Setting {
    key: "files.versions_kept",
    label: "Versions kept",
    help: "How many earlier contents stay with a document. Older ones go to the bin.",
    kind: Kind::Integer { default: 0, min: 0, max: 1000 },
    per_tenant: true,
};

const ACCEPT: Setting = Setting {
    key: "files.accept",
    label: "Accepted documents",
    help: "Media types (application/pdf), families (image/*) or extensions (.pdf) that areas take. Empty takes any.",
    kind: Kind::List { check: |entries| Accept::parse(entries).map(drop) },
    per_tenant: true,
};

const MAX_BYTES: Setting = Setting {
    key: "files.max_bytes",
    label: "Largest document",
    help: "The most bytes that a document in an area may have. 0 leaves it to the largest file.",
    kind: Kind::Integer { default: 0, min: 0, max: MAX_INTEGER },
    per_tenant: true,
};

const STRIP_LOCATION: Setting = Setting {
    key: "files.strip_location",
    label: "Remove locations",
    help: "Remove the GPS position from each photo that comes into an area.",
    kind: Kind::Boolean { default: false },
    per_tenant: true,
};

fn rules(settings: &Settings) -> Result<Rules> {
    Ok(Rules {
        accept: Accept::parse(&settings.list(&ACCEPT))?,
        max_bytes: settings.limit(&MAX_BYTES),
        strips_location: settings.is_on(&STRIP_LOCATION),
    })
}

#[derive(Clone)]
pub(crate) struct Areas {
    db: Db,
    files: Files,
    ingest: Ingest,
    /// For reading a whole tree, which keeps a connection and a processor busy.
    long_reads: Turns,
}

impl Areas {
    pub fn new(db: Db, files: Files, ingest: Ingest) -> Self {
        Self { db, files, ingest, long_reads: Turns::new(2) }
    }
}

/// One area, as a caller names it. Nothing is allowed yet.
#[derive(Debug, Clone)]
pub(crate) struct Area {
    pub caller: Caller,
    pub name: String,
}

impl Area {
    pub fn readable(&self) -> Result<Permit<to::Read>> {
        self.permit::<to::Read>().map(|allowed| allowed.permit)
    }

    fn permit_for_bin<R: Needs>(&self) -> Result<Allowed<R>> {
        let allowed = self.permit()?;
        self.caller.refuse_visitor("the bin").map(|()| allowed)
    }

    fn permit<R: Needs>(&self) -> Result<Allowed<R>> {
        Ok(Allowed {
            permit: self.caller.permit(Owner::area(&self.name)?)?,
            name: self.name.clone(),
            lock_tokens: None,
        })
    }
}

/// An area with the proof that the caller may act in it. No tree opens without one.
#[derive(Debug, Clone)]
struct Allowed<R> {
    permit: Permit<R>,
    name: String,
    /// The locks that the request says it holds. `None` unless it comes from a drive.
    lock_tokens: Option<Vec<Uuid>>,
}
