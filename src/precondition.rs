//! `If-Match` and `If-None-Match`: a change that applies only to the version that its caller expects.

use crate::error::{Code, Result};

/// Each header's tags, without their quotes. Without the headers, anything goes.
#[derive(Debug, Clone, Default)]
pub(crate) struct Precondition {
    pub if_match: Option<Vec<String>>,
    pub if_none_match: Vec<String>,
}

impl Precondition {
    pub fn check(&self, etag: &str, exists: bool) -> Result<()> {
        let is_current = |tag: &String| tag == etag.trim_matches('"');
        let holds = |tag: &String| is_current(tag) || (tag == "*" && exists);
        if self.if_match.as_ref().is_some_and(|tags| !tags.iter().any(holds)) {
            return Err(Code::Stale.because("If-Match is not the current ETag. Read it again, and retry."));
        }
        if self.if_none_match.iter().any(is_current) {
            return Err(Code::Stale.because("If-None-Match has the current ETag, so nothing was changed."));
        }
        self.check_existence(exists)
    }

    /// All that can be asked of something that has no ETag.
    pub fn check_existence(&self, exists: bool) -> Result<()> {
        if exists && self.only_creates() {
            return Err(Code::Stale.because("`If-None-Match: *` allows no change to what already exists."));
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.if_match.is_none() && self.if_none_match.is_empty()
    }

    pub fn only_creates(&self) -> bool {
        self.if_none_match.iter().any(|tag| tag == "*")
    }
}
