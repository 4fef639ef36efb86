//! A share's row, and whether it opens.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::terms::{ENABLED, Terms};
use crate::access::credential::Visit;
use crate::access::epochs::epochs;
use crate::access::grant::{Cover, Grant, Locate, Part, Place};
use crate::access::right::Rights;
use crate::clock::Time;
use crate::db::{FromRow, ReadTx, Row, Tx, params};
use crate::error::{Error, Result};
use crate::events::{Event, EventType, Facts, ShareFacts};
use crate::settings::Settings;

/// What `Share` reads.
pub(super) const COLUMNS: &str = "id, tenant_id, subject, created_at, scope, terms, maker, password, generation, \
    guesses_until, visits, downloads, uploads, uploaded_bytes, last_used_at";

#[derive(Debug, Clone)]
pub(super) struct Share {
    pub id: Uuid,
    pub tenant: Uuid,
    pub subject: Option<String>,
    pub created_at: Time,
    pub place: Place,
    pub terms: Terms,
    pub maker: Maker,
    /// Its hash.
    pub password: Option<String>,
    pub generation: u64,
    /// Each wrong password moves it on by a minute.
    pub guesses_until: Time,
    pub counts: Counts,
}

/// The credential that made it, as it was then.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Maker {
    pub actor: String,
    pub key: Option<Uuid>,
    pub epochs: (i64, i64),
    /// `None` for a key.
    pub grants: Option<Vec<Grant>>,
    pub max_bytes: Option<u64>,
}

#[derive(Debug, Clone, Default, Serialize, ToSchema)]
#[schema(as = ShareCounts)]
pub(super) struct Counts {
    pub visits: u64,
    pub downloads: u64,
    /// Files that visitors have added.
    pub uploads: u64,
    pub uploaded_bytes: u64,
    pub last_used_at: Option<Time>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ShareState)]
pub(super) enum State {
    Active,
    /// Its entry is in the bin, or has moved beyond its maker's grants.
    Asleep,
    UsedUp,
    Expired,
    /// By `shares.enabled`.
    Disabled,
    /// With its subject's tokens, its key, or all tokens.
    Revoked,
}

impl FromRow for Share {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, tenant, subject, created_at) = FromRow::from_row(row)?;
        let (scope, terms, maker): (String, String, String) = FromRow::from_row(row)?;
        let (password, generation, guesses_until) = FromRow::from_row(row)?;
        let ((visits, downloads, uploads, uploaded_bytes), last_used_at) = FromRow::from_row(row)?;
        Ok(Self {
            id,
            tenant,
            subject,
            created_at,
            place: Place::parse(&scope).ok_or_else(|| Error::internal("a share's scope is unreadable"))?,
            terms: serde_json::from_str(&terms)?,
            maker: serde_json::from_str(&maker)?,
            password,
            generation,
            guesses_until,
            counts: Counts { visits, downloads, uploads, uploaded_bytes, last_used_at },
        })
    }
}

impl Share {
    pub fn find(tx: &ReadTx<'_>, id: Uuid) -> Result<Option<Self>> {
        tx.first(&format!("SELECT {COLUMNS} FROM shares WHERE id = ?1"), params![id])
    }

    /// Take it after a holder's lock, since deleting the holder ends its shares.
    pub fn lock(tx: &Tx<'_>, id: Uuid) -> Result<Option<Self>> {
        tx.first(&format!("SELECT {COLUMNS} FROM shares WHERE id = ?1 FOR UPDATE"), params![id])
    }

    pub fn downloads_left(&self) -> Option<u64> {
        self.terms.max_downloads.map(|most| most.saturating_sub(self.counts.downloads))
    }

    pub fn max_bytes(&self) -> Option<u64> {
        self.terms.max_bytes.into_iter().chain(self.maker.max_bytes).min()
    }

    pub fn state(&self, tx: &ReadTx<'_>, locate: Locate) -> Result<State> {
        let is_in_reach = |chain: &[Uuid]| {
            let Some(grants) = &self.maker.grants else { return true };
            let is_inside = |part: &Part| {
                self.place.part.as_ref() == Some(part)
                    || matches!(part, Part::Entry(id) if chain.contains(id))
            };
            let makers =
                Cover::of(&self.place.owner, grants.iter().flat_map(Grant::scopes)).rights(is_inside);
            !makers.to_share().and(Rights::of(&self.terms.can)).is_empty()
        };
        let state = self.state_wherever_it_is(tx)?;
        let is_asleep = matches!(state, State::Active | State::UsedUp)
            && !self.place.locate(tx, self.tenant, locate)?.is_some_and(|found| is_in_reach(&found.chain));
        Ok(if is_asleep { State::Asleep } else { state })
    }

    fn state_wherever_it_is(&self, tx: &ReadTx<'_>) -> Result<State> {
        let present = epochs(tx, self.tenant, self.subject.as_deref().unwrap_or_default(), self.maker.key)?;
        Ok(if present.is_none_or(|(_, epochs)| epochs != self.maker.epochs) {
            State::Revoked
        } else if self.terms.expires_at.is_some_and(|end| end <= tx.now) {
            State::Expired
        } else if !Settings::load(tx, self.tenant)?.is_on(&ENABLED) {
            State::Disabled
        } else if self.downloads_left() == Some(0) {
            State::UsedUp
        } else {
            State::Active
        })
    }

    /// Whether a visit may go on. Where the entry is, each request finds out for itself.
    pub fn admits(&self, tx: &ReadTx<'_>, visit: &Visit) -> Result<bool> {
        let is_current = (visit.share, visit.generation) == (self.id, self.generation);
        Ok(is_current
            && match self.state_wherever_it_is(tx)? {
                State::Active => true,
                // It may finish what it has begun.
                State::UsedUp => {
                    tx.exists("SELECT 1 FROM share_downloads WHERE visit = ?1 LIMIT 1", params![visit.id])?
                }
                State::Asleep | State::Expired | State::Disabled | State::Revoked => false,
            })
    }

    pub fn tell(&self, tx: &Tx<'_>, kind: EventType, actor: &str) -> Result<()> {
        let share =
            ShareFacts { id: self.id, scope: self.place.to_string(), made_by: self.maker.actor.clone() };
        let (holder, facts) = (self.place.owner.holder(), Facts { share: Some(share), ..Facts::default() });
        Event { holder: Some(&holder), ..facts.into() }.write(tx, kind, self.tenant, actor)
    }
}
