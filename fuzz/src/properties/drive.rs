//! What a WebDAV client sends.

use roxmltree::{Document, Node};

use crate::if_syntax::{MOST_TERMS, Operand, parse};
use crate::markup;

pub(super) fn if_header(input: &[u8]) {
    let header = String::from_utf8_lossy(input);
    let Some(lists) = parse(&header) else { return };
    assert!(lists.iter().map(|(_, terms)| terms.len()).sum::<usize>() <= MOST_TERMS);
    let mut again = String::new();
    for (url, terms) in &lists {
        assert!(!terms.is_empty(), "an empty list would always hold");
        let spell = |(operand, is_wanted): &(Operand<'_>, bool)| {
            let not = if *is_wanted { "" } else { "Not " };
            match operand {
                Operand::Token(token) => format!("{not}<{token}>"),
                Operand::Tag(tag) => format!("{not}[\"{tag}\"]"),
            }
        };
        again += &format!(
            "{}({})",
            url.map(|url| format!("<{url}>")).unwrap_or_default(),
            String::from_iter(terms.iter().map(spell))
        );
    }
    assert_eq!(parse(&again), Some(lists));
}

/// What is stored of a property has to mean the same inside an answer, and can never break out of it.
pub(super) fn property(input: &[u8]) {
    let body = String::from_utf8_lossy(input);
    Document::parse(&format!("<a b=\"{0}\">{0}</a>", markup::text(&body))).expect("text stays text");
    let document = match markup::parse(&body, "propertyupdate") {
        Ok(document) => document,
        Err(error) => return assert!(matches!(error.code.status(), 400 | 413)),
    };
    let answer =
        format!(r#"<D:prop xmlns:D="DAV:">{}</D:prop>"#, markup::written_out(document.root_element()));
    let answer = Document::parse(&answer).expect("the answer is well-formed");
    assert_eq!(meaning(answer.root_element().first_child().unwrap()), meaning(document.root_element()));
}

fn meaning(node: Node<'_, '_>) -> String {
    if !node.is_element() {
        return node.text().filter(|_| node.is_text()).unwrap_or_default().to_owned();
    }
    let attributes: Vec<_> =
        node.attributes().map(|it| (it.namespace().unwrap_or_default(), it.name(), it.value())).collect();
    let (name, inside) = (node.tag_name(), String::from_iter(node.children().map(meaning)));
    format!("<{:?} {} {attributes:?}>{inside}</>", name.namespace().unwrap_or_default(), name.name())
}
