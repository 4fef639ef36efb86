//! Names on their way between a file system and Attaché, which each allow some that the other does not.

use std::ffi::OsStr;

use crate::error::Result;
use crate::media::FileName;

pub(super) const CLASH: &str = "Its name clashes with another in the folder.";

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
