//! Names on their way between a file system and Attaché, which each allow some that the other does not.

use std::collections::HashMap;
use std::ffi::OsStr;

use crate::error::Result;
use crate::media::FileName;
use crate::media::name::folded;

pub(super) const CLASH: &str = "Its name clashes with another in the folder.";

/// The names in one folder, each with the last number that a namesake got.
#[derive(Default)]
pub(super) struct Taken(HashMap<String, u64>);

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

/// The nearest name that Attaché takes, and why it differs if it does.
pub(super) fn acceptable(on_disk: &OsStr) -> Result<(FileName, Option<String>)> {
    let text = on_disk.to_string_lossy();
    match FileName::typed(&text) {
        Ok(name) => Ok((name, on_disk.to_str().is_none().then(|| "The name is not UTF-8.".to_owned()))),
        Err(refusal) => {
            let blank = text.trim().is_empty();
            let mended = text.replace(|it: char| blank || it == '\\' || it.is_control(), "_");
            Ok((FileName::typed(&mended)?, Some(refusal.detail)))
        }
    }
}
