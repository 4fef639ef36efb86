//! The store as the rest of Attaché knows it: where it is, and who else uses it.

use std::path::Path;

use super::Files;
use super::health::Health;
use super::store::{self, Disk, S3, S3Options, SharedStore, Store, Variables};
use crate::error::Result;

/// A store on its way into `Files::new`.
pub(crate) struct Storage(pub(super) SharedStore, pub(super) Health);

impl Storage {
    pub fn directory(path: &Path) -> Self {
        Self::watched(Disk::new(path))
    }

    /// The endpoint and the credentials come from the `AWS_*` variables.
    pub async fn bucket(bucket: String, prefix: String, instance_credentials: bool) -> Result<Self> {
        let options = S3Options { bucket, prefix, instance_credentials, variables: Variables::of_process() };
        S3::connect(options).await.map(Self::watched)
    }

    fn watched(store: impl Store + 'static) -> Self {
        let health = Health::default();
        Self(store::watch(store, health.suspects.clone()), health)
    }

    #[cfg(test)]
    pub fn simulated(store: SharedStore) -> Self {
        Self(store, Health::default())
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
}
