//! An area as a drive: entries go by their paths, and clients save the way they do on a disk.

mod conditions;
mod copy;
mod expiry;
mod find;
mod hidden;
mod list;
mod locking;
mod moves;
mod names;
mod properties;
mod put;
mod save;

use std::sync::Arc;

pub(crate) use self::conditions::{Conditions, Expectation, Term, tag};
pub(crate) use self::expiry::review_hidden;
pub(crate) use self::list::{Described, Resource, Space};
pub(crate) use self::locking::{LockView, NewLock};
pub(crate) use self::moves::Transfer;
pub(crate) use self::properties::PropertyChanges;
use super::{Allowed, Area};
use crate::access::{Changes, Needs, to};
use crate::error::Result;
use crate::media::FileName;

/// From the drive's root, which for a narrow credential is not the area's.
pub(crate) type Path = Vec<FileName>;

/// What a request on a drive is about.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub area: Area,
    pub path: Path,
    pub conditions: Arc<Conditions>,
}

/// Whether the path named something before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub(crate) enum Outcome {
    Created,
    Replaced,
}

impl Target {
    fn permit<R: Needs>(&self) -> Result<Allowed<R>> {
        Ok(Allowed { lock_tokens: Some(self.conditions.lock_tokens()), ..self.area.permit()? })
    }

    /// Where the right that it takes depends on what is found: who can add may tidy up their own.
    fn permit_or_add<R: Needs + Changes>(&self) -> Result<Allowed<to::Change>> {
        let permit = match self.area.permit::<R>() {
            Ok(allowed) => allowed.permit.for_change(),
            Err(refusal) => self.area.permit::<to::Add>().map_err(|_| refusal)?.permit.for_change(),
        };
        Ok(Allowed { permit, name: self.area.name.clone(), lock_tokens: Some(self.conditions.lock_tokens()) })
    }
}
