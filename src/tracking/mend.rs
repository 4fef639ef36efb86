//! Reconciling each tracked column with its mirror, a page at a time.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::db::{Tx, params};
use crate::error::Result;
use crate::files::{self, Mending};

/// First the mirrors that have lost their rows, then the rows that have no mirrors. In that order, a
/// file that moved unseen is released by the first pass and taken back by the second.
#[derive(Serialize, Deserialize)]
enum Position {
    Stale { column: i64, after: Uuid },
    Unseen { column: i64, after: Option<String> },
}

pub(super) fn next_page(tx: &Tx<'_>, cursor: Option<&str>, dry_run: bool) -> Result<Mending> {
    let start_of = |column| Position::Stale { column, after: Uuid::nil() };
    let position = cursor.map(serde_json::from_str).transpose()?.unwrap_or(start_of(0));
    let (Position::Stale { column: wanted, .. } | Position::Unseen { column: wanted, .. }) = position;
    // A column that cannot be checked has its alarm from `inspect`.
    let Some((column, name, checkable)) = tx.first::<(i64, String, bool)>(
        "SELECT id, record_type || '.' || field, fault_of(c) IS NULL FROM tracked_columns c WHERE id >= ?1 ORDER BY id LIMIT 1",
        params![wanted],
    )?
    else {
        return Ok(Mending::default());
    };
    let (mut page, place) = (Mending::default(), |record: &str| format!("column {name}, row {record}"));
    let next = match position {
        _ if !checkable => start_of(column + 1),
        _ if column != wanted => start_of(column),
        Position::Stale { after, .. } => {
            let mut rows: Vec<(Uuid, Option<String>)> =
                tx.all("SELECT * FROM mend_stale(?1, ?2, ?3)", params![column, after, dry_run])?;
            let last = rows.pop();
            page.mended.extend(rows.iter().filter_map(|(_, record)| record.as_deref().map(place)));
            last.map_or(Position::Unseen { column, after: None }, |(after, _)| Position::Stale {
                column,
                after,
            })
        }
        Position::Unseen { after, .. } => {
            let mut rows: Vec<(Option<Uuid>, String, String)> =
                tx.all("SELECT * FROM mend_unseen(?1, ?2, ?3)", params![column, after, dry_run])?;
            let last = rows.pop();
            for (_, record, outcome) in &rows {
                if outcome == "dangling" { &mut page.dangling } else { &mut page.mended }.push(place(record));
            }
            let released = rows.iter().filter(|(.., outcome)| outcome == "released" && !dry_run);
            files::look_again(tx, &released.filter_map(|(file, ..)| *file).collect::<Vec<_>>())?;
            last.map_or(start_of(column + 1), |(_, after, _)| Position::Unseen { column, after: Some(after) })
        }
    };
    Ok(Mending { next: Some(serde_json::to_string(&next)?), ..page })
}
