use serde::Deserialize;
use utoipa::ToSchema;

use super::prelude::*;
use crate::access::{BackEnd, Caller};
use crate::files::catalog::{self, FileDetail, Filter};
use crate::http::content::{Content, Download, Showing};
use crate::http::extract::ByMetadata;
use crate::metadata::{Metadata, MetadataFilter};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_files))
        .routes(routes!(get_file, annotate_file, erase_file))
        .routes(routes!(get_file_content))
}

/// List the tenant's files in any state
#[utoipa::path(get, path = "/v1/tenants/{tenant}/files", tag = "Files", params(Filter, ByMetadata, Paging),
    responses((status = 200, description = "The files, by default oldest first.", body = Page<FileDetail>)))]
async fn list_files(
    app: State<App>,
    caller: BackEnd,
    Query(mut filter): Query<Filter>,
    metadata: MetadataFilter,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<FileDetail>>> {
    filter.metadata = metadata;
    app.db.read(move |tx| catalog::list(tx, &caller, &filter, &paging)).await.map(Json)
}

/// Read a file's state and history
#[utoipa::path(get, path = "/v1/tenants/{tenant}/files/{file}", tag = "Files",
    responses((status = 200, description = "The file.", body = FileDetail)))]
async fn get_file(app: State<App>, caller: BackEnd, segments: Segments) -> Result<Json<FileDetail>> {
    app.db.read(move |tx| catalog::get(tx, &caller, segments.id("file")?)).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Annotation {
    /// A JSON Merge Patch. `null` empties it.
    #[serde(deserialize_with = "Deserialize::deserialize")]
    #[schema(value_type = Option<Metadata>, required)]
    metadata: serde_json::Value,
}

/// Change a file's metadata
///
/// That of a record's file, a live document's, or one that is in a tracked column or prepared for one.
#[utoipa::path(patch, path = "/v1/tenants/{tenant}/files/{file}", tag = "Files", request_body = Annotation,
    responses((status = 200, description = "The file.", body = FileDetail)))]
async fn annotate_file(
    app: State<App>,
    caller: BackEnd,
    segments: Segments,
    JsonBody(Annotation { metadata }): JsonBody<Annotation>,
) -> Result<Json<FileDetail>> {
    app.annotate(&caller, segments.id("file")?, metadata).await?;
    get_file(app, caller, segments).await
}

/// Download a file by its id alone
///
/// For a key. The file is `ready` or `attached`, also in a bin, and is no upload.
#[utoipa::path(
    get,
    path = "/v1/tenants/{tenant}/files/{file}/content",
    tag = "Files",
    params(Showing),
    responses(Content)
)]
async fn get_file_content(
    app: State<App>,
    caller: Caller,
    segments: Segments,
    download: Download,
) -> Result<Response> {
    download.of(app.files.open_by_id(caller, segments.id("file")?).await?).await
}

/// Erase a file that nothing holds
///
/// Such as a deleted file that is still kept. It cannot be undone, with or without `permanent`.
#[utoipa::path(
    delete,
    path = "/v1/tenants/{tenant}/files/{file}",
    tag = "Files",
    params(Permanence),
    responses(Removed)
)]
async fn erase_file(app: State<App>, caller: BackEnd, segments: Segments) -> Result<Removed> {
    app.files.erase_unheld(&caller, segments.id("file")?).await.map(Removed::from)
}
