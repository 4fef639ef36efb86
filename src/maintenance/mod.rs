//! What the jobs and the operator's commands do with the lifecycle, and the report on how it is going.

pub(crate) mod backup;
pub(crate) mod cleanup;
pub(crate) mod drain;

pub(crate) mod replicas;
pub(crate) mod status;
pub(crate) mod tenant_erase;
pub(crate) mod verify;
