use serde_json::{Map, Value};
use uuid::Uuid;

use super::prelude::*;
use crate::access::{Admin, BackEnd};

use crate::settings::{DEPLOYMENT, SettingView};

type Rendered = Json<Items<SettingView>>;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_settings, change_settings))
        .routes(routes!(get_tenant_settings, change_tenant_settings))
}

/// Read the deployment's settings
#[utoipa::path(get, path = "/v1/settings", tag = "Settings", responses((status = 200, description = "The settings.", body = Items<SettingView>)))]
async fn get_settings(app: State<App>, _: Admin) -> Result<Rendered> {
    render(&app, DEPLOYMENT).await
}

/// Change the deployment's settings
///
/// Checks only the keys present, and applies all or none. `null` resets a key.
#[utoipa::path(patch, path = "/v1/settings", tag = "Settings", request_body = Object,
    responses((status = 200, description = "The settings.", body = Items<SettingView>)))]
async fn change_settings(
    app: State<App>,
    admin: Admin,
    JsonBody(changes): JsonBody<Map<String, Value>>,
) -> Result<Rendered> {
    app.change_settings(&admin, DEPLOYMENT, changes).await?;
    render(&app, DEPLOYMENT).await
}

/// Read a tenant's settings
#[utoipa::path(get, path = "/v1/tenants/{tenant}/settings", tag = "Settings",
    responses((status = 200, description = "The settings.", body = Items<SettingView>)))]
async fn get_tenant_settings(app: State<App>, caller: BackEnd) -> Result<Rendered> {
    render(&app, caller.tenant()).await
}

/// Change a tenant's settings
///
/// Needs the admin key. `null` returns a key to the deployment's value.
#[utoipa::path(patch, path = "/v1/tenants/{tenant}/settings", tag = "Settings", request_body = Object,
    responses((status = 200, description = "The settings.", body = Items<SettingView>)))]
async fn change_tenant_settings(
    app: State<App>,
    admin: Admin,
    caller: BackEnd,
    JsonBody(changes): JsonBody<Map<String, Value>>,
) -> Result<Rendered> {
    app.change_settings(&admin, caller.tenant(), changes).await?;
    render(&app, caller.tenant()).await
}

async fn render(app: &App, tenant: Uuid) -> Result<Rendered> {
    let registry = app.settings.clone();
    Ok(Json(Items { items: app.db.read(move |tx| registry.render(tx, tenant)).await? }))
}
