//! Rows: what a file is, its states, and who refers to it. Nothing here touches bytes.

pub(crate) mod catalog;
mod changes;
pub(super) mod coverage;
mod file;
mod holder;
pub(crate) mod inventory;
pub(crate) mod settings;
mod state;
pub(crate) mod usage;

pub(super) use self::changes::{
    abandon, ask_transition, describe_as_ready, make_delete_final, transition, transition_all,
};
pub(crate) use self::changes::{attach, detach, detach_later, give_up_staged, keep_staged_until};
pub(super) use self::file::AWAITS_CHARSET;
pub(crate) use self::file::{
    COLUMNS, File, FileView, annotate, find, former_versions, ids, load, move_to_field, rename, retype,
    set_version_of,
};
pub(super) use self::file::{RightPlace, Verdict};
pub(crate) use self::holder::{AskedReferences, Holder, Holders, Mending, Reference, References};
pub(crate) use self::state::State;
pub(super) use self::state::{Cause, TOWARD_THE_QUEUE};
