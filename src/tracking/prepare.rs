//! Making a `ready` file, whose id the application then writes into its own table.

use crate::access::Caller;
use crate::db::{Dialect, ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::files::{
    Also, Destination, File, FileView, Files, IdempotencyKey, Incoming, OneFile, Slot, Slots, Writer,
    Written, the_one,
};

#[derive(Clone)]
pub(crate) struct Tracking {
    dialect: Dialect,
    files: Files,
}

impl Tracking {
    pub fn new(dialect: Dialect, files: Files) -> Self {
        Self { dialect, files }
    }

    pub async fn prepare(
        &self,
        caller: &Caller,
        kind: &str,
        slot: Slot,
        incoming: &mut dyn Incoming,
        key: Option<IdempotencyKey>,
        also: Option<Also>,
    ) -> Result<Written<FileView>> {
        let writer = Writer::preparing(caller, kind)?;
        if self.dialect != Dialect::Postgres {
            return Err(Code::Conflict
                .because("Tracked columns need PostgreSQL. Attach the file to a record instead."));
        }
        let written = self.files.write(writer, incoming, key, move |_, _, _| {
            Ok(Preparing { slot: OneFile::new(slot.clone()), also: also.clone() })
        });
        written.await
    }
}

pub(crate) fn is_tracked(tx: &ReadTx<'_>, kind: &str, field: &str) -> Result<bool> {
    tx.exists("SELECT 1 FROM tracked_columns WHERE record_type = ?1 AND field = ?2", params![kind, field])
}

struct Preparing {
    slot: OneFile,
    also: Option<Also>,
}

impl Slots for Preparing {
    fn admit(&mut self, _: Option<&str>) -> Result<Slot> {
        self.slot.admit()
    }
}

impl Destination for Preparing {
    type Answer = FileView;

    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<FileView> {
        self.also.iter().try_for_each(|also| also(tx, new))?;
        the_one(new).map(File::view)
    }
}
