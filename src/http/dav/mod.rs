//! WebDAV (RFC 4918, classes 1 and 2): `/dav/{tenant}/{area}/` is an area as a drive.

mod address;
mod content;
mod if_header;
mod if_syntax;
mod lock;
mod markup;
mod propfind;
mod proppatch;
mod refusal;
mod sign_in;
mod xml;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;

use self::address::Address;
use super::body::BodyReader;
use super::headers::header_text;
use super::{App, conditions, guard};
use crate::access::Intent;
use crate::areas::Area;
use crate::areas::drive::{Conditions, Outcome, Target, Transfer};
use crate::error::{Code, Error, Result};
use crate::turns::Whose;

pub(super) const METHODS: [&str; 12] = [
    "OPTIONS",
    "GET",
    "HEAD",
    "PUT",
    "DELETE",
    "PROPFIND",
    "PROPPATCH",
    "MKCOL",
    "COPY",
    "MOVE",
    "LOCK",
    "UNLOCK",
];

/// A request, with all that its headers say of where and for whom.
struct Call {
    app: App,
    address: Address,
    target: Target,
    request: Request,
}

pub(super) fn routes() -> Router<App> {
    Router::new().route("/dav", any(serve)).route("/dav/", any(serve)).route("/dav/{*path}", any(serve))
}

/// Explorer asks the server's root too, before it has a password to send.
pub(super) async fn options() -> Response {
    ([("dav", "1, 2"), ("ms-author-via", "DAV")], [(header::ALLOW, METHODS.join(", "))]).into_response()
}

async fn serve(State(app): State<App>, request: Request) -> Response {
    let base_url = app.config.public_url.as_deref().unwrap_or_default();
    let answer = match (request.method().as_str(), Address::parse(base_url, request.uri().path())) {
        ("OPTIONS", _) => Ok(options().await),
        (_, Ok(Some(address))) => Whose::named(&address.tenant).does(admit(app, address, request)).await,
        ("PROPFIND", Ok(None)) => {
            Ok(propfind::above_drives(&address::href_of(base_url, request.uri().path())))
        }
        (_, other) => other.and(Err(Code::NotFound.because("A drive's address is /dav/{tenant}/{area}/."))),
    };
    answer.unwrap_or_else(refusal::render)
}

async fn admit(app: App, address: Address, request: Request) -> Result<Response> {
    let (method, headers) = (request.method().clone(), request.headers());
    let principal = sign_in::principal(&app, headers).await?;
    let transfer = app.limits.admit(
        &principal,
        &address.tenant,
        matches!(method.as_str(), "GET" | "PUT"),
        app.db.now(),
    )?;
    let intent = match method.as_str() {
        "GET" | "HEAD" | "PROPFIND" => Intent::Read,
        "PUT" | "MKCOL" | "LOCK" => Intent::Write,
        _ => Intent::Remove,
    };
    let area = Area {
        caller: app.access().enter(principal, &address.tenant, intent).await?,
        name: address.area.clone(),
    };
    let path =
        address.path().map_err(|error| if intent == Intent::Write { error } else { Error::not_found() })?;
    let conditions = Conditions {
        tags: conditions::read(headers)?,
        unmodified_since: header_text(headers, "If-Unmodified-Since")?.and_then(content::date),
        expectations: if_header::read(headers, &address)?,
    };
    let call =
        Call { app, address, target: Target { area, path, conditions: Arc::new(conditions) }, request };
    match method.as_str() {
        "GET" | "HEAD" => Ok(guard::until_sent(content::get(call).await?, transfer)),
        "PUT" => content::put(call).await,
        "PROPFIND" => propfind::answer(call).await,
        "PROPPATCH" => proppatch::answer(call).await,
        "MKCOL" => make_folder(call).await,
        "DELETE" => {
            call.app.areas.delete_at(call.target).await.map(|()| StatusCode::NO_CONTENT.into_response())
        }
        "COPY" | "MOVE" => copy_or_move(call).await,
        "LOCK" => lock::lock(call).await,
        "UNLOCK" => lock::unlock(call).await,
        _ => Err(Code::MethodNotAllowed.because("A drive does not take this method. See Allow.")),
    }
}

async fn make_folder(Call { app, target, request, .. }: Call) -> Result<Response> {
    if BodyReader::new(request, app.config.idle_timeout)?.chunk().await?.is_some() {
        return Err(Code::WrongContentType.because("MKCOL takes no body."));
    }
    app.areas.make_folder_at(target).await.map(|()| StatusCode::CREATED.into_response())
}

async fn copy_or_move(Call { app, address, target, request }: Call) -> Result<Response> {
    let headers = request.headers();
    let malformed = |name, detail: &str| Code::Malformed.because(format!("{name} {detail}.")).at(name);
    let destination =
        header_text(headers, "Destination")?.ok_or_else(|| malformed("Destination", "is missing"))?;
    // One answer for every other tenant and area, whether or not it exists.
    let elsewhere = || Code::Forbidden.because("The destination is outside this drive.").at("Destination");
    let to = address.on_same_drive(destination)?.ok_or_else(elsewhere)?.path()?;
    let overwrites = match header_text(headers, "Overwrite")? {
        None | Some("T" | "t") => true,
        Some("F" | "f") => false,
        Some(_) => return Err(malformed("Overwrite", "is T or F")),
    };
    let transfer = Transfer { from: target, to, overwrites };
    let outcome = match request.method().as_str() {
        "COPY" => app.areas.copy_at(transfer, depth(headers)? != Some(0)).await,
        _ => app.areas.move_at(transfer).await,
    };
    Ok(status_of(outcome?).into_response())
}

/// `None` for infinity, which it is by default.
fn depth(headers: &HeaderMap) -> Result<Option<u8>> {
    match header_text(headers, "Depth")? {
        Some("0") => Ok(Some(0)),
        Some("1") => Ok(Some(1)),
        Some(other) if !other.eq_ignore_ascii_case("infinity") => {
            Err(Code::Malformed.because("Depth is 0, 1 or infinity.").at("Depth"))
        }
        _ => Ok(None),
    }
}

fn status_of(outcome: Outcome) -> StatusCode {
    if outcome == Outcome::Created { StatusCode::CREATED } else { StatusCode::NO_CONTENT }
}
