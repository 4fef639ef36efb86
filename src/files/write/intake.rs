//! Bytes on their way in, whichever door they come through.

use async_trait::async_trait;
use bytes::Bytes;

use crate::error::Result;
use crate::files::store::ByteStream;
use crate::media::FileName;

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

/// Has to pass every new file.
#[async_trait]
pub(crate) trait Scanner: Send + Sync {
    /// Refuses a size that it is sure not to take.
    async fn check_size(&self, size: u64) -> Result<()>;

    async fn check(&self, bytes: ByteStream) -> Result<()>;
}
