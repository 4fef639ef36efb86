//! The holder's side of a write.

use std::sync::Arc;

use serde::Serialize;

use super::rules::Slot;
use crate::db::{ReadTx, Tx};
use crate::error::{Code, Error, Result};
use crate::files::model::File;
use crate::media::FileName;

/// Finds each new file its place.
pub(crate) trait Slots: Send {
    /// Refuses a file before its bytes are read. `part` is the field that the request names for it.
    fn admit(&mut self, part: Option<&str>) -> Result<Slot>;

    /// What the database has to say to a file's name before its bytes are read, if anything.
    fn name_check(&self, _name: &FileName) -> Option<NameCheck> {
        None
    }
}

pub(crate) type NameCheck = Box<dyn Fn(&ReadTx<'_>) -> Result<()> + Send + Sync>;

pub(crate) trait Destination: Slots + 'static {
    type Answer: Serialize + Send + 'static;

    /// Bytes that the commit may give back, for the early check of the quota to allow for.
    fn frees(&self) -> u64 {
        0
    }

    /// For a file that needs no name of its own.
    fn default_name(&self) -> Option<FileName> {
        None
    }

    /// Takes the files, in the transaction that makes them `ready`. Whatever was checked before has to
    /// be checked again here, since a transfer can take hours.
    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<Self::Answer>;
}

/// Work of the sender's own, which a destination runs last in the commit.
pub(crate) type Also = Arc<dyn Fn(&Tx<'_>, &[File]) -> Result<()> + Send + Sync>;

/// Admits the first file of a request, and refuses a second.
pub(crate) struct OneFile(Option<Slot>);

impl OneFile {
    pub fn new(slot: Slot) -> Self {
        Self(Some(slot))
    }

    pub fn admit(&mut self) -> Result<Slot> {
        self.0.take().ok_or_else(|| Code::TooManyFiles.because("This takes one file per request."))
    }
}

pub(crate) fn the_one(files: &[File]) -> Result<&File> {
    files.first().ok_or_else(|| Error::internal("a batch has no file"))
}
