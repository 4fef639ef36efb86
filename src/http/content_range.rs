//! `Content-Range` on a request. Outside tus a file comes whole, and a part must never pass for one.

use axum::http::HeaderMap;

use super::headers::header_text;
use crate::error::{Code, Error, Result};

/// The file's size, if the header is there. Some uploaders send it with a file that fits one request.
pub(super) fn whole_size(headers: &HeaderMap) -> Result<Option<u64>> {
    header_text(headers, "Content-Range")?.map(|range| size_if_whole(range).ok_or_else(not_whole)).transpose()
}

fn size_if_whole(range: &str) -> Option<u64> {
    let (span, size) =
        range.trim_start_matches(|it: char| it.is_alphabetic() || " =".contains(it)).split_once('/')?;
    let size: u64 = size.parse().ok()?;
    // An empty file has no last byte, and clients spell that in many ways.
    let is_whole = size == 0 || span.strip_prefix("0-")?.parse::<u64>().ok()? >= size - 1;
    is_whole.then_some(size)
}

pub(super) fn not_whole() -> Error {
    Code::Malformed
        .because(
            "By its Content-Range, this is not the whole file. Send all of it, or send it in parts by tus.",
        )
        .at("Content-Range")
}
