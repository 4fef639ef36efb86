//! Placing, changing, listing and lifting holds.

use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::hold::{Hold, SELECT};
use super::protect::LOCK;
use crate::access::{Admin, BackEnd, Owner};
use crate::clock::Time;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::events::EventType;
use crate::files::Files;
use crate::files::model::coverage::{STANDS, no_such_hold};
use crate::page::{Page, Paging};
use crate::precondition::Precondition;
use crate::{label, tenants};

const MOST_PER_TENANT: u64 = 1000;
const MAX_REASON_CHARACTERS: usize = 2000;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewHold {
    /// `areas/AREA`, `records/TYPE` or `records/TYPE/ID`. Absent on a new hold, or `null`, it is the whole tenant.
    #[serde(default, deserialize_with = "crate::json::even_if_null")]
    #[schema(value_type = Option<String>)]
    scope: Option<Option<String>>,
    reason: Option<String>,
    /// By default it stands until it is lifted.
    until: Option<Time>,
}

impl NewHold {
    /// Returns its prefix.
    fn check(&self, now: Time) -> Result<Option<String>> {
        let refuse =
            |field, detail: &str| Err(Code::InvalidValue.because(format!("`{field}` {detail}.")).at(field));
        if self.until.is_some_and(|until| until <= now) {
            return refuse("until", "is in the past");
        }
        if self
            .reason
            .as_ref()
            .is_some_and(|it| it.chars().count() > MAX_REASON_CHARACTERS || it.contains('\0'))
        {
            return refuse("reason", &format!("is text of at most {MAX_REASON_CHARACTERS} characters"));
        }
        let is_type = |scope: &str| {
            scope.strip_prefix("records/").is_some_and(|kind| label::check("type", kind).is_ok())
        };
        match self.scope.as_ref().and_then(Option::as_deref) {
            None => Ok(Some(String::new())),
            Some(scope) if Owner::parse(scope).is_some() => Ok(None),
            Some(scope) if is_type(scope) => Ok(Some(format!("{scope}/"))),
            Some(_) => refuse(
                "scope",
                "is `areas/AREA`, `records/TYPE` or `records/TYPE/ID`. Leave it out for the whole tenant",
            ),
        }
    }
}

