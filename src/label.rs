//! The names that an application picks: tenants, record types and ids, fields, areas, subjects.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

use crate::error::{Code, Result};

const MAX_BYTES: usize = 255;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// For a name that is one segment of a scope. `what` is how the request calls it.
pub(crate) fn check(what: &str, label: &str) -> Result<()> {
    if label.contains('/') {
        return Err(Code::InvalidName.because(format!("The {what} cannot hold a slash.")).at(what));
    }
    check_id(what, label)
}

/// Ids come from the application's own tables, so a slash is allowed in them.
pub(crate) fn check_id(what: &str, id: &str) -> Result<()> {
    let fault = match id {
        "" => "cannot be empty".to_owned(),
        "." | ".." => "cannot be `.` or `..`".to_owned(),
        _ if id.len() > MAX_BYTES => format!("is longer than {MAX_BYTES} bytes"),
        _ if id.chars().any(char::is_control) => "cannot hold a control character".to_owned(),
        _ => return Ok(()),
    };
    Err(Code::InvalidName.because(format!("The {what} {fault}.")).at(what))
}

/// Safe as one segment of a URL, and as an RFC 8187 header value.
pub(crate) fn encode(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, RESERVED)
}
