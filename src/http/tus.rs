//! tus 1.0 with creation, creation-with-upload, expiration and termination: its headers, and nothing else.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use jiff::fmt::rfc2822::DateTimePrinter;
use uuid::Uuid;

use super::body::BodyReader;
use super::headers::header_text;
use super::{App, tus_metadata};
use crate::access::Caller;
use crate::error::{Code, Error, Result};
use crate::files::Slot;
use crate::media::FileName;
use crate::uploads::Progress;

const VERSION: &str = "1.0.0";
const BYTES: &str = "application/offset+octet-stream";
pub(super) const HEADERS: [&str; 7] = [
    "location",
    "tus-resumable",
    "tus-version",
    "tus-extension",
    "upload-offset",
    "upload-length",
    "upload-expires",
];

pub(super) fn is_spoken(headers: &HeaderMap) -> bool {
    headers.contains_key("tus-resumable")
}

/// Outside everything else, because refusals and preflights must name the version too.
pub(super) async fn announce(request: Request, next: Next) -> Response {
    let asks = request.method() == Method::OPTIONS && request.uri().path().ends_with("/uploads");
    let version = request.headers().get("tus-resumable").cloned();
    let mut response = match &version {
        Some(version) if version != VERSION && !asks => {
            Code::Stale.because(format!("Only tus {VERSION} is spoken here.")).into_response()
        }
        _ => next.run(request).await,
    };
    if asks || version.is_some() {
        let extensions = "creation,creation-with-upload,expiration,termination";
        let headers = [("tus-resumable", VERSION), ("tus-version", VERSION), ("tus-extension", extensions)];
        response.headers_mut().extend(
            headers.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))),
        );
    }
    response
}

pub(super) async fn create(
    app: &App,
    caller: Caller,
    slot: Slot,
    name: Option<String>,
    request: Request,
) -> Result<Response> {
    let length = number(request.headers(), "Upload-Length")?;
    let name = match name {
        Some(name) => FileName::uploaded(&name)?,
        None => {
            tus_metadata::file_name(header_text(request.headers(), "Upload-Metadata")?.unwrap_or_default())?
        }
    };
    let with_bytes = has_bytes(request.headers())?;
    let mut body = BodyReader::new(request, app.config.idle_timeout)?;
    if !with_bytes && body.chunk().await?.is_some() {
        return Err(wrong_content_type());
    }
    let mut progress = app.uploads.begin_resumable(&caller, name, length, slot).await?;
    // Without --public-url it is relative, which is right behind any proxy that keeps the path.
    let location = format!("{}/uploads/{}", caller.tenant_url(), progress.id);
    if with_bytes || length == 0 {
        let appended = app.uploads.append(caller.clone(), progress.id, 0, body.remaining(), &mut body).await;
        if appended.is_err() {
            // The client never learns the URL, so it could neither resume nor cancel.
            let _ = app.uploads.cancel(caller, progress.id).await;
        }
        progress = appended?;
    }
    Ok(([("location", location)], describe(StatusCode::CREATED, progress)?).into_response())
}

pub(super) async fn append(app: &App, caller: Caller, id: Uuid, request: Request) -> Result<Response> {
    app.uploads.progress(caller.clone(), id).await?;
    if !has_bytes(request.headers())? {
        return Err(wrong_content_type());
    }
    let offset = number(request.headers(), "Upload-Offset")?;
    let mut body = BodyReader::new(request, app.config.idle_timeout)?;
    describe(
        StatusCode::NO_CONTENT,
        app.uploads.append(caller, id, offset, body.remaining(), &mut body).await?,
    )
}

pub(super) fn describe(status: StatusCode, progress: Progress) -> Result<Response> {
    let expires = DateTimePrinter::new()
        .timestamp_to_rfc9110_string(&progress.expires_at.timestamp())
        .map_err(Error::internal)?;
    let headers = [
        ("upload-offset", progress.received.to_string()),
        ("upload-length", progress.length.to_string()),
        ("upload-expires", expires),
    ];
    Ok((status, headers).into_response())
}

fn has_bytes(headers: &HeaderMap) -> Result<bool> {
    Ok(header_text(headers, "Content-Type")?.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(BYTES)))
}

fn wrong_content_type() -> Error {
    Code::WrongContentType.because(format!("tus sends bytes with the Content-Type {BYTES}."))
}

fn number(headers: &HeaderMap, name: &str) -> Result<u64> {
    let number = header_text(headers, name)?.and_then(|text| text.parse().ok());
    number.ok_or_else(|| {
        Code::Malformed.because(format!("tus needs the header {name}, as a whole number of bytes.")).at(name)
    })
}
