//! The ownership check: tenant, then scope, then right.

use std::marker::PhantomData;
use std::ops::Deref;

use uuid::Uuid;

use super::caller::{Caller, Reach};
use super::owner::Owner;
use super::right::{Changes, Needs, Right, to};
use super::signer::{Link, Signer};
use crate::db::Tx;
use crate::error::{Error, Result};
use crate::events::{Event, EventType};

/// Proof that a caller has the right `R` on one owner, or on some of its fields.
#[derive(Debug, Clone)]
pub(crate) struct Permit<R>(InScope, PhantomData<R>);

/// What every permit proves, whichever its right.
#[derive(Debug, Clone)]
pub(crate) struct InScope {
    caller: Caller,
    owner: Owner,
    holder: String,
    fields: Reach,
}

impl Caller {
    pub fn permit<R: Needs>(&self, owner: Owner) -> Result<Permit<R>> {
        let fields = self.reach(&[owner.segments().as_slice(), &["fields"]].concat())?;
        self.require(R::RIGHT)?;
        Ok(Permit(InScope { caller: self.clone(), holder: owner.holder(), owner, fields }, PhantomData))
    }
}

/// What is left of a permit for a change where the owner has been looked up already.
#[derive(Debug, Clone, Copy)]
pub(crate) struct MayChange(());

impl<R: Changes> Permit<R> {
    pub fn may_change(&self) -> MayChange {
        MayChange(())
    }

    pub fn for_change(self) -> Permit<to::Change> {
        Permit(self.0, PhantomData)
    }
}

impl InScope {
    /// Writes the event as this caller's, about this owner.
    pub fn tell(&self, tx: &Tx<'_>, kind: EventType, event: Event<'_>) -> Result<()> {
        Event { holder: Some(&self.holder), ..event }.write(tx, kind, self.tenant(), &self.actor())
    }

    pub fn holder(&self) -> &str {
        &self.holder
    }

    pub fn url(&self) -> String {
        self.caller.url_of(&self.owner)
    }

    pub fn covers_field(&self, field: &str) -> bool {
        self.fields.covers(field)
    }

    pub fn covers_whole(&self) -> bool {
        matches!(self.fields, Reach::All)
    }

    pub fn require_field(&self, field: &str) -> Result<()> {
        self.covers_field(field).then_some(()).ok_or_else(Error::not_found)
    }

    pub fn require_whole(&self) -> Result<()> {
        self.covers_whole().then_some(()).ok_or_else(Error::not_found)
    }

    /// The same for fewer fields.
    pub fn narrowed_to(&self, fields: impl Iterator<Item = String>) -> Self {
        Self {
            fields: Reach::Only(fields.filter(|field| self.covers_field(field)).collect()),
            ..self.clone()
        }
    }

    /// `url` lies under the owner's. With `file`, the link serves no other content.
    pub fn link(&self, signer: &Signer, url: &str, file: Option<Uuid>) -> Result<Link> {
        self.require(Right::Read)?;
        signer.sign(&self.holder, url, file)
    }
}

impl<R> Deref for Permit<R> {
    type Target = InScope;

    fn deref(&self) -> &InScope {
        &self.0
    }
}

impl Deref for InScope {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}
