//! Each route is declared for a tenant, and serves the deployment's webhooks as well.

use utoipa_axum::router::UtoipaMethodRouter;

use super::prelude::*;
use crate::webhooks::{NewWebhook, Replay, Replayed, Subscriber, Trial, WebhookChange, WebhookView};

pub(super) fn routes() -> OpenApiRouter<App> {
    let all = [
        routes!(create_webhook, list_webhooks),
        routes!(get_webhook, change_webhook, delete_webhook),
        routes!(test_webhook),
        routes!(replay_webhook),
        routes!(rotate_webhook_secret),
    ];
    all.into_iter().fold(OpenApiRouter::new(), |router, route| {
        router.routes(for_deployment(route.clone())).routes(route)
    })
}

fn for_deployment((schemas, mut paths, router): UtoipaMethodRouter<App>) -> UtoipaMethodRouter<App> {
    for (path, mut item) in std::mem::take(&mut paths.paths) {
        for operation in
            [&mut item.get, &mut item.post, &mut item.patch, &mut item.delete].into_iter().flatten()
        {
            operation.operation_id =
                operation.operation_id.as_ref().map(|id| id.replace("webhook", "deployment_webhook"));
            operation.summary =
                operation.summary.as_ref().map(|summary| format!("{summary} (all tenants, admin key)"));
        }
        paths.paths.insert(path.replace("/tenants/{tenant}", ""), item);
    }
    (schemas, paths, router)
}

/// Make a webhook
///
/// Every event from now on is posted to the URL at least once, signed as Standard Webhooks says.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/webhooks", tag = "Webhooks", request_body = NewWebhook,
    responses((status = 201, description = "The webhook, with its secret this once.", body = WebhookView)))]
async fn create_webhook(
    app: State<App>,
    by: Subscriber,
    JsonBody(new): JsonBody<NewWebhook>,
) -> Result<(StatusCode, Json<WebhookView>)> {
    Ok((StatusCode::CREATED, Json(app.webhooks.create(by, new).await?)))
}

/// List webhooks
#[utoipa::path(get, path = "/v1/tenants/{tenant}/webhooks", tag = "Webhooks", params(Paging),
    responses((status = 200, description = "The webhooks.", body = Page<WebhookView>)))]
async fn list_webhooks(
    app: State<App>,
    by: Subscriber,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<WebhookView>>> {
    app.webhooks.list(by, paging).await.map(Json)
}

/// Read a webhook's backlog, last success and last error
#[utoipa::path(get, path = "/v1/tenants/{tenant}/webhooks/{webhook}", tag = "Webhooks",
    responses((status = 200, description = "The webhook.", body = WebhookView)))]
async fn get_webhook(app: State<App>, by: Subscriber, segments: Segments) -> Result<Json<WebhookView>> {
    app.webhooks.get(by, segments.id("webhook")?).await.map(Json)
}

/// Change a webhook, or switch it off or on
#[utoipa::path(patch, path = "/v1/tenants/{tenant}/webhooks/{webhook}", tag = "Webhooks", request_body = WebhookChange,
    responses((status = 200, description = "The webhook.", body = WebhookView)))]
async fn change_webhook(
    app: State<App>,
    by: Subscriber,
    segments: Segments,
    JsonBody(change): JsonBody<WebhookChange>,
) -> Result<Json<WebhookView>> {
    app.webhooks.change(by, segments.id("webhook")?, change).await.map(Json)
}

/// Delete a webhook and its backlog
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/webhooks/{webhook}", tag = "Webhooks",
    responses((status = 204, description = "Done.")))]
async fn delete_webhook(app: State<App>, by: Subscriber, segments: Segments) -> Result<Removed> {
    app.webhooks.delete(by, segments.id("webhook")?).await.map(Removed::from)
}

/// Send a sample event now
#[utoipa::path(post, path = "/v1/tenants/{tenant}/webhooks/{webhook}/test", tag = "Webhooks",
    responses((status = 200, description = "How it went.", body = Trial)))]
async fn test_webhook(app: State<App>, by: Subscriber, segments: Segments) -> Result<Json<Trial>> {
    app.webhooks.test(by, segments.id("webhook")?).await.map(Json)
}

/// Send again what failed, or everything after a cursor
#[utoipa::path(post, path = "/v1/tenants/{tenant}/webhooks/{webhook}/replay", tag = "Webhooks", request_body = Replay,
    responses((status = 202, description = "How many events are queued.", body = Replayed)))]
async fn replay_webhook(
    app: State<App>,
    by: Subscriber,
    segments: Segments,
    JsonBody(replay): JsonBody<Replay>,
) -> Result<(StatusCode, Json<Replayed>)> {
    Ok((StatusCode::ACCEPTED, Json(app.webhooks.replay(by, segments.id("webhook")?, replay).await?)))
}

/// Give a webhook a new secret
///
/// The old one signs as well for a day.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/webhooks/{webhook}/secret", tag = "Webhooks",
    responses((status = 200, description = "The webhook, with its secret this once.", body = WebhookView)))]
async fn rotate_webhook_secret(
    app: State<App>,
    by: Subscriber,
    segments: Segments,
) -> Result<Json<WebhookView>> {
    app.webhooks.rotate_secret(by, segments.id("webhook")?).await.map(Json)
}