impl Files {
    /// Also returns whether it is new. It waits for every transaction that may destroy something.
    pub async fn place_hold(
        &self,
        caller: BackEnd,
        name: String,
        precondition: Precondition,
        new: NewHold,
    ) -> Result<(Hold, bool)> {
        label::check("hold", &name)?;
        let files = self.clone();
        let place = move |tx: &Tx<'_>| {
            let (prefix, tenant, actor) = (new.check(tx.now)?, caller.tenant(), caller.actor());
            tx.lock(LOCK)?;
            tenants::write_in(tx, tenant)?;
            let NewHold { scope, reason, until } = new;
            let (names_scope, scope) = (scope.is_some(), scope.flatten());
            let mut hold = Hold {
                id: tx.new_id(),
                tenant,
                prefix,
                name,
                scope,
                reason,
                until,
                created_at: tx.now,
                placed_by: actor.clone(),
            };
            let old = standing_or_ended_now(tx, tenant, &hold.name)?;
            precondition.check_existence(old.is_some())?;
            if old.as_ref().is_none_or(|old| old.scope != hold.scope) {
                files.require_scope(tx, &hold)?;
            }
            match &old {
                None => require_room(tx, tenant)?,
                // Only the admin key could undo that.
                Some(old) if old.scope.is_some() && !names_scope => {
                    return Err(Code::InvalidValue
                        .because("Send the hold's `scope` again, or null to widen it to the whole tenant.")
                        .at("scope"));
                }
                Some(old) if !hold.keeps_all_of(old) && !caller.is_admin() => {
                    return Err(Code::Forbidden
                        .because("This would shorten or narrow the hold, which only the admin key may do."));
                }
                Some(old) if old.scope == hold.scope => hold.id = old.id,
                Some(old) => old.end(tx, None)?,
            }
            if let Some(old) = &old {
                (hold.created_at, hold.placed_by) = (old.created_at, old.placed_by.clone());
            }
            hold.store(tx)?;
            hold.tell(
                tx,
                if old.is_some() { EventType::HoldUpdated } else { EventType::HoldPlaced },
                &actor,
            )?;
            Ok((hold, old.is_none()))
        };
        self.db.write(place).await
    }

    /// A hold with a misspelt scope would keep nothing, and nobody would notice.
    fn require_scope(&self, tx: &ReadTx<'_>, hold: &Hold) -> Result<()> {
        let Some(scope) = &hold.scope else { return Ok(()) };
        // `0` is the character after the slash.
        let range =
            hold.prefix.as_ref().map_or((scope, scope.clone()), |prefix| (prefix, format!("{scope}0")));
        let mut is_known = tx.exists(
            "SELECT 1 FROM files WHERE tenant_id = ?1 AND holder >= ?2 AND holder <= ?3 AND (holder <> ?3 OR ?2 = ?3)
             UNION ALL SELECT 1 FROM former_holders o JOIN files f ON f.id = o.file_id WHERE o.holder = ?2 AND f.tenant_id = ?1 LIMIT 1",
            params![hold.tenant, range.0, range.1],
        )?;
        for holder in self.holders.iter() {
            is_known = is_known || holder.has(tx, hold.tenant, scope)?;
        }
        let detail = || {
            format!(
                "`{scope}` names nothing: this tenant has no such area, record type or record, and no file that one held."
            )
        };
        if is_known { Ok(()) } else { Err(Code::InvalidValue.because(detail()).at("scope")) }
    }
}

/// One whose time is over, and that cleanup has yet to come to, gives up its name here.
fn standing_or_ended_now(tx: &Tx<'_>, tenant: Uuid, name: &str) -> Result<Option<Hold>> {
    match tx.first::<Hold>(&format!("{SELECT} WHERE tenant_id = ?1 AND name = ?2"), params![tenant, name])? {
        Some(hold) if hold.until.is_some_and(|until| until <= tx.now) => {
            hold.end(tx, Some("attache")).map(|()| None)
        }
        standing => Ok(standing),
    }
}

fn require_room(tx: &ReadTx<'_>, tenant: Uuid) -> Result<()> {
    let count: u64 = tx.one("SELECT COUNT(name) FROM holds WHERE tenant_id = ?1", params![tenant])?;
    if count < MOST_PER_TENANT {
        return Ok(());
    }
    Err(Code::InvalidValue
        .because(format!("A tenant has at most {MOST_PER_TENANT} holds. Use one with a wider scope.")))
}

pub(crate) fn find(tx: &ReadTx<'_>, caller: &BackEnd, name: &str) -> Result<Hold> {
    label::check("hold", name)?;
    let sql = format!("{SELECT} WHERE {STANDS} AND tenant_id = ?2 AND name = ?3");
    tx.first(&sql, params![tx.now, caller.tenant(), name])?.ok_or_else(|| no_such_hold(name))
}

pub(crate) fn list(tx: &ReadTx<'_>, caller: &BackEnd, paging: &Paging) -> Result<Page<Hold>> {
    let sql = format!("{SELECT} WHERE {STANDS} AND tenant_id = ?2 AND name > ?3 ORDER BY name LIMIT ?4");
    let after = paging.after::<String>()?.unwrap_or_default();
    paging.page(
        tx.all(&sql, params![tx.now, caller.tenant(), after, paging.rows_to_fetch()?])?,
        |hold: &Hold| hold.name.clone(),
    )
}

pub(crate) fn lift(tx: &Tx<'_>, admin: &Admin, caller: &BackEnd, name: &str) -> Result<()> {
    tx.lock(LOCK)?;
    find(tx, caller, name)?.end(tx, Some(&admin.actor()))
}
