//! Files in any state, for a back end or an operator who wants to know what became of them.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::file::{COLUMNS, File, FileView};
use super::state::{Event, State, parse_history};
use crate::access::BackEnd;
use crate::clock::Time;
use crate::db::{ReadTx, params};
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
    tx: &ReadTx<'_>,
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

pub(crate) fn get(tx: &ReadTx<'_>, caller: &BackEnd, id: Uuid) -> Result<FileDetail> {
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

pub(crate) fn dead_letters(tx: &ReadTx<'_>, paging: &Paging) -> Result<Page<DeadLetter>> {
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
