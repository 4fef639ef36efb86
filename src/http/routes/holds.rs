use super::prelude::*;
use crate::access::{Admin, BackEnd};
use crate::files::holds::{self, Hold, NewHold};
use crate::precondition::Precondition;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_holds)).routes(routes!(place_hold, get_hold, lift_hold))
}

/// Place or change a legal hold
///
/// From now on, no bytes that the scope holds or held are destroyed. Only the admin key shortens or narrows one.
#[utoipa::path(put, path = "/v1/tenants/{tenant}/holds/{name}", tag = "Holds", request_body = NewHold,
    responses((status = 201, description = "The new hold.", body = Hold), (status = 200, description = "The hold.", body = Hold)))]
async fn place_hold(
    app: State<App>,
    caller: BackEnd,
    segments: Segments,
    precondition: Precondition,
    JsonBody(new): JsonBody<NewHold>,
) -> Result<(StatusCode, Json<Hold>)> {
    let (hold, is_new) = app.files.place_hold(caller, segments.text("name")?, precondition, new).await?;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(hold)))
}

/// List the legal holds that stand
#[utoipa::path(get, path = "/v1/tenants/{tenant}/holds", tag = "Holds", params(Paging),
    responses((status = 200, description = "The holds, by name.", body = Page<Hold>)))]
async fn list_holds(
    app: State<App>,
    caller: BackEnd,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Hold>>> {
    app.db.read(move |tx| holds::list(tx, &caller, &paging)).await.map(Json)
}

/// Read a legal hold
#[utoipa::path(get, path = "/v1/tenants/{tenant}/holds/{name}", tag = "Holds",
    responses((status = 200, description = "The hold.", body = Hold)))]
async fn get_hold(app: State<App>, caller: BackEnd, segments: Segments) -> Result<Json<Hold>> {
    app.db.read(move |tx| holds::find(tx, &caller, &segments.text("name")?)).await.map(Json)
}

/// Lift a legal hold
///
/// Needs the admin key. Cleanup then destroys what has waited for it.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/holds/{name}", tag = "Holds",
    responses((status = 204, description = "Done.")))]
async fn lift_hold(app: State<App>, admin: Admin, caller: BackEnd, segments: Segments) -> Result<Removed> {
    app.db.write(move |tx| holds::lift(tx, &admin, &caller, &segments.text("name")?)).await.map(Removed::from)
}
