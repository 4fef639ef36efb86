//! Things that need an operator's review. Each stays until whatever raised it finds all well.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::clock::Time;
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Alarm {
    pub source: String,
    pub detail: String,
    pub raised_at: Time,
}

impl Alarm {
    pub fn replica(&self) -> Option<Uuid> {
        self.source.rsplit_once(ON)?.1.parse().ok()
    }
}

const ON: &str = " on ";

/// The source of an alarm that is about one process, and goes when that does.
pub(crate) fn of_replica(source: &str, replica: Uuid) -> String {
    format!("{source}{ON}{replica}")
}

/// Raises the source's alarm, or clears it with `None`.
pub(crate) fn set(tx: &Tx<'_>, source: &str, detail: Option<&str>) -> Result<()> {
    let changed = match detail {
        None => tx.execute("DELETE FROM alarms WHERE source = ?1", params![source]),
        Some(detail) => tx.execute(
            "INSERT INTO alarms (source, detail, raised_at) VALUES (?1, ?2, ?3)
             ON CONFLICT (source) DO UPDATE SET detail = excluded.detail",
            params![source, detail, tx.now],
        ),
    };
    changed.map(drop)
}

pub(crate) fn is_raised(tx: &ReadTx<'_>, source: &str) -> Result<bool> {
    tx.exists("SELECT 1 FROM alarms WHERE source = ?1", params![source])
}

pub(crate) fn list(tx: &ReadTx<'_>) -> Result<Vec<Alarm>> {
    let rows = tx.all("SELECT source, detail, raised_at FROM alarms ORDER BY source", params![])?;
    Ok(rows.into_iter().map(|(source, detail, raised_at)| Alarm { source, detail, raised_at }).collect())
}
