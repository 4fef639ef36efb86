//! How the deployment is doing, and how one tenant is.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::replicas;
use crate::alarms::{self, Alarm};
use crate::clock::Time;
use crate::db::ReadTx;
use crate::decode::{Previews, Tools};
use crate::error::Result;
use crate::feed;
use crate::files::settings::QUOTA_BYTES;
use crate::files::usage::{self, Usage};
use crate::files::{State, inventory};
use crate::jobs::{self, LastRun};
use crate::settings::Settings;
use crate::tenants::Tenant;
use crate::webhooks::upkeep;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Status {
    /// True while there is an alarm or a dead letter.
    pub needs_review: bool,
    pub alarms: Vec<Alarm>,
    pub dead_letters: u64,
    /// How many files are in each state.
    pub files: BTreeMap<&'static str, u64>,
    /// Each job's last run.
    pub jobs: BTreeMap<String, LastRun>,
    /// Servers that were heard from in the last minute.
    pub replicas: u64,
    /// Events that have committed and have no place in the feed yet. It stays near 0 while a server runs.
    pub unnumbered_events: u64,
    pub webhooks: upkeep::Totals,
    /// Of the process that answers.
    pub previews: Previews,
}

pub(crate) fn of_deployment(tx: &ReadTx<'_>) -> Result<Status> {
    let (files, alarms) = (inventory::count_by_state(tx)?, alarms::list(tx)?);
    let dead_letters = files.get(State::Failed.name()).copied().unwrap_or_default();
    let needs_review = dead_letters > 0 || !alarms.is_empty();
    Ok(Status {
        needs_review,
        alarms,
        dead_letters,
        files,
        jobs: jobs::last_runs(tx)?,
        replicas: replicas::count(tx)?,
        unnumbered_events: feed::unnumbered(tx)?,
        webhooks: upkeep::totals(tx)?,
        previews: Tools::report(),
    })
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Tenant)]
pub(crate) struct TenantStatus {
    name: String,
    created_at: Time,
    usage: Usage,
    /// 0 is unlimited.
    quota_bytes: u64,
    /// Null unless the tenant is being erased.
    erasing: Option<Progress>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Erasing)]
struct Progress {
    since: Time,
    files_left: u64,
}

pub(crate) fn of_tenant(
    tx: &ReadTx<'_>,
    Tenant { id, name, created_at, erasing_since, .. }: Tenant,
) -> Result<TenantStatus> {
    let erasing = erasing_since.map(|since| {
        inventory::count_with_bytes_left(tx, id).map(|files_left| Progress { since, files_left })
    });
    let quota_bytes = Settings::load(tx, id)?.integer(&QUOTA_BYTES);
    Ok(TenantStatus {
        name,
        created_at,
        usage: usage::of(tx, id)?,
        quota_bytes,
        erasing: erasing.transpose()?,
    })
}
