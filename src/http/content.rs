//! Getting bytes, on every `…/content`: ranges, conditionals, and headers that keep a file from running.

use std::ops::Range;

use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::response::Builder;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::{StreamExt, stream};
use headers::{ETag, HeaderMapExt, IfMatch, IfNoneMatch, IfRange};
use http_range_header::RangeUnsatisfiableError;
use serde::Deserialize;
use utoipa::{IntoParams, IntoResponses};

use super::App;
use super::extract::Query;
use super::upload::Binary;
use crate::delivery::{self, Archive};
use crate::error::{Code, Error, Result};
use crate::files::Readable;
use crate::media::thumbnail::{self, Shape};
use crate::media::{self, disposition};

const SANDBOX: &str = "sandbox; default-src 'none'; style-src 'unsafe-inline'; media-src 'self'";
/// Safari's viewer is a plug-in. It stays blank in a sandbox, and has to fetch the file and ranges of it.
/// With `nosniff` a PDF is never read as a page, and no script of a page would run here either.
const PDF_VIEWER: &str =
    "default-src 'none'; style-src 'unsafe-inline'; object-src 'self'; connect-src 'self'";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Showing {
    /// Show it in the browser instead of saving it. Honoured only for types that cannot run script.
    #[serde(default)]
    inline: bool,
    /// On S3, answer with a redirect to the bucket. On a disk and for a share, the bytes come as without it.
    #[serde(default)]
    redirect: bool,
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "only describes the answers")]
pub(super) enum Content {
    /// The file. `HEAD` gives the same headers.
    #[response(status = 200, content_type = "*/*")]
    Whole(Binary),
    /// The part that `Range` asks for.
    #[response(status = 206, content_type = "*/*")]
    Part(Binary),
    /// `If-None-Match` has the file's `ETag`.
    #[response(status = 304)]
    Unchanged,
    /// With `redirect`: `Location` has the file for 60 seconds.
    #[response(status = 307)]
    InTheBucket,
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "only describes the answers")]
pub(super) enum Picture {
    /// A JPEG, or a PNG if the image has transparency.
    #[response(status = 200, content_type = "image/*")]
    Made(Binary),
    /// `If-None-Match` has the thumbnail's `ETag`.
    #[response(status = 304)]
    Unchanged,
}

/// A ZIP, streamed without a length. If it cannot be completed, the connection is cut.
#[derive(IntoResponses)]
#[response(status = 200, content_type = "application/zip")]
#[expect(dead_code, reason = "only describes the answer")]
pub(super) struct Zip(Binary);

/// How a request wants a file.
pub(super) struct Download {
    app: App,
    method: Method,
    headers: HeaderMap,
    inline: bool,
    redirect: bool,
}

impl FromRequestParts<App> for Download {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Query(Showing { inline, redirect }) = Query::from_request_parts(parts, app).await?;
        Ok(Self {
            app: app.clone(),
            method: parts.method.clone(),
            headers: parts.headers.clone(),
            inline,
            redirect,
        })
    }
}

impl Download {
    pub fn to_save(app: App, method: Method, headers: HeaderMap) -> Self {
        Self { app, method, headers, inline: false, redirect: false }
    }

    /// The start of an answer with this tag, and whether the client has that very content already.
    fn validate(&self, file: &Readable, tag: String, policy: &str) -> Result<(Builder, ETag, bool)> {
        let etag: ETag = tag.parse().map_err(Error::internal)?;
        if self.headers.typed_get::<IfMatch>().is_some_and(|tags| !tags.precondition_passes(&etag)) {
            return Err(Code::Stale.because("If-Match is not the file's ETag."));
        }
        let known =
            self.headers.typed_get::<IfNoneMatch>().is_some_and(|tags| !tags.precondition_passes(&etag));
        // Otherwise a browser may keep the bytes, but has to pass the access check each time.
        let caching = file.public_for(self.app.db.now()).map_or(
            HeaderValue::from_static("private, no-cache"),
            |seconds| {
                HeaderValue::try_from(format!("public, max-age={seconds}"))
                    .unwrap_or(HeaderValue::from_static("no-store"))
            },
        );
        let response = Response::builder()
            .status(if known { StatusCode::NOT_MODIFIED } else { StatusCode::OK })
            .header(header::ETAG, tag)
            .header(header::CACHE_CONTROL, caching)
            .header(header::CONTENT_SECURITY_POLICY, policy)
            // The URL may be a link.
            .header(header::REFERRER_POLICY, "no-referrer");
        Ok((response, etag, known))
    }

