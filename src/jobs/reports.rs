//! What each job last reported.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::alarm_of;
use crate::alarms;
use crate::clock::Time;
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct LastRun {
    pub finished_at: Time,
    #[schema(value_type = Object)]
    pub report: Value,
}

pub(crate) fn record(tx: &Tx<'_>, name: &str, report: &impl Serialize) -> Result<()> {
    // A daily job that has been mended may be run by hand, and then is not due again for a day.
    alarms::set(tx, &alarm_of(name), None)?;
    tx.submit(
        "INSERT INTO jobs (name, finished_at, report) VALUES (?1, ?2, ?3)
         ON CONFLICT (name) DO UPDATE SET finished_at = excluded.finished_at, report = excluded.report",
        params![name, tx.now, serde_json::to_string(report)?],
    )
}

/// Starts a periodic job's next period, whether or not it has a report to `record`.
pub(crate) fn finished(tx: &Tx<'_>, name: &str) -> Result<()> {
    tx.submit(
        "UPDATE jobs SET finished_at = ?2, report = COALESCE(report, '{}') WHERE name = ?1",
        params![name, tx.now],
    )
}

pub(crate) fn last_runs(tx: &ReadTx<'_>) -> Result<BTreeMap<String, LastRun>> {
    let rows: Vec<(String, Time, String)> =
        tx.all("SELECT name, finished_at, report FROM jobs WHERE report IS NOT NULL", params![])?;
    let run = |(name, finished_at, report): (String, Time, String)| {
        Ok((name, LastRun { finished_at, report: serde_json::from_str(&report)? }))
    };
    rows.into_iter().map(run).collect()
}
