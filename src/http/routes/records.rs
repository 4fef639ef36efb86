use axum::http::header::ETAG;
use axum::response::IntoResponse;

use super::prelude::*;
use crate::access::Caller;
use crate::files::Answer;
use crate::records::{RecordFilter, RecordView, Save, Target, TypeInUse};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_types_in_use)).routes(routes!(list_records)).routes(routes!(
        get_record,
        save_record,
        delete_record
    ))
}

/// List the record types in use
#[utoipa::path(get, path = "/v1/tenants/{tenant}/records", tag = "Records", params(Paging),
    responses((status = 200, description = "The types.", body = Page<TypeInUse>)))]
async fn list_types_in_use(
    app: State<App>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<TypeInUse>>> {
    app.records.types_in_use(caller, paging).await.map(Json)
}

/// List records
///
/// Whole records of one type, in the order of their ids.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/records/{type}", tag = "Records", params(RecordFilter, Paging),
    responses((status = 200, description = "The records.", body = Page<RecordView>)))]
async fn list_records(
    app: State<App>,
    caller: Caller,
    segments: Segments,
    Query(filter): Query<RecordFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<RecordView>>> {
    app.records.list(caller, segments.text("type")?, filter, paging).await.map(Json)
}

/// Read a record
///
/// One that was never written reads as empty, with the revision 0.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/records/{type}/{id}", tag = "Records",
    responses((status = 200, description = "The record.", body = RecordView)))]
async fn get_record(app: State<App>, target: Target) -> Result<Response> {
    let record = app.records.get(target).await?;
    Ok(([(ETAG, record.etag.clone())], Json(record)).into_response())
}

#[derive(serde::Deserialize)]
struct Tagged {
    etag: String,
}

/// Save a record
///
/// Changes its data and its files in one transaction. A refusal leaves the record and the uploads as they were.
#[utoipa::path(patch, path = "/v1/tenants/{tenant}/records/{type}/{id}", tag = "Records", request_body = Save,
    params(
        ("If-Match" = Option<String>, Header, nullable = false, description = "Save only if this is the record's ETag."),
        ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "A repeat with the same key takes effect once.")),
    responses(
        (status = 200, description = "The record.", body = RecordView),
        (status = 202, description = "The same. The files are safe; their promotion is retried.", body = RecordView)))]
async fn save_record(
    app: State<App>,
    target: Target,
    repeatable: Repeatable,
    JsonBody(save): JsonBody<Save>,
) -> Result<Response> {
    let key = repeatable.key(&target.caller)?;
    let saved = app.records.save(target, save, key).await?;
    let etag = match &saved.answer {
        Answer::New(record) => record.etag.clone(),
        Answer::Repeated(record) => serde_json::from_str::<Tagged>(record.get())?.etag,
    };
    Ok(([(ETAG, etag)], written(StatusCode::OK, saved)).into_response())
}

/// Delete a record
///
/// Drops it and detaches its files. With `permanent`, it also erases the files that it held earlier.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/records/{type}/{id}", tag = "Records", responses(Removed),
    params(Permanence, ("If-Match" = Option<String>, Header, nullable = false, description = "Delete only if this is the record's ETag.")))]
async fn delete_record(app: State<App>, target: Target, Query(how): Query<Permanence>) -> Result<Removed> {
    Ok(match how.permanent {
        true => app.records.erase(target).await?.into(),
        false => app.records.delete(target).await?.into(),
    })
}
