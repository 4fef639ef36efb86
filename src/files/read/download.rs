//! Bytes for a caller. A whole file is checked against its hash on its way, and damage raises the alarm.

use std::ops::Range;

use futures_util::{StreamExt, TryStreamExt, stream};
use uuid::Uuid;

use super::Readable;
use super::verify::verified;
use crate::alarms;
use crate::db::Db;
use crate::error::{Code, Error, Result};
use crate::files::Files;
use crate::files::store::ByteStream;

/// That of `attache verify`, whose clean run clears it.
const ALARM: &str = "verify";
/// A file up to this size is checked before its first byte leaves, and so can be refused with a status.
const READ_AHEAD: usize = 128 * 1024;

impl Files {
    pub fn checking_up_to(self, bytes: u64) -> Self {
        Self { check_up_to: bytes, ..self }
    }

    pub async fn read(&self, file: &Readable, range: Range<u64>) -> Result<ByteStream> {
        let (db, id) = (self.db.clone(), file.id);
        let bytes = match self.open(file, range.clone()).await {
            Ok(Some(bytes)) => bytes,
            // That is for reconciliation to report.
            Ok(None) => return Err(self.explain_absence(file).await),
            Err(error) => return Err(report_damage(db, id, error).await),
        };
        if range != (0..file.size) || file.size > self.check_up_to {
            return Ok(bytes);
        }
        let report = move |error| {
            let report = report_damage(db.clone(), id, error);
            Box::pin(async { Err(report.await) })
        };
        read_ahead(verified(bytes, file).or_else(report).boxed()).await
    }
}

async fn read_ahead(bytes: ByteStream) -> Result<ByteStream> {
    let (mut bytes, mut first, mut length) = (bytes.fuse(), Vec::new(), 0);
    while length < READ_AHEAD
        && let Some(chunk) = bytes.try_next().await?
    {
        length += chunk.len();
        first.push(Ok(chunk));
    }
    Ok(stream::iter(first).chain(bytes).boxed())
}

/// Passes the error on. It writes only if the alarm is not raised, since a client may try again and again.
async fn report_damage(db: Db, file: Uuid, error: Error) -> Error {
    let raise = async {
        if db.lookup(|tx| alarms::is_raised(tx, ALARM)).await? {
            return Ok(());
        }
        let detail =
            format!("A download found the file {file} damaged. `attache verify` names all that are.");
        db.write(move |tx| alarms::set(tx, ALARM, Some(&detail))).await
    };
    if matches!(error.code, Code::BytesDamaged | Code::BytesMissing) {
        tracing::error!(%file, cause = %error, "a file is damaged");
        if let Err(cause) = raise.await {
            tracing::warn!(%cause, "the alarm was not raised");
        }
    }
    error
}
