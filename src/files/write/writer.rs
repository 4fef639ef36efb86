//! Who writes, and for which holder.

use super::idempotency::Sight;
use crate::access::{Caller, Changes, Permit, Right};
use crate::error::Result;

pub(crate) struct Writer {
    pub(super) caller: Caller,
    pub(super) holder: Option<String>,
    /// Whether it could read all that any answer to such a write holds.
    reads_all: bool,
}

impl Writer {
    pub fn to(permit: &Permit<impl Changes>) -> Self {
        let (holder, reads_all) = (Some(permit.holder().to_owned()), permit.at_whole().has(Right::Read));
        Self { caller: Caller::clone(permit), holder, reads_all }
    }

    /// It needs the right to add but no scope: a staged file joins nothing by this alone.
    pub fn staging(caller: &Caller) -> Result<Self> {
        caller.require_somewhere(Right::Add)?;
        Ok(Self { caller: caller.clone(), holder: None, reads_all: true })
    }

    /// The same for a file whose id the application will write into a row of its table.
    pub fn preparing(caller: &Caller, kind: &str) -> Result<Self> {
        caller.refuse_visitor("tracked columns")?;
        let (holder, reads_all) = (Some(format!("records/{kind}")), caller.is_back_end());
        Ok(Self { holder, reads_all, ..Self::staging(caller)? })
    }

    pub(super) fn sight(&self) -> Result<Sight> {
        let powers = self.caller.powers(self.holder.as_deref().unwrap_or_default())?;
        Ok(Sight { is_whole: self.reads_all, powers })
    }
}
