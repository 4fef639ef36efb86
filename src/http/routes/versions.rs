use super::links::NewLink;
use super::prelude::*;
use crate::access::Link;
use crate::areas::{Area, EntryView, Removal, Version};
use crate::files::Readable;
use crate::http::content::{Content, Download, Picture, Showing};
use crate::media::thumbnail::Shape;
use crate::precondition::Precondition;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_versions))
        .routes(routes!(download_version))
        .routes(routes!(version_thumbnail))
        .routes(routes!(link_version))
        .routes(routes!(restore_version))
        .routes(routes!(delete_version))
}

async fn open(app: &App, area: Area, segments: &Segments) -> Result<Readable> {
    app.areas.open_version(area, segments.id("entry")?, segments.number("number")?).await
}

/// List a document's versions, newest first
#[utoipa::path(get, path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}/versions", tag = "Versions", params(Paging),
    responses((status = 200, description = "The current one, those that are kept, and those in the bin.", body = Page<Version>)))]
async fn list_versions(
    app: State<App>,
    area: Area,
    segments: Segments,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Version>>> {
    app.areas.versions(area, segments.id("entry")?, paging).await.map(Json)
}

/// Download a version
#[utoipa::path(
    get,
    path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}/versions/{number}/content",
    tag = "Versions",
    params(Showing),
    responses(Content)
)]
async fn download_version(
    app: State<App>,
    area: Area,
    segments: Segments,
    download: Download,
) -> Result<Response> {
    download.of(open(&app, area, &segments).await?).await
}

/// Get a thumbnail of a version
#[utoipa::path(
    get,
    path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}/versions/{number}/thumbnail",
    tag = "Versions",
    params(Shape),
    responses(Picture)
)]
async fn version_thumbnail(
    app: State<App>,
    area: Area,
    segments: Segments,
    Query(shape): Query<Shape>,
    download: Download,
) -> Result<Response> {
    download.thumbnail(open(&app, area, &segments).await?, shape).await
}

/// Make a link to a version
#[utoipa::path(post, path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}/versions/{number}/links", tag = "Links",
    request_body = NewLink, responses((status = 201, description = "The link.", body = Link)))]
async fn link_version(
    app: State<App>,
    area: Area,
    segments: Segments,
    JsonBody(link): JsonBody<NewLink>,
) -> Result<(StatusCode, Json<Link>)> {
    let route = format!("entries/{}/versions/{}", segments.id("entry")?, segments.number("number")?);
    link.to(&app, area.readable()?, route, open(&app, area, &segments).await?).await
}

/// Restore a version
///
/// Its content is copied into the next version, also from the bin. It honours `If-Match` with the current content's `ETag`.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}/versions/{number}/restore", tag = "Versions",
    responses(
        (status = 200, description = "The document.", body = EntryView),
        (status = 202, description = "The same. The file is safe; its promotion is retried.", body = EntryView)))]
async fn restore_version(
    app: State<App>,
    area: Area,
    segments: Segments,
    precondition: Precondition,
    repeatable: Repeatable,
) -> Result<Response> {
    let (entry, number, key) =
        (segments.id("entry")?, segments.number("number")?, repeatable.key(&area.caller)?);
    Ok(written(StatusCode::OK, app.areas.restore_version(area, entry, number, precondition, key).await?))
}

/// Move an earlier version to the bin
///
/// With `permanent`, it is erased instead.
#[utoipa::path(
    delete,
    path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}/versions/{number}",
    tag = "Versions",
    params(Permanence),
    responses(Removed)
)]
async fn delete_version(
    app: State<App>,
    area: Area,
    segments: Segments,
    Query(how): Query<Permanence>,
) -> Result<Removed> {
    let (entry, number) = (segments.id("entry")?, segments.number("number")?);
    Ok(match how.permanent {
        true => app.areas.erase(area, Removal::Version(entry, number)).await?.into(),
        false => app.areas.bin_version(area, entry, number).await?.into(),
    })
}
