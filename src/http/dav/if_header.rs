//! The `If` header: lists of lock tokens and ETags, each about some address.

use axum::http::HeaderMap;
use uuid::Uuid;

use super::address::Address;
use crate::areas::drive::{Expectation, Term};
use crate::error::{Code, Result};
use crate::http::headers::header_text;

pub(super) const TOKEN_SCHEME: &str = "urn:uuid:";
/// Each may cost a lookup.
const MOST_TERMS: usize = 100;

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
    for (url, terms) in parse(header).ok_or_else(refusal)? {
        // Some clients give the destination's token without saying whose it is.
        let has_only_tokens =
            terms.iter().all(|(term, is_wanted)| matches!(term, Term::Locked(_)) && *is_wanted);
        let destination = header_text(headers, "Destination")?.filter(|_| url.is_none() && has_only_tokens);
        expectations.extend(destination.map(|url| Expectation { about: path_at(url), terms: terms.clone() }));
        expectations.push(Expectation { about: url.map_or_else(|| address.path().ok(), path_at), terms });
    }
    Ok(expectations)
}

type List<'a> = (Option<&'a str>, Vec<(Term, bool)>);

fn parse(mut rest: &str) -> Option<Vec<List<'_>>> {
    let (mut lists, mut url, mut room) = (Vec::new(), None, MOST_TERMS);
    while !rest.trim_start().is_empty() {
        url = enclosed(&mut rest, '<', '>').or(url);
        rest = rest.trim_start().strip_prefix('(')?;
        let mut terms = Vec::new();
        while terms.is_empty() || !rest.trim_start().starts_with(')') {
            room = room.checked_sub(1)?;
            let not =
                rest.trim_start().split_at_checked(3).filter(|(word, _)| word.eq_ignore_ascii_case("not"));
            rest = not.map_or(rest, |(_, after)| after);
            let term = match enclosed(&mut rest, '<', '>') {
                Some(text) => Term::Locked(token(text)),
                None => Term::Tagged(
                    enclosed(&mut rest, '[', ']')?.trim_start_matches("W/").trim_matches('"').to_owned(),
                ),
            };
            terms.push((term, not.is_none()));
        }
        rest = rest.trim_start().strip_prefix(')')?;
        lists.push((url, terms));
    }
    Some(lists)
}

/// Takes it off the start of `rest`, if it stands there.
fn enclosed<'a>(rest: &mut &'a str, open: char, close: char) -> Option<&'a str> {
    let inside;
    (inside, *rest) = rest.trim_start().strip_prefix(open)?.split_once(close)?;
    Some(inside)
}
