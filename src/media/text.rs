//! The media type of a file that is text: markup by its root element, the rest by its extension.

use quick_xml::Reader;
use quick_xml::events::Event;

use std::borrow::Cow;

use super::spellings::canonical;

/// `None` if the bytes are not text, but for up to `strays` control characters.
pub(super) fn detect(head: &[u8], extension: &str, strays: usize) -> Option<&'static str> {
    let text: Cow<[u8]> = match head {
        [0xFF, 0xFE, rest @ ..] => low_bytes(rest, u16::from_le_bytes).into(),
        [0xFE, 0xFF, rest @ ..] => low_bytes(rest, u16::from_be_bytes).into(),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => rest.into(),
    };
    // Bytes above 127 are letters in some code page. Only control characters rule text out.
    if text
        .iter()
        .filter(|byte| **byte < b' ' && !b"\t\n\x0B\x0C\r\x1A\x1B".contains(byte))
        .nth(strays)
        .is_some()
    {
        return None;
    }
    let by_extension = mime_guess::from_ext(extension).first_raw().map(canonical);
    let narrowed = by_extension.filter(|media_type| is_plain_text_type(media_type));
    Some(match markup(text.trim_ascii_start()) {
        Some(Markup::Svg) => "image/svg+xml",
        Some(Markup::Html) => "text/html",
        Some(Markup::Xml) => by_extension.filter(|media_type| is_xml_type(media_type)).unwrap_or("text/xml"),
        Some(Markup::Fragment) if by_extension == Some("text/xml") => "text/xml",
        Some(Markup::Fragment) | None => narrowed.unwrap_or("text/plain"),
    })
}

pub(crate) fn is_text(media_type: &str) -> bool {
    is_plain_text_type(media_type) || media_type.ends_with("+xml") || media_type.ends_with("/xml")
}

/// A head that is cut may end within a character.
pub(super) fn charset(head: &[u8], is_cut: bool) -> Option<&'static str> {
    match head {
        [0xFF, 0xFE, ..] => Some("utf-16le"),
        [0xFE, 0xFF, ..] => Some("utf-16be"),
        _ => str::from_utf8(head)
            .err()
            .is_none_or(|error| is_cut && error.error_len().is_none())
            .then_some("utf-8"),
    }
}

/// What an interpreter would run, or a browser, although no signature says so.
pub(super) fn is_script(head: &[u8]) -> bool {
    let starts =
        |mark: &&str| head.get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark.as_bytes()));
    ["#!", "<?php", "@echo off"].iter().any(starts)
        || starts(&"<") && memchr::memmem::find(head, b"<script").is_some()
}

/// Enough of UTF-16 to see its control characters and its tags.
fn low_bytes(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Vec<u8> {
    bytes.as_chunks().0.iter().map(|pair| u8::try_from(unit(*pair)).unwrap_or(b'?')).collect()
}

pub(super) fn is_plain_text_type(media_type: &str) -> bool {
    (media_type.starts_with("text/") && media_type != "text/xml")
        || media_type.ends_with("+json")
        || matches!(
            media_type,
            "application/json" | "application/yaml" | "application/x-sql" | "message/rfc822"
        )
}

pub(super) fn is_xml_type(media_type: &str) -> bool {
    media_type.ends_with("+xml") && !media_type.starts_with("image/")
}

enum Markup {
    Svg,
    Html,
    /// It has an XML declaration.
    Xml,
    /// It starts with some other tag, as Markdown may.
    Fragment,
}

fn markup(text: &[u8]) -> Option<Markup> {
    let mut reader = Reader::from_reader(text);
    let mut declared = None;
    loop {
        match reader.read_event() {
            Ok(Event::Decl(_)) => declared = Some(Markup::Xml),
            Ok(Event::DocType(kind)) if kind.to_ascii_lowercase().starts_with(b"html") => {
                return Some(Markup::Html);
            }
            Ok(Event::DocType(_) | Event::Comment(_) | Event::PI(_)) => {}
            Ok(Event::Text(space)) if space.trim_ascii().is_empty() => {}
            Ok(Event::Start(root) | Event::Empty(root)) => {
                return match root.local_name().as_ref().to_ascii_lowercase().as_slice() {
                    b"svg" => Some(Markup::Svg),
                    b"html" | b"head" | b"body" | b"script" | b"iframe" => Some(Markup::Html),
                    _ => declared.or(Some(Markup::Fragment)),
                };
            }
            _ => return declared,
        }
    }
}
