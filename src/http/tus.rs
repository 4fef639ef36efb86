//! tus 1.0 and the extensions in `EXTENSIONS`: its headers, and nothing else.

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use jiff::fmt::rfc2822::DateTimePrinter;
use uuid::Uuid;

use super::body::BodyReader;
use super::headers::header_text;
use super::{App, tus_metadata};
use crate::access::Caller;
use crate::error::{Code, Error, Result};
use crate::files::Slot;
use crate::media::FileName;
use crate::uploads::{Addition, NewUpload, PARTIAL, Progress};

const VERSION: &str = "1.0.0";
const EXTENSIONS: &str =
    "creation,creation-with-upload,creation-defer-length,expiration,termination,concatenation";
const BYTES: &str = "application/offset+octet-stream";
const A_SIZE: &str = "a whole number of bytes";
pub(super) const HEADERS: [&str; 9] = [
    "location",
    "tus-resumable",
    "tus-version",
    "tus-extension",
    "upload-offset",
    "upload-length",
    "upload-defer-length",
    "upload-concat",
    "upload-expires",
];

pub(super) fn is_spoken(headers: &HeaderMap) -> bool {
    headers.contains_key("tus-resumable")
}

/// Outside everything else, because refusals and preflights must name the version too.
pub(super) async fn announce(State(router): State<Router>, request: Request, next: Next) -> Response {
    let asks = request.method() == Method::OPTIONS && request.uri().path().ends_with("/uploads");
    let version = request.headers().get("tus-resumable").cloned();
    let mut response = match &version {
        Some(version) if version != VERSION && !asks => {
            Code::Stale.because(format!("Only tus {VERSION} is spoken here.")).into_response()
        }
        Some(_) if let Some(method) = meant_method(&request) => {
            reroute(router, request, method).await.into_response()
        }
        _ => next.run(request).await,
    };
    if asks || version.is_some() {
        let headers = [("tus-resumable", VERSION), ("tus-version", VERSION), ("tus-extension", EXTENSIONS)];
        response.headers_mut().extend(
            headers.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))),
        );
    }
    response
}

/// For clients that cannot send every method. Only an upload's routes take notice, so that the header
/// gets nothing else past a proxy that goes by methods.
fn meant_method(request: &Request) -> Option<HeaderValue> {
    let route = request.extensions().get::<MatchedPath>()?.as_str();
    let is_upload = route.trim_end_matches("/{upload}").ends_with("/{tenant}/uploads");
    request.headers().get("x-http-method-override").filter(|_| is_upload).cloned()
}

/// The handler was chosen by the method that was sent, so the request is routed afresh.
async fn reroute(router: Router, mut request: Request, method: HeaderValue) -> Result<Response> {
    *request.method_mut() = Method::from_bytes(method.as_bytes())
        .map_err(|_| malformed("X-HTTP-Method-Override", "the name of a method"))?;
    request.extensions_mut().clear();
    let Ok(mut response) = TowerToHyperService::new(router).call(request).await;
    if method == "HEAD" {
        // The client would wait for a body of that length.
        response.headers_mut().remove(header::CONTENT_LENGTH);
    }
    Ok(response)
}

pub(super) async fn create(
    app: &App,
    caller: Caller,
    slot: Slot,
    name: Option<String>,
    request: Request,
) -> Result<Response> {
    let headers = request.headers();
    let name = match name {
        Some(name) => FileName::uploaded(&name)?,
        None => tus_metadata::file_name(header_text(headers, "Upload-Metadata")?.unwrap_or_default())?,
    };
    let concatenation = header_text(headers, "Upload-Concat")?;
    let parts = concatenation.filter(|it| *it != PARTIAL).map(parts).transpose()?;
    let new = NewUpload { name, slot, concatenation: concatenation.map(str::to_owned) };
    let progress = match parts {
        Some(parts) => concatenate(app, caller.clone(), new, parts, request).await?,
        None => begin(app, caller.clone(), new, request).await?,
    };
    // Without --public-url it is relative, which is right behind any proxy that keeps the path.
    let location = format!("{}/uploads/{}", caller.tenant_url(), progress.id);
    Ok(([("location", location)], describe(StatusCode::CREATED, progress)?).into_response())
}

