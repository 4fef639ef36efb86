//! Uploads that arrive in several requests.
//!
//! What has arrived is kept as pieces, each an ordinary staged file. So a checkpoint is as durable as
//! any upload, any replica can go on from it, and cleanup needs to know nothing about it. When the last
//! byte is there, the pieces are joined into one upload. A partial upload stays in pieces, which nothing
//! can save, until it is concatenated with others.

mod ahead;
mod append;
mod concatenate;
mod streams;

use uuid::Uuid;

pub(super) use self::ahead::RunningJoins;
pub(crate) use self::append::Addition;
use super::Uploads;
use super::staged;
use crate::access::{Caller, Right};
use crate::clock::Time;
use crate::db::{FromRow, ReadTx, Row, Tx, params};
use crate::error::{Code, Error, Result};
use crate::files::{self, Slot, check_room, give_up_staged, no_such_upload};
use crate::media::FileName;
use crate::settings::Settings;
use crate::tenants;

pub(crate) const PARTIAL: &str = "partial";
/// What a row has for a length that its client has yet to give.
const UNKNOWN_LENGTH: u64 = i64::MAX as u64;

#[derive(Debug, Clone)]
pub(crate) struct Progress {
    pub id: Uuid,
    /// Bytes that are synced. It never goes back, and equals `length` only once the upload can be saved
    /// or, if it is partial, concatenated.
    pub received: u64,
    pub length: Option<u64>,
    pub expires_at: Time,
    /// `PARTIAL`, or how the client named the parts that it was made of.
    pub concatenation: Option<String>,
}

impl Progress {
    fn is_partial(&self) -> bool {
        self.concatenation.as_deref() == Some(PARTIAL)
    }

    fn has_every_byte(&self) -> bool {
        self.length == Some(self.received)
    }
}

pub(crate) struct NewUpload {
    pub name: FileName,
    pub slot: Slot,
    pub concatenation: Option<String>,
}

#[derive(Debug, Clone)]
struct Resumable {
    progress: Progress,
    name: String,
    field: Option<String>,
    accept: String,
    /// Only if it was begun without a length, which could then not be checked.
    max_bytes: Option<u64>,
}

impl FromRow for Resumable {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, received, length, expires_at) = FromRow::from_row(row)?;
        let length = Some(length).filter(|length| *length != UNKNOWN_LENGTH);
        Ok(Self {
            progress: Progress { id, received, length, expires_at, concatenation: row.take()? },
            name: row.take()?,
            field: row.take()?,
            accept: row.take()?,
            max_bytes: row.take()?,
        })
    }
}

/// The caller's own, while it is incomplete. It locks the row if `lock` says so.
fn incomplete(tx: &ReadTx<'_>, caller: &Caller, id: Uuid, lock: bool) -> Result<Option<Resumable>> {
    let sql = format!(
        "SELECT id, received, length, expires_at, concatenation, name, field, accept, max_bytes FROM resumables
         WHERE id = ?1 AND tenant_id = ?2 AND uploader IS NOT DISTINCT FROM ?3 AND file_id IS NULL AND expires_at > ?4 {}",
        if lock { "FOR UPDATE" } else { "" }
    );
    let found = tx.first(&sql, params![id, caller.tenant(), caller.subject(), tx.now])?;
    found.map(|found| caller.require_somewhere(Right::Add).map(|()| found)).transpose()
}

fn progress(tx: &ReadTx<'_>, caller: &Caller, id: Uuid) -> Result<Progress> {
    if let Some(resumable) = incomplete(tx, caller, id, false)? {
        return Ok(resumable.progress);
    }
    let whole = staged::find(tx, caller, id)?;
    let concatenation =
        tx.first("SELECT concatenation FROM resumables WHERE id = ?1", params![id])?.flatten();
    let expires_at = whole.due_at.unwrap_or(tx.now);
    Ok(Progress { id, received: whole.size, length: Some(whole.size), expires_at, concatenation })
}

/// No retry mends a refused file or a piece that has gone, so the client has to start again.
fn is_for_good(error: &Error) -> bool {
    matches!(error.code, Code::FileTooLarge | Code::MediaTypeRefused | Code::Infected | Code::NotFound)
}

