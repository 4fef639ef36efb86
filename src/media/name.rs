//! Names of files and folders. They live in rows only, and are kept as sent.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use crate::error::{Code, Result};

pub(crate) const MAX_CHARACTERS: usize = 255;

#[derive(Debug, Clone)]
pub(crate) struct FileName(String);

impl FileName {
    /// A name that someone typed. A slash is a mistake here, so it is refused.
    pub fn typed(name: &str) -> Result<Self> {
        let fault = match name {
            _ if name.trim().is_empty() => "is empty".to_owned(),
            "." | ".." => "cannot be `.` or `..`".to_owned(),
            _ if name.contains(['/', '\\']) => "cannot hold a slash or a backslash".to_owned(),
            _ if name.chars().any(char::is_control) => "cannot hold a control character".to_owned(),
            _ if name.chars().count() > MAX_CHARACTERS => {
                format!("is longer than {MAX_CHARACTERS} characters")
            }
            _ => return Ok(Self(name.to_owned())),
        };
        Err(Code::InvalidName.because(format!("The name {fault}.")).at("name"))
    }

    /// A name that came with an upload. Some clients send the whole path, so only its end counts.
    pub fn uploaded(path: &str) -> Result<Self> {
        Self::typed(path.rsplit(['/', '\\']).next().unwrap_or(path))
    }

    /// The names in a path of folders, such as `a/b`.
    pub fn path(path: &str) -> Result<Vec<Self>> {
        path.split('/').filter(|segment| !segment.is_empty()).map(Self::typed).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<FileName> for String {
    fn from(name: FileName) -> Self {
        name.0
    }
}

/// Two names clash when this is equal, so that any folder can be unpacked on any system.
pub(crate) fn folded(name: &str) -> String {
    caseless::default_case_fold_str(&name.nfd().collect::<String>()).nfc().collect()
}

/// The name without and with its extension's dot. `.env` has none, and `.tar.gz` is one.
fn split_extension(name: &str) -> (&str, &str) {
    const LONGEST_EXTENSION: usize = 16;
    let Some(dot) = name.rfind('.').filter(|dot| *dot > 0 && name.len() - dot <= LONGEST_EXTENSION) else {
        return (name, "");
    };
    let tar = name[..dot].strip_suffix(".tar").filter(|stem| !stem.is_empty());
    name.split_at(tar.map_or(dot, str::len))
}

/// `name (2).ext` for the number 2, and the name itself for 1. It is shortened to stay a valid name.
pub(crate) fn numbered(name: &str, number: u64, has_extension: bool) -> String {
    fit(name, number, has_extension, |_| 1)
}

/// The same for any file system, those of Windows included: one segment of a path, within 255 bytes.
pub(crate) fn portable(name: &str, number: u64, has_extension: bool) -> String {
    // Windows drops trailing dots and spaces, which would turn `.. ` into `..`.
    let end_firmly = |name: String| {
        let kept = name.trim_end_matches(['.', ' ']);
        kept.to_owned() + &"_".repeat(name.len() - kept.len())
    };
    let allowed = end_firmly(name.replace(|it| it < ' ' || r#"/\:*?"<>|"#.contains(it), "_"));
    // The cut can lay bare another such ending, or a device's name.
    let cut = |name: &str| end_firmly(fit(name, number, has_extension, char::len_utf8));
    match cut(&allowed) {
        name if name.is_empty() || is_device(&name) => cut(&format!("_{allowed}")),
        name => name,
    }
}

/// Windows opens a device for these names, whatever their extension.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(' ').to_ascii_uppercase();
    match stem.strip_prefix("COM").or(stem.strip_prefix("LPT")) {
        Some(port) => matches!(port.parse(), Ok('0'..='9' | '¹' | '²' | '³')),
        None => matches!(&*stem, "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$"),
    }
}

fn fit(name: &str, number: u64, has_extension: bool, weight: fn(char) -> usize) -> String {
    let (stem, extension) = if has_extension { split_extension(name) } else { (name, "") };
    let ending = if number > 1 { format!(" ({number}){extension}") } else { extension.to_owned() };
    let mut used: usize = ending.chars().map(weight).sum();
    let fits = |character: &char| {
        used += weight(*character);
        used <= MAX_CHARACTERS
    };
    stem.chars().take_while(fits).chain(ending.chars()).collect()
}

/// The names in one folder, each with the last number that a namesake got.
#[derive(Default)]
pub(crate) struct Taken(HashMap<String, u64>);

impl Taken {
    pub fn claim(&mut self, name: &str) -> bool {
        let before = self.0.len();
        self.0.entry(folded(name)).or_insert(1);
        self.0.len() > before
    }

    /// `numbered` spells the name with a number, and without one for 1.
    pub fn claim_first_free(&mut self, numbered: impl Fn(u64) -> String) -> String {
        let plain = folded(&numbered(1));
        let mut number = self.0.get(&plain).copied().unwrap_or(1);
        while !self.claim(&numbered(number)) {
            number += 1;
        }
        self.0.insert(plain, number);
        numbered(number)
    }
}
