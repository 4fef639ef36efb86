use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::prelude::*;
use crate::access::Admin;
use crate::areas::retention::PurgeReport;
use crate::files;
use crate::files::catalog::{self, DeadLetter};
use crate::files::reconcile::{Options, ReconcileReport};
use crate::maintenance::cleanup::CleanupReport;
use crate::maintenance::status::{self, Status};
use crate::webhooks::upkeep::{self, Resumed};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_status))
        .routes(routes!(run_cleanup))
        .routes(routes!(purge_bin))
        .routes(routes!(run_reconcile))
        .routes(routes!(list_dead_letters))
        .routes(routes!(retry_dead_letter))
        .routes(routes!(resume_webhooks))
}

#[derive(Serialize, ToSchema)]
struct ServerStatus {
    #[serde(flatten)]
    status: Status,
    /// What leads a command such as `attache verify` to this deployment, on the server that answers.
    command_options: String,
}

/// Read the deployment's status
#[utoipa::path(get, path = "/v1/admin/status", tag = "Operations", responses((status = 200, description = "The status.", body = ServerStatus)))]
async fn get_status(app: State<App>, _: Admin) -> Result<Json<ServerStatus>> {
    let status = app.db.snapshot(status::of_deployment).await?;
    Ok(Json(ServerStatus { status, command_options: app.config.command_options() }))
}

/// Run a round of cleanup now
#[utoipa::path(post, path = "/v1/admin/cleanup", tag = "Operations", responses((status = 200, description = "What it did.", body = CleanupReport)))]
async fn run_cleanup(app: State<App>, _: Admin) -> Result<Json<CleanupReport>> {
    app.cleanup().await.map(Json)
}

/// Purge what has been in a bin for long enough, now
#[utoipa::path(post, path = "/v1/admin/purge-bin", tag = "Operations",
    responses((status = 200, description = "What it did.", body = PurgeReport)))]
async fn purge_bin(app: State<App>, _: Admin) -> Result<Json<PurgeReport>> {
    app.purge_bin().await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Rehearsal {
    /// Count what would be done, and change nothing.
    #[serde(default)]
    dry_run: bool,
}

/// Reconcile the store with the database now
#[utoipa::path(post, path = "/v1/admin/reconcile", tag = "Operations", params(Rehearsal),
    responses((status = 200, description = "What it found.", body = ReconcileReport)))]
async fn run_reconcile(
    app: State<App>,
    _: Admin,
    Query(Rehearsal { dry_run }): Query<Rehearsal>,
) -> Result<Json<ReconcileReport>> {
    app.reconcile(Options { alone: false, dry_run }, &mut |_, _, _| {}).await.map(Json)
}

/// List the files that cleanup has given up on
#[utoipa::path(get, path = "/v1/admin/dead-letters", tag = "Operations", params(Paging),
    responses((status = 200, description = "The dead letters.", body = Page<DeadLetter>)))]
async fn list_dead_letters(
    app: State<App>,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<DeadLetter>>> {
    app.db.read(move |tx| catalog::dead_letters(tx, &paging)).await.map(Json)
}

/// Put a dead letter back in the queue
#[utoipa::path(post, path = "/v1/admin/dead-letters/{file}/retry", tag = "Operations",
    responses((status = 202, description = "The next round of cleanup tries it again.")))]
async fn retry_dead_letter(app: State<App>, _: Admin, segments: Segments) -> Result<StatusCode> {
    app.db
        .write(move |tx| files::retry_dead_letter(tx, segments.id("file")?))
        .await
        .map(|()| StatusCode::ACCEPTED)
}

/// Let the webhooks of a restored backup send
#[utoipa::path(post, path = "/v1/admin/resume-webhooks", tag = "Operations",
    responses((status = 200, description = "What it did.", body = Resumed)))]
async fn resume_webhooks(app: State<App>, _: Admin) -> Result<Json<Resumed>> {
    app.db.write(upkeep::resume_all).await.map(Json)
}
