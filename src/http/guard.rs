//! Before every route under `/v1`: a credential, and no query parameter that the route would ignore.

use std::collections::HashMap;

use axum::extract::{MatchedPath, Request, State};
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::Response;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::App;
use super::headers::header_text;
use crate::access::Principal;
use crate::error::{Code, Result};

/// Each route's query parameters, taken from the OpenAPI document so that the two cannot differ.
pub(super) struct KnownParameters(HashMap<(String, String), Vec<String>>);

impl KnownParameters {
    pub fn from_document(document: &Value) -> Self {
        let mut known = HashMap::new();
        for (path, operations) in document["paths"].as_object().into_iter().flatten() {
            for (method, operation) in operations.as_object().into_iter().flatten() {
                let in_query =
                    operation["parameters"].as_array().into_iter().flatten().filter(|it| it["in"] == "query");
                let names = in_query.filter_map(|parameter| parameter["name"].as_str().map(str::to_owned));
                known.insert((method.to_uppercase(), path.clone()), names.collect());
            }
        }
        Self(known)
    }

    fn check(&self, request: &Request) -> Result<()> {
        let Some(query) = request.uri().query() else { return Ok(()) };
        if percent_decode_str(query).decode_utf8().is_err() {
            return Err(Code::Malformed.because("The query is not UTF-8. Percent-encode its text as UTF-8."));
        }
        // A read ignores what it does not know, such as a parameter that only defeats a cache.
        if request.method().is_safe() {
            return Ok(());
        }
        let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
        // Inside an application's router, the pattern starts with the path that it is mounted at.
        let route = route.rfind("/v1/").map_or(route, |start| &route[start..]);
        let Some(known) = self.0.get(&(request.method().to_string(), route.to_owned())) else {
            return Ok(());
        };
        let Some((unknown, _)) =
            form_urlencoded::parse(query.as_bytes()).find(|(name, _)| !known.iter().any(|it| it == name))
        else {
            return Ok(());
        };
        let takes = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        Err(Code::Malformed
            .because(format!("There is no query parameter `{unknown}` here. This route takes: {takes}."))
            .at(unknown))
    }
}

pub(super) async fn guard(State(app): State<App>, mut request: Request, next: Next) -> Result<Response> {
    let url = request.uri().path_and_query().map_or("", |url| url.as_str());
    let by_link = if request.method().is_safe() { app.access().authenticate_link(url).await? } else { None };
    let principal = match by_link {
        Some(principal) => principal,
        None => by_header(&app, request.headers()).await?,
    };
    app.0.known_parameters.check(&request)?;
    request.extensions_mut().insert(principal);
    Ok(next.run(request).await)
}

async fn by_header(app: &App, headers: &HeaderMap) -> Result<Principal> {
    let bearer = headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.split_once(' '));
    let secret =
        bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, secret)| secret.trim());
    let secret = secret
        .ok_or_else(|| Code::Unauthorized.because("Send `Authorization: Bearer` with a key or a token."))?;
    app.access().authenticate(secret, header_text(headers, "Attache-Subject")?.map(str::to_owned)).await
}
