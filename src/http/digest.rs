//! `Content-Digest`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::digest::{Context, SHA256, SHA512};

use crate::error::{Code, Result};

/// Each can cost a pass over the body.
const MAX_MEMBERS: usize = 8;

/// RFC 9530. Other algorithms are skipped, but a header that could not be checked at all is refused.
pub(super) fn parse(header: &str) -> Result<Vec<(Context, Vec<u8>)>> {
    let unusable = || {
        Code::Malformed
            .because("Content-Digest is `sha-256=:BASE64:` or `sha-512=:BASE64:`.")
            .at("Content-Digest")
    };
    if header.split(',').count() > MAX_MEMBERS {
        return Err(unusable());
    }
    let mut digests = Vec::new();
    for member in header.split(',') {
        let (name, value) = member.trim().split_once('=').ok_or_else(unusable)?;
        let algorithm = match name.to_ascii_lowercase().as_str() {
            "sha-256" => &SHA256,
            "sha-512" => &SHA512,
            _ => continue,
        };
        let promised = STANDARD
            .decode(value.trim_matches(':'))
            .ok()
            .filter(|bytes| bytes.len() == algorithm.output_len());
        digests.push((Context::new(algorithm), promised.ok_or_else(unusable)?));
    }
    if digests.is_empty() { Err(unusable()) } else { Ok(digests) }
}
