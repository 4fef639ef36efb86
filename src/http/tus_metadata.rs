//! The `Upload-Metadata` header of tus, of which only the file's name is used.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::error::{Code, Result};
use crate::media::FileName;

/// tus-js-client's examples call it `filename`, and Uppy calls it `name`. Some clients send neither.
pub(super) fn file_name(header: &str) -> Result<FileName> {
    let pairs = header.split(',');
    let value = |key| pairs.clone().find_map(|pair| pair.trim().strip_prefix(key));
    let Some(encoded) = value("filename ").or(value("name ")) else { return FileName::typed("upload") };
    let name = STANDARD_NO_PAD
        .decode(encoded.trim().trim_end_matches('='))
        .ok()
        .and_then(|bytes| String::from_utf8(bytes).ok());
    FileName::uploaded(&name.ok_or_else(|| {
        Code::Malformed.because("The name in Upload-Metadata is not UTF-8 in Base64.").at("Upload-Metadata")
    })?)
}
