//! The deployment's own files. `attache import .` must not hand out the admin key or other tenants' files.

use std::path::{Path, PathBuf};

use crate::app::Config;
use crate::app::config::{DatabaseLocation, StoreLocation};
use crate::error::{Code, Result};

pub(super) struct OwnData(Vec<PathBuf>);

impl OwnData {
    pub fn of(config: &Config) -> Self {
        let store = match &config.store {
            Some(StoreLocation::Disk(path)) => path.clone(),
            _ => config.data.join("files"),
        };
        let database = match &config.database {
            Some(DatabaseLocation::Sqlite(path)) => path.clone(),
            _ => config.data.join("attache.db"),
        };
        let database = ["", "-wal", "-shm"].map(|ending| format!("{}{ending}", database.display()).into());
        let paths = [store, config.data.join("admin.key")].into_iter().chain(database);
        Self(paths.filter_map(|path| path.canonicalize().ok()).collect())
    }

    /// `path` has no link in it.
    pub fn refuse(&self, path: &Path) -> Result<()> {
        if self.0.iter().any(|own| path.starts_with(own)) {
            return Err(Code::ImportRefused.because("It is Attaché's own data."));
        }
        Ok(())
    }
}
