//! Legal holds. Users go on deleting, and cleanup goes on retiring, but no verdict to delete a covered
//! file commits. A retired file whose time has come is parked at its hold's own `due_at`, far in the
//! future, so that no later round has to look at it again.

mod end;
mod hold;
mod manage;
mod protect;

pub(crate) use self::end::finish_ended;
pub(crate) use self::hold::Hold;
pub(crate) use self::manage::{NewHold, find, lift, list};
pub(crate) use self::protect::{any_in_use, keep_steady};
pub(super) use self::protect::{ask_to_erase, parking_of, refuse_erasing_tenant};
pub(crate) use super::model::coverage::IS_EVENT_KEPT;
