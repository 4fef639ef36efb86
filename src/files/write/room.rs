//! The bytes that a write may still bring, for refusing it early. The commit has the last word.

use std::sync::atomic::{AtomicU64, Ordering};

use super::rules::{Rules, check_size};
use crate::access::Caller;
use crate::db::ReadTx;
use crate::error::{Error, Result};
use crate::files::model::settings::QUOTA_BYTES;
use crate::files::model::usage;
use crate::settings::Settings;

/// What each limit has left, with its refusal: the tenant's quota, and a share's total.
#[derive(Default)]
pub(super) struct Room(Vec<(AtomicU64, Error)>);

impl Room {
    /// The commit gives `freed` back to the quota. A share gets nothing back.
    pub fn of(tx: &ReadTx<'_>, caller: &Caller, settings: &Settings, freed: u64) -> Result<Self> {
        let in_quota = |quota: u64| {
            let used = usage::of(tx, caller.tenant())?.bytes;
            Ok::<_, Error>((quota.saturating_sub(used) + freed, usage::over_quota(quota)))
        };
        let limits = [settings.limit(&QUOTA_BYTES).map(in_quota).transpose()?, caller.room_in_share(tx)?];
        Ok(Self(limits.into_iter().flatten().map(|(left, refusal)| (left.into(), refusal)).collect()))
    }

    pub fn credit(&self, bytes: u64) {
        for (left, _) in &self.0 {
            left.fetch_add(bytes, Ordering::Relaxed);
        }
    }

    pub fn spend(&self, bytes: u64) -> Result<()> {
        self.0.iter().try_for_each(|(left, refusal)| {
            let spent =
                left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(bytes));
            spent.map(drop).map_err(|_| refusal.clone())
        })
    }
}

/// Refuses a file of this size as a write would.
pub(crate) fn check_room(
    tx: &ReadTx<'_>,
    caller: &Caller,
    settings: &Settings,
    rules: &Rules,
    size: u64,
) -> Result<()> {
    check_size(size, rules.size_limit(caller.max_bytes(), settings))?;
    Room::of(tx, caller, settings, 0)?.spend(size)
}

/// Under the tightest limit, if there is one.
pub(crate) fn room_left(tx: &ReadTx<'_>, caller: &Caller, settings: &Settings) -> Result<Option<u64>> {
    Ok(Room::of(tx, caller, settings, 0)?.0.into_iter().map(|(left, _)| left.into_inner()).min())
}
