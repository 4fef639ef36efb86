//! The console, the elements, the JavaScript client and a share's page, embedded in the binary.

use axum::Router;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rust_embed::EmbeddedFile;

use super::App;
use crate::error::{Error, Result};

/// Safari holds a PDF in a frame to the `object-src` of the page around it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; media-src 'self'; \
    frame-src 'self'; object-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

#[derive(rust_embed::Embed)]
#[folder = "web"]
#[include = "index.html"]
#[include = "elements.js"]
#[include = "ui/*"]
struct Pages;

#[derive(rust_embed::Embed)]
#[folder = "clients/js/src"]
#[prefix = "client/"]
struct Client;

fn embedded(path: &str) -> Result<EmbeddedFile> {
    Pages::get(path)
        .or_else(|| Client::get(path))
        .filter(|_| !path.contains(".."))
        .ok_or_else(Error::not_found)
}

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/", get(asset).options(super::dav::options))
        .route("/elements.js", get(asset))
        .route("/ui/{*path}", get(asset))
        .route("/client/{*path}", get(asset))
        .route("/sign-in", post(super::sign_in::redeem))
}

async fn asset(request: Request) -> Result<Response> {
    let path = Some(&request.uri().path()[1..]).filter(|path| !path.is_empty()).unwrap_or("index.html");
    let tag = format!("\"{}\"", URL_SAFE_NO_PAD.encode(embedded(path)?.metadata.sha256_hash()));
    let unchanged = request.headers().get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag);
    let headers = [(header::ETAG, tag), (header::CACHE_CONTROL, "no-cache".to_owned())];
    Ok(if unchanged {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, page(path)?).into_response()
    })
}

pub(super) fn page(path: &str) -> Result<Response> {
    let headers = [
        (
            header::CONTENT_TYPE,
            format!("{}; charset=utf-8", mime_guess::from_path(path).first_or_text_plain()),
        ),
        (header::CONTENT_SECURITY_POLICY, POLICY.to_owned()),
        (header::REFERRER_POLICY, "no-referrer".to_owned()),
    ];
    Ok((headers, embedded(path)?.data).into_response())
}
