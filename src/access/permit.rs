//! The ownership check: tenant, then scope, then right.

use std::marker::PhantomData;
use std::ops::Deref;

use uuid::Uuid;

use super::caller::{BackEnd, Caller};
use super::grant::{Cover, Grant, Part};
use super::owner::Owner;
use super::right::{Changes, Needs, Right, Rights, to};
use super::signer::{Link, Signer};
use crate::db::Tx;
use crate::error::Result;
use crate::events::{Event, EventType};

/// Proof that a caller has the right `R` on one owner, or on some of its fields or entries.
#[derive(Debug, Clone)]
pub(crate) struct Permit<R>(InScope, PhantomData<R>);

/// What every permit proves, whichever its right.
#[derive(Debug, Clone)]
pub(crate) struct InScope {
    caller: Caller,
    owner: Owner,
    holder: String,
    /// The one that `covers_…` and `require_…` ask about.
    right: Right,
    own: Cover,
    /// That of the token which made a visitor's share.
    ceiling: Option<Cover>,
}

impl Caller {
    pub fn permit<R: Needs>(&self, owner: Owner) -> Result<Permit<R>> {
        self.in_scope(owner, R::RIGHT).map(|in_scope| Permit(in_scope, PhantomData))
    }

    pub(super) fn in_scope(&self, owner: Owner, right: Right) -> Result<InScope> {
        let own = match self.claims() {
            Some(claims) => Cover::of(&owner, claims.scopes()),
            None => Cover { whole: Rights::ALL, parts: Vec::new() },
        };
        let makers = self.visit().and_then(|visit| visit.makers_grants.as_ref());
        let ceiling = makers.map(|grants| Cover::of(&owner, grants.iter().flat_map(Grant::scopes)));
        let in_scope = InScope { caller: self.clone(), holder: owner.holder(), owner, right, own, ceiling };
        in_scope.rights(|_| true).require(right).map(|()| in_scope)
    }
}

/// What is left of a permit for a change where the owner has been looked up already.
#[derive(Debug, Clone, Copy)]
pub(crate) struct MayChange(());

impl BackEnd {
    pub fn may_change(&self) -> MayChange {
        MayChange(())
    }
}

impl<R: Changes> Permit<R> {
    pub fn may_change(&self) -> MayChange {
        MayChange(())
    }

    pub fn for_change(self) -> Permit<to::Change> {
        Permit(self.0, PhantomData)
    }
}

/// An entry is given as its chain: the ids of the folders above it, and then its own.
impl InScope {
    /// Writes the event as this caller's, about this owner.
    pub fn tell(&self, tx: &Tx<'_>, kind: EventType, mut event: Event<'_>) -> Result<()> {
        event.facts.share = self.share_facts();
        Event { holder: Some(&self.holder), ..event }.write(tx, kind, self.tenant(), &self.actor())
    }

    pub fn holder(&self) -> &str {
        &self.holder
    }

    pub fn url(&self) -> String {
        self.caller.url_of(&self.owner)
    }

    fn rights(&self, is_inside: impl Fn(&Part) -> bool + Copy) -> Rights {
        self.own
            .rights(is_inside)
            .and(self.ceiling.as_ref().map_or(Rights::ALL, |cover| cover.rights(is_inside).to_share()))
    }

    pub fn at_whole(&self) -> Rights {
        self.rights(|_| false)
    }

    pub fn at_field(&self, field: &str) -> Rights {
        self.rights(|part| matches!(part, Part::Field(name) if name == field))
    }

    pub fn at_entry(&self, chain: &[Uuid]) -> Rights {
        self.rights(|part| matches!(part, Part::Entry(id) if chain.contains(id)))
    }

    pub fn covers_whole(&self) -> bool {
        self.at_whole().has(self.right)
    }

    pub fn covers_field(&self, field: &str) -> bool {
        self.at_field(field).has(self.right)
    }

    pub fn covers_entry(&self, chain: &[Uuid]) -> bool {
        self.at_entry(chain).has(self.right)
    }

    pub fn require_whole(&self) -> Result<()> {
        self.at_whole().require(self.right)
    }

    pub fn require_field(&self, field: &str) -> Result<()> {
        self.at_field(field).require(self.right)
    }

    pub fn require_entry(&self, chain: &[Uuid]) -> Result<()> {
        self.at_entry(chain).require(self.right)
    }

    /// Those that its scope names.
    pub fn entries(&self) -> impl Iterator<Item = Uuid> {
        self.own
            .parts
            .iter()
            .filter_map(|(part, _)| if let Part::Entry(id) = part { Some(*id) } else { None })
    }

    /// The one entry that is all of its scope in this area. If it is a folder, it is the caller's root.
    pub fn only_entry(&self) -> Option<Uuid> {
        self.entries().next().filter(|only| self.own.whole.is_empty() && self.entries().all(|id| id == *only))
    }

    /// What an answer says of an entry's parent. `above` is the chain of the nearest live folder above it.
    pub fn shown_parent(&self, parent: Option<Uuid>, above: &[Uuid]) -> Option<Uuid> {
        parent.filter(|_| parent != self.only_entry() && !self.at_entry(above).sees_nothing())
    }

    /// `url` lies under the owner's. With `file`, the link serves no other content.
    pub fn link(&self, signer: &Signer, url: &str, file: Option<Uuid>) -> Result<Link> {
        self.rights(|_| true).require(Right::Read)?;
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
