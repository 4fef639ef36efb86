use super::prelude::*;
use crate::areas::Area;
use crate::areas::drive::LockView;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_locks, break_all_locks)).routes(routes!(break_locks))
}

/// List the locks that drives hold
///
/// It needs a key.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/areas/{area}/locks", tag = "Areas", params(Paging),
    responses((status = 200, description = "The locks, oldest first.", body = Page<LockView>)))]
async fn list_locks(
    app: State<App>,
    area: Area,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<LockView>>> {
    app.areas.locks(area, paging).await.map(Json)
}

/// Break every lock in an area
///
/// It needs a key.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/areas/{area}/locks", tag = "Areas",
    responses((status = 204, description = "Done.")))]
async fn break_all_locks(app: State<App>, area: Area) -> Result<StatusCode> {
    app.areas.break_locks(area, None).await.map(|()| StatusCode::NO_CONTENT)
}

/// Break the locks on an entry
///
/// All that keep it from being changed, moved or deleted, including those above and beneath it. It needs a key.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}/locks", tag = "Areas",
    responses((status = 204, description = "Done.")))]
async fn break_locks(app: State<App>, area: Area, segments: Segments) -> Result<StatusCode> {
    app.areas.break_locks(area, Some(segments.id("entry")?)).await.map(|()| StatusCode::NO_CONTENT)
}
