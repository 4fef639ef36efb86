//! The content decides a file's media type. The extension only narrows a generic result.

use std::io::Seek;

use file_format::FileFormat;

use super::{Sample, text};

pub(super) const UNKNOWN: &str = "application/octet-stream";

/// Old Office files share one container, and not all of them name their program inside it.
pub(super) const COMPOUND_FILES: [(&str, &str); 4] = [
    ("doc", "application/msword"),
    ("xls", "application/vnd.ms-excel"),
    ("ppt", "application/vnd.ms-powerpoint"),
    ("msg", "application/vnd.ms-outlook"),
];

/// Other spellings of a type, and the one that Attaché reports.
const ALIASES: [(&str, &str); 20] = [
    ("image/jpg", "image/jpeg"),
    ("image/pjpeg", "image/jpeg"),
    ("image/tif", "image/tiff"),
    ("image/svg", "image/svg+xml"),
    ("image/x-icon", "image/vnd.microsoft.icon"),
    ("audio/mp3", "audio/mpeg"),
    ("audio/vnd.wave", "audio/wav"),
    ("audio/x-wav", "audio/wav"),
    ("audio/x-m4a", "audio/mp4"),
    ("video/x-matroska", "video/matroska"),
    ("application/x-zip-compressed", "application/zip"),
    ("application/x-gzip", "application/gzip"),
    ("application/x-rar-compressed", "application/vnd.rar"),
    ("application/csv", "text/csv"),
    ("application/xml", "text/xml"),
    ("application/javascript", "text/javascript"),
    ("text/rtf", "application/rtf"),
    ("text/x-vcard", "text/vcard"),
    ("text/x-markdown", "text/markdown"),
    ("text/x-yaml", "application/yaml"),
];

pub(super) fn canonical(media_type: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == media_type).map_or(media_type, |(_, canonical)| canonical)
}

pub(super) fn has_spellings(media_type: &str) -> bool {
    ALIASES.iter().any(|(alias, canonical)| *alias == media_type || *canonical == media_type)
}

pub(crate) fn detect(sample: &mut Sample, name: &str) -> String {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension).to_ascii_lowercase();
    let format = sample.rewind().and_then(|()| FileFormat::from_reader(&mut *sample)).unwrap_or_default();
    let media_type = match format {
        FileFormat::CompoundFileBinary => COMPOUND_FILES
            .iter()
            .find(|(known, _)| *known == extension)
            .map_or(format.media_type(), |(_, it)| it),
        _ if is_written_as_text(format) => format.media_type(),
        // Text that happens to start like a binary format, such as a CSV with `MZ`, is still text.
        _ => text::detect(sample.head(), &extension).unwrap_or(format.media_type()),
    };
    canonical(&media_type.to_ascii_lowercase()).to_owned()
}

/// Formats that may look like text throughout, and whose signatures no ordinary text starts with.
fn is_written_as_text(format: FileFormat) -> bool {
    use FileFormat::*;
    matches!(
        format,
        PortableDocumentFormat
            | RichTextFormat
            | EncapsulatedPostscript
            | Icalendar
            | Vcalendar
            | Vcard
            | WebVideoTextTracks
            | SubripText
            | PemCertificate
            | PemCertificateSigningRequest
            | PemPrivateKey
            | PemPublicKey
            | PgpMessage
            | PgpPublicKeyBlock
            | PgpSignature
            | DrawingExchangeFormatAscii
            | StandardForTheExchangeOfProductModelData
    )
}
