//! Uploads: files staged ahead of a save, in one request or in several. Each belongs to its uploader,
//! and expires.

mod resumable;
mod staged;

pub(crate) use self::resumable::{Addition, NewUpload, PARTIAL, Progress, forget_expired, forget_tenant};
pub(crate) use self::staged::{Upload, find};
use crate::db::Db;
use crate::files::Files;

#[derive(Clone)]
pub(crate) struct Uploads {
    db: Db,
    files: Files,
    joins: resumable::RunningJoins,
}

impl Uploads {
    pub fn new(db: Db, files: Files) -> Self {
        Self { db, files, joins: Default::default() }
    }
}
