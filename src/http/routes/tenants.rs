use super::prelude::*;
use crate::access::{Admin, Principal};
use crate::db::ReadTx;
use crate::error::Error;
use crate::maintenance::status::{self, TenantStatus};
use crate::tenants;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_tenants)).routes(routes!(get_tenant, erase_tenant))
}

/// List tenants
#[utoipa::path(get, path = "/v1/tenants", tag = "Tenants", params(Paging),
    responses((status = 200, description = "The tenants.", body = Page<TenantStatus>)))]
async fn list_tenants(
    app: State<App>,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<TenantStatus>>> {
    app.db
        .read(move |tx| tenants::list(tx, &paging)?.try_map(|tenant| status::of_tenant(tx, tenant)))
        .await
        .map(Json)
}

/// Read a tenant's usage and quota
///
/// While it is being erased this shows the progress, and afterwards 404.
#[utoipa::path(get, path = "/v1/tenants/{tenant}", tag = "Tenants",
    responses((status = 200, description = "The tenant.", body = TenantStatus)))]
async fn get_tenant(app: State<App>, principal: Principal, segments: Segments) -> Result<Json<TenantStatus>> {
    let name = segments.text("tenant")?;
    principal.require_key_for(&name)?;
    let describe = move |tx: &ReadTx<'_>| {
        status::of_tenant(tx, tenants::find(tx, &name)?.filter(|it| !it.unused).ok_or_else(Error::not_found)?)
    };
    app.db.read(describe).await.map(Json)
}

/// Erase a tenant
///
/// Hides everything of it and ends its credentials at once, then erases its files. It cannot be undone.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}", tag = "Tenants", responses((status = 202, description = "The erasure has begun.")))]
async fn erase_tenant(app: State<App>, admin: Admin, segments: Segments) -> Result<StatusCode> {
    app.erase_tenant(&admin, segments.text("tenant")?).await.map(|()| StatusCode::ACCEPTED)
}
