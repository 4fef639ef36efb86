//! Files on their way in, whichever door they come through, and the rules they must pass.

use async_trait::async_trait;
use bytes::Bytes;

use super::File;
use super::settings::MAX_FILE_BYTES;
use crate::error::{Code, Result};
use crate::media::{Accept, FileName};
use crate::settings::Settings;

/// One file's bytes.
#[async_trait]
pub(crate) trait Chunks: Send {
    /// `None` at the file's end. A transfer that is cut short is an error.
    async fn chunk(&mut self) -> Result<Option<Bytes>>;

    /// Whether no part of it can be trusted before its end, as with a digest.
    fn is_checked_at_end(&self) -> bool {
        false
    }
}

/// The files of one request, one after the other.
#[async_trait]
pub(crate) trait Intake: Chunks {
    /// `None` only once the whole request has arrived and passed its checks.
    async fn next_file(&mut self) -> Result<Option<Announced>>;

    /// For a route on which a file needs no name of its own.
    fn name_by_default(&mut self, _name: FileName) {}
}

/// What is known of a file before its bytes.
#[derive(Debug)]
pub(crate) struct Announced {
    pub name: FileName,
    /// The name of its part in a form.
    pub part: Option<String>,
    pub size: Option<u64>,
}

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
    /// Makes a refusal name the field.
    pub(super) fn blame<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| match &self.field {
            Some(field) => error.at(field),
            None => error,
        })
    }
}

pub(super) fn check_size(size: u64, limit: u64) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    Err(Code::FileTooLarge.because(format!("The file is larger than the {limit} bytes allowed here.")))
}
