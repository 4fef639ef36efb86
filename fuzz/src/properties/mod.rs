//! What must hold of each parser, whatever the input.

mod access;
mod content;
mod drive;
mod headers;
mod json;
mod names;

pub(crate) fn of(parser: &str) -> fn(&[u8]) {
    match parser {
        "accept" => content::accept,
        "address" => access::address,
        "cursor" => json::cursor,
        "detection" => content::detection,
        "digest" => headers::digest,
        "disposition" => headers::disposition,
        "if_header" => drive::if_header,
        "json" => json::limits,
        "key" => names::key,
        "name" => names::name,
        "property" => drive::property,
        "seal" => access::seal,
        "tus_metadata" => headers::tus_metadata,
        _ => panic!("no parser is called {parser}"),
    }
}
