//! How much a tenant, or one of its tokens, may ask of this process at a time.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::credential::{Power, Principal};
use crate::clock::Time;
use crate::db::{Db, ReadTx};
use crate::error::{Code, Error, Result};
use crate::settings::{self, Kind, Setting};

pub(crate) const SETTINGS: [&Setting; 4] = [
    &limit(
        "limits.requests_per_second",
        "Requests a second",
        "The most requests a second for one tenant, on each server. 0 is unlimited.",
    ),
    &limit(
        "limits.transfers",
        "Transfers at once",
        "The most uploads and downloads under way for one tenant, on each server. 0 is unlimited.",
    ),
    &limit(
        "limits.token_requests_per_second",
        "Requests a second per token",
        "The same for each token or link. 0 is unlimited.",
    ),
    &limit(
        "limits.token_transfers",
        "Transfers at once per token",
        "The same for each token or link. 0 is unlimited.",
    ),
];

const fn limit(key: &'static str, label: &'static str, help: &'static str) -> Setting {
    Setting { key, label, help, kind: Kind::Integer { default: 0, min: 0, max: 1_000_000 }, per_tenant: true }
}

const MICROS_PER_SECOND: i64 = 1_000_000;

/// The settings are kept here, so that a request needs no lookup for them.
#[derive(Clone, Default)]
pub(crate) struct Limits(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// In the order of `SETTINGS`, by tenant. The deployment's are under `None`.
    values: [HashMap<Option<String>, u64>; 4],
    /// By the hash of a tenant's name or a token's claims.
    meters: HashMap<blake3::Hash, Meter>,
}

#[derive(Default)]
struct Meter {
    /// In microseconds. Each request moves it on by its share of a second, and a second may be owed.
    paid_until: i64,
    /// Each transfer under way holds a clone.
    transfers: Arc<()>,
}

/// Counts as a transfer until it is dropped.
pub(crate) struct Transfer(#[expect(dead_code, reason = "only held")] Vec<Arc<()>>);

impl Limits {
    /// Reads the settings again, and forgets who has been quiet.
    pub async fn load(&self, db: &Db) -> Result<()> {
        let read = |tx: &ReadTx<'_>| {
            let [a, b, c, d] = SETTINGS.map(|setting| settings::by_tenant_name(tx, setting));
            Ok([a?, b?, c?, d?])
        };
        let (values, now) = (db.read(read).await?, db.now().0 * 1000);
        let mut state = self.0.lock();
        state.values = values;
        state.meters.retain(|_, meter| meter.paid_until > now || Arc::strong_count(&meter.transfers) > 1);
        Ok(())
    }

    /// A request that is refused counts against nothing, so a token cannot use up its tenant's share.
    pub fn admit(
        &self,
        principal: &Principal,
        tenant: &str,
        is_transfer: bool,
        now: Time,
    ) -> Result<Option<Transfer>> {
        let State { values, meters } = &mut *self.0.lock();
        // Another tenant's credential gets its 404.
        if values.iter().all(HashMap::is_empty) || principal.own_tenant(tenant).is_err() {
            return Ok(None);
        }
        let (name, now) = (Some(tenant.to_owned()), now.0 * 1000);
        let value =
            |index: usize| values[index].get(&name).or(values[index].get(&None)).copied().unwrap_or(0);
        let mut levels = vec![(blake3::hash(tenant.as_bytes()), 0)];
        if let Power::Only(claims) = principal.credential.power() {
            levels.push((blake3::keyed_hash(&[1; 32], &serde_json::to_vec(claims)?), 2));
        }
        levels.retain(|(_, first)| value(*first) + value(first + 1) > 0);

        let cost = |first| MICROS_PER_SECOND.checked_div(value(first) as i64).unwrap_or(0);
        for &(key, first) in &levels {
            let Meter { paid_until, transfers } = meters.entry(key).or_default();
            if cost(first) > 0 && *paid_until + cost(first) > now + MICROS_PER_SECOND {
                return Err(refusal(first, value(first)));
            }
            if is_transfer && (1..Arc::strong_count(transfers) as u64).contains(&value(first + 1)) {
                return Err(refusal(first + 1, value(first + 1)));
            }
        }
        let pay = |(key, first)| {
            let meter: &mut Meter = meters.entry(key).or_default();
            meter.paid_until = meter.paid_until.max(now) + cost(first);
            meter.transfers.clone()
        };
        let held: Vec<_> = levels.into_iter().map(pay).collect();
        Ok((is_transfer && !held.is_empty()).then_some(Transfer(held)))
    }
}

fn refusal(setting: usize, value: u64) -> Error {
    let key = SETTINGS[setting].key;
    Code::TooManyRequests
        .because(format!("This would go past `{key}`, which is {value}. Try again in a moment."))
}
