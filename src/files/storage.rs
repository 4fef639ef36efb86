//! The store as the rest of Attaché knows it: where it is, whether it answers, and who else uses it.

use std::path::Path;

use object_store::aws::AmazonS3Builder;

use super::Files;
use super::store::{self, Disk, S3, S3Options, SharedStore};
use crate::error::{Code, Result};

/// A store on its way into `Files::new`.
pub(crate) struct Storage(pub(super) SharedStore);

impl Storage {
    pub fn directory(path: &Path) -> Self {
        Self(store::share(Disk::new(path)))
    }

    /// The endpoint and the credentials come from the `AWS_*` variables.
    pub async fn bucket(bucket: String, prefix: String, instance_credentials: bool) -> Result<Self> {
        let options =
            S3Options { bucket, prefix, instance_credentials, builder: AmazonS3Builder::from_env() };
        Ok(Self(store::share(S3::connect(options).await?)))
    }

    #[cfg(test)]
    pub fn simulated(store: SharedStore) -> Self {
        Self(store)
    }
}

impl Files {
    /// A directory has markers for a crash to leave, and can tell who uses it. A bucket has neither.
    pub fn is_on_disk(&self) -> bool {
        self.store.has_markers()
    }

    /// Joins the processes on the store. True if `alone` was asked for and no other is there: others
    /// then wait until this one joins again without it.
    pub async fn join_others(&self, alone: bool) -> Result<bool> {
        self.store.join(alone).await
    }

    pub async fn require_store(&self) -> Result<()> {
        let lost = || Code::StoreUnavailable.because("The store has lost its id. Is it still mounted?");
        self.store.identity().await?.map(drop).ok_or_else(lost)
    }
}
