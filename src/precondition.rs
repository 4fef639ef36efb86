//! `If-Match`: a change that applies only to the version that its caller has seen.

use crate::error::{Code, Result};

/// The header's tags, without their quotes. Without the header, anything goes.
#[derive(Debug, Clone, Default)]
pub(crate) struct Precondition(pub Option<Vec<String>>);

impl Precondition {
    pub fn check(&self, etag: &str, exists: bool) -> Result<()> {
        let holds = |tag: &String| tag == etag.trim_matches('"') || (tag == "*" && exists);
        if self.0.as_ref().is_none_or(|tags| tags.iter().any(holds)) {
            return Ok(());
        }
        Err(Code::Stale.because("If-Match is not the current ETag. Read it again, and retry."))
    }
}
