//! What handlers take from a request. Every refusal is a problem document that names its cause.

use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{Method, Uri};
use serde::de::DeserializeOwned;
use serde_json::Value;
use uuid::Uuid;

use super::App;
use super::body::BodyReader;
use super::headers::header_text;
use crate::access::{Admin, BackEnd, Caller, Intent, Principal};
use crate::areas::Area;
use crate::error::{Code, Error, Result};
use crate::files::IdempotencyKey;
use crate::json;
use crate::metadata::MetadataFilter;
use crate::precondition::Precondition;
use crate::records::Target;
use crate::webhooks::Subscriber;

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

/// The decoded segments of the route's pattern.
pub(super) struct Segments(RawPathParams);

impl Segments {
    pub fn text(&self, name: &str) -> Result<String> {
        let segment = self.0.iter().find(|(known, _)| *known == name);
        segment.map(|(_, text)| text.to_owned()).ok_or_else(|| Error::internal("a route lacks a segment"))
    }

    pub fn number(&self, name: &str) -> Result<u64> {
        self.text(name)?
            .parse()
            .map_err(|_| Code::NotFound.because("A version goes by its number, from 1.").at(name))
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

#[derive(serde::Deserialize)]
struct WithLinks {
    #[serde(default)]
    links: bool,
}

extractor!(Caller, |parts, app| {
    let principal = Principal::from_request_parts(parts, app).await?;
    let tenant = Segments::from_request_parts(parts, app).await?.text("tenant")?;
    let Query(WithLinks { links }) = Query::from_request_parts(parts, app).await?;
    let intent = match parts.method {
        Method::GET if links => Intent::ReadWithLinks,
        Method::GET | Method::HEAD => Intent::Read,
        Method::DELETE => Intent::Remove,
        _ => Intent::Write,
    };
    app.access().enter(principal, &tenant, intent).await
});

extractor!(BackEnd, |parts, app| Caller::from_request_parts(parts, app).await?.back_end());

extractor!(Subscriber, |parts, app| {
    match parts.uri.path().starts_with("/v1/tenants/") {
        true => BackEnd::from_request_parts(parts, app).await.map(Self::tenant),
        false => Admin::from_request_parts(parts, app).await.map(|admin| Self::deployment(&admin)),
    }
});

extractor!(Target, |parts, app| {
    let segments = Segments::from_request_parts(parts, app).await?;
    Ok(Self {
        caller: Caller::from_request_parts(parts, app).await?,
        kind: segments.text("type")?,
        id: segments.text("id")?,
        precondition: Precondition::from_request_parts(parts, app).await?,
    })
});

extractor!(Area, |parts, app| {
    let name = Segments::from_request_parts(parts, app).await?.text("area")?;
    Ok(Self { caller: Caller::from_request_parts(parts, app).await?, name })
});

extractor!(MetadataFilter, |parts, _| Self::of(parts.uri.query().unwrap_or_default()));

#[derive(utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "only describes the parameters of a `MetadataFilter`")]
pub(super) struct ByMetadata {
    /// Only those whose metadata has this value at KEY, or in a list there, such as `metadata.status=approved`.
    #[param(rename = "metadata.KEY")]
    value: Option<String>,
}

extractor!(Precondition, |parts, _| super::conditions::read(&parts.headers));

/// The `Idempotency-Key` header, with the request that it belongs to.
pub(super) struct Repeatable(Option<String>, Method, Uri);

impl Repeatable {
    pub fn key(&self, caller: &Caller) -> Result<Option<IdempotencyKey>> {
        let Self(key, method, url) = self;
        let options =
            form_urlencoded::parse(url.query().unwrap_or_default().as_bytes()).into_owned().collect();
        key.as_ref()
            .map(|key| IdempotencyKey::new(caller, &format!("{method} {}", url.path()), options, key))
            .transpose()
    }
}

extractor!(Repeatable, |parts, _| {
    let key = header_text(&parts.headers, "Idempotency-Key")?.map(str::to_owned);
    Ok(Self(key, parts.method.clone(), parts.uri.clone()))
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

/// A JSON body, whatever its `Content-Type` says. An empty one reads as `{}`, and so do `null` and `""` where
/// it is `OPTIONAL`, since some clients cannot send a POST without a body.
pub(super) struct JsonBody<T, const OPTIONAL: bool = false>(pub T);

impl<T: DeserializeOwned, const OPTIONAL: bool> FromRequest<App> for JsonBody<T, OPTIONAL> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let bytes = BodyReader::new(request, app.config.idle_timeout)?.collect(json::MAX_BYTES).await?;
        json::check_limits(&bytes)?;
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let is_empty = text.is_empty() || OPTIONAL && matches!(text.trim_ascii(), b"" | b"null" | br#""""#);
        let value: Value = serde_json::from_slice(if is_empty { b"{}" } else { text })
            .map_err(|error| Code::Malformed.because(format!("The body is not valid JSON: {error}.")))?;
        if !value.is_object() {
            return Err(Code::Malformed.because("The body must be a JSON object."));
        }
        serde_path_to_error::deserialize(value).map(Self).map_err(|error| malformed("body", &error))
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
