//! A place in the feed, with what it takes to tell that events after it have gone.

use uuid::Uuid;

use crate::db::{ReadTx, params};
use crate::error::{Code, Result};
use crate::page::{read_cursor, write_cursor};

/// The feed of one tenant, or of all, at one moment.
pub(super) struct Extent {
    epoch: i64,
    pub head: i64,
    sweeps: i64,
    tenant: Option<Uuid>,
}

/// An epoch, a tenant's mark, a number of sweeps, and the place.
type Cursor = (i64, u32, i64, i64);

impl Extent {
    /// `tenant` is `None` for all, and the largest id for one that does not exist.
    pub fn load(tx: &ReadTx<'_>, tenant: Option<Uuid>) -> Result<Self> {
        let (epoch, head, sweeps) = tx.one("SELECT epoch, head, sweeps FROM feed", params![])?;
        Ok(Self { epoch, head, sweeps, tenant })
    }

    /// Tells a tenant from an erased one of the same name. 0 fits any.
    fn mark(&self) -> u32 {
        self.tenant.filter(|tenant| !tenant.is_max()).map_or(0, |tenant| tenant.as_u128() as u32)
    }

    pub fn cursor_at(&self, place: i64) -> Result<String> {
        write_cursor(&(self.epoch, self.mark(), self.sweeps, place))
    }

    /// A reader going back in time has nothing to miss, and just comes to the end.
    pub fn place_of(&self, tx: &ReadTx<'_>, cursor: &str, is_forwards: bool) -> Result<i64> {
        let (epoch, mark, sweeps, place): Cursor = read_cursor(cursor).ok_or_else(|| {
            Code::Malformed
                .because("`after` is no cursor. Pass the `next` of an earlier answer, or `now`.")
                .at("after")
        })?;
        let cause = if epoch != self.epoch || place > self.head + 1 {
            "is from before a restore, or from another deployment"
        } else if mark != 0 && mark != self.mark() {
            "is another tenant's, or its tenant has been erased since"
        } else if is_forwards && sweeps != self.sweeps && self.has_lost_after(tx, place, sweeps)? {
            "is older than `events.retention_days`, and events after it have been deleted"
        } else {
            return Ok(place);
        };
        Err(Code::CursorExpired
            .because(format!(
                "The cursor {cause}. Take a new one with `after=now`, then read the present state."
            ))
            .at("after"))
    }

    /// What had gone before the cursor was made does not count: its reader started from what was left.
    fn has_lost_after(&self, tx: &ReadTx<'_>, place: i64, sweeps: i64) -> Result<bool> {
        let sql = "SELECT 1 FROM horizons WHERE sweep > ?1 AND seq > ?2";
        match self.tenant {
            Some(tenant) => tx.exists(&format!("{sql} AND tenant_id = ?3"), params![sweeps, place, tenant]),
            None => tx.exists(&format!("{sql} LIMIT 1"), params![sweeps, place]),
        }
    }
}

/// The places that a cursor has yet to see: after the first, and up to the second.
pub(crate) fn position_after(tx: &ReadTx<'_>, tenant: Option<Uuid>, cursor: &str) -> Result<(i64, i64)> {
    let extent = Extent::load(tx, tenant)?;
    let place = match cursor {
        "" => 0,
        "now" => extent.head,
        _ => extent.place_of(tx, cursor, true)?,
    };
    Ok((place, extent.head))
}
