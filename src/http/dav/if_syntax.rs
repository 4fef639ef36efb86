//! The grammar of the `If` header.

/// Each may cost a lookup.
pub(super) const MOST_TERMS: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand<'a> {
    Token(&'a str),
    /// Without its quotes.
    Tag(&'a str),
}

/// The address that it is about, if it names one, and each operand with whether it has to hold.
pub(super) type List<'a> = (Option<&'a str>, Vec<(Operand<'a>, bool)>);

pub(super) fn parse(mut rest: &str) -> Option<Vec<List<'_>>> {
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
                Some(text) => Operand::Token(text),
                None => {
                    Operand::Tag(enclosed(&mut rest, '[', ']')?.trim_start_matches("W/").trim_matches('"'))
                }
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
