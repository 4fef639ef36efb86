//! `Content-Disposition`, read as clients really write it and written so that every client reads it.

use percent_encoding::percent_decode_str;

use crate::error::{Code, Result};
use crate::label;

#[derive(Debug, Default)]
pub(crate) struct Disposition {
    /// The name of a form's part.
    pub name: Option<String>,
    pub file_name: Option<String>,
}

impl Disposition {
    pub fn parse(header: &[u8]) -> Result<Self> {
        let header = str::from_utf8(header)
            .map_err(|_| Code::InvalidName.because("A name in the form is not UTF-8. Send it as UTF-8."))?;
        let (mut disposition, mut extended) = (Self::default(), None);
        let mut rest = header;
        while let Some((before, after)) = rest.split_once('=') {
            let value;
            (value, rest) = split_value(after.trim_start());
            match before.rsplit(';').next().unwrap_or(before).trim().to_ascii_lowercase().as_str() {
                "name" => disposition.name = Some(unescape(value)),
                "filename" => disposition.file_name = Some(unescape(value)),
                "filename*" => extended = decode_extended(value),
                _ => {}
            }
        }
        Ok(Self { file_name: extended.or(disposition.file_name), ..disposition })
    }
}

/// A parameter's value, and what follows it.
fn split_value(text: &str) -> (&str, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_once(';').unwrap_or((text, ""));
        return (value.trim_end(), rest);
    };
    let closing = quoted.match_indices('"').find(|(at, _)| !quoted[..*at].ends_with('\\')).map(|(at, _)| at);
    match closing.or(quoted.rfind('"')) {
        Some(at) => (&quoted[..at], &quoted[at + 1..]),
        None => (quoted, ""),
    }
}

/// Browsers send a quote as `%22`, and libraries as `\"`. Nothing else is an escape: `100%25` and the
/// backslashes of `C:\tmp\new` mean themselves.
fn unescape(value: &str) -> String {
    value.replace("%22", "\"").replace("\\\"", "\"")
}

/// RFC 8187, as .NET sends it.
fn decode_extended(value: &str) -> Option<String> {
    let (charset, rest) = value.split_once('\'')?;
    let (_language, encoded) = rest.split_once('\'').filter(|_| charset.eq_ignore_ascii_case("utf-8"))?;
    Some(percent_decode_str(encoded).decode_utf8().ok()?.into_owned())
}

/// RFC 6266. `filename` is for old clients, some of which decode `%` or stop at `;` inside it.
pub(crate) fn header(name: &str, inline: bool) -> String {
    let kind = if inline { "inline" } else { "attachment" };
    let is_plain = |c: char| matches!(c, ' '..='~') && !matches!(c, '"' | '\\' | '%' | ';');
    let plain: String = name.chars().map(|c| if is_plain(c) { c } else { '_' }).collect();
    if plain == name {
        format!("{kind}; filename=\"{plain}\"")
    } else {
        format!("{kind}; filename=\"{plain}\"; filename*=UTF-8''{}", label::encode(name))
    }
}
