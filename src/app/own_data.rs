//! The deployment's own files. `attache import .` must not hand out the admin key or other tenants' files.

use std::path::{Path, PathBuf};

use super::config::{Config, DatabaseLocation, StoreLocation};
use crate::error::{Code, Error, Result};

pub(crate) struct OwnData(Vec<PathBuf>);

impl OwnData {
    pub fn of(config: &Config) -> Self {
        // Also the default places, where a deployment that has moved may have left its files.
        let defaults = Config { data: config.data.clone(), ..Config::default() };
        let mut paths = vec![config.data.join("admin.key")];
        for config in [config, &defaults] {
            if let StoreLocation::Disk(path) = config.store() {
                paths.push(path);
            }
            if let DatabaseLocation::Sqlite(path) = config.database() {
                paths.extend(["", "-wal", "-shm"].map(|ending| format!("{}{ending}", path.display()).into()));
            }
        }
        Self(paths.iter().filter_map(|path| path.canonicalize().ok()).collect())
    }

    /// `path` has no link in it.
    pub fn refuse_as_source(&self, path: &Path) -> Result<()> {
        if self.hold(path) {
            return Err(Code::ImportRefused.because("It is Attaché's own data."));
        }
        Ok(())
    }

    /// `path` need not exist yet.
    pub fn refuse_as_target(&self, path: &Path) -> Result<()> {
        let absolute = std::path::absolute(path).map_err(|error| Error::unusable(path, error))?;
        if absolute
            .ancestors()
            .find_map(|above| above.canonicalize().ok())
            .is_some_and(|above| self.hold(&above))
        {
            return Err(Error::unusable(path, "it is inside Attaché's own data"));
        }
        Ok(())
    }

    fn hold(&self, path: &Path) -> bool {
        self.0.iter().any(|own| path.starts_with(own))
    }
}
