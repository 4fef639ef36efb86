//! The headers that make a change conditional.

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderMap, Method, header};

use super::headers::header_text;
use crate::error::Result;
use crate::precondition::Precondition;

pub(super) fn read(headers: &HeaderMap) -> Result<Precondition> {
    let if_none_match = headers.get_all(header::IF_NONE_MATCH).iter().filter_map(|line| line.to_str().ok());
    Ok(Precondition {
        if_match: header_text(headers, "If-Match")?.map(|line| tags(line).collect()),
        if_none_match: if_none_match.flat_map(tags).collect(),
    })
}

/// A proxy that compresses answers makes their tags weak, and some clients drop the quotes.
fn tags(line: &str) -> impl Iterator<Item = String> {
    line.split(',').map(|tag| tag.trim().trim_start_matches("W/").trim_matches('"').to_owned())
}

/// `PATCH` and `DELETE` change only what exists, so `If-None-Match: *` rules them out on any route.
/// The exceptions are a record, which its first save makes, and an upload, whose bytes only grow.
pub(super) fn spare_what_exists(request: &Request) -> Result<()> {
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    let needs_it_to_exist = match *request.method() {
        Method::PATCH => !route.ends_with("/records/{type}/{id}") && !route.ends_with("/uploads/{upload}"),
        Method::DELETE => !route.ends_with("/records/{type}/{id}"),
        _ => false,
    };
    if needs_it_to_exist {
        read(request.headers())?.check_existence(true)?;
    }
    Ok(())
}
