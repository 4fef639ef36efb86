//! The rules that a new file must pass, and where in its holder it is to go.

use crate::error::{Code, Error, Result};
use crate::files::model::File;
use crate::files::model::settings::MAX_FILE_BYTES;
use crate::media::Accept;
use crate::settings::Settings;

#[derive(Debug, Clone, Default)]
pub(crate) struct Rules {
    pub accept: Accept,
    pub max_bytes: Option<u64>,
    pub strips_location: bool,
}

impl Rules {
    /// The lowest of these rules', the credential's and the tenant's.
    pub fn size_limit(&self, of_credential: Option<u64>, settings: &Settings) -> u64 {
        self.max_bytes.into_iter().chain(of_credential).fold(settings.integer(&MAX_FILE_BYTES), u64::min)
    }

    /// For a file whose bytes are already known.
    pub fn check(&self, file: &File) -> Result<()> {
        check_size(file.size, self.max_bytes.unwrap_or(u64::MAX))?;
        self.check_type(file)
    }

    /// For a file that would come in as it is, where a new one is stripped on its way.
    pub fn check_unchanged(&self, file: &File) -> Result<()> {
        if self.strips_location && may_have_location(file) {
            return Err(Code::LocationNotRemoved.because("This field removes the location from photos, which takes a new file. Use `copy` in place of `keep`."));
        }
        self.check(file)
    }

    pub fn check_type(&self, file: &File) -> Result<()> {
        self.accept.check((&file.name, file.size), &file.media_type, &file.traits)
    }
}

/// Where in its holder a new file is to go.
#[derive(Debug, Clone, Default)]
pub(crate) struct Slot {
    pub field: Option<String>,
    pub rules: Rules,
}

impl Slot {
    pub fn add_field_to(&self, error: Error) -> Error {
        match &self.field {
            Some(field) => error.at(field),
            None => error,
        }
    }
}

pub(super) fn check_size(size: u64, limit: u64) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    Err(Code::FileTooLarge.because(format!("The file is larger than the {limit} bytes allowed here.")))
}

pub(super) fn may_have_location(file: &File) -> bool {
    let photos =
        ["image/jpeg", "image/png", "image/apng", "image/webp", "image/heic", "image/heif", "image/avif"];
    !file.traits.has_no_location && photos.contains(&&*file.media_type)
}
