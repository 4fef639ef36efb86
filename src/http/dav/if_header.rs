//! The `If` header: lists of lock tokens and ETags, each about some address.

use axum::http::HeaderMap;
use uuid::Uuid;

use super::address::Address;
use super::if_syntax::{MOST_TERMS, Operand, parse};
use crate::areas::drive::{Expectation, Term};
use crate::error::{Code, Result};
use crate::http::headers::header_text;

pub(super) const TOKEN_SCHEME: &str = "urn:uuid:";

pub(super) fn token(text: &str) -> Option<Uuid> {
    text.trim().trim_matches(['<', '>']).strip_prefix(TOKEN_SCHEME)?.parse().ok()
}

pub(super) fn read(headers: &HeaderMap, address: &Address) -> Result<Vec<Expectation>> {
    let Some(header) = header_text(headers, "If")? else { return Ok(Vec::new()) };
    let refusal = || {
        Code::Malformed
            .because(format!("If has up to {MOST_TERMS} conditions, in lists such as `(<token>)`."))
            .at("If")
    };
    let path_at = |url: &str| address.on_same_drive(url).ok()??.path().ok();
    let mut expectations = Vec::new();
    for (url, operands) in parse(header).ok_or_else(refusal)? {
        let term = |(operand, is_wanted)| match operand {
            Operand::Token(text) => (Term::Locked(token(text)), is_wanted),
            Operand::Tag(tag) => (Term::Tagged(tag.to_owned()), is_wanted),
        };
        let terms: Vec<_> = operands.into_iter().map(term).collect();
        // Some clients give the destination's token without saying whose it is.
        let has_only_tokens =
            terms.iter().all(|(term, is_wanted)| matches!(term, Term::Locked(_)) && *is_wanted);
        let destination = header_text(headers, "Destination")?.filter(|_| url.is_none() && has_only_tokens);
        expectations.extend(destination.map(|url| Expectation { about: path_at(url), terms: terms.clone() }));
        expectations.push(Expectation { about: url.map_or_else(|| address.path().ok(), path_at), terms });
    }
    Ok(expectations)
}
