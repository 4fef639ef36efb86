//! Keeping text as text in a spreadsheet, with an apostrophe before it, and getting the text back.

/// With the words for true and false, these start the only values that start with a letter.
const MONTHS: &str = "january february march april may june july august september october november december";

/// An apostrophe counts too, so that the user's own can be told from a guard.
fn looks_like_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@', '"', '\''])
}

/// What a spreadsheet's lookup or a database's dump leaves where it has no value.
pub(super) fn is_placeholder(cell: &str) -> bool {
    const PLACEHOLDERS: [&str; 11] =
        ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "NULL", "\\N", "NaN", "n/a"];
    PLACEHOLDERS.iter().any(|placeholder| placeholder.eq_ignore_ascii_case(cell.trim()))
}

/// Whether a spreadsheet could make a formula, a number, a date or a flag of it, or a reader trim it.
fn could_change(text: &str) -> bool {
    let word = text.split(|it: char| !it.is_alphabetic()).next().unwrap_or_default().to_lowercase();
    let is_month = word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(&word));
    let is_value = word.is_empty() || is_month || word == "true" || word == "false";
    !text.is_empty() && (is_value || is_placeholder(text) || text.ends_with(char::is_whitespace))
}

fn guard(text: &str, is_needed: fn(&str) -> bool) -> String {
    if is_needed(text) { format!("'{text}") } else { text.to_owned() }
}

fn guarded_text(cell: &str, is_needed: fn(&str) -> bool) -> Option<&str> {
    cell.strip_prefix('\'').filter(|text| is_needed(text))
}

/// Where the semicolon is the separator, a spreadsheet starts a new cell after each, quoted or not.
fn after_semicolons(text: &str, change: impl Fn(&str) -> String) -> String {
    let mut pieces = text.split(';');
    let first = pieces.next().map(str::to_owned);
    first.into_iter().chain(pieces.map(change)).collect::<Vec<_>>().join(";")
}

fn guard_throughout(text: &str, is_needed: fn(&str) -> bool) -> String {
    guard(&after_semicolons(text, |piece| guard(piece, looks_like_formula)), is_needed)
}

pub(super) fn protect(text: &str) -> String {
    guard_throughout(text, could_change)
}

/// For a table that programs read too: an id such as `42` stays as it is.
pub(crate) fn defuse(text: &str) -> String {
    guard_throughout(text, looks_like_formula)
}

/// Undoes `protect`. A cell without a guard loses the spaces around it.
pub(super) fn recover(cell: &str) -> String {
    let text = guarded_text(cell.trim_start(), could_change).unwrap_or(cell.trim());
    after_semicolons(text, |piece| guarded_text(piece, looks_like_formula).unwrap_or(piece).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_spreadsheet_would_change_is_guarded() {
        for text in
            ["=1+1", "+1", "-a", "@a", " =1", "007", "null", "1e5", "TRUE", "Sept 2", "mar-1", ".5", "a "]
        {
            assert_eq!(protect(text), format!("'{text}"));
        }
        for text in ["", "résumé.pdf", "报告.pdf", "job/007", "a; b", "marketing.txt", "it's"] {
            assert_eq!(protect(text), text);
        }
        assert_eq!(protect("a;=1+1"), "a;'=1+1");
        assert_eq!([defuse("42"), defuse("=42")], ["42", "'=42"]);
        assert_eq!(recover("'tis.txt"), "'tis.txt");
    }

    #[test]
    fn any_text_comes_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..6))
                .filter_map(|_| random.choice("'=; a1\"é".chars().collect::<Vec<_>>()))
                .collect();
            assert_eq!(recover(&protect(&text)), text);
        }
    }
}
