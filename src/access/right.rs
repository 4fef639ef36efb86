//! Rights: as values in a token, and as types in a permit.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Code, Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Right {
    /// Listing, downloading, links, looking in the bin.
    Read,
    /// Making new documents, folders and files; staging uploads, whatever the scope.
    Add,
    /// What `add` allows, and renaming, moving, replacing, restoring.
    Write,
    /// Detaching, clearing a field, binning.
    Delete,
    /// Emptying the bin.
    Purge,
    /// Making shares, within one's own scope and rights.
    Share,
}

impl Right {
    pub(super) const ALL: [Self; 6] =
        [Self::Read, Self::Add, Self::Write, Self::Delete, Self::Purge, Self::Share];
}

/// What a caller may do in one place. With none, the place is outside its scope.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Rights(u8);

impl Rights {
    pub(super) const ALL: Self = Self(u8::MAX);

    pub(super) fn of(rights: &[Right]) -> Self {
        let implied = rights.contains(&Right::Write).then_some(&Right::Add);
        Self(rights.iter().chain(implied).fold(0, |bits, right| bits | 1 << *right as u8))
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has(self, right: Right) -> bool {
        self.0 & 1 << right as u8 != 0
    }

    /// Whether it can only hand things in, and so must not learn even that a name is taken.
    pub fn sees_nothing(self) -> bool {
        !self.has(Right::Read) && !self.has(Right::Write)
    }

    /// 404 outside the scope, and 403 inside it.
    pub fn require(self, right: Right) -> Result<()> {
        if self.is_empty() {
            return Err(Error::not_found());
        }
        if self.has(right) {
            return Ok(());
        }
        let names = if right == Right::Add {
            r#""write" or "add""#.to_owned()
        } else {
            serde_json::to_string(&right)?
        };
        Err(Code::Forbidden.because(format!("This needs a token or a share that can {names}.")))
    }

    /// For a move, which must not be a way to read, delete or share what could not be before.
    pub fn require_no_gain(self, from: Self) -> Result<()> {
        Right::ALL.into_iter().filter(|right| self.has(*right)).try_for_each(|right| from.require(right))
    }

    /// What a share's maker gives in a place: nothing where they cannot share.
    pub(super) fn to_share(self) -> Self {
        if self.has(Right::Share) { self } else { Self::default() }
    }
}

/// What a `Permit` has proved.
pub(crate) mod to {
    #[derive(Debug, Clone)]
    pub(crate) struct Read;
    #[derive(Debug, Clone)]
    pub(crate) struct Add;
    #[derive(Debug, Clone)]
    pub(crate) struct Write;
    #[derive(Debug, Clone)]
    pub(crate) struct Delete;
    #[derive(Debug, Clone)]
    pub(crate) struct Purge;
    /// One of the last four, where only the request tells which. See `Permit::for_change`.
    #[derive(Debug, Clone)]
    pub(crate) struct Change;
}

/// A right that can be asked for.
pub(crate) trait Needs {
    const RIGHT: Right;
}

impl Needs for to::Read {
    const RIGHT: Right = Right::Read;
}
impl Needs for to::Add {
    const RIGHT: Right = Right::Add;
}
impl Needs for to::Write {
    const RIGHT: Right = Right::Write;
}
impl Needs for to::Delete {
    const RIGHT: Right = Right::Delete;
}
impl Needs for to::Purge {
    const RIGHT: Right = Right::Purge;
}

/// Every right but reading. Whatever changes a record, a tree or a file's holder asks for one.
pub(crate) trait Changes {}

impl Changes for to::Add {}
impl Changes for to::Write {}
impl Changes for to::Delete {}
impl Changes for to::Purge {}
impl Changes for to::Change {}

/// This stops compiling if reading ever counts as a change: `_` would then have two answers.
#[cfg(test)]
const _: () = {
    trait OneOfTwo<Which> {
        const IS_CLEAR: () = ();
    }
    impl<T> OneOfTwo<()> for T {}
    impl<T: Changes> OneOfTwo<u8> for T {}
    <to::Read as OneOfTwo<_>>::IS_CLEAR
};
