use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::areas::remove;
use super::prelude::*;
use crate::areas::{Area, EntryView, Removal, Restored};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_bin, empty_bin))
        .routes(routes!(restore_entry))
        .routes(routes!(purge_entry))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Inside {
    /// Look inside this binned folder.
    parent: Option<Uuid>,
}

/// List the bin, newest first
#[utoipa::path(get, path = "/v1/tenants/{tenant}/areas/{area}/bin", tag = "Bin", params(Inside, Paging),
    responses((status = 200, description = "The items.", body = Page<EntryView>)))]
async fn list_bin(
    app: State<App>,
    area: Area,
    Query(Inside { parent }): Query<Inside>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<EntryView>>> {
    app.areas.list_bin(area, parent, paging).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RestoreInto {
    /// Restore it into this folder instead. `null` is the root.
    #[serde(default, deserialize_with = "crate::json::even_if_null")]
    #[schema(value_type = Option<Uuid>)]
    parent: Option<Option<Uuid>>,
}

/// Restore an item
///
/// To its folder, or to the root if that is binned or gone. If its name is taken, it becomes `name (2).ext`.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/areas/{area}/bin/{entry}/restore", tag = "Bin", request_body = Option<RestoreInto>,
    responses((status = 200, description = "The entry.", body = Restored)))]
async fn restore_entry(
    app: State<App>,
    area: Area,
    segments: Segments,
    JsonBody(into): JsonBody<RestoreInto, true>,
) -> Result<Json<Restored>> {
    app.areas.restore(area, segments.id("entry")?, into.parent).await.map(Json)
}

/// Purge one item
#[utoipa::path(
    delete,
    path = "/v1/tenants/{tenant}/areas/{area}/bin/{entry}",
    tag = "Bin",
    params(Permanence),
    responses(Removed)
)]
async fn purge_entry(
    app: State<App>,
    area: Area,
    segments: Segments,
    Query(how): Query<Permanence>,
) -> Result<Removed> {
    remove(&app, area, Removal::Binned(segments.id("entry")?), how).await
}

/// Empty the bin
#[utoipa::path(
    delete,
    path = "/v1/tenants/{tenant}/areas/{area}/bin",
    tag = "Bin",
    params(Permanence),
    responses(Removed)
)]
async fn empty_bin(app: State<App>, area: Area, Query(how): Query<Permanence>) -> Result<Removed> {
    remove(&app, area, Removal::Bin, how).await
}