async fn begin(app: &App, caller: Caller, new: NewUpload, request: Request) -> Result<Progress> {
    let length = number(request.headers(), "Upload-Length")?;
    if length.is_none() && header_text(request.headers(), "Upload-Defer-Length")? != Some("1") {
        return Err(malformed("Upload-Length", "a whole number of bytes, or else `Upload-Defer-Length: 1`"));
    }
    let with_bytes = has_bytes(request.headers())?;
    let mut body = BodyReader::new(request, app.config.idle_timeout)?;
    if !with_bytes && body.chunk().await?.is_some() {
        return Err(wrong_content_type());
    }
    let progress = app.uploads.begin_resumable(&caller, new, length).await?;
    if !with_bytes && length != Some(0) {
        return Ok(progress);
    }
    let addition = Addition { offset: 0, size: body.remaining(), length };
    let appended = app.uploads.append(caller.clone(), progress.id, addition, &mut body).await;
    if appended.is_err() {
        // The client never learns the URL, so it could neither resume nor cancel.
        let _ = app.uploads.cancel(caller, progress.id).await;
    }
    appended
}

async fn concatenate(
    app: &App,
    caller: Caller,
    new: NewUpload,
    parts: Vec<Uuid>,
    request: Request,
) -> Result<Progress> {
    if request.headers().contains_key("upload-length")
        || BodyReader::new(request, app.config.idle_timeout)?.chunk().await?.is_some()
    {
        return Err(Code::Malformed.because(
            "A final upload is made of its parts. Send it without Upload-Length and without a body.",
        ));
    }
    app.uploads.concatenate(caller, new, parts).await
}

/// Only the id at the end of each URL counts, since a proxy may have changed the rest.
fn parts(header: &str) -> Result<Vec<Uuid>> {
    let id = |url: &str| url.split('?').next()?.rsplit('/').next()?.parse().ok();
    let ids = header.strip_prefix("final;").and_then(|urls| urls.split_whitespace().map(id).collect());
    ids.filter(|ids: &Vec<Uuid>| !ids.is_empty())
        .ok_or_else(|| malformed("Upload-Concat", "`partial`, or `final;` and the URLs of partial uploads"))
}

pub(super) async fn append(app: &App, caller: Caller, id: Uuid, request: Request) -> Result<Response> {
    app.uploads.progress(caller.clone(), id).await?;
    if !has_bytes(request.headers())? {
        return Err(wrong_content_type());
    }
    let offset =
        number(request.headers(), "Upload-Offset")?.ok_or_else(|| malformed("Upload-Offset", A_SIZE))?;
    let length = number(request.headers(), "Upload-Length")?;
    let mut body = BodyReader::new(request, app.config.idle_timeout)?;
    let addition = Addition { offset, size: body.remaining(), length };
    describe(StatusCode::NO_CONTENT, app.uploads.append(caller, id, addition, &mut body).await?)
}

pub(super) fn describe(status: StatusCode, progress: Progress) -> Result<Response> {
    let expires = DateTimePrinter::new()
        .timestamp_to_rfc9110_string(&progress.expires_at.timestamp())
        .map_err(Error::internal)?;
    let length = match progress.length {
        Some(length) => ("upload-length", length.to_string()),
        None => ("upload-defer-length", "1".to_owned()),
    };
    let headers = [("upload-offset", progress.received.to_string()), length, ("upload-expires", expires)];
    Ok((status, headers, progress.concatenation.map(|it| [("upload-concat", it)]), ()).into_response())
}

fn has_bytes(headers: &HeaderMap) -> Result<bool> {
    Ok(header_text(headers, "Content-Type")?.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(BYTES)))
}

fn wrong_content_type() -> Error {
    Code::WrongContentType.because(format!("tus sends bytes with the Content-Type {BYTES}."))
}

fn number(headers: &HeaderMap, name: &str) -> Result<Option<u64>> {
    header_text(headers, name)?.map(|text| text.parse().map_err(|_| malformed(name, A_SIZE))).transpose()
}

fn malformed(header: &str, expected: &str) -> Error {
    Code::Malformed.because(format!("tus needs the header {header} to be {expected}.")).at(header)
}
