use super::prelude::*;
use crate::access::Caller;
use crate::access::shares::{NewShare, ShareChange, ShareFilter, ShareView};
use crate::records;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(create_share, list_shares)).routes(routes!(
        get_share,
        change_share,
        end_share
    ))
}

/// Make a share
///
/// A link for people with no account. It needs a key, or a token that can `share`.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/shares", tag = "Shares", request_body = NewShare,
    responses((status = 201, description = "The share.", body = ShareView)))]
async fn create_share(
    app: State<App>,
    caller: Caller,
    JsonBody(new): JsonBody<NewShare>,
) -> Result<(StatusCode, Json<ShareView>)> {
    Ok((
        StatusCode::CREATED,
        Json(app.access().create_share(caller, new, records::types::check_place).await?),
    ))
}

/// List shares
///
/// A token gets those of its own subject.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/shares", tag = "Shares", params(ShareFilter, Paging),
    responses((status = 200, description = "The shares, oldest first.", body = Page<ShareView>)))]
async fn list_shares(
    app: State<App>,
    caller: Caller,
    Query(filter): Query<ShareFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ShareView>>> {
    app.access().list_shares(caller, filter, paging).await.map(Json)
}

/// Read a share, with its counts and its last use
#[utoipa::path(get, path = "/v1/tenants/{tenant}/shares/{share}", tag = "Shares",
    responses((status = 200, description = "The share.", body = ShareView)))]
async fn get_share(app: State<App>, caller: Caller, segments: Segments) -> Result<Json<ShareView>> {
    app.access().get_share(caller, segments.id("share")?).await.map(Json)
}

/// Change a share
#[utoipa::path(patch, path = "/v1/tenants/{tenant}/shares/{share}", tag = "Shares", request_body = ShareChange,
    responses((status = 200, description = "The share.", body = ShareView)))]
async fn change_share(
    app: State<App>,
    caller: Caller,
    segments: Segments,
    JsonBody(change): JsonBody<ShareChange>,
) -> Result<Json<ShareView>> {
    app.access().change_share(caller, segments.id("share")?, change).await.map(Json)
}

/// End a share
///
/// Its tokens and links end with it.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/shares/{share}", tag = "Shares",
    responses((status = 204, description = "Done.")))]
async fn end_share(app: State<App>, caller: Caller, segments: Segments) -> Result<Removed> {
    app.access().end_share(caller, segments.id("share")?).await.map(Removed::from)
}
