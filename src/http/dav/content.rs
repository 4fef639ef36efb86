//! `GET` and `PUT`.

use std::time::{Duration, UNIX_EPOCH};

use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use headers::{HeaderMapExt, LastModified};
use jiff::fmt::rfc2822::DateTimeParser;

use super::{Call, refusal, status_of};
use crate::areas::drive::tag;
use crate::clock::Time;
use crate::error::{Code, Error, Result};
use crate::files::Sent;
use crate::http::App;
use crate::http::body::BodyReader;
use crate::http::content::Download;
use crate::http::headers::header_text;
use crate::http::upload::Whole;

/// Late in the year 9999, after which HTTP has no dates.
const LAST_SECOND: f64 = 253_402_207_200.0;
const EXPECTED_LENGTH: &str = "X-Expected-Entity-Length";

pub(super) async fn get(Call { app, target, request, .. }: Call) -> Result<Response> {
    let Some((file, modified)) = app.areas.open_at(target).await? else {
        return Ok(
            "This is a folder on a WebDAV drive. Open its address in a file manager.\n".into_response()
        );
    };
    let (head, _) = request.into_parts();
    let mut response = Download::to_save(app, head.method, head.headers).tagged(tag(&file), &file).await?;
    if let Some(error) = response.extensions().get::<Error>() {
        let range = response.headers().get(header::CONTENT_RANGE).cloned();
        response = refusal::render(error.clone());
        response.headers_mut().extend(range.map(|range| (header::CONTENT_RANGE, range)));
    }
    response
        .headers_mut()
        .typed_insert(LastModified::from(UNIX_EPOCH + Duration::from_millis(modified.0.unsigned_abs())));
    Ok(response)
}

pub(super) async fn put(Call { app, target, request, .. }: Call) -> Result<Response> {
    let malformed = |name, detail: &str| Code::Malformed.because(format!("{name} {detail}.")).at(name);
    if request.uri().path().ends_with('/') {
        return Err(
            Code::MethodNotAllowed.because("An address that ends in a slash is a folder's. MKCOL makes one.")
        );
    }
    if request.headers().contains_key(header::CONTENT_RANGE) {
        return Err(malformed("Content-Range", "cannot be used with PUT. Send the whole file"));
    }
    let modified = header_text(request.headers(), "X-OC-Mtime")?
        .map(|text| {
            unix_time(text).ok_or_else(|| malformed("X-OC-Mtime", "is a number of seconds since 1970"))
        })
        .transpose()?;
    // Finder sends in chunks, which some proxies pass on as an empty body.
    let promised = header_text(request.headers(), EXPECTED_LENGTH)?.and_then(|size| {
        Some((size.parse().ok()?, malformed(EXPECTED_LENGTH, "is not the length of the body that came")))
    });
    let mut sent = Sent::new(Whole::unnamed(BodyReader::new(request, app.config.idle_timeout)?, promised));
    let (outcome, tag) = app.areas.put(target, modified, &mut sent).await?;
    let mut response = (status_of(outcome), [(header::ETAG, format!("\"{tag}\""))]).into_response();
    response.headers_mut().extend(
        modified.map(|_| (HeaderName::from_static("x-oc-mtime"), HeaderValue::from_static("accepted"))),
    );
    Ok(response)
}

/// For the empty file that a lock on a free name makes.
pub(super) fn nothing(app: &App) -> Result<Sent> {
    Ok(Sent::new(Whole::unnamed(BodyReader::new(Request::default(), app.config.idle_timeout)?, None)))
}

pub(super) fn date(text: &str) -> Option<Time> {
    let moment = DateTimeParser::new().relaxed_weekday(true).parse_timestamp(text).ok()?;
    Some(Time(moment.as_millisecond().max(0)))
}

/// HTTP's dates start in 1970, so an earlier time counts as that.
pub(super) fn unix_time(seconds: &str) -> Option<Time> {
    let seconds: f64 = seconds.trim().parse().ok().filter(|seconds| *seconds < LAST_SECOND)?;
    Some(Time((seconds.max(0.0) * 1000.0) as i64))
}
