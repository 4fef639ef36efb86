//! Files in any state, for a back end or an operator who wants to know what became of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::state::{Event, parse_history};
use super::{COLUMNS, File, FileView, State};
use crate::access::BackEnd;
use crate::clock::Time;
use crate::db::{Tx, params};
use crate::error::{Error, Result};
use crate::page::{Page, Paging};

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct FileDetail {
    #[serde(flatten)]
    file: FileView,
    state: State,
    /// Who holds it, or held it last, such as `records/job/42`. Null for an upload.
    holder: Option<String>,
    history: Vec<Event>,
}

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Filter {
    #[param(inline)]
    state: Option<State>,
    uploader: Option<String>,
    /// Such as `records/job/42` or `areas/p1`.
    holder: Option<String>,
}

fn detail((file, history): (File, String)) -> Result<FileDetail> {
    Ok(FileDetail {
        file: file.view(),
        state: file.state,
        holder: file.holder,
        history: parse_history(&history)?,
    })
}

pub(crate) fn list(
    tx: &Tx<'_>,
    caller: &BackEnd,
    filter: &Filter,
    paging: &Paging,
) -> Result<Page<FileDetail>> {
    // Two spellings, so that the one with a holder can use its index.
    let by_holder = if filter.holder.is_some() { "f.holder = ?6" } else { "CAST(?6 AS text) IS NULL" };
    let sql = format!(
        "SELECT {COLUMNS}, f.history FROM files f WHERE f.tenant_id = ?1 AND f.id > ?2 AND {by_holder}
         AND f.state = COALESCE(?4, f.state) AND (f.uploader = ?5 OR ?5 IS NULL) ORDER BY f.id LIMIT ?3"
    );
    let after = paging.after::<Uuid>()?.unwrap_or_default();
    let rows = tx.all(
        &sql,
        params![
            caller.tenant(),
            after,
            paging.rows_to_fetch()?,
            filter.state,
            filter.uploader,
            filter.holder
        ],
    )?;
    paging.page(rows, |(file, _): &(File, String)| file.id)?.try_map(detail)
}

pub(crate) fn get(tx: &Tx<'_>, caller: &BackEnd, id: Uuid) -> Result<FileDetail> {
    let sql = format!("SELECT {COLUMNS}, f.history FROM files f WHERE f.tenant_id = ?1 AND f.id = ?2");
    detail(tx.first(&sql, params![caller.tenant(), id])?.ok_or_else(Error::not_found)?)
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct DeadLetter {
    file: Uuid,
    tenant: String,
    failed_at: Time,
    /// Why the last attempt failed.
    reason: String,
}

pub(crate) fn dead_letters(tx: &Tx<'_>, paging: &Paging) -> Result<Page<DeadLetter>> {
    let rows = tx.all(
        "SELECT f.id, t.name, f.changed_at, COALESCE(f.failure, '') FROM files f JOIN tenants t ON t.id = f.tenant_id
         WHERE f.state = 'failed' AND f.due_at IS NOT NULL AND f.id > ?1 ORDER BY f.id LIMIT ?2",
        params![paging.after::<Uuid>()?.unwrap_or_default(), paging.rows_to_fetch()?],
    )?;
    let letters = rows.into_iter().map(|(file, tenant, failed_at, reason)| DeadLetter {
        file,
        tenant,
        failed_at,
        reason,
    });
    paging.page(letters.collect(), |letter| letter.file)
}

/// Attached files are nearly all there are, so they are taken from the usage instead of being counted.
pub(crate) fn count_by_state(tx: &Tx<'_>) -> Result<BTreeMap<&'static str, u64>> {
    let mut counts: BTreeMap<_, _> = State::ALL.iter().map(|state| (state.name(), 0)).collect();
    let waiting: Vec<(State, u64)> =
        tx.all("SELECT state, COUNT(*) FROM files WHERE due_at IS NOT NULL GROUP BY state", params![])?;
    counts.extend(waiting.into_iter().map(|(state, count)| (state.name(), count)));
    let in_use: u64 = tx.one("SELECT CAST(COALESCE(SUM(files), 0) AS bigint) FROM usage", params![])?;
    let ready = counts.get(State::Ready.name()).copied().unwrap_or_default();
    counts.insert(State::Attached.name(), in_use.saturating_sub(ready));
    Ok(counts)
}

pub(crate) fn count_of_tenant(tx: &Tx<'_>, tenant: Uuid) -> Result<u64> {
    tx.one("SELECT COUNT(*) FROM files WHERE tenant_id = ?1", params![tenant])
}

pub(crate) fn count_with_bytes_left(tx: &Tx<'_>, tenant: Uuid) -> Result<u64> {
    tx.one("SELECT COUNT(*) FROM files WHERE tenant_id = ?1 AND state <> 'discarded'", params![tenant])
}

/// A batch of the files that must have bytes, in the order of their ids.
pub(crate) fn with_bytes(tx: &Tx<'_>, after: Uuid, limit: usize) -> Result<Vec<Uuid>> {
    tx.all(
        "SELECT id FROM files WHERE id > ?1 AND state IN ('ready', 'attached', 'detached', 'retired') ORDER BY id LIMIT ?2",
        params![after, limit],
    )
}

pub(crate) fn every_id(tx: &Tx<'_>, after: Uuid, limit: usize) -> Result<Vec<Uuid>> {
    tx.all("SELECT id FROM files WHERE id > ?1 ORDER BY id LIMIT ?2", params![after, limit])
}

const ERASED: &str = "(doomed OR COALESCE(verdict, '') = 'delete')";

/// Files that are still being written, or whose bytes are being removed.
pub(crate) fn without_a_future(tx: &Tx<'_>) -> Result<Vec<Uuid>> {
    tx.all(
        &format!("SELECT id FROM files WHERE due_at IS NOT NULL AND (state = 'preparing' OR {ERASED})"),
        params![],
    )
}

pub(crate) fn erased_among(tx: &Tx<'_>, mut files: Vec<Uuid>) -> Result<Vec<Uuid>> {
    let sql = format!("SELECT id FROM files WHERE id IN rarray(?1) AND NOT {ERASED} ORDER BY id");
    let kept: Vec<Uuid> = tx.all(&sql, params![files])?;
    files.retain(|file| kept.binary_search(file).is_err());
    Ok(files)
}

impl File {
    /// Whether `with_bytes` lists it.
    pub fn must_have_bytes(&self) -> bool {
        matches!(self.state, State::Ready | State::Attached | State::Detached | State::Retired)
    }
}
