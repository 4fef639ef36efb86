//! The jobs that keep rows and bytes in agreement, and the report on how they are doing.

pub(crate) mod backup;
pub(crate) mod cleanup;
pub(crate) mod drain;
pub(crate) mod jobs;
pub(crate) mod reconcile;
pub(crate) mod replicas;
pub(crate) mod status;
pub(crate) mod tenant_erase;
pub(crate) mod verify;
