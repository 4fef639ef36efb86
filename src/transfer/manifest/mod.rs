//! Manifests: CSV files that say which file belongs where.

pub(crate) mod cell;
mod read;
mod write;

pub(super) use self::read::{Row, read};
pub(super) use self::write::{Writer, line_of};

/// What an export writes. An import reads all up to `blake3`, and passes over the rest.
const EXPORTED: [&str; 12] = [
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
];
