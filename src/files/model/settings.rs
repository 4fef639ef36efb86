//! The settings of the lifecycle.

use std::time::Duration;

use crate::clock::{HOUR, MINUTE};
use crate::settings::{Kind, MAX_INTEGER, Setting, Settings};

pub(crate) const ALL: [&Setting; 9] = [
    &QUOTA_BYTES,
    &MAX_FILE_BYTES,
    &FILES_PER_REQUEST,
    &EXPIRY_HOURS,
    &SAVE_CONCURRENCY,
    &SAVE_DEADLINE_SECONDS,
    &RETIRED_DAYS,
    &GRACE_MINUTES,
    &MAX_ATTEMPTS,
];

pub(crate) const QUOTA_BYTES: Setting = Setting {
    key: "quota.bytes",
    label: "Storage quota",
    help: "The most bytes that one tenant may store, staged and binned files included. 0 is unlimited.",
    kind: Kind::Integer { default: 0, min: 0, max: MAX_INTEGER },
    per_tenant: true,
};

pub(crate) const MAX_FILE_BYTES: Setting = Setting {
    key: "limits.file_bytes",
    label: "Largest file",
    help: "The most bytes that any one file may have. A field, an area or a token can lower it.",
    kind: Kind::Integer { default: 5 << 30, min: 1, max: 1 << 40 },
    per_tenant: true,
};

pub(crate) const FILES_PER_REQUEST: Setting = Setting {
    key: "limits.files_per_request",
    label: "Files per request",
    help: "The most new files that one upload or one save may bring.",
    kind: Kind::Integer { default: 100, min: 1, max: 1000 },
    per_tenant: true,
};

const EXPIRY_HOURS: Setting = Setting {
    key: "uploads.expiry_hours",
    label: "Upload expiry",
    help: "Hours for which a staged upload or a prepared file waits for its save.",
    kind: Kind::Integer { default: 24, min: 1, max: 24 * 30 },
    per_tenant: true,
};

pub(crate) const SAVE_CONCURRENCY: Setting = Setting {
    key: "save.concurrency",
    label: "Sources at a time",
    help: "How many files one save copies or imports at the same time.",
    kind: Kind::Integer { default: 3, min: 1, max: 32 },
    per_tenant: true,
};

pub(crate) const SAVE_DEADLINE_SECONDS: Setting = Setting {
    key: "save.deadline_seconds",
    label: "Save deadline",
    help: "Seconds in which a save must have copied, imported and checked its files. Each 8 MiB to copy adds one.",
    kind: Kind::Integer { default: 20, min: 1, max: 3600 },
    per_tenant: true,
};

pub(crate) const RETIRED_DAYS: Setting = Setting {
    key: "cleanup.retired_days",
    label: "Keep deleted files",
    help: "Days for which a deleted file stays under deleted/, where a key can copy it back. 0 keeps it for ever.",
    kind: Kind::Integer { default: 30, min: 0, max: 36_500 },
    per_tenant: true,
};

const GRACE_MINUTES: Setting = Setting {
    key: "cleanup.grace_minutes",
    label: "Grace period",
    help: "Minutes for which cleanup leaves an abandoned file alone, so that a slow writer has stopped by then.",
    // The least is longer than a lease.
    kind: Kind::Integer { default: 60, min: 5, max: 7 * 24 * 60 },
    per_tenant: false,
};

pub(crate) const MAX_ATTEMPTS: Setting = Setting {
    key: "cleanup.max_attempts",
    label: "Cleanup attempts",
    help: "How often cleanup tries one file, with growing delays, before it becomes a dead letter.",
    kind: Kind::Integer { default: 8, min: 1, max: 100 },
    per_tenant: false,
};

pub(crate) fn expiry(settings: &Settings) -> Duration {
    HOUR * settings.integer(&EXPIRY_HOURS) as u32
}

pub(crate) fn grace(settings: &Settings) -> Duration {
    MINUTE * settings.integer(&GRACE_MINUTES) as u32
}
