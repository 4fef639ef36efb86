//! Reading the JSON that callers send.

use serde::{Deserialize, Deserializer};

use crate::error::{Code, Result};

pub(crate) const MAX_BYTES: usize = 1024 * 1024;
const MAX_DEPTH: usize = 32;
const MAX_VALUES: usize = 30_000;

/// Comes before parsing, since a small value then takes many times its text.
/// It only counts. Whether the text is JSON at all is for the parser to say.
pub(crate) fn check_limits(text: &[u8]) -> Result<()> {
    let (mut depth, mut deepest, mut values, mut in_string) = (0_usize, 0, 1, false);
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        let is_empty = || matches!(bytes.as_slice().trim_ascii_start(), [b']' | b'}', ..]);
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) => (depth, values) = (depth + 1, values + usize::from(!is_empty())),
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            (b',', false) => values += 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    if deepest > MAX_DEPTH {
        return Err(Code::Malformed.because(format!("The JSON is nested more than {MAX_DEPTH} levels deep.")));
    }
    if text.len() > MAX_BYTES || values > MAX_VALUES {
        return Err(Code::BodyTooLarge
            .because(format!("JSON has at most {MAX_BYTES} bytes and {MAX_VALUES} values.")));
    }
    Ok(())
}

/// For an optional field in which `null` means something else than absence.
pub(crate) fn even_if_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}
