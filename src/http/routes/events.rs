use super::prelude::*;
use crate::access::{Admin, Caller};
use crate::feed::{EventPage, EventQuery, Reader};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_events)).routes(routes!(list_all_events))
}

/// Read a tenant's events
///
/// A reader that follows `next` misses none and sees none twice. A token sees the changes inside its scope.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/events", tag = "Events", params(EventQuery),
    responses((status = 200, description = "The events.", body = EventPage)))]
async fn list_events(
    app: State<App>,
    caller: Caller,
    Query(query): Query<EventQuery>,
) -> Result<Json<EventPage>> {
    app.feed.read(Reader::of_tenant(caller)?, query).await.map(Json)
}

/// Read the events of all tenants
#[utoipa::path(get, path = "/v1/events", tag = "Events", params(EventQuery),
    responses((status = 200, description = "The events.", body = EventPage)))]
async fn list_all_events(
    app: State<App>,
    admin: Admin,
    Query(query): Query<EventQuery>,
) -> Result<Json<EventPage>> {
    app.feed.read(Reader::of_all(&admin), query).await.map(Json)
}
