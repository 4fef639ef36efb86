use serde::Deserialize;
use utoipa::IntoParams;

use super::prelude::*;
use crate::access::{Admin, Principal};
use crate::db::ReadTx;
use crate::error::Error;
use crate::maintenance::status::{self, TenantStatus};
use crate::tenants;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_tenants)).routes(routes!(get_tenant, erase_tenant))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Search {
    /// Only those with this in their names, whatever the case and the accents. A page looks at 10,000
    /// names, so it can be empty although another follows.
    q: Option<String>,
}

/// List tenants
#[utoipa::path(get, path = "/v1/tenants", tag = "Tenants", params(Search, Paging),
    responses((status = 200, description = "The tenants.", body = Page<TenantStatus>)))]
async fn list_tenants(
    app: State<App>,
    _: Admin,
    Query(Search { q }): Query<Search>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<TenantStatus>>> {
    let list = move |tx: &ReadTx<'_>| {
        let found = q.map_or_else(|| tenants::list(tx, &paging), |text| tenants::search(tx, &text, &paging));
        found?.try_map(|tenant| status::of_tenant(tx, tenant))
    };
    app.db.read(list).await.map(Json)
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
