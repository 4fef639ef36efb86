use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use super::prelude::*;
use crate::db::params;

use crate::maintenance::status;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(alive)).routes(routes!(ready)).routes(routes!(metrics))
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "Operations", responses((status = 200, description = "It is.", body = String)))]
async fn alive() -> &'static str {
    "ok\n"
}

/// Whether the database and the store answer
#[utoipa::path(get, path = "/readyz", tag = "Operations", responses((status = 200, description = "Both do. The body starts with `degraded` while the store can be read but fails other requests, as when it is full.", body = String)))]
async fn ready(app: State<App>) -> Result<&'static str> {
    // It locks no row, but a database that is read-only refuses it.
    let database =
        app.db.read(|tx| tx.exists("SELECT 1 FROM attache_migrations LIMIT 0 FOR SHARE", params![]));
    tokio::try_join!(database, app.files.require_store())?;
    // Replicas share their store. If a full one took them all out of service, downloads would stop too.
    Ok(if app.files.store_is_failing() { "degraded: the store fails some requests\n" } else { "ok\n" })
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", tag = "Operations",
    responses((status = 200, description = "The metrics.", body = String, content_type = "application/openmetrics-text")))]
async fn metrics(app: State<App>) -> Result<Response> {
    let status = app.db.snapshot(status::of_deployment).await.ok();
    let text = app.metrics().render(status.as_ref())?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response())
}
