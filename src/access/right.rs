//! Rights: as values in a token, and as types in a permit.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Right {
    /// Listing, downloading, links, looking in the bin.
    Read,
    /// Adding, renaming, moving, replacing, restoring; staging uploads, whatever the scope.
    Write,
    /// Detaching, clearing a field, binning.
    Delete,
    /// Emptying the bin.
    Purge,
}

/// What a `Permit` has proved.
pub(crate) mod to {
    #[derive(Debug, Clone)]
    pub(crate) struct Read;
    #[derive(Debug, Clone)]
    pub(crate) struct Write;
    #[derive(Debug, Clone)]
    pub(crate) struct Delete;
    #[derive(Debug, Clone)]
    pub(crate) struct Purge;
    /// One of the last three, where only the request tells which. See `Permit::for_change`.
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
