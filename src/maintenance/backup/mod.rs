//! A backup is a directory with `rows.db`, a SQLite database in Attaché's own schema whichever
//! database it came from, and `bytes/`, a disk store. So the migrations also upgrade old backups.

mod make;
mod restore;
mod rows;

use std::path::Path;

pub(crate) use self::make::make;
pub(crate) use self::restore::{Backup, require_whole};
use crate::error::Error;

const ROWS: &str = "rows.db";

/// In `meta`. Tells one run's rows from another's.
const RUN: &str = "backup_run";

fn unusable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::unusable(path, error)
}