    pub async fn thumbnail(self, file: Readable, shape: Shape) -> Result<Response> {
        let (response, _, known) =
            self.validate(&file, format!("\"{}?{}\"", file.blake3, shape.cache_key()?), SANDBOX)?;
        if known {
            return response.body(Body::empty()).map_err(Error::internal);
        }
        let image = self.app.thumbnails.of(&file, shape).await?;
        // A list of files is full of small ones. A larger one is a preview.
        if !shape.is_small() && self.method != Method::HEAD {
            self.app.files.count_downloads(&[&file]).await?;
        }
        response
            .header(header::CONTENT_TYPE, thumbnail::media_type(&image))
            .body(image.into())
            .map_err(Error::internal)
    }

    pub async fn of(self, file: Readable) -> Result<Response> {
        self.tagged(&file.blake3, &file).await
    }

    pub async fn tagged(self, tag: &str, file: &Readable) -> Result<Response> {
        let inline = self.inline && media::is_safe_inline(&file.media_type);
        let policy = if inline && file.media_type == "application/pdf" { PDF_VIEWER } else { SANDBOX };
        let (response, etag, known) = self.validate(file, format!("\"{tag}\""), policy)?;
        if known {
            return response.body(Body::empty()).map_err(Error::internal);
        }
        let content_type = match file.traits.charset.as_ref().filter(|_| self.inline) {
            Some(charset) => format!("{}; charset={charset}", file.media_type),
            None => file.media_type.clone(),
        };
        let portion = self.range(&etag, file.size);
        let is_part = matches!(portion, Portion::Part(_));
        // A bucket sends no policy that would keep a PDF's script from running. Its signature is for GET alone.
        if self.redirect && self.method == Method::GET {
            let shown = disposition::header(&file.name, inline && policy == SANDBOX);
            if let Some(address) =
                self.app.files.download_address(file, &content_type, &shown, is_part).await?
            {
                return Ok(([(header::REFERRER_POLICY, "no-referrer")], Redirect::temporary(&address))
                    .into_response());
            }
        }
        let (response, range) = match portion {
            Portion::Whole => (response, 0..file.size),
            Portion::Part(range) => {
                let position = format!("bytes {}-{}/{}", range.start, range.end - 1, file.size);
                (response.status(StatusCode::PARTIAL_CONTENT).header(header::CONTENT_RANGE, position), range)
            }
            Portion::PastTheEnd => {
                let refusal =
                    Code::RangeNotSatisfiable.because(format!("The file has only {} bytes.", file.size));
                return Ok(
                    ([(header::CONTENT_RANGE, format!("bytes */{}", file.size))], refusal).into_response()
                );
            }
        };
        let response = response
            .header(header::CONTENT_TYPE, content_type)
            .header(header::CONTENT_LENGTH, range.end - range.start)
            .header(header::CONTENT_DISPOSITION, disposition::header(&file.name, inline))
            .header(header::ACCEPT_RANGES, "bytes");
        let body = match self.method {
            Method::HEAD => Body::empty(),
            _ => Body::from_stream(self.app.files.download(file, range, is_part).await?),
        };
        response.body(body).map_err(Error::internal)
    }

    pub async fn zip(self, archive: Archive) -> Result<Response> {
        let name = media::name::portable(&format!("{}.zip", archive.name), 1, true);
        let headers = [
            (header::CONTENT_TYPE, "application/zip".to_owned()),
            (header::CONTENT_DISPOSITION, disposition::header(&name, false)),
        ];
        let bytes = if self.method == Method::HEAD {
            stream::empty().boxed()
        } else {
            delivery::zip(&self.app.files, archive).await?
        };
        Ok((headers, Body::from_stream(bytes)).into_response())
    }

    /// A server may ignore `Range`, and this one does when it is malformed or asks for several parts.
    fn range(&self, etag: &ETag, size: u64) -> Portion {
        let changed = self.headers.contains_key(header::IF_RANGE)
            && self
                .headers
                .typed_get::<IfRange>()
                .is_none_or(|condition| condition.is_modified(Some(etag), None));
        let header =
            self.headers.get(header::RANGE).and_then(|range| range.to_str().ok()).filter(|_| !changed);
        let Some(ranges) = header.and_then(|range| http_range_header::parse_range_header(range).ok()) else {
            return Portion::Whole;
        };
        match ranges.validate(size).as_deref() {
            Ok([range]) => Portion::Part(*range.start()..range.end() + 1),
            // A player asks for `0-` of any file, and an empty one must still be served.
            Err(RangeUnsatisfiableError::Unsatisfiable) if size > 0 => Portion::PastTheEnd,
            _ => Portion::Whole,
        }
    }
}

enum Portion {
    Whole,
    Part(Range<u64>),
    PastTheEnd,
}
