//! The alarms about the store. Every server watches it by itself, also with `--job-interval 0`.

use std::time::Duration;

use tokio::time::sleep;

use super::Attache;
use crate::alarms;
use crate::clock::MINUTE;
use crate::db::Tx;
use crate::error::Result;
use crate::maintenance::replicas;

/// Each replica has an alarm of its own, so that one which is well never clears another's.
const FAILING: &str = "store";
const LACKING: &str = "bucket";
const BETWEEN_CHECKS: Duration = Duration::from_secs(1);
const BETWEEN_INSPECTIONS: Duration = MINUTE.saturating_mul(5);

pub(super) async fn keep_checking(app: &Attache) {
    let (replica, mut may_be_raised) = (app.replica, false);
    loop {
        sleep(BETWEEN_CHECKS).await;
        let fault = app.files.check_store().await.err();
        let is_failing = fault.is_some();
        if !is_failing && !may_be_raised {
            continue;
        }
        if let (Some(cause), false) = (&fault, may_be_raised) {
            tracing::error!(%replica, %cause, "the store fails requests");
        }
        let detail = fault.map(|cause| format!("The store fails requests. {cause}"));
        let tell = move |tx: &Tx<'_>| {
            replicas::beat(tx, replica)?;
            alarms::set(tx, &alarms::of_replica(FAILING, replica), detail.as_deref())
        };
        may_be_raised = app.db.write_unsynced(tell).await.is_err() || is_failing;
    }
}

/// Clears those of replicas that have stopped or died, without waiting for a round of cleanup.
pub(super) fn forget_the_gone(tx: &Tx<'_>) -> Result<()> {
    for alarm in alarms::list(tx)? {
        if let Some(replica) = alarm.replica().filter(|_| alarm.source.starts_with(FAILING))
            && !replicas::is_alive(tx, replica)?
        {
            alarms::set(tx, &alarm.source, None)?;
        }
    }
    Ok(())
}

/// A policy can change under a running server. The first inspection is part of the start.
pub(super) async fn keep_inspecting(app: &Attache) {
    loop {
        sleep(BETWEEN_INSPECTIONS).await;
        inspect(app).await;
    }
}

/// Never fails: a bucket that lacks a permission still serves.
pub(super) async fn inspect(app: &Attache) {
    let inspection = async {
        let detail = Some(app.files.inspect_store().await?.join(" ")).filter(|faults| !faults.is_empty());
        match &detail {
            Some(detail) => tracing::error!("{detail}"),
            None if !app.db.read(|tx| alarms::is_raised(tx, LACKING)).await? => return Ok(()),
            None => {}
        }
        app.db.write_unsynced(move |tx| alarms::set(tx, LACKING, detail.as_deref())).await
    };
    if let Err(cause) = inspection.await {
        tracing::warn!(%cause, "the store was not inspected");
    }
}
