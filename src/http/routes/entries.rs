use super::prelude::*;
use crate::areas::{
    Area, BatchRequest, EntryChange, EntryView, EntryWithAncestors, Listing, NewFolder, Placement, Removal,
};
use crate::http::content::{Content, Download, Showing};
use crate::http::extract::ByMetadata;
use crate::http::upload::{Annotated, Binary, FileForm, FromSource, Named, SentOrSourced};
use crate::metadata::MetadataFilter;
use crate::precondition::Precondition;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_entries))
        .routes(routes!(create_folder))
        .routes(routes!(get_entry_by_path))
        .routes(routes!(run_batch))
        .routes(routes!(add_documents))
        .routes(routes!(get_entry, change_entry, delete_entry))
        .routes(routes!(download_document, replace_document))
}

/// List a folder, or search the area
#[utoipa::path(get, path = "/v1/tenants/{tenant}/areas/{area}/entries", tag = "Areas", params(Listing, ByMetadata, Paging),
    responses((status = 200, description = "The entries.", body = Page<EntryView>)))]
async fn list_entries(
    app: State<App>,
    area: Area,
    Query(mut listing): Query<Listing>,
    metadata: MetadataFilter,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<EntryView>>> {
    listing.metadata = metadata;
    app.areas.list(area, listing, paging).await.map(Json)
}

/// Make a folder
#[utoipa::path(post, path = "/v1/tenants/{tenant}/areas/{area}/folders", tag = "Areas", request_body = NewFolder,
    responses((status = 201, description = "The folder.", body = EntryView)))]
async fn create_folder(
    app: State<App>,
    area: Area,
    JsonBody(folder): JsonBody<NewFolder>,
) -> Result<(StatusCode, Json<EntryView>)> {
    Ok((StatusCode::CREATED, Json(app.areas.create_folder(area, folder).await?)))
}

/// Add documents
///
/// From bytes, an upload or a copy; all of them or none.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/areas/{area}/documents", tag = "Areas", params(Placement, Named, FromSource, Annotated),
    request_body(content((FileForm = "multipart/form-data"), (Binary = "application/octet-stream"))),
    responses(
        (status = 201, description = "The documents, in the order sent.", body = Items<EntryView>),
        (status = 202, description = "The same. The files are safe; their promotion is retried.", body = Items<EntryView>)))]
async fn add_documents(
    app: State<App>,
    area: Area,
    Query(mut placement): Query<Placement>,
    Query(annotated): Query<Annotated>,
    precondition: Precondition,
    repeatable: Repeatable,
    sent: SentOrSourced,
) -> Result<Response> {
    placement.metadata = annotated.patch()?;
    let placement = if precondition.only_creates() { placement.replacing_nothing() } else { placement };
    let (key, mut incoming) = (repeatable.key(&area.caller)?, sent.incoming(&app, &area.caller));
    Ok(written(
        StatusCode::CREATED,
        app.areas.add_documents(area, placement, &mut *incoming, key, None).await?,
    ))
}

/// Read an entry with its ancestors
#[utoipa::path(get, path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}", tag = "Areas",
    responses((status = 200, description = "The entry.", body = EntryWithAncestors)))]
async fn get_entry(app: State<App>, area: Area, segments: Segments) -> Result<Json<EntryWithAncestors>> {
    app.areas.get(area, segments.id("entry")?).await.map(Json)
}

/// Rename or move an entry, or change its metadata
#[utoipa::path(patch, path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}", tag = "Areas", request_body = EntryChange,
    responses((status = 200, description = "The entry.", body = EntryView)))]
async fn change_entry(
    app: State<App>,
    area: Area,
    segments: Segments,
    JsonBody(change): JsonBody<EntryChange>,
) -> Result<Json<EntryView>> {
    app.areas.change(area, segments.id("entry")?, change).await.map(Json)
}

/// Move an entry to the bin
///
/// A folder takes its contents along. With `permanent`, they are erased instead.
#[utoipa::path(
    delete,
    path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}",
    tag = "Areas",
    params(Permanence),
    responses(Removed)
)]
async fn delete_entry(
    app: State<App>,
    area: Area,
    segments: Segments,
    Query(how): Query<Permanence>,
) -> Result<Removed> {
    let entry = segments.id("entry")?;
    Ok(match how.permanent {
        true => app.areas.erase(area, Removal::Entry(entry)).await?.into(),
        false => app.areas.bin(area, entry).await?.into(),
    })
}

/// Download a document
#[utoipa::path(
    get,
    path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}/content",
    tag = "Areas",
    params(Showing),
    responses(Content)
)]
async fn download_document(
    app: State<App>,
    area: Area,
    segments: Segments,
    download: Download,
) -> Result<Response> {
    download.of(app.areas.open(area, segments.id("entry")?).await?).await
}

/// Replace a document's content
///
/// It keeps its id and its name. The old content stays as a version, or goes to the bin, as `files.versions_kept` says.
/// It honours `If-Match` and `If-None-Match` with the content's `ETag`.
#[utoipa::path(put, path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}/content", tag = "Areas", params(Named, FromSource, Annotated),
    request_body(content((FileForm = "multipart/form-data"), (Binary = "application/octet-stream"))),
    responses(
        (status = 200, description = "The document.", body = EntryView),
        (status = 202, description = "The same. The file is safe; its promotion is retried.", body = EntryView)))]
async fn replace_document(
    app: State<App>,
    area: Area,
    segments: Segments,
    Query(annotated): Query<Annotated>,
    precondition: Precondition,
    repeatable: Repeatable,
    sent: SentOrSourced,
) -> Result<Response> {
    let (key, mut incoming) = (repeatable.key(&area.caller)?, sent.incoming(&app, &area.caller));
    Ok(written(
        StatusCode::OK,
        app.areas
            .replace_content(
                area,
                segments.id("entry")?,
                precondition,
                annotated.patch()?,
                &mut *incoming,
                key,
            )
            .await?,
    ))
}

/// Read the entry at a path
///
/// Such as `plans/2026/site.pdf`, in any letter case.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/areas/{area}/paths/{*path}", tag = "Areas",
    responses((status = 200, description = "The entry.", body = EntryWithAncestors)))]
async fn get_entry_by_path(
    app: State<App>,
    area: Area,
    segments: Segments,
) -> Result<Json<EntryWithAncestors>> {
    app.areas.get_by_path(area, segments.text("path")?).await.map(Json)
}

/// Move, copy, bin, restore or purge many entries
///
/// All of them or none. A refusal's `field` names the entry, such as `entries[3]`. A copy honours `Idempotency-Key`.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/areas/{area}/batch", tag = "Areas", request_body = BatchRequest,
    responses(
        (status = 200, description = "What was moved, made or restored. Empty after `bin` and `purge`.", body = Items<EntryView>),
        (status = 202, description = "The same. The copies are safe; their promotion is retried.", body = Items<EntryView>)))]
async fn run_batch(
    app: State<App>,
    area: Area,
    repeatable: Repeatable,
    JsonBody(batch): JsonBody<BatchRequest>,
) -> Result<Response> {
    let key = repeatable.key(&area.caller)?;
    Ok(written(StatusCode::OK, app.areas.batch(area, batch, key).await?))
}
