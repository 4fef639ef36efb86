use serde::Deserialize;
use utoipa::IntoParams;
use uuid::Uuid;

use super::prelude::*;
use crate::access::Caller;
use crate::areas::{Area, AreaName, AreaView, Removal};
use crate::http::content::{Download, Zip};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_areas))
        .routes(routes!(get_area, remove_area))
        .routes(routes!(download_area_archive))
}

/// List the areas that the caller may see
#[utoipa::path(get, path = "/v1/tenants/{tenant}/areas", tag = "Areas", params(Paging),
    responses((status = 200, description = "The areas.", body = Page<AreaName>)))]
async fn list_areas(
    app: State<App>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<AreaName>>> {
    app.areas.names(caller, paging).await.map(Json)
}

/// Read an area's usage and rules
///
/// One that was never written reads as empty.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/areas/{area}", tag = "Areas",
    responses((status = 200, description = "The area.", body = AreaView)))]
async fn get_area(app: State<App>, area: Area) -> Result<Json<AreaView>> {
    app.areas.describe(area).await.map(Json)
}

/// Remove an area with its bin
///
/// Needs a key. With `permanent`, it also erases the files that the area held earlier.
#[utoipa::path(
    delete,
    path = "/v1/tenants/{tenant}/areas/{area}",
    tag = "Areas",
    params(Permanence),
    responses(Removed)
)]
async fn remove_area(app: State<App>, area: Area, Query(how): Query<Permanence>) -> Result<Removed> {
    remove(&app, area, Removal::Area, how).await
}

pub(super) async fn remove(app: &App, area: Area, removal: Removal, how: Permanence) -> Result<Removed> {
    Ok(match how.permanent {
        true => app.areas.erase(area, removal).await?.into(),
        false => app.areas.remove(area, removal).await?.into(),
    })
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Selection {
    /// A folder or a document. Repeat it for more; without it, the whole area.
    #[serde(default)]
    pub entry: Vec<Uuid>,
}

/// Download entries as a ZIP
#[utoipa::path(
    get,
    path = "/v1/tenants/{tenant}/areas/{area}/archive",
    tag = "Areas",
    params(Selection),
    responses(Zip)
)]
async fn download_area_archive(
    app: State<App>,
    area: Area,
    Query(Selection { entry }): Query<Selection>,
    download: Download,
) -> Result<Response> {
    download.zip(app.areas.archive(area, entry).await?).await
}
