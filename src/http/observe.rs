//! Around every request: an id, a task that outlives the client, one log line, and the metrics.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tracing::Instrument;

use super::App;
use crate::blocking;
use crate::error::{Code, Error};

pub(super) const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
/// The target of each request's line.
pub(crate) const REQUEST_LOG: &str = module_path!();
const MAX_HEADER_BYTES: usize = 64 * 1024;

pub(super) async fn observe(State(app): State<App>, request: Request, next: Next) -> Response {
    let (started, method) = (Instant::now(), request.method().clone());
    // The route's pattern and never the URL, which can hold a file name.
    let route = request.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str).to_owned();
    let id = request_id(&request);
    let span = tracing::info_span!("request", id);

    let mut response = if header_bytes(&request) > MAX_HEADER_BYTES {
        Code::HeadersTooLarge
            .because(format!("The URL and headers are longer than {MAX_HEADER_BYTES} bytes."))
            .into_response()
    } else if method.is_safe() || method == "PROPFIND" {
        next.run(request).instrument(span.clone()).await
    } else {
        // A handler is dropped when its client leaves. A change has to run to its end.
        let change = blocking::own_thread_if_alone(next.run(request).instrument(span.clone()));
        let outcome = app.tasks.spawn(change).await;
        outcome.unwrap_or_else(|error| Err(error.into())).into_response()
    };

    let (status, elapsed) = (response.status().as_u16(), started.elapsed());
    let (ms, error) = (elapsed.as_micros() as f64 / 1000.0, response.extensions().get::<Error>());
    let code = error.map(|error| error.code.name());
    span.in_scope(|| match error {
        // Only a 5xx is certain to have no user's text in its detail.
        Some(error) if status >= 500 && error.code != Code::QuotaExceeded => {
            tracing::error!(%method, route, status, ms, code, cause = %error)
        }
        _ if matches!(route.as_str(), "/healthz" | "/readyz" | "/metrics") => {
            tracing::debug!(%method, route, status, ms)
        }
        _ => tracing::info!(%method, route, status, ms, code),
    });
    app.metrics().count_request(&method, route, status, elapsed);

    let headers = response.headers_mut();
    headers.extend(HeaderValue::try_from(id).map(|id| (REQUEST_ID, id)));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

/// The caller's own, if it looks like an id, so that one can follow a request across services.
fn request_id(request: &Request) -> String {
    let is_id = |id: &&str| {
        (1..=64).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_id);
    given.map_or_else(fresh_id, str::to_owned)
}

/// It is no secret, so it needs no call to the kernel for its random part.
fn fresh_id() -> String {
    let millis = jiff::Timestamp::now().as_millisecond().unsigned_abs();
    let random = std::array::from_fn(|_| fastrand::u8(..));
    uuid::Builder::from_unix_timestamp_millis(millis, &random).into_uuid().to_string()
}

fn header_bytes(request: &Request) -> usize {
    let url = request.uri().path_and_query().map_or(0, |url| url.as_str().len());
    url + request.headers().iter().map(|(name, value)| name.as_str().len() + value.len()).sum::<usize>()
}
