//! Shares: links for people with no account. A share is a row, and a visit to it gets short tokens for
//! the ordinary routes, which are checked against that row at each request.

mod allowance;
mod end;
mod manage;
mod mount;
mod password;
mod secret;
mod share;
mod terms;
mod visit;

pub(crate) use self::allowance::forget_downloads;
pub(super) use self::end::forget_tenant;
pub(crate) use self::end::{end_of_entries, end_within};
pub(crate) use self::manage::{ShareFilter, ShareView};
pub(super) use self::password::Passwords;
pub(crate) use self::terms::{NewShare, SETTINGS, ShareChange};
pub(super) use self::visit::on_present_terms;
pub(crate) use self::visit::{Knock, VisitToken};
use crate::error::{Code, Error};

/// One wording for a share that has ended in any way and for one that never was.
const UNAVAILABLE: &str = "This link is no longer available.";

fn unavailable() -> Error {
    Code::ShareUnavailable.because(UNAVAILABLE)
}
