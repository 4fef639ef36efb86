//! The HTTP door: parse, call, render. No rule lives here.

mod body;
mod conditions;
mod content;
mod content_range;
mod dav;
mod digest;
mod extract;
mod form;
mod guard;
mod headers;
mod metrics;
mod observe;
mod openapi;
mod operations;
mod reply;
mod routes;
mod server;
mod sign_in;
mod tus;
mod tus_metadata;
mod upload;
mod web;

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderName, HeaderValue};
use axum::middleware::from_fn_with_state;
use axum::{Router, http::header};
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

pub(crate) use self::observe::REQUEST_LOG;
pub(crate) use self::server::serve;
use crate::access::Access;
use crate::app::{AdminKey, Attache};
use crate::error::{Code, Error, Result};

/// What every handler gets.
#[derive(Clone)]
struct App(Arc<Shared>);

struct Shared {
    attache: Attache,
    access: Access,
    metrics: metrics::Metrics,
    operations: operations::Operations,
    sign_in: sign_in::SignIn,
}

impl App {
    fn access(&self) -> &Access {
        &self.0.access
    }

    fn sign_in(&self) -> &sign_in::SignIn {
        &self.0.sign_in
    }

    fn metrics(&self) -> &metrics::Metrics {
        &self.0.metrics
    }
}

impl Deref for App {
    type Target = Attache;

    fn deref(&self) -> &Attache {
        &self.0.attache
    }
}

pub(crate) async fn router(attache: Attache, admin_key: &AdminKey) -> Result<Router> {
    let (guarded, mut document) = routes::guarded().split_for_parts();
    let (open, open_document) = routes::open().split_for_parts();
    document.merge(open_document);
    let document = openapi::complete(document)?;

    let base_url = attache.config.public_url.clone().unwrap_or_default();
    let app = App(Arc::new(Shared {
        access: Access::open(attache.db.clone(), &admin_key.secret, base_url, crate::areas::locate).await?,
        metrics: metrics::Metrics::new(&attache),
        operations: operations::Operations::from_document(&document),
        sign_in: sign_in::SignIn::new(
            admin_key.fresh.as_ref().map(|fresh| &*fresh.sign_in_code),
            &admin_key.secret,
            attache.db.now(),
        ),
        attache,
    }));
    let router = guarded
        .route_layer(from_fn_with_state(app.clone(), guard::guard))
        .merge(open)
        .merge(openapi::routes(document))
        .merge(web::routes())
        .fallback(async || Error::not_found())
        .method_not_allowed_fallback(async || {
            Code::MethodNotAllowed.because("This route does not take this method. See Allow.")
        })
        .layer(from_fn_with_state(app.clone(), observe::observe))
        .with_state(app.clone());
    let router = if app.config.cors_origins.is_empty() {
        router
    } else {
        router.layer(cors(&app.config.cors_origins))
    };
    // Outside CORS, which would answer a drive's OPTIONS itself.
    let drives = dav::routes().layer(from_fn_with_state(app.clone(), observe::observe)).with_state(app);
    Ok(router.clone().layer(from_fn_with_state(router, tus::announce)).merge(drives))
}

/// Credentials travel in a header and never in cookies, so none is allowed across origins.
fn cors(origins: &[String]) -> CorsLayer {
    let exposed = [
        header::ETAG,
        header::CONTENT_DISPOSITION,
        header::CONTENT_RANGE,
        header::ACCEPT_RANGES,
        header::RETRY_AFTER,
    ];
    CorsLayer::new()
        .allow_origin(AllowOrigin::list(
            origins.iter().filter_map(|origin| HeaderValue::from_str(origin).ok()),
        ))
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(
            exposed
                .into_iter()
                .chain([observe::REQUEST_ID, operations::IGNORED, reply::WARNING])
                .chain(tus::HEADERS.map(HeaderName::from_static))
                .collect::<Vec<HeaderName>>(),
        )
        .max_age(Duration::from_secs(3600))
}
