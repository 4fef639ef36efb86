//! Every background job, declared once. To add one, add a line to `JOBS`.
//!
//! A job that fails stops no other. Its cause is the alarm `job NAME` until it next succeeds.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::{Attache, store_watch};
use crate::access::shares;
use crate::areas::{self, retention};
use crate::clock::DAY;
use crate::error::Result;
use crate::files::reconcile::{self, Options};
use crate::files::{self, holds, idempotency};
use crate::maintenance::cleanup::Round;
use crate::maintenance::replicas;
use crate::{feed, uploads, webhooks};

type Outcome<'a> = BoxFuture<'a, Result<()>>;

pub(super) enum When {
    /// In every process, also with `--job-interval 0`.
    Heartbeat(fn(&Attache) -> Outcome<'_>),
    /// The same, but it never ends: it keeps its own time, and its own alarm.
    Watch(fn(&Attache) -> BoxFuture<'_, ()>),
    /// The same, but an error ends it, and it is started again.
    Service(fn(&Attache) -> Outcome<'_>),
    /// In every process, in each pass of a round of cleanup, in the order below. It does one batch.
    Cleanup(fn(&mut Round) -> Outcome<'_>),
    /// In one process at a time, when this long has passed since it last succeeded. The `bool` is whether
    /// this process has just started. `jobs::record` adds a report for `status` to show.
    Every(fn(&Attache, bool) -> Duration, fn(&Attache) -> Outcome<'_>),
}

pub(super) const JOBS: &[(&str, When)] = &[
    ("heartbeat", When::Heartbeat(|app| beat(app).boxed())),
    ("load-limits", When::Heartbeat(|app| app.limits.load(&app.db).boxed())),
    ("renew-leases", When::Heartbeat(|app| app.files.renew_leases().boxed())),
    ("check-store", When::Watch(|app| store_watch::keep_checking(app).boxed())),
    ("inspect-store", When::Watch(|app| store_watch::keep_inspecting(app).boxed())),
    ("watch-events", When::Service(|app| app.feed.watch().boxed())),
    ("send-webhooks", When::Service(|app| send_webhooks(app).boxed())),
    ("forget-replicas", When::Cleanup(|round| round.forget(replicas::forget_dead).boxed())),
    ("inspect-holders", When::Cleanup(|round| round.inspect_holders().boxed())),
    ("settle", When::Cleanup(|round| round.settle_overdue().boxed())),
    ("purges", When::Cleanup(|round| round.resume(areas::resume_purge).boxed())),
    ("hidden-files", When::Cleanup(|round| round.resume(areas::drive::review_hidden).boxed())),
    ("erasures", When::Cleanup(|round| round.resume(files::erase_earlier_files).boxed())),
    ("ended-holds", When::Cleanup(|round| round.resume(holds::finish_ended).boxed())),
    ("queue", When::Cleanup(|round| round.work_on_queue().boxed())),
    ("forget-files", When::Cleanup(|round| round.forget_discarded().boxed())),
    ("erase-tenants", When::Cleanup(|round| round.erase_tenants().boxed())),
    ("fold-usage", When::Cleanup(|round| round.fold_usage().boxed())),
    ("fold-area-usage", When::Cleanup(|round| round.forget(areas::fold_usage).boxed())),
    ("forget-answers", When::Cleanup(|round| round.forget(idempotency::forget_old).boxed())),
    ("forget-uploads", When::Cleanup(|round| round.forget(uploads::forget_expired).boxed())),
    ("forget-visits", When::Cleanup(|round| round.forget(shares::forget_downloads).boxed())),
    ("forget-locks", When::Cleanup(|round| round.forget(areas::forget_locks).boxed())),
    ("number-events", When::Cleanup(|round| round.number_events().boxed())),
    ("forget-events", When::Cleanup(|round| round.resume(feed::forget::old_events).boxed())),
    ("forget-viewings", When::Cleanup(|round| round.forget(files::audit::forget_viewings).boxed())),
    (
        "review-webhooks",
        When::Cleanup(|round| round.forget(|tx| webhooks::upkeep::review(tx).map(|()| 0)).boxed()),
    ),
    ("empty-log", When::Cleanup(|round| round.empty_log().boxed())),
    (retention::JOB, When::Every(|_, _| DAY, |app| async { app.purge_bin().await.map(drop) }.boxed())),
    ("describe-files", When::Every(|_, _| Duration::ZERO, |app| app.files.describe_waiting().boxed())),
    (reconcile::JOB, When::Every(between_reconciliations, |app| reconcile(app).boxed())),
];

async fn beat(app: &Attache) -> Result<()> {
    let replica = app.replica;
    app.db
        .write_unsynced(move |tx| replicas::beat(tx, replica).and_then(|()| store_watch::forget_the_gone(tx)))
        .await
}

async fn send_webhooks(app: &Attache) -> Result<()> {
    if app.config.sends_webhooks { app.webhooks.deliver().await } else { std::future::pending().await }
}

/// A disk was reconciled before the server began to answer. A bucket lists too slowly for that.
fn between_reconciliations(app: &Attache, is_starting: bool) -> Duration {
    if is_starting && !app.files.is_on_disk() { Duration::ZERO } else { DAY }
}

async fn reconcile(app: &Attache) -> Result<()> {
    reconcile::run(&app.files, Options::default(), &mut |_, _, _| {}).await.map(drop)
}
