//! Planning an import, from a tree or from a manifest.

use super::plan::{Plan, Request};
use super::{listed, tree};
use crate::app::{Config, OwnData};
use crate::error::{Error, Result};
use crate::transfer::manifest;

impl Plan {
    pub async fn make(request: Request, config: &Config) -> Result<Self> {
        let own = OwnData::of(config);
        let make = move || {
            let given = &request.directory;
            let root = given.canonicalize().and_then(|root| root.read_dir().map(|_| root));
            let root = root.map_err(|error| Error::unusable(given, error))?;
            match &request.manifest {
                Some(file) => {
                    let (rows, ignored_columns) = manifest::read(file, &request.ignored_columns)?;
                    Ok(Plan { ignored_columns, ..listed::plan(&root, rows, &request, &own) })
                }
                None => tree::plan(&root, &request, &own),
            }
        };
        tokio::task::spawn_blocking(make).await?
    }
}
