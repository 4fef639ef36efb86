//! What a reconciliation can find, and its counts.

use serde::Serialize;
use utoipa::ToSchema;

use crate::error::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Finding {
    Promoted,
    StagingPurged,
    Restored,
    QuarantinePurged,
    Unknown,
    Missing,
    Unsafe,
    Failed,
}

/// What a reconciliation found.
#[derive(Debug, Default, Clone, Copy, Serialize, ToSchema)]
#[non_exhaustive]
pub struct ReconcileReport {
    /// Committed files whose promotion was cut short.
    pub promoted: u64,
    /// Files of requests that died.
    pub staging_purged: u64,
    /// Files whose erasure or retirement did not commit, and references that changed unseen.
    pub restored: u64,
    /// Erased files whose purge was cut short.
    pub quarantine_purged: u64,
    /// Plain files that no row knows. They are kept.
    pub unknown: u64,
    /// Rows whose bytes are under none of their names, and ids in tracked columns that name no usable file.
    pub missing: u64,
    /// Links and special files.
    pub r#unsafe: u64,
    /// Actions that failed. Their markers stay for the next run.
    pub failed: u64,
}

impl ReconcileReport {
    /// Whether something is unknown, missing, unsafe or failed.
    pub fn needs_review(&self) -> bool {
        self.unknown + self.missing + self.r#unsafe + self.failed > 0
    }

    pub(super) fn count(&mut self, finding: Finding) {
        *match finding {
            Finding::Promoted => &mut self.promoted,
            Finding::StagingPurged => &mut self.staging_purged,
            Finding::Restored => &mut self.restored,
            Finding::QuarantinePurged => &mut self.quarantine_purged,
            Finding::Unknown => &mut self.unknown,
            Finding::Missing => &mut self.missing,
            Finding::Unsafe => &mut self.r#unsafe,
            Finding::Failed => &mut self.failed,
        } += 1;
    }
}

/// Gets each finding with its path in the store, and a failure's cause. Paths go nowhere else, and never to the log.
pub(crate) type Listener<'a> = dyn FnMut(Finding, &str, Option<&Error>) + Send + 'a;
