//! Before a downgrade: settle every marker, and make sure that nobody is making new ones.

use serde::Serialize;

use super::replicas;
use crate::db::{Db, params};
use crate::error::Result;
use crate::files::reconcile::{self, Options, ReconcileReport};
use crate::files::{Files, any_live_lease};

#[derive(Debug, Serialize)]
pub(crate) struct DrainReport {
    /// No marker or purge is left, and no writer is live.
    pub drained: bool,
    pub writers_live: bool,
    /// Purges and erasures that cleanup has yet to finish. An older version never would.
    pub unfinished: u64,
    #[serde(flatten)]
    pub counts: ReconcileReport,
}

pub(crate) async fn run(db: &Db, files: &Files, alone: bool) -> Result<DrainReport> {
    let counts = reconcile::run(files, Options { alone, ..Options::default() }, &mut |_, _, _| {}).await?;
    // A directory's lock knows at once. For a bucket, only heartbeats and leases can tell.
    let writers_live = if files.is_on_disk() {
        !alone
    } else {
        db.read(|tx| Ok(replicas::count(tx)? > 0 || any_live_lease(tx)?)).await?
    };
    let sql = "SELECT (SELECT COUNT(*) FROM purges) + (SELECT COUNT(*) FROM erasures)";
    let unfinished = db.read(move |tx| tx.one(sql, params![])).await?;
    Ok(DrainReport {
        drained: !writers_live && counts.failed + unfinished == 0,
        writers_live,
        unfinished,
        counts,
    })
}
