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
}

impl Rules {
    /// The lowest of these rules', the credential's and the tenant's.
    pub fn size_limit(&self, of_credential: Option<u64>, settings: &Settings) -> u64 {
        self.max_bytes.into_iter().chain(of_credential).fold(settings.integer(&MAX_FILE_BYTES), u64::min)
    }

    /// For a file whose bytes are already known.
    pub fn check(&self, file: &File) -> Result<()> {
        check_size(file.size, self.max_bytes.unwrap_or(u64::MAX))?;
        self.accept.check(&file.media_type)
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
