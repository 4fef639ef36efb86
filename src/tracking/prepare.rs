//! Making a `ready` file, whose id the application then writes into its own table.

use crate::access::{Caller, Right};
use crate::db::{Dialect, Tx};
use crate::error::{Code, Result};
use crate::files::idempotency::IdempotencyKey;
use crate::files::uploads::{only_one, the_one};
use crate::files::{Batch, Budget, Destination, File, Files, Origin, Slot, Written};

/// Like staging, it needs the right to write but no scope: the file joins no row by this alone.
pub(crate) async fn prepare(
    files: &Files,
    caller: &Caller,
    kind: &str,
    slot: Slot,
    origin: Origin<'_>,
    key: Option<IdempotencyKey>,
) -> Result<Written> {
    prepare_and(files, caller, kind, slot, origin, key, |_, _| Ok(())).await
}

/// `also` runs in the same transaction.
pub(crate) async fn prepare_and(
    files: &Files,
    caller: &Caller,
    kind: &str,
    slot: Slot,
    origin: Origin<'_>,
    key: Option<IdempotencyKey>,
    also: impl FnOnce(&Tx<'_>, &[File]) -> Result<()> + Send + 'static,
) -> Result<Written> {
    caller.require(Right::Write)?;
    if files.db.dialect() != Dialect::Postgres {
        return Err(
            Code::Conflict.because("Tracked columns need PostgreSQL. Attach the file to a record instead.")
        );
    }
    let tenant = caller.tenant();
    let budget = files.db.read(move |tx| Budget::load(tx, tenant)).await?;
    let batch = Batch::new(files, caller, Destination::Holder(format!("records/{kind}")), budget);
    let commit = |tx: &Tx<'_>, new: &[File]| also(tx, new).and_then(|()| Ok(the_one(new)?.view()));
    batch.take(origin, key, only_one(slot), commit).await
}
