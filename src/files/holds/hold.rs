//! A hold's row.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::clock::Time;
use crate::db::{FromRow, Row, Tx, params};
use crate::error::Result;
use crate::events::{Event, EventType, Facts, HoldFacts};

/// Later than any clock.
const FIRST_PARKING: Time = Time(1 << 60);

/// What `Hold` reads.
pub(super) const SELECT: &str =
    "SELECT id, tenant_id, prefix, name, scope, reason, until, created_at, placed_by FROM holds h";

#[derive(Debug, Clone, Serialize, ToSchema)]
pub(crate) struct Hold {
    #[serde(skip)]
    pub id: Uuid,
    #[serde(skip)]
    pub(super) tenant: Uuid,
    /// What the names of its holders start with. `None` if it has only the one that `scope` names.
    #[serde(skip)]
    pub prefix: Option<String>,
    pub(super) name: String,
    /// Null for the whole tenant.
    pub scope: Option<String>,
    pub(super) reason: Option<String>,
    pub(super) until: Option<Time>,
    pub(super) created_at: Time,
    pub(super) placed_by: String,
}

impl FromRow for Hold {
    fn from_row(row: &mut Row) -> Result<Self> {
        let ((id, tenant, prefix), (name, scope, reason), (until, created_at, placed_by)) =
            FromRow::from_row(row)?;
        Ok(Self { id, tenant, prefix, name, scope, reason, until, created_at, placed_by })
    }
}

impl Hold {
    pub(super) fn keeps_all_of(&self, old: &Self) -> bool {
        let is_wider = |prefix: &String| old.scope.as_ref().is_some_and(|scope| scope.starts_with(prefix));
        let lasts = self.until.is_none_or(|until| old.until.is_some_and(|old| old <= until));
        lasts && (self.scope == old.scope || self.prefix.as_ref().is_some_and(is_wider))
    }

    pub(super) fn store(&self, tx: &Tx<'_>) -> Result<()> {
        let Self { id, tenant, name, scope, prefix, reason, until, created_at, placed_by } = self;
        let parked_at = tx
            .one::<Option<Time>>("SELECT MAX(parked_at) + 1 FROM holds", params![])?
            .unwrap_or(FIRST_PARKING);
        tx.submit(
            "INSERT INTO holds (id, tenant_id, name, scope, prefix, reason, until, created_at, placed_by, parked_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
             ON CONFLICT (id) DO UPDATE SET reason = excluded.reason, until = excluded.until",
            params![id, tenant, name, scope, prefix, reason, until, created_at, placed_by, parked_at],
        )
    }

    pub(super) fn tell(&self, tx: &Tx<'_>, kind: EventType, actor: &str) -> Result<()> {
        let hold = HoldFacts { name: self.name.clone(), scope: self.scope.clone(), until: self.until };
        Event::from(Facts { hold: Some(hold), ..Facts::default() }).write(tx, kind, self.tenant, actor)
    }

    /// Its row stays without a name for `finish_ended`. `by` is `None` if another row takes its place.
    pub(super) fn end(&self, tx: &Tx<'_>, by: Option<&str>) -> Result<()> {
        tx.submit("UPDATE holds SET name = NULL, reason = NULL WHERE id = ?1", params![self.id])?;
        let is_open =
            tx.exists("SELECT 1 FROM tenants WHERE id = ?1 AND erasing_since IS NULL", params![self.tenant])?;
        by.filter(|_| is_open).map_or(Ok(()), |actor| self.tell(tx, EventType::HoldLifted, actor))
    }
}
