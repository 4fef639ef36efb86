use super::prelude::*;
use crate::access::Caller;
use crate::areas::Area;
use crate::http::content::{Download, Picture};
use crate::media::thumbnail::Shape;
use crate::records::Target;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(record_file_thumbnail))
        .routes(routes!(field_thumbnail))
        .routes(routes!(document_thumbnail))
        .routes(routes!(file_thumbnail))
}

/// Get a thumbnail of a record's file
#[utoipa::path(
    get,
    path = "/v1/tenants/{tenant}/records/{type}/{id}/files/{file}/thumbnail",
    tag = "Records",
    params(Shape),
    responses(Picture)
)]
async fn record_file_thumbnail(
    app: State<App>,
    target: Target,
    segments: Segments,
    Query(shape): Query<Shape>,
    download: Download,
) -> Result<Response> {
    download.thumbnail(app.records.open(target, segments.id("file")?).await?, shape).await
}

/// Get a thumbnail of a field's first file
#[utoipa::path(
    get,
    path = "/v1/tenants/{tenant}/records/{type}/{id}/fields/{field}/thumbnail",
    tag = "Records",
    params(Shape),
    responses(Picture)
)]
async fn field_thumbnail(
    app: State<App>,
    target: Target,
    segments: Segments,
    Query(shape): Query<Shape>,
    download: Download,
) -> Result<Response> {
    download.thumbnail(app.records.open_first(target, &segments.text("field")?).await?, shape).await
}

/// Get a thumbnail of a document
#[utoipa::path(
    get,
    path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}/thumbnail",
    tag = "Areas",
    params(Shape),
    responses(Picture)
)]
async fn document_thumbnail(
    app: State<App>,
    area: Area,
    segments: Segments,
    Query(shape): Query<Shape>,
    download: Download,
) -> Result<Response> {
    download.thumbnail(app.areas.open(area, segments.id("entry")?).await?, shape).await
}

/// Get a thumbnail of a file by its id alone
#[utoipa::path(
    get,
    path = "/v1/tenants/{tenant}/files/{file}/thumbnail",
    tag = "Files",
    params(Shape),
    responses(Picture)
)]
async fn file_thumbnail(
    app: State<App>,
    caller: Caller,
    segments: Segments,
    Query(shape): Query<Shape>,
    download: Download,
) -> Result<Response> {
    download.thumbnail(app.files.open_by_id(caller, segments.id("file")?).await?, shape).await
}
