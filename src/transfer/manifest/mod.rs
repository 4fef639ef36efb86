//! Manifests: CSV files that say which file belongs where.

pub(crate) mod cell;
mod headings;
mod read;
mod write;

pub(super) use self::read::{Row, read};
pub(super) use self::write::{Notes, Writer, line_of};

/// What an export writes. An import passes over those from `id` to `created_at`.
const EXPORTED: [&str; 17] = [
    "path",
    "record",
    "field",
    "area",
    "folder",
    "name",
    "blake3",
    "id",
    "media_type",
    "size",
    "uploader",
    "created_at",
    "metadata",
    "version",
    "version_of",
    "binned",
    "binned_at",
];
