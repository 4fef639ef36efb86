//! The console and the elements, embedded in the binary, and the link that signs in to the console.

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::App;
use super::extract::JsonBody;
use crate::clock::{MINUTE, Time};
use crate::error::{Code, Error, Result};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; media-src 'self'; \
    frame-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

#[derive(rust_embed::Embed)]
#[folder = "web"]
#[include = "index.html"]
#[include = "elements.js"]
#[include = "ui/*"]
struct Assets;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/", get(asset))
        .route("/elements.js", get(asset))
        .route("/ui/{*path}", get(asset))
        .route("/sign-in", post(sign_in))
}

async fn asset(request: Request) -> Result<Response> {
    let path = Some(&request.uri().path()[1..]).filter(|path| !path.is_empty()).unwrap_or("index.html");
    let asset = Assets::get(path).filter(|_| !path.contains("..")).ok_or_else(Error::not_found)?;
    let tag = format!("\"{}\"", URL_SAFE_NO_PAD.encode(asset.metadata.sha256_hash()));
    let unchanged = request.headers().get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag);
    let headers = [
        (
            header::CONTENT_TYPE,
            format!("{}; charset=utf-8", mime_guess::from_path(path).first_or_text_plain()),
        ),
        (header::ETAG, tag),
        (header::CACHE_CONTROL, "no-cache".to_owned()),
        (header::CONTENT_SECURITY_POLICY, POLICY.to_owned()),
        (header::REFERRER_POLICY, "no-referrer".to_owned()),
    ];
    Ok(if unchanged {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, asset.data).into_response()
    })
}

/// The first start prints a code in place of the admin key, since its output often ends up in a log.
/// The code works once, and not for long.
pub(super) struct SignIn(Mutex<Option<(blake3::Hash, Time, String)>>);

impl SignIn {
    pub fn new(code: Option<&str>, admin_key: &str, now: Time) -> Self {
        Self(Mutex::new(
            code.map(|code| (blake3::hash(code.as_bytes()), now + 15 * MINUTE, admin_key.to_owned())),
        ))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Offer {
    code: String,
}

async fn sign_in(app: State<App>, JsonBody(Offer { code }): JsonBody<Offer>) -> Result<Json<Value>> {
    let open = app
        .sign_in()
        .0
        .lock()
        .take_if(|(hash, until, _)| *hash == blake3::hash(code.as_bytes()) && *until > app.db.now());
    let refusal = || {
        Code::Unauthorized
            .because("This link has been used or has expired. Sign in with the key in admin.key.")
    };
    open.map(|(.., key)| Json(json!({ "key": key }))).ok_or_else(refusal)
}
