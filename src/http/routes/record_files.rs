use serde::Deserialize;
use utoipa::IntoParams;

use super::prelude::*;
use crate::files::FileView;
use crate::http::content::{Content, Download, Showing, Zip};
use crate::http::upload::{Annotated, Binary, FileForm, FromSource, Named, SentOrSourced};
use crate::records::{DEFAULT_FIELD, FileChange, Target};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(attach_files))
        .routes(routes!(get_record_file, rename_record_file, delete_record_file))
        .routes(routes!(download_record_file))
        .routes(routes!(download_field))
        .routes(routes!(download_record_archive))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct InField {
    /// By default the name of the form's part without a trailing `[]`, else `file`.
    field: Option<String>,
}

/// Attach files
///
/// From bytes, an upload or a copy; all of them or none. In a field with `max_files: 1`, the new file
/// replaces the old one, if the caller can `write`.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/records/{type}/{id}/files", tag = "Records", params(InField, Named, FromSource, Annotated),
    request_body(content((FileForm = "multipart/form-data"), (Binary = "application/octet-stream"))),
    responses(
        (status = 201, description = "The files, in the order sent.", body = Items<FileView>),
        (status = 202, description = "The same. The files are safe; their promotion is retried.", body = Items<FileView>)))]
async fn attach_files(
    app: State<App>,
    target: Target,
    Query(InField { field }): Query<InField>,
    repeatable: Repeatable,
    sent: SentOrSourced,
) -> Result<Response> {
    let field =
        field.or_else(|| matches!(sent, SentOrSourced::Sourced(..)).then(|| DEFAULT_FIELD.to_owned()));
    let (key, mut incoming) = (repeatable.key(&target.caller)?, sent.incoming(&app, &target.caller));
    Ok(written(StatusCode::CREATED, app.records.attach(target, field, &mut *incoming, key).await?))
}

/// Describe a record's file
#[utoipa::path(get, path = "/v1/tenants/{tenant}/records/{type}/{id}/files/{file}", tag = "Records",
    responses((status = 200, description = "The file.", body = FileView)))]
async fn get_record_file(app: State<App>, target: Target, segments: Segments) -> Result<Json<FileView>> {
    app.records.describe(target, segments.id("file")?).await.map(Json)
}

/// Download a record's file
#[utoipa::path(
    get,
    path = "/v1/tenants/{tenant}/records/{type}/{id}/files/{file}/content",
    tag = "Records",
    params(Showing),
    responses(Content)
)]
async fn download_record_file(
    app: State<App>,
    target: Target,
    segments: Segments,
    download: Download,
) -> Result<Response> {
    download.of(app.records.open(target, segments.id("file")?).await?).await
}

/// Download a field's first file
#[utoipa::path(
    get,
    path = "/v1/tenants/{tenant}/records/{type}/{id}/fields/{field}/content",
    tag = "Records",
    params(Showing),
    responses(Content)
)]
async fn download_field(
    app: State<App>,
    target: Target,
    segments: Segments,
    download: Download,
) -> Result<Response> {
    download.of(app.records.open_first(target, &segments.text("field")?).await?).await
}

/// Download a record's files as a ZIP
///
/// Each field is a folder.
#[utoipa::path(
    get,
    path = "/v1/tenants/{tenant}/records/{type}/{id}/archive",
    tag = "Records",
    responses(Zip)
)]
async fn download_record_archive(app: State<App>, target: Target, download: Download) -> Result<Response> {
    download.zip(app.records.archive(target).await?).await
}

/// Rename a record's file, or change its metadata
#[utoipa::path(patch, path = "/v1/tenants/{tenant}/records/{type}/{id}/files/{file}", tag = "Records",
    request_body = FileChange, responses((status = 200, description = "The file.", body = FileView)))]
async fn rename_record_file(
    app: State<App>,
    target: Target,
    segments: Segments,
    JsonBody(change): JsonBody<FileChange>,
) -> Result<Json<FileView>> {
    app.records.change_file(target, segments.id("file")?, change).await.map(Json)
}

/// Delete a record's file
///
/// It is detached, and a key can copy it back until its bytes go.
#[utoipa::path(
    delete,
    path = "/v1/tenants/{tenant}/records/{type}/{id}/files/{file}",
    tag = "Records",
    params(Permanence),
    responses(Removed)
)]
async fn delete_record_file(
    app: State<App>,
    target: Target,
    segments: Segments,
    Query(how): Query<Permanence>,
) -> Result<Removed> {
    let file = segments.id("file")?;
    Ok(match how.permanent {
        true => app.records.erase_file(target, file).await?.into(),
        false => app.records.detach(target, file).await?.into(),
    })
}
