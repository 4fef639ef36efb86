//! Answers that several routes share, and every error as an RFC 9457 problem.

use axum::Json;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, IntoResponses, ToSchema};
use uuid::Uuid;

use crate::error::Error;
use crate::files::{Erased, Written};

const RETRY_AFTER_SECONDS: &str = "5";
/// On a success that is probably not what the caller meant.
pub(super) const WARNING: HeaderName = HeaderName::from_static("attache-warning");

#[derive(Serialize, ToSchema)]
pub(super) struct Problem<'a> {
    title: &'a str,
    status: u16,
    /// Stable, and meant for programs.
    code: &'a str,
    /// The cause and the way out.
    detail: &'a str,
    /// The field, parameter or setting at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<&'a str>,
    /// With `name_taken`: the entry that has the name.
    #[serde(skip_serializing_if = "Option::is_none")]
    existing_id: Option<Uuid>,
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let problem = Problem {
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code: self.code.name(),
            detail: &self.detail,
            field: self.field.as_deref(),
            existing_id: self.existing_id,
        };
        let mut response =
            (status, [(header::CONTENT_TYPE, "application/problem+json")], Json(problem)).into_response();
        response.headers_mut().extend(match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            StatusCode::SERVICE_UNAVAILABLE => {
                Some((header::RETRY_AFTER, HeaderValue::from_static(RETRY_AFTER_SECONDS)))
            }
            StatusCode::TOO_MANY_REQUESTS => {
                Some((header::RETRY_AFTER, self.retry_after.unwrap_or(1).into()))
            }
            _ => None,
        });
        response.extensions_mut().insert(self);
        response
    }
}

/// `status`, or 202 if the files are safe and served but not yet under their final names.
pub(super) fn written(status: StatusCode, Written { answer, settled }: Written<impl Serialize>) -> Response {
    (if settled { status } else { StatusCode::ACCEPTED }, Json(answer)).into_response()
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Permanence {
    /// Erase the bytes now instead of keeping them for a while. It needs a key, and cannot be undone.
    #[serde(default)]
    pub permanent: bool,
}

#[derive(IntoResponses)]
pub(super) enum Removed {
    /// Done.
    #[response(status = 204)]
    Done,
    /// Erased for good. Cleanup will remove the bytes that are left.
    #[response(status = 202)]
    PurgePending,
}

impl From<Erased> for Removed {
    fn from(erased: Erased) -> Self {
        if erased == Erased::Wholly { Self::Done } else { Self::PurgePending }
    }
}

impl From<()> for Removed {
    fn from((): ()) -> Self {
        Self::Done
    }
}

impl IntoResponse for Removed {
    fn into_response(self) -> Response {
        match self {
            Self::Done => StatusCode::NO_CONTENT.into_response(),
            Self::PurgePending => StatusCode::ACCEPTED.into_response(),
        }
    }
}
