//! Before every route under `/v1`: the tenant's turn, a credential, and the limits.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::middleware::Next;
use axum::response::Response;
use http_body_util::BodyExt;
use percent_encoding::percent_decode_str;

use super::headers::{bearer, header_text};
use super::{App, conditions, operations};
use crate::access::Principal;
use crate::access::limits::Transfer;
use crate::error::{Code, Result};
use crate::turns::Whose;

/// However busy a tenant is, an operator can look at it, change its limits and erase it.
const NEVER_LIMITED: [&str; 2] = ["/v1/tenants/{tenant}", "/v1/tenants/{tenant}/settings"];

pub(super) async fn guard(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    let segment = request.uri().path().strip_prefix("/v1/tenants/").and_then(|rest| rest.split('/').next());
    let tenant = percent_decode_str(segment.unwrap_or_default()).decode_utf8_lossy().into_owned();
    Whose::named(&tenant).does(admit(app, tenant, request, next)).await
}

async fn admit(app: App, tenant: String, request: Request, next: Next) -> Result<Response> {
    let (url, is_safe) =
        (request.uri().path_and_query().map_or("", |url| url.as_str()), request.method().is_safe());
    let by_link = if is_safe { app.access().authenticate_link(url).await? } else { None };
    let principal = match by_link {
        Some(principal) => principal,
        None => by_header(&app, request.headers()).await?,
    };

    let operation = app.0.operations.of(&request);
    let is_free = tenant.is_empty()
        || principal.admin().is_ok() && NEVER_LIMITED.contains(&operations::route(&request));
    let is_transfer = operation.is_some_and(|operation| operation.is_transfer);
    let transfer =
        if is_free { None } else { app.limits.admit(&principal, &tenant, is_transfer, app.db.now())? };

    let ignored = operation
        .zip(request.uri().query().filter(|_| is_safe))
        .and_then(|(known, query)| known.ignored_in(query));
    let mut request = operations::check(operation, request, app.config.idle_timeout).await?;
    conditions::spare_what_exists(&request)?;
    request.extensions_mut().insert(principal);
    let mut response = next.run(request).await;
    response.headers_mut().extend(ignored.map(|names| (operations::IGNORED, names)));
    Ok(until_sent(response, transfer.filter(|_| is_safe)))
}

/// A download lasts until its last byte has been sent.
pub(super) fn until_sent(response: Response, transfer: Option<Transfer>) -> Response {
    let Some(transfer) = transfer else { return response };
    response.map(|body| Body::new(body.map_err(move |error| (&transfer, error).1)))
}

async fn by_header(app: &App, headers: &HeaderMap) -> Result<Principal> {
    let secret = bearer(headers)
        .ok_or_else(|| Code::Unauthorized.because("Send `Authorization: Bearer` with a key or a token."))?;
    app.access().authenticate(secret, header_text(headers, "Attache-Subject")?.map(str::to_owned)).await
}
