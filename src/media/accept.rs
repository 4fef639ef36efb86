//! Lists of accepted media types. An entry that could never match is refused when it is declared.

use file_format::FileFormat;

use super::detect::{COMPOUND_FILES, UNKNOWN};
use super::spellings::{canonical, has_spellings};
use super::text::{is_plain_text_type, is_xml_type};
use crate::error::{Code, Result};

const FAMILIES: [&str; 7] = ["application", "audio", "font", "image", "model", "text", "video"];

/// Media types and `family/*` patterns, as detection spells them. Empty accepts everything.
#[derive(Debug, Clone, Default)]
pub(crate) struct Accept(Vec<String>);

impl Accept {
    /// Takes what HTML's `accept` takes: `image/*`, `application/pdf` or `.pdf`, in any letter case.
    pub fn parse(entries: &[String]) -> Result<Self> {
        let mut patterns: Vec<String> = Vec::new();
        for entry in entries.iter().flat_map(|entry| entry.split(',')) {
            let meanings = meanings(&entry.trim().to_ascii_lowercase());
            if meanings.is_empty() {
                return Err(Code::InvalidValue.because(format!(
                    "No file is ever detected as `{entry}`. Use a media type (`application/pdf`), a family \
                     (`image/*`) or an extension (`.pdf`) that Attaché knows."
                )));
            }
            for meaning in meanings {
                if !patterns.contains(&meaning) {
                    patterns.push(meaning);
                }
            }
        }
        Ok(Self(patterns))
    }

    /// For what `into_patterns` gave earlier.
    pub fn from_patterns(patterns: Vec<String>) -> Self {
        Self(patterns)
    }

    pub fn into_patterns(self) -> Vec<String> {
        self.0
    }

    pub fn check(&self, media_type: &str) -> Result<()> {
        let matches = |pattern: &String| match pattern.strip_suffix('*') {
            Some(family) => family == "*/" || media_type.starts_with(family),
            None => pattern == media_type,
        };
        if self.0.is_empty() || self.0.iter().any(matches) {
            return Ok(());
        }
        let accepted = self.0.join(", ");
        Err(Code::MediaTypeRefused
            .because(format!("The file's content is {media_type}. Accepted here: {accepted}.")))
    }
}

fn meanings(entry: &str) -> Vec<String> {
    if let Some(family) = entry.strip_suffix("/*") {
        return (family == "*" || FAMILIES.contains(&family)).then(|| entry.to_owned()).into_iter().collect();
    }
    let candidates: Vec<&str> = match entry.strip_prefix('.') {
        None => vec![entry],
        Some(extension) => {
            let by_content = FileFormat::from_extension(extension).iter().map(FileFormat::media_type);
            // An extension whose content cannot be recognised must not come to mean "any unknown bytes".
            by_content
                .chain(mime_guess::from_ext(extension).first_raw())
                .filter(|it| *it != UNKNOWN)
                .collect()
        }
    };
    let detectable = candidates.into_iter().filter(|media_type| is_detectable(media_type));
    detectable.map(|media_type| canonical(&media_type.to_ascii_lowercase()).to_owned()).collect()
}

fn is_detectable(media_type: &str) -> bool {
    let by_extension = mime_guess::get_mime_extensions_str(media_type).is_some_and(|extensions| {
        extensions.iter().any(|extension| mime_guess::from_ext(extension).first_raw() == Some(media_type))
    });
    !FileFormat::from_media_type(media_type).is_empty()
        || has_spellings(media_type)
        || COMPOUND_FILES.iter().any(|(_, known)| *known == media_type)
        || (by_extension && (is_plain_text_type(media_type) || is_xml_type(media_type)))
}
