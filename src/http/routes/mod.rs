//! The routes, a file per resource. A handler's doc comment is its text in the OpenAPI document.

mod admin;
mod areas;
mod bin;
mod credentials;
mod entries;
mod events;
mod file_links;
mod files;
mod health;
mod holds;
mod links;
mod locks;
mod prepared;
mod record_files;
mod record_types;
mod records;
mod settings;
mod shares;
mod tenants;
mod thumbnails;
mod uploads;
mod versions;
mod visits;
mod webhooks;

use utoipa_axum::router::OpenApiRouter;

use super::App;

/// Everything under `/v1`. The guard stands before all of it.
pub(super) fn guarded() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .merge(records::routes())
        .merge(record_files::routes())
        .merge(record_types::routes())
        .merge(areas::routes())
        .merge(entries::routes())
        .merge(versions::routes())
        .merge(bin::routes())
        .merge(locks::routes())
        .merge(uploads::routes())
        .merge(prepared::routes())
        .merge(links::routes())
        .merge(file_links::routes())
        .merge(thumbnails::routes())
        .merge(tenants::routes())
        .merge(credentials::routes())
        .merge(shares::routes())
        .merge(holds::routes())
        .merge(files::routes())
        .merge(events::routes())
        .merge(webhooks::routes())
        .merge(settings::routes())
        .merge(admin::routes())
}

/// What a probe, a scraper, a tus client or a visitor asks for without a credential.
pub(super) fn open() -> OpenApiRouter<App> {
    health::routes().merge(uploads::open_routes()).merge(visits::routes())
}

/// What nearly every file here needs.
mod prelude {
    pub use axum::Json;
    pub use axum::extract::State;
    pub use axum::http::StatusCode;
    pub use axum::response::Response;
    pub use utoipa_axum::router::OpenApiRouter;
    pub use utoipa_axum::routes;

    pub(super) use crate::error::Result;
    pub(super) use crate::http::App;
    pub(super) use crate::http::extract::{JsonBody, Query, Repeatable, Segments};
    pub(super) use crate::http::reply::{Permanence, Removed, written};
    pub(super) use crate::page::{Items, Page, Paging};
}
