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
    /// What makes it go away.
    pub clears: &'static str,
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
    let alarm = |(source, detail, raised_at): (String, _, _)| Alarm {
        clears: what_clears(&source),
        source,
        detail,
        raised_at,
    };
    Ok(rows.into_iter().map(alarm).collect())
}

fn what_clears(source: &str) -> &'static str {
    match source.split(' ').next().unwrap_or_default() {
        "bucket" => "It clears within five minutes once the bucket allows this, or at the next start.",
        "cleanup" => "It clears with the next round of cleanup in which the store takes changes.",
        "column" | "search" => {
            "It clears at cleanup's next look once the column is mended, or when it is untracked."
        }
        "erasure" => "It clears with the next round of cleanup once those rows are deleted.",
        "job" => "It clears when that job next succeeds.",
        "reconcile" => "It clears when a reconciliation finds nothing. Mend what was found, then run one.",
        "restored" => "It clears when the webhooks are resumed or deleted.",
        "rewound" => "It clears when you run `attache accept-rewind`.",
        "store" => "It clears within seconds once the store works again.",
        "verify" => {
            "It clears when `attache verify` finds no damage. Put the files back from a backup first."
        }
        "webhooks" => "It clears when the failed events are sent again, or their webhook is switched off.",
        _ => "It clears when whatever raised it finds all well.",
    }
}
