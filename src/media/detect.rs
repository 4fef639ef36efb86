//! The content decides a file's media type. The extension only narrows a generic result.

use std::io::Seek;

use file_format::FileFormat;

use super::refine::{is_pdf_after_other_bytes, refine};
use super::spellings::canonical;
use super::traits::{Measures, Traits};
use super::{Sample, text};

pub(super) const UNKNOWN: &str = "application/octet-stream";

/// Old Office files share one container, and not all of them name their program inside it.
pub(super) const COMPOUND_FILES: [(&str, &str); 4] = [
    ("doc", "application/msword"),
    ("xls", "application/vnd.ms-excel"),
    ("ppt", "application/vnd.ms-powerpoint"),
    ("msg", "application/vnd.ms-outlook"),
];

pub(crate) fn detect(sample: &mut Sample, name: &str) -> (String, Traits) {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension).to_ascii_lowercase();
    let plain = by_signature(sample, &extension);
    let is_open = plain == UNKNOWN || text::is_plain_text_type(&plain) && plain != "text/html";
    let refined = match refine(sample, &plain, &extension) {
        None if is_open && is_pdf_after_other_bytes(sample.head()) => Some("application/pdf"),
        None if plain == UNKNOWN => text::detect(sample.head(), &extension, 1 + sample.head().len() / 1000),
        refined => refined,
    };
    let (media_type, former_type) =
        refined.map_or((plain.clone(), None), |better| (better.to_owned(), Some(plain)));
    let traits = Traits {
        measures: Measures::of_sample(sample, &media_type).unwrap_or_default(),
        charset: text::is_text(&media_type)
            .then(|| text::charset(sample.head(), sample.is_cut()))
            .flatten()
            .map(str::to_owned),
        former_type,
        is_script: text::is_script(sample.head()),
        ..Traits::default()
    };
    (media_type, traits)
}

/// All that the first release knew. Rules go on accepting what this says, so it has to stay as it is.
fn by_signature(sample: &mut Sample, extension: &str) -> String {
    let format = sample.rewind().and_then(|()| FileFormat::from_reader(&mut *sample)).unwrap_or_default();
    let media_type = match format {
        FileFormat::CompoundFileBinary => COMPOUND_FILES
            .iter()
            .find(|(known, _)| *known == extension)
            .map_or(format.media_type(), |(_, it)| it),
        _ if is_written_as_text(format) => format.media_type(),
        // Text that happens to start like a binary format, such as a CSV with `MZ`, is still text.
        _ => text::detect(sample.head(), extension, 0).unwrap_or(format.media_type()),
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
