use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::prelude::*;
use crate::access::{Admin, BackEnd};

use crate::areas::{WouldGo, forecast};
use crate::db::ReadTx;
use crate::files::usage::{self, OverQuota};
use crate::settings::{DEPLOYMENT, SettingView, Settings};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Rehearsal {
    /// Change nothing, and say what these values would do: in `would_go` what the next daily purge would
    /// take, and in `over_quota` who could add no more.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, ToSchema)]
struct Changed {
    items: Vec<SettingView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    would_go: Option<WouldGo>,
    /// The largest ten of the tenants that store more than the quota would allow.
    #[serde(skip_serializing_if = "Option::is_none")]
    over_quota: Option<Vec<OverQuota>>,
}

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_settings, change_settings))
        .routes(routes!(get_tenant_settings, change_tenant_settings))
}

/// Read the deployment's settings
#[utoipa::path(get, path = "/v1/settings", tag = "Settings", responses((status = 200, description = "The settings.", body = Items<SettingView>)))]
async fn get_settings(app: State<App>, _: Admin) -> Result<Json<Items<SettingView>>> {
    render(&app, DEPLOYMENT).await
}

/// Change the deployment's settings
///
/// Checks only the keys present, and applies all or none. `null` resets a key.
#[utoipa::path(patch, path = "/v1/settings", tag = "Settings", params(Rehearsal), request_body = Object,
    responses((status = 200, description = "The settings.", body = Changed)))]
async fn change_settings(
    app: State<App>,
    admin: Admin,
    Query(rehearsal): Query<Rehearsal>,
    JsonBody(changes): JsonBody<Map<String, Value>>,
) -> Result<Json<Changed>> {
    change(&app, &admin, DEPLOYMENT, rehearsal, changes).await
}

/// Read a tenant's settings
#[utoipa::path(get, path = "/v1/tenants/{tenant}/settings", tag = "Settings",
    responses((status = 200, description = "The settings.", body = Items<SettingView>)))]
async fn get_tenant_settings(app: State<App>, caller: BackEnd) -> Result<Json<Items<SettingView>>> {
    render(&app, caller.tenant()).await
}

/// Change a tenant's settings
///
/// Needs the admin key. `null` returns a key to the deployment's value.
#[utoipa::path(patch, path = "/v1/tenants/{tenant}/settings", tag = "Settings", params(Rehearsal), request_body = Object,
    responses((status = 200, description = "The settings.", body = Changed)))]
async fn change_tenant_settings(
    app: State<App>,
    admin: Admin,
    caller: BackEnd,
    Query(rehearsal): Query<Rehearsal>,
    JsonBody(changes): JsonBody<Map<String, Value>>,
) -> Result<Json<Changed>> {
    change(&app, &admin, caller.tenant(), rehearsal, changes).await
}

async fn render(app: &App, tenant: Uuid) -> Result<Json<Items<SettingView>>> {
    let settings = app.db.read(move |tx| Settings::load(tx, tenant)).await?;
    Ok(Json(Items { items: app.settings.render(&settings, tenant) }))
}

async fn change(
    app: &App,
    admin: &Admin,
    tenant: Uuid,
    Rehearsal { dry_run }: Rehearsal,
    changes: Map<String, Value>,
) -> Result<Json<Changed>> {
    if !dry_run {
        app.change_settings(admin, tenant, changes).await?;
        return Ok(Json(Changed {
            items: render(app, tenant).await?.0.items,
            would_go: None,
            over_quota: None,
        }));
    }
    let registry = app.settings.clone();
    let rehearse = move |tx: &ReadTx<'_>| {
        let settings = registry.try_out(tx, tenant, &changes)?;
        Ok(Changed {
            items: registry.render(&settings, tenant),
            would_go: Some(forecast(tx, tenant, &settings)?),
            over_quota: Some(usage::past_quota(tx, tenant, &settings)?),
        })
    };
    app.db.snapshot(rehearse).await.map(Json)
}
