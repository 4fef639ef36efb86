//! Errors, with the statuses that make a file manager show them.

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::{METHODS, xml};
use crate::error::{Code, Error};

pub(super) fn render(error: Error) -> Response {
    let (status, condition) = match (error.code, error.field.as_deref()) {
        (Code::Forbidden, Some("Depth")) => (None, "<D:propfind-finite-depth/>"),
        (Code::Conflict, Some("Lock-Token")) => (None, "<D:lock-token-matches-request-uri/>"),
        (Code::QuotaExceeded, _) => (None, "<D:quota-not-exceeded/>"),
        (Code::DiskFull, _) => (None, "<D:sufficient-disk-space/>"),
        // The client then asks for another user name.
        (Code::ShareUnavailable, _) => (Some(StatusCode::UNAUTHORIZED), ""),
        (Code::ShareLimit, _) => (Some(StatusCode::INSUFFICIENT_STORAGE), ""),
        (Code::MediaTypeRefused, _) => (Some(StatusCode::UNSUPPORTED_MEDIA_TYPE), ""),
        (code, _) if code.status() == 422 => (Some(StatusCode::FORBIDDEN), ""),
        _ => (None, ""),
    };
    let (code, message) = (error.code.name(), xml::text(&error.detail));
    let body = format!(
        r#"{}<D:error xmlns:D="DAV:" xmlns:A="urn:attache">{condition}<A:code>{code}</A:code><A:message>{message}</A:message></D:error>"#,
        xml::PROLOGUE
    );
    let (mut head, _) = error.into_response().into_parts();
    head.status = status.unwrap_or(head.status);
    head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(xml::MEDIA_TYPE));
    head.headers.remove(header::WWW_AUTHENTICATE);
    head.headers.extend(match head.status {
        StatusCode::UNAUTHORIZED => Some((
            header::WWW_AUTHENTICATE,
            HeaderValue::from_static(r#"Basic realm="Attache", charset="UTF-8""#),
        )),
        StatusCode::METHOD_NOT_ALLOWED => METHODS.join(", ").try_into().ok().map(|all| (header::ALLOW, all)),
        _ => None,
    });
    Response::from_parts(head, Body::from(body))
}
