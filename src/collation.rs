//! Names as people compare them. Rows hold these keys, so a change here needs a migration.

use unicode_normalization::UnicodeNormalization;

/// An index of PostgreSQL's takes about 2,700 bytes a row.
const LONGEST_KEY: usize = 600;

/// Without case and accents. The marks of other scripts tell words apart, and stay.
pub(crate) fn plain(text: &str) -> String {
    let folded = caseless::default_case_fold_str(&text.nfkd().collect::<String>());
    let mut plain = String::with_capacity(folded.len());
    for letter in folded.chars().filter(|it| !('\u{300}'..='\u{36f}').contains(it)).nfc() {
        // To Unicode these are no accents, but people type them as if they were.
        match letter {
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' => plain.push('d'),
            'ı' => plain.push('i'),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            '’' => plain.push('\''),
            other => plain.push(other),
        }
    }
    plain
}

/// Sorts bytewise as `f`, `f.txt`, `f (2).txt`, `f2`, `f10`.
pub(crate) fn natural_key(name: &str) -> String {
    let (letters, mut key) = (plain(name).chars().collect::<Vec<_>>(), String::new());
    for run in letters.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()) {
        let run = String::from_iter(run);
        match run.trim_start_matches('0') {
            "." => key.push('\u{1}'),
            number if run.starts_with(|it: char| it.is_ascii_digit()) => {
                key += &format!("{:03}{number}", number.len())
            }
            _ => key += &run,
        }
    }
    key.truncate(key.floor_char_boundary(LONGEST_KEY));
    key
}
