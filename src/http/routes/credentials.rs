use serde::Deserialize;
use utoipa::IntoParams;

use super::prelude::*;
use crate::access::keys::{self, NewKey, TenantKey};
use crate::access::tokens::{NewToken, Token};
use crate::access::{Admin, BackEnd, Caller, CallerView};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_key, list_keys))
        .routes(routes!(revoke_key))
        .routes(routes!(get_caller))
        .routes(routes!(create_token, revoke_tokens))
}

/// Make a key for the tenant's back end
#[utoipa::path(post, path = "/v1/tenants/{tenant}/keys", tag = "Access", request_body = NewKey,
    responses((status = 201, description = "The key, shown this once.", body = TenantKey)))]
async fn create_key(
    app: State<App>,
    admin: Admin,
    caller: BackEnd,
    JsonBody(key): JsonBody<NewKey>,
) -> Result<(StatusCode, Json<TenantKey>)> {
    Ok((StatusCode::CREATED, Json(keys::create(&app.db, &admin, &caller, key).await?)))
}

/// List the tenant's keys
#[utoipa::path(get, path = "/v1/tenants/{tenant}/keys", tag = "Access", params(Paging),
    responses((status = 200, description = "The keys, without their secrets.", body = Page<TenantKey>)))]
async fn list_keys(
    app: State<App>,
    caller: BackEnd,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<TenantKey>>> {
    keys::list(&app.db, &caller, paging).await.map(Json)
}

/// Revoke a key
///
/// The tokens that it made end with it.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/keys/{key}", tag = "Access", responses((status = 204, description = "Done.")))]
async fn revoke_key(app: State<App>, caller: BackEnd, segments: Segments) -> Result<Removed> {
    keys::revoke(&app.db, &caller, segments.id("key")?).await.map(Removed::from)
}

/// Make a token for a browser
#[utoipa::path(post, path = "/v1/tenants/{tenant}/tokens", tag = "Access", request_body = NewToken,
    responses((status = 201, description = "The token.", body = Token)))]
async fn create_token(
    app: State<App>,
    caller: BackEnd,
    JsonBody(token): JsonBody<NewToken>,
) -> Result<(StatusCode, Json<Token>)> {
    Ok((StatusCode::CREATED, Json(app.access().issue_token(&caller, token).await?)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Whose {
    /// Only this user's tokens.
    subject: Option<String>,
}

/// End every token and link issued so far
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/tokens", tag = "Access", params(Whose), responses((status = 204, description = "Done.")))]
async fn revoke_tokens(
    app: State<App>,
    caller: BackEnd,
    Query(Whose { subject }): Query<Whose>,
) -> Result<Removed> {
    app.access().revoke_tokens(&caller, subject).await.map(Removed::from)
}

/// Read what this credential allows
#[utoipa::path(get, path = "/v1/tenants/{tenant}/caller", tag = "Access",
    responses((status = 200, description = "The caller.", body = CallerView)))]
async fn get_caller(caller: Caller) -> Json<CallerView> {
    Json(caller.view())
}
