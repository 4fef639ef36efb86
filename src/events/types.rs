//! The types of event, and the patterns that choose among them.

use serde::{Deserialize, Serialize};

use crate::db::text_enum;
use crate::error::{Code, Result};

const MAX_PATTERNS: usize = 100;

text_enum! {
    /// Later releases add more, so pass over one that you do not know.
    EventType {
        FileAttached = "file.attached",
        FileDetached = "file.detached",
        FileUpdated = "file.updated",
        FileErased = "file.erased",
        FileDownloaded = "file.downloaded",
        RecordUpdated = "record.updated",
        RecordDeleted = "record.deleted",
        EntryCreated = "entry.created",
        EntryUpdated = "entry.updated",
        EntryReplaced = "entry.replaced",
        EntryBinned = "entry.binned",
        EntryRestored = "entry.restored",
        EntryPurged = "entry.purged",
        AreaRemoved = "area.removed",
        VersionBinned = "version.binned",
        ShareCreated = "share.created",
        ShareUpdated = "share.updated",
        ShareEnded = "share.ended",
        HoldPlaced = "hold.placed",
        HoldUpdated = "hold.updated",
        HoldLifted = "hold.lifted",
        KeyCreated = "key.created",
        KeyRevoked = "key.revoked",
        SettingsUpdated = "settings.updated",
        TenantErased = "tenant.erased",
        /// Only ever sent by a webhook's `test`.
        WebhookTest = "webhook.test",
    }
}

/// Patterns such as `entry.created`, `file.*` or `*`. They are kept as written, so that a family takes
/// in the types that it gains later.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Types(Vec<String>);

impl Default for Types {
    fn default() -> Self {
        Self(vec!["*".to_owned()])
    }
}

impl Types {
    /// Each item may hold several, with commas between. `field` is what the request calls them.
    pub fn parse(written: &[String], field: &str) -> Result<Self> {
        let patterns = written.iter().flat_map(|item| item.split(',')).map(|it| it.trim().to_lowercase());
        let patterns: Vec<String> = patterns.take(MAX_PATTERNS + 1).collect();
        let refuse = |detail: String| Err(Code::InvalidValue.because(detail).at(field));
        if !(1..=MAX_PATTERNS).contains(&patterns.len()) {
            return refuse(format!("`{field}` names 1 to {MAX_PATTERNS} types. Leave it out for all."));
        }
        match patterns.iter().find(|pattern| !EventType::ALL.iter().any(|kind| fits(pattern, *kind))) {
            None => Ok(Self(patterns)),
            Some(unknown) => refuse(format!(
                "There is no event type `{unknown:.100}`. Name a family such as `file.*`, or one of: {}.",
                Self::default().names().join(", ")
            )),
        }
    }

    pub fn contains(&self, kind: EventType) -> bool {
        self.0.iter().any(|pattern| fits(pattern, kind))
    }

    /// Of every type that it contains.
    pub fn names(&self) -> Vec<String> {
        EventType::ALL
            .iter()
            .filter(|kind| self.contains(**kind))
            .map(|kind| kind.name().to_owned())
            .collect()
    }
}

fn fits(pattern: &str, kind: EventType) -> bool {
    match pattern.strip_suffix('*') {
        Some(family) if family.is_empty() || family.ends_with('.') => kind.name().starts_with(family),
        _ => pattern == kind.name(),
    }
}
