//! Parsing a client's XML, and writing parts of it out again.

use std::borrow::Cow;

use roxmltree::{Document, NS_XML_URI, Node, ParsingOptions};

use crate::error::{Code, Error, Result};

pub(super) const DAV: &str = "DAV:";
/// It bounds the depth too, and so the stack.
const MAX_NODES: u32 = 512;
/// An answer repeats a namespace with each element.
const MAX_NAMESPACE_BYTES: usize = 256;

pub(super) fn malformed(fault: impl std::fmt::Display) -> Error {
    Code::Malformed.because(format!("The XML is not right: {fault}."))
}

/// It refuses a DTD, so there is no entity to expand or to fetch. `root` is in `DAV:`.
pub(super) fn parse<'a>(body: &'a str, root: &str) -> Result<Document<'a>> {
    let options = ParsingOptions { nodes_limit: MAX_NODES, ..ParsingOptions::default() };
    let document = Document::parse_with_options(body, options).map_err(|error| match error {
        roxmltree::Error::NodesLimitReached => {
            Code::BodyTooLarge.because(format!("The XML has more than {MAX_NODES} nodes."))
        }
        error => malformed(error),
    })?;
    for namespace in document.descendants().flat_map(|node| node.namespaces()) {
        if namespace.uri().len() > MAX_NAMESPACE_BYTES
            || namespace.uri().is_empty() && namespace.name().is_some()
        {
            return Err(malformed(format_args!(
                "a prefix needs a namespace of 1 to {MAX_NAMESPACE_BYTES} bytes"
            )));
        }
    }
    if !document.root_element().has_tag_name((DAV, root)) {
        return Err(malformed(format_args!("its root is not `{root}` in the namespace `DAV:`")));
    }
    Ok(document)
}

pub(super) fn child<'a, 'b>(node: Node<'a, 'b>, name: &str) -> Option<Node<'a, 'b>> {
    node.children().find(|child| child.has_tag_name((DAV, name)))
}

/// A file's name may have two characters that XML cannot, even escaped.
pub(super) fn text(text: &str) -> Cow<'_, str> {
    let needs_care = |it: char| it.is_control() || "<>&\"'\u{FFFE}\u{FFFF}".contains(it);
    if !text.contains(needs_care) {
        return text.into();
    }
    let spell = |it: char| match it {
        '\0'..='\x08' | '\x0B' | '\x0C' | '\x0E'..='\x1F' | '\u{FFFE}' | '\u{FFFF}' => "\u{FFFD}".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        _ if needs_care(it) => format!("&#{};", u32::from(it)),
        _ => it.into(),
    };
    text.chars().map(spell).collect::<String>().into()
}

/// An element's name with its namespace, which can stand in any start tag. It is a property's key.
pub(super) fn name_of(element: Node<'_, '_>) -> String {
    let name = element.tag_name();
    match name.namespace().unwrap_or_default() {
        DAV => format!("D:{}", name.name()),
        NS_XML_URI => format!("xml:{}", name.name()),
        "" => name.name().to_owned(),
        other => format!(r#"x:{} xmlns:x="{}""#, name.name(), text(other)),
    }
}

/// With all that is in it, in a form that means the same anywhere in an answer.
pub(super) fn written_out(element: Node<'_, '_>) -> String {
    let name = name_of(element);
    let attributes = element.attributes().enumerate().map(|(index, attribute)| {
        let (name, value) = (attribute.name(), text(attribute.value()));
        match attribute.namespace() {
            None => format!(r#" {name}="{value}""#),
            Some(NS_XML_URI) => format!(r#" xml:{name}="{value}""#),
            Some(other) => format!(r#" xmlns:a{index}="{}" a{index}:{name}="{value}""#, text(other)),
        }
    });
    let inside = element.children().map(|child| match child.text().filter(|_| child.is_text()) {
        Some(words) => text(words).into_owned(),
        None if child.is_element() => written_out(child),
        None => String::new(),
    });
    let tag = name.split(' ').next().unwrap_or_default();
    format!("<{name}{}>{}</{tag}>", String::from_iter(attributes), String::from_iter(inside))
}
