//! An event's row.

use uuid::Uuid;

use crate::clock::Time;
use crate::db::{FromRow, Row};
use crate::error::Result;
use crate::events::{EventType, Facts};

/// A query for `Stored`, to be followed by its conditions.
pub(super) const SELECT: &str =
    "SELECT seq, id, type, time, actor, holder, field, subject, position, facts FROM events";

pub(super) struct Stored {
    pub seq: i64,
    pub id: Uuid,
    pub kind: EventType,
    pub time: Time,
    pub actor: String,
    pub holder: Option<String>,
    pub field: Option<String>,
    pub subject: Option<Uuid>,
    pub position: Option<i64>,
    pub facts: Facts,
    /// For a reader who sees only where a move began.
    pub goes_by_previous_name: bool,
}

impl FromRow for Stored {
    fn from_row(row: &mut Row) -> Result<Self> {
        let ((seq, id, kind, time), (actor, holder, field, subject), position) = FromRow::from_row(row)?;
        let facts = serde_json::from_str(&row.take::<String>()?)?;
        Ok(Self {
            seq,
            id,
            kind,
            time,
            actor,
            holder,
            field,
            subject,
            position,
            facts,
            goes_by_previous_name: false,
        })
    }
}