/// Returns the pieces, for their bytes to be purged after the commit.
fn give_up_pieces(
    tx: &Tx<'_>,
    caller: &Caller,
    id: Uuid,
    settings: &Settings,
    reason: &'static str,
) -> Result<Vec<Uuid>> {
    let pieces = tx.returning("DELETE FROM pieces WHERE resumable_id = ?1 RETURNING file_id", params![id])?;
    give_up_staged(tx, caller, &pieces, settings, reason)
}

impl Uploads {
    /// Checks all that the length tells. The slot's media rules wait for the last byte.
    pub async fn begin_resumable(
        &self,
        caller: &Caller,
        new: NewUpload,
        length: Option<u64>,
    ) -> Result<Progress> {
        caller.require_somewhere(Right::Add)?;
        let (caller, NewUpload { name, slot, concatenation }) = (caller.clone(), new);
        let scannable = self.files.check_scannable(length.unwrap_or(0)).await;
        let begin = move |tx: &Tx<'_>| {
            tenants::write_in(tx, caller.tenant())?;
            let settings = Settings::load(tx, caller.tenant())?;
            check_room(tx, &caller, &settings, &slot.rules, length.unwrap_or(0))
                .and(scannable)
                .map_err(|error| slot.add_field_to(error))?;
            let (id, expires_at) = (tx.new_id(), tx.now + files::settings::expiry(&settings));
            let max_bytes = length.is_none().then(|| slot.rules.size_limit(caller.max_bytes(), &settings));
            let accept = serde_json::to_string(&slot.rules.accept.into_patterns())?;
            tx.submit(
                "INSERT INTO resumables (id, tenant_id, uploader, name, field, accept, length, expires_at, max_bytes, concatenation)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
                params![
                    id,
                    caller.tenant(),
                    caller.subject(),
                    name.as_str(),
                    slot.field,
                    accept,
                    length.unwrap_or(UNKNOWN_LENGTH),
                    expires_at,
                    max_bytes,
                    concatenation
                ],
            )?;
            Ok(Progress { id, received: 0, length, expires_at, concatenation })
        };
        self.db.write(begin).await
    }

    /// Also for an upload that came in one request.
    pub async fn progress(&self, caller: Caller, id: Uuid) -> Result<Progress> {
        self.db.snapshot(move |tx| progress(tx, &caller, id)).await
    }

    /// Ends an upload, complete or not. If the store is down, cleanup removes the bytes later.
    pub async fn cancel(&self, caller: Caller, id: Uuid) -> Result<()> {
        let cancel = move |tx: &Tx<'_>| {
            let settings = Settings::load(tx, caller.tenant())?;
            let given_up = match incomplete(tx, &caller, id, true)? {
                Some(_) => give_up_pieces(tx, &caller, id, &settings, "cancelled")?,
                None => {
                    let whole = give_up_staged(
                        tx,
                        &caller,
                        &[staged::find(tx, &caller, id)?.id],
                        &settings,
                        "cancelled",
                    )?;
                    (!whole.is_empty()).then_some(whole).ok_or_else(no_such_upload)?
                }
            };
            tx.submit("DELETE FROM resumables WHERE id = ?1", params![id])?;
            Ok(given_up)
        };
        let given_up = self.db.write(cancel).await?;
        self.joins.end(id);
        self.files.purge_given_up(given_up).await;
        Ok(())
    }
}

/// Their pieces expire by themselves, like any staged file.
pub(crate) fn forget_expired(tx: &Tx<'_>) -> Result<u64> {
    let sql =
        "DELETE FROM resumables WHERE id IN (SELECT id FROM resumables WHERE expires_at <= ?1 LIMIT ?2)";
    tx.execute(sql, params![tx.now, files::BATCH])
}

pub(crate) fn forget_tenant(tx: &Tx<'_>, tenant: Uuid) -> Result<u64> {
    let sql = "DELETE FROM resumables WHERE id IN (SELECT id FROM resumables WHERE tenant_id = ?1 LIMIT ?2)";
    tx.execute(sql, params![tenant, files::BATCH])
}
