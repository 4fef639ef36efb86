use axum::extract::{FromRequest, Request};
use serde::Deserialize;
use utoipa::IntoParams;

use super::prelude::*;
use crate::access::Caller;
use crate::error::Code;
use crate::files::{Sent, Slot};
use crate::http::tus;
use crate::http::upload::{Binary, FileForm, Named};
use crate::records::types::Schema;
use crate::uploads::Upload;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(stage_upload))
        .routes(routes!(get_upload, cancel_upload, append_to_upload))
        .routes(routes!(get_upload_offset))
}

pub(super) fn open_routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(describe_tus))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ForField {
    /// The record type that the file is meant for.
    pub r#type: Option<String>,
    /// The field whose rules apply.
    pub field: Option<String>,
}

impl ForField {
    pub async fn slot(&self, app: &App) -> Result<Slot> {
        match (self.r#type.clone(), self.field.clone()) {
            (None, None) => Ok(Slot::default()),
            (Some(kind), Some(field)) => app.db.read(move |tx| Schema::load(tx, &kind)?.slot(&field)).await,
            _ => Err(Code::Malformed.because("`type` and `field` go together.")),
        }
    }
}

/// Stage an upload
///
/// One file, for a later save by the same user. With `type` and `field`, that field's rules apply already.
/// With `Tus-Resumable`, this creates a tus 1.0 upload instead, and `Location` ends in its id.
/// It may defer its length, or be partial or final by `Upload-Concat`.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/uploads", tag = "Uploads", params(ForField, Named),
    request_body(content((FileForm = "multipart/form-data"), (Binary = "application/octet-stream"))),
    responses(
        (status = 201, description = "The upload.", body = Upload),
        (status = 202, description = "The same. The file is safe; its promotion is retried.", body = Upload)))]
async fn stage_upload(
    app: State<App>,
    caller: Caller,
    Query(for_field): Query<ForField>,
    Query(Named { name }): Query<Named>,
    repeatable: Repeatable,
    request: Request,
) -> Result<Response> {
    let (slot, key) = (for_field.slot(&app).await?, repeatable.key(&caller)?);
    if tus::is_spoken(request.headers()) {
        return tus::create(&app, caller, slot, name, request).await;
    }
    let mut sent = Sent::from_request(request, &app).await?;
    Ok(written(StatusCode::CREATED, app.uploads.stage(&caller, slot, &mut sent, key).await?))
}

/// Describe an upload
///
/// Only for its uploader.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/uploads/{upload}", tag = "Uploads",
    responses((status = 200, description = "The upload.", body = Upload)))]
async fn get_upload(app: State<App>, caller: Caller, segments: Segments) -> Result<Json<Upload>> {
    app.uploads.describe(caller, segments.id("upload")?).await.map(Json)
}

/// Cancel an upload
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/uploads/{upload}", tag = "Uploads", responses((status = 204, description = "Done.")))]
async fn cancel_upload(app: State<App>, caller: Caller, segments: Segments) -> Result<Removed> {
    app.uploads.cancel(caller, segments.id("upload")?).await.map(Removed::from)
}

/// Ask how far a tus upload has come
#[utoipa::path(head, path = "/v1/tenants/{tenant}/uploads/{upload}", tag = "Uploads",
    responses((status = 200, description = "`Upload-Offset` has the bytes that are synced.")))]
async fn get_upload_offset(app: State<App>, caller: Caller, segments: Segments) -> Result<Response> {
    tus::describe(StatusCode::OK, app.uploads.progress(caller, segments.id("upload")?).await?)
}

/// Send bytes of a tus upload
///
/// It takes over from any earlier request. Once the offset equals the length, the upload can be saved.
/// `Upload-Length` gives a length that was deferred.
#[utoipa::path(patch, path = "/v1/tenants/{tenant}/uploads/{upload}", tag = "Uploads",
    params(("Upload-Offset" = u64, Header, description = "Where the upload stands.")),
    request_body(content = Binary, content_type = "application/offset+octet-stream"),
    responses((status = 204, description = "`Upload-Offset` has the new offset.")))]
async fn append_to_upload(
    app: State<App>,
    caller: Caller,
    segments: Segments,
    request: Request,
) -> Result<Response> {
    tus::append(&app, caller, segments.id("upload")?, request).await
}

/// Ask which tus version and extensions are spoken
#[utoipa::path(options, path = "/v1/tenants/{tenant}/uploads", tag = "Uploads",
    responses((status = 204, description = "`Tus-Version` and `Tus-Extension` say so.")))]
async fn describe_tus() -> StatusCode {
    StatusCode::NO_CONTENT
}
