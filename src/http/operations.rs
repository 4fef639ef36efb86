//! What each route takes, from the OpenAPI document so that the two cannot differ. A change that was
//! sent anything else is refused, since its sender would take the answer for a yes to all of it.

use std::collections::HashMap;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue, Method};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::body::BodyReader;
use crate::error::{Code, Result};
use crate::{label, metadata};

pub(super) const IGNORED: HeaderName = HeaderName::from_static("attache-ignored-parameters");

pub(super) struct Operations(HashMap<String, Vec<Operation>>);

pub(super) struct Operation {
    method: String,
    parameters: Vec<String>,
    takes_body: bool,
    /// A file's bytes come in or go out.
    pub is_transfer: bool,
}

impl Operations {
    pub fn from_document(document: &Value) -> Self {
        fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
            object.as_object().into_iter().flatten()
        }
        let describe = |(method, operation): (&String, &Value)| {
            let in_query =
                operation["parameters"].as_array().into_iter().flatten().filter(|it| it["in"] == "query");
            let mut contents = [&operation["requestBody"], &operation["responses"]["200"]]
                .into_iter()
                .flat_map(|it| members(&it["content"]));
            Operation {
                method: method.to_uppercase(),
                parameters: in_query
                    .filter_map(|parameter| parameter["name"].as_str().map(str::to_owned))
                    .collect(),
                takes_body: operation.get("requestBody").is_some(),
                is_transfer: contents.any(|(media_type, _)| media_type != "application/json"),
            }
        };
        Self(
            members(&document["paths"])
                .map(|(path, methods)| (path.clone(), members(methods).map(describe).collect()))
                .collect(),
        )
    }

    pub fn of(&self, request: &Request) -> Option<&Operation> {
        let operations =
            self.0.get(route(request)).or_else(|| self.0.get(&route(request).replace("{*", "{")))?;
        let named = |method: &str| operations.iter().find(|operation| operation.method == method);
        named(request.method().as_str()).or_else(|| named("GET").filter(|_| request.method() == Method::HEAD))
    }
}

impl Operation {
    /// The parameters of a read that it does not know. Its sender may have taken one of them for a filter.
    pub fn ignored_in(&self, query: &str) -> Option<HeaderValue> {
        const MOST: usize = 10;
        let is_known = |name: &str| {
            let declared = if name.starts_with(metadata::PREFIX) { "metadata.KEY" } else { name };
            name == "link" || self.parameters.iter().any(|known| known == declared)
        };
        let unknown = form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| !is_known(name)).take(MOST);
        let names: Vec<_> =
            unknown.map(|(name, _)| label::encode(&format!("{name:.40}")).to_string()).collect();
        HeaderValue::try_from(names.join(", ")).ok().filter(|_| !names.is_empty())
    }
}

/// The route's pattern. Inside an application's router, it is matched with the path that it is mounted at.
pub(super) fn route(request: &Request) -> &str {
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    route.rfind("/v1/").map_or(route, |start| &route[start..])
}

pub(super) async fn check(
    operation: Option<&Operation>,
    request: Request,
    idle: Duration,
) -> Result<Request> {
    let query = request.uri().query().unwrap_or_default();
    if percent_decode_str(query).decode_utf8().is_err() {
        return Err(Code::Malformed.because("The query is not UTF-8. Percent-encode its text as UTF-8."));
    }
    // A read ignores what it does not know, such as a parameter that only defeats a cache.
    let Some(operation) = operation.filter(|_| !Method::is_safe(request.method())) else {
        return Ok(request);
    };
    let known = &operation.parameters;
    let takes = || if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    if let Some((unknown, _)) =
        form_urlencoded::parse(query.as_bytes()).find(|(name, _)| !known.iter().any(|it| it == name))
    {
        let detail = format!("There is no query parameter `{unknown}` here. This route takes: {}.", takes());
        return Err(Code::Malformed.because(detail).at(unknown));
    }
    if operation.takes_body {
        return Ok(request);
    }

    let (parts, body) = request.into_parts();
    let body = BodyReader::new(Request::new(body), idle)?.collect(crate::json::MAX_BYTES).await?;
    crate::json::check_limits(&body)?;
    let is_meant = match serde_json::from_slice(&body) {
        // Clients send all sorts with a DELETE. Only an option in the wrong place would change what it does.
        Ok(Value::Object(members)) if parts.method == Method::DELETE => {
            known.iter().any(|name| members.contains_key(name))
        }
        _ if parts.method == Method::DELETE => false,
        // Some clients cannot send a POST without a body.
        Ok(Value::Object(members)) => !members.is_empty(),
        Ok(other) => !other.is_null() && other != "",
        Err(_) => !body.trim_ascii().is_empty(),
    };
    if is_meant {
        return Err(Code::Malformed
            .because(format!("This route takes no body. Its query parameters are: {}.", takes())));
    }
    Ok(Request::from_parts(parts, Body::empty()))
}
