//! What handlers take from a request. Every refusal is a problem document that names its cause.

use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use serde::de::DeserializeOwned;
use serde_json::Value;
use uuid::Uuid;

use super::App;
use super::body::BodyReader;
use crate::access::{Admin, BackEnd, Caller, Intent, Principal};
use crate::areas::Area;
use crate::error::{Code, Error, Result};
use crate::files::idempotency::IdempotencyKey;
use crate::records::{Precondition, Target};

const MAX_JSON_BYTES: usize = 1024 * 1024;
const MAX_JSON_DEPTH: usize = 32;

macro_rules! extractor {
    ($type:ty, |$parts:ident, $app:pat_param| $body:expr) => {
        impl FromRequestParts<App> for $type {
            type Rejection = Error;

            async fn from_request_parts($parts: &mut Parts, $app: &App) -> Result<Self> {
                $body
            }
        }
    };
}

pub(super) fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>> {
    let text = headers.get(name).map(|value| str::from_utf8(value.as_bytes())).transpose();
    text.map_err(|_| Code::Malformed.because(format!("The header {name} is not UTF-8.")).at(name))
}

/// The decoded segments of the route's pattern.
pub(super) struct Segments(RawPathParams);

impl Segments {
    pub fn text(&self, name: &str) -> Result<String> {
        let segment = self.0.iter().find(|(known, _)| *known == name);
        segment.map(|(_, text)| text.to_owned()).ok_or_else(|| Error::internal("a route lacks a segment"))
    }

    /// What is not an id names nothing, so it gets the same 404 as an id that nothing has.
    pub fn id(&self, name: &str) -> Result<Uuid> {
        self.text(name)?.parse().map_err(|_| Error::not_found())
    }
}

extractor!(Segments, |parts, app| {
    let segments = RawPathParams::from_request_parts(parts, app).await;
    segments
        .map(Self)
        .map_err(|_| Code::Malformed.because("The path is not UTF-8. Percent-encode its text as UTF-8."))
});

extractor!(Principal, |parts, _| parts
    .extensions
    .get()
    .cloned()
    .ok_or_else(|| Error::internal("a route has no guard")));

extractor!(Admin, |parts, app| {
    let principal = Principal::from_request_parts(parts, app).await?;
    // Another tenant's name is 404 before anything is 403.
    if let Ok(tenant) = Segments::from_request_parts(parts, app).await?.text("tenant") {
        principal.require_key_for(&tenant)?;
    }
    principal.admin()
});

extractor!(Caller, |parts, app| {
    let principal = Principal::from_request_parts(parts, app).await?;
    let tenant = Segments::from_request_parts(parts, app).await?.text("tenant")?;
    let intent = match parts.method {
        Method::GET | Method::HEAD => Intent::Read,
        Method::DELETE => Intent::Remove,
        _ => Intent::Write,
    };
    app.access().enter(principal, &tenant, intent).await
});

extractor!(BackEnd, |parts, app| Caller::from_request_parts(parts, app).await?.back_end());

extractor!(Target, |parts, app| {
    let segments = Segments::from_request_parts(parts, app).await?;
    Ok(Self {
        caller: Caller::from_request_parts(parts, app).await?,
        kind: segments.text("type")?,
        id: segments.text("id")?,
    })
});

extractor!(Area, |parts, app| {
    let name = Segments::from_request_parts(parts, app).await?.text("area")?;
    Ok(Self { caller: Caller::from_request_parts(parts, app).await?, name })
});

extractor!(Precondition, |parts, _| {
    // A proxy that compresses answers makes their tags weak, and some clients drop the quotes.
    let tag = |tag: &str| match tag.trim().trim_start_matches("W/").trim_matches('"') {
        "*" => "*".to_owned(),
        bare => format!("\"{bare}\""),
    };
    Ok(Self(header_text(&parts.headers, "If-Match")?.map(|tags| tags.split(',').map(tag).collect())))
});

/// The `Idempotency-Key` header, with the route that it is scoped to.
pub(super) struct Repeatable(Option<(String, String)>);

impl Repeatable {
    pub fn key(&self, caller: &Caller) -> Result<Option<IdempotencyKey>> {
        self.0.as_ref().map(|(route, key)| IdempotencyKey::new(caller, route, key)).transpose()
    }
}

extractor!(Repeatable, |parts, _| {
    let key = header_text(&parts.headers, "Idempotency-Key")?;
    let url = parts.uri.path_and_query().map_or("", |url| url.as_str());
    Ok(Self(key.map(|key| (format!("{} {url}", parts.method), key.to_owned()))))
});

/// Some of the query's parameters. The guard has already refused any that the route does not know.
pub(super) struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        // A client writes the root, a null parent, as `parent=`. No other empty value may mean "absent":
        // `subject=` would end everyone's tokens.
        let pairs = parts.uri.query().unwrap_or_default().split('&').filter(|pair| *pair != "parent=");
        let query = pairs.collect::<Vec<_>>().join("&");
        let pairs = form_urlencoded::parse(query.as_bytes());
        serde_path_to_error::deserialize(serde_html_form::Deserializer::new(pairs))
            .map(Self)
            .map_err(|error| malformed("query", &error))
    }
}

/// A JSON body, whatever its `Content-Type` says. An empty one reads as `{}`.
pub(super) struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for JsonBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let bytes = BodyReader::new(request, app.config.idle_timeout)?.collect(MAX_JSON_BYTES).await?;
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let value: Value = serde_json::from_slice(if text.is_empty() { b"{}" } else { text })
            .map_err(|error| Code::Malformed.because(format!("The body is not valid JSON: {error}.")))?;
        if !value.is_object() {
            return Err(Code::Malformed.because("The body must be a JSON object."));
        }
        if depth(&value) > MAX_JSON_DEPTH {
            return Err(Code::Malformed
                .because(format!("The JSON is nested more than {MAX_JSON_DEPTH} levels deep.")));
        }
        serde_path_to_error::deserialize(value).map(Self).map_err(|error| malformed("body", &error))
    }
}

/// The parser stops at 128 levels, so the recursion is bounded.
fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn malformed<E: std::fmt::Display>(part: &str, error: &serde_path_to_error::Error<E>) -> Error {
    match error.path().to_string().as_str() {
        "." => Code::Malformed.because(format!("The {part} is not right: {}.", error.inner())),
        path => Code::Malformed
            .because(format!("`{path}` in the {part} is not right: {}.", error.inner()))
            .at(path),
    }
}
