//! Lists of accepted media types. An entry that could never match is refused when it is declared.

use file_format::{FileFormat, Kind};

use super::detect::{COMPOUND_FILES, UNKNOWN};
use super::refine::SOUND_ONLY;
use super::spellings::{canonical, has_spellings};
use super::text::{is_plain_text_type, is_xml_type};
use super::traits::Traits;
use crate::error::{Code, Result};

const FAMILIES: [&str; 7] = ["application", "audio", "font", "image", "model", "text", "video"];

/// Media types and `family/*` patterns, as detection spells them, and extensions for which the name
/// decides, since content cannot tell. Empty accepts everything.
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
                     (`image/*`) or an extension (`.pdf`)."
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

    /// For a list that can no longer be refused. An entry that could never match stays, so that it
    /// shows in each refusal and an empty list does not come to accept everything.
    pub fn parse_leniently(entries: Vec<String>) -> Self {
        let patterns =
            |entry: String| Self::parse(std::slice::from_ref(&entry)).map_or(vec![entry], |it| it.0);
        Self(entries.into_iter().flat_map(patterns).collect())
    }

    /// For what `into_patterns` gave earlier.
    pub fn from_patterns(patterns: Vec<String>) -> Self {
        Self(patterns)
    }

    pub fn into_patterns(self) -> Vec<String> {
        self.0
    }

    pub fn check(&self, (name, size): (&str, u64), media_type: &str, traits: &Traits) -> Result<()> {
        let is_type = |pattern: &String, media_type: &str| match pattern.strip_suffix('*') {
            Some(family) => family == "*/" || media_type.starts_with(family),
            None => pattern == media_type,
        };
        let has_type = |pattern| {
            is_type(pattern, media_type) || traits.former_type.as_ref().is_some_and(|it| is_type(pattern, it))
        };
        if self.0.is_empty() || self.0.iter().any(has_type) {
            return Ok(());
        }
        let has_name =
            self.0.iter().any(|pattern| pattern.starts_with('.') && name.to_lowercase().ends_with(pattern));
        let fault = match size {
            0 => "The file is empty".to_owned(),
            _ if !has_name => format!("The file's content is {media_type}"),
            _ if traits.is_script || can_run(media_type) => {
                "The file's name would do, but its content is a program or a web page".to_owned()
            }
            _ => return Ok(()),
        };
        let by_name =
            |it: &String| if it.starts_with('.') { format!("a name that ends in {it}") } else { it.clone() };
        let accepted = self.0.iter().map(by_name).collect::<Vec<_>>().join(", ");
        Err(Code::MediaTypeRefused.because(format!("{fault}. Accepted here: {accepted}.")))
    }
}

fn can_run(media_type: &str) -> bool {
    let is_program = |format: &FileFormat| matches!(format.kind(), Kind::Executable | Kind::Package);
    matches!(media_type, "text/html" | "application/xhtml+xml" | "image/svg+xml")
        || media_type != UNKNOWN && FileFormat::from_media_type(media_type).iter().any(is_program)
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
    let mut meanings: Vec<_> =
        detectable.map(|media_type| canonical(&media_type.to_ascii_lowercase()).to_owned()).collect();
    let is_part = |part: &str| {
        (1..=32).contains(&part.len())
            && part.chars().all(|it| it.is_ascii_alphanumeric() || "_+-".contains(it))
    };
    // Content tells only some of the files that go by these: keys but not Keynote, STL as text but not binary.
    if (meanings.is_empty() || [".key", ".ai", ".stl"].contains(&entry))
        && entry.strip_prefix('.').is_some_and(|rest| rest.split('.').all(is_part))
    {
        meanings.push(entry.to_owned());
    }
    meanings
}

fn is_detectable(media_type: &str) -> bool {
    let by_extension = mime_guess::get_mime_extensions_str(media_type).is_some_and(|extensions| {
        extensions.iter().any(|extension| mime_guess::from_ext(extension).first_raw() == Some(media_type))
    });
    !FileFormat::from_media_type(media_type).is_empty()
        || has_spellings(media_type)
        || SOUND_ONLY.contains(&media_type)
        || COMPOUND_FILES.iter().any(|(_, known)| *known == media_type)
        || (by_extension && (is_plain_text_type(media_type) || is_xml_type(media_type)))
}
