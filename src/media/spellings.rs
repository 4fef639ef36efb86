//! The one spelling of each media type that Attaché reports.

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
