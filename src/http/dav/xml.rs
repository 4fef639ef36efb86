//! XML in requests and answers.

use axum::body::Body;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

pub(super) use super::markup::{DAV, child, malformed, name_of, parse, text, written_out};
use crate::error::Result;
use crate::http::App;
use crate::http::body::BodyReader;

pub(super) const MEDIA_TYPE: &str = "application/xml; charset=utf-8";
pub(super) const PROLOGUE: &str = r#"<?xml version="1.0" encoding="utf-8"?>"#;
pub(super) const MULTISTATUS: [&str; 2] = [r#"<D:multistatus xmlns:D="DAV:">"#, "</D:multistatus>"];

const MAX_BYTES: usize = 64 * 1024;

pub(super) async fn body(app: &App, request: Request) -> Result<String> {
    let bytes = BodyReader::new(request, app.config.idle_timeout)?.collect(MAX_BYTES).await?;
    String::from_utf8(bytes).map_err(|_| malformed("it is not UTF-8"))
}

pub(super) fn push_propstat(out: &mut String, properties: &str, status: StatusCode) {
    let reason = status.canonical_reason().unwrap_or_default();
    out.extend([
        "<D:propstat><D:prop>",
        properties,
        "</D:prop><D:status>HTTP/1.1 ",
        status.as_str(),
        " ",
        reason,
    ]);
    out.push_str("</D:status></D:propstat>");
}

pub(super) fn answer(status: StatusCode, body: impl Into<Body>) -> Response {
    (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], body.into()).into_response()
}

/// About one resource.
pub(super) fn multistatus(href: &str, propstats: &str) -> Response {
    let ([start, end], href) = (MULTISTATUS, text(href));
    answer(
        StatusCode::MULTI_STATUS,
        format!("{PROLOGUE}{start}<D:response><D:href>{href}</D:href>{propstats}</D:response>{end}"),
    )
}
