//! Files in any state, for a back end or an operator who wants to know what became of them.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::coverage::{STANDS, covers_file, no_such_hold};
use super::file::{COLUMNS, File, FileView};
use super::state::{Event, State, parse_history};
use crate::access::BackEnd;
use crate::clock::Time;
use crate::db::{ReadTx, ToValue, params};
use crate::error::{Code, Error, Result};
use crate::metadata::MetadataFilter;
use crate::page::{Page, Paging};

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct FileDetail {
    #[serde(flatten)]
    file: FileView,
    state: State,
    /// Who holds it, or held it last, such as `records/job/42`. Null for an upload.
    holder: Option<String>,
    /// The document of which it is, or was, an earlier version.
    version_of: Option<Uuid>,
    history: Vec<Event>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    #[default]
    Oldest,
    Changed,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Filter {
    #[param(inline)]
    state: Option<State>,
    uploader: Option<String>,
    /// Such as `records/job/42` or `areas/p1`.
    holder: Option<String>,
    /// Only the files that this legal hold keeps, deleted ones too.
    hold: Option<String>,
    /// `changed` starts with the file whose state changed last. It needs `holder`.
    #[serde(default)]
    #[param(inline)]
    order: Order,
    #[serde(skip)]
    #[param(ignore)]
    pub metadata: MetadataFilter,
}

impl Filter {
    pub fn of_hold(name: &str) -> Self {
        Self { hold: Some(name.to_owned()), ..Self::default() }
    }
}

/// A file, its history, and the document of which it is a version.
type Detailed = (File, String, Option<Uuid>);

fn detail((file, history, version_of): Detailed) -> Result<FileDetail> {
    Ok(FileDetail {
        file: file.view(),
        state: file.state,
        holder: file.holder,
        version_of,
        history: parse_history(&history)?,
    })
}

pub(crate) fn list(
    tx: &ReadTx<'_>,
    caller: &BackEnd,
    filter: &Filter,
    paging: &Paging,
) -> Result<Page<FileDetail>> {
    rows(tx, caller, filter, paging)?.try_map(detail)
}

pub(in crate::files) fn rows(
    tx: &ReadTx<'_>,
    caller: &BackEnd,
    filter: &Filter,
    paging: &Paging,
) -> Result<Page<Detailed>> {
    let Filter { state, uploader, holder, hold, order, metadata } = filter;
    let holder =
        holder.clone().or(hold.as_ref().map(|name| only_holder(tx, caller, name)).transpose()?.flatten());
    // Each filter has a spelling for when it is given, so that it can use its index.
    let by_uploader = if uploader.is_some() { "f.uploader = ?6" } else { "CAST(?6 AS text) IS NULL" };
    let by_state = match state {
        None => "CAST(?5 AS text) IS NULL",
        Some(State::Attached) => "f.state = ?5",
        // These pass, and an index for them would slow every upload.
        Some(State::Preparing | State::Ready) => {
            "f.id IN few((SELECT id FROM files WHERE state = ?5 AND due_at IS NOT NULL))"
        }
        Some(_) => "f.state = ?5 AND f.state || '' NOT IN ('attached', 'preparing', 'ready')",
    };
    let by_holder = if holder.is_some() { "f.holder = ?7" } else { "CAST(?7 AS text) IS NULL" };
    let (past_cursor, sorted, (changed_at, after)) = match order {
        Order::Oldest => (
            "CAST(?9 AS bigint) IS NULL AND f.id > ?3",
            "f.id",
            (None, paging.after::<Uuid>()?.unwrap_or_default()),
        ),
        // No index has this order, so it is kept to one holder's files.
        Order::Changed if holder.is_none() => {
            return Err(Code::Malformed.because("`order=changed` needs `holder`.").at("order"));
        }
        Order::Changed => (
            "(f.changed_at, f.id) < (?9, ?3)",
            "f.changed_at DESC, f.id DESC",
            paging.after()?.unwrap_or((Some(i64::MAX), Uuid::nil())),
        ),
    };
    let terms: String =
        (10..).zip(&metadata.0).map(|(slot, _)| format!(" AND f.terms LIKE ?{slot}")).collect();
    let sql = format!(
        "SELECT {COLUMNS}, f.history, f.version_of FROM files f
         WHERE f.tenant_id = ?2 AND {past_cursor} AND {by_holder}{terms} AND {by_state} AND {by_uploader}
         AND (CAST(?8 AS text) IS NULL OR COALESCE(f.verdict, '') <> 'delete' AND EXISTS (SELECT 1 FROM holds h WHERE h.name = ?8 AND {}))
         ORDER BY {sorted} LIMIT ?4",
        covers_file()
    );
    let (tenant, limit) = (caller.tenant(), paging.rows_to_fetch()?);
    let mut values =
        params![tx.now, tenant, after, limit, state, uploader, holder, hold, changed_at].to_vec();
    values.extend(metadata.0.iter().map(ToValue::to_value));
    let rows = tx.all(&sql, &values)?;
    match order {
        Order::Oldest => paging.page(rows, |(file, ..): &Detailed| file.id),
        Order::Changed => paging.page(rows, |(file, ..): &Detailed| (file.changed_at.0, file.id)),
    }
}

/// The holder of all of a hold's files, if they have one in common.
fn only_holder(tx: &ReadTx<'_>, caller: &BackEnd, hold: &str) -> Result<Option<String>> {
    crate::label::check("hold", hold)?;
    let sql = format!(
        "SELECT CASE WHEN prefix IS NULL AND NOT EXISTS (SELECT 1 FROM former_holders WHERE holder = h.scope) THEN scope END
         FROM holds h WHERE {STANDS} AND tenant_id = ?2 AND name = ?3"
    );
    tx.first(&sql, params![tx.now, caller.tenant(), hold])?.ok_or_else(|| no_such_hold(hold))
}

pub(crate) fn get(tx: &ReadTx<'_>, caller: &BackEnd, id: Uuid) -> Result<FileDetail> {
    let sql = format!(
        "SELECT {COLUMNS}, f.history, f.version_of FROM files f WHERE f.tenant_id = ?1 AND f.id = ?2"
    );
    detail(tx.first(&sql, params![caller.tenant(), id])?.ok_or_else(Error::not_found)?)
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct DeadLetter {
    file: Uuid,
    tenant: String,
    /// Null once the file is erased or has expired.
    name: Option<String>,
    /// Who held it last, such as `records/job/42`. Null for an upload, and while its tenant is being erased.
    holder: Option<String>,
    field: Option<String>,
    failed_at: Time,
    /// Why the last attempt failed.
    reason: String,
}

pub(crate) fn dead_letters(tx: &ReadTx<'_>, paging: &Paging) -> Result<Page<DeadLetter>> {
    let rows = tx.all(
        "SELECT f.id, t.name, f.changed_at, COALESCE(f.failure, ''),
                CASE WHEN t.erasing_since IS NULL AND NOT f.doomed THEN NULLIF(f.name, '') END,
                CASE WHEN t.erasing_since IS NULL THEN f.holder END,
                CASE WHEN t.erasing_since IS NULL THEN f.field END
         FROM files f JOIN tenants t ON t.id = f.tenant_id
         WHERE f.state = 'failed' AND f.due_at IS NOT NULL AND f.id > ?1 ORDER BY f.id LIMIT ?2",
        params![paging.after::<Uuid>()?.unwrap_or_default(), paging.rows_to_fetch()?],
    )?;
    let letters = rows.into_iter().map(|((file, tenant, failed_at, reason), (name, holder, field))| {
        DeadLetter { file, tenant, name, holder, field, failed_at, reason }
    });
    paging.page(letters.collect(), |letter| letter.file)
}
