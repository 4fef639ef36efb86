//! Importing: a tree or a manifest becomes a plan, and the plan is carried out in batches.

mod batch;
mod holders;
mod ledger;
mod listed;
mod make_plan;
mod notes;
mod plan;
mod rehearsal;
mod report;
mod source;
mod tree;

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use tokio_util::sync::CancellationToken;

use self::batch::Importer;
use self::holders::Holders;
use self::plan::{Folder, Item};
pub(crate) use self::plan::{Plan, Request};
pub(crate) use self::report::{Landed, Report};
use super::{Advance, Place};
use crate::access::{Caller, Intent};
use crate::app::Attache;
use crate::areas::VERSIONS_KEPT;
use crate::error::Result;
use crate::files::settings::FILES_PER_REQUEST;
use crate::maintenance::replicas::HEARTBEAT;
use crate::settings::Settings;

/// Enough to share syncs and to hide a bucket's latency, within the connections that a process has.
const AT_ONCE: usize = 12;
/// Commits to one folder take turns, so each worker, and any upload, may wait for a batch of every other.
const BATCH_FILES: u64 = 20;
/// A crash or one refused file costs a batch, so it is kept small.
const BATCH_BYTES: u64 = 32 << 20;

/// Items that one worker takes in order.
type Queue = Vec<Item>;

/// An error that stops it half way is in the report, beside what was done until then.
pub(crate) async fn run(
    app: &Attache,
    tenant: &str,
    plan: Plan,
    dry_run: bool,
    advance: Advance<'_>,
) -> Result<Report> {
    let caller =
        Caller::operator(&app.db, tenant, if dry_run { Intent::Read } else { Intent::Write }).await?;
    let tenant = caller.tenant();
    let settings = app.db.read(move |tx| Settings::load(tx, tenant)).await?;
    let batch_files = settings.integer(&FILES_PER_REQUEST).min(BATCH_FILES) as usize;
    let holders = Holders::new(app, caller, &plan.items).await?;
    let surplus = notes::surplus_versions(&plan.items, settings.integer(&VERSIONS_KEPT));
    let mut phases = BTreeMap::<usize, (Vec<Item>, Vec<Folder>)>::new();
    plan.items.into_iter().for_each(|item| phases.entry(item.notes.phase()).or_default().0.push(item));
    plan.folders
        .into_iter()
        .for_each(|folder| phases.entry(folder.notes.phase()).or_default().1.push(folder));
    let (importer, stop) = (Arc::new(Importer { holders, dry_run }), CancellationToken::new());

    let mut report = Report {
        dry_run,
        renamed: plan.renamed,
        skipped: plan.skipped,
        warnings: plan.warnings.into_iter().chain(surplus).collect(),
        ignored_columns: plan.ignored_columns,
        ..Report::default()
    };
    let work = async {
        let start = |queue: Queue| {
            let (importer, stop) = (importer.clone(), stop.clone());
            let (files, bytes) = (queue.len() as u64, plan::bytes(&queue));
            let task = tokio::spawn(async move { importer.import(batches(queue, batch_files), &stop).await });
            async move { task.await.inspect(|_| advance(files, bytes)) }
        };
        for (items, folders) in phases.into_values() {
            let wanted = stream::iter(queues(items, &importer.holders, batch_files))
                .take_while(|_| ready(!stop.is_cancelled()));
            let mut parts = wanted.map(start).buffer_unordered(AT_ONCE);
            while let Some(part) = parts.next().await {
                report.absorb(part?);
            }
            if !stop.is_cancelled() {
                report.absorb(importer.make_folders(folders).await);
            }
        }
        Result::<()>::Ok(())
    };
    tokio::select! {
        done = work => done?,
        () = keep_leases(app) => {}
    }
    report.sort();
    if dry_run && report.stopped.is_none() {
        report.stopped =
            rehearsal::check_quota(&importer.holders, report.bytes).await.err().map(|it| it.detail);
    }
    Ok(report)
}

/// A server beside the import would otherwise take a large file's writer for dead.
async fn keep_leases(app: &Attache) {
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        if let Err(error) = app.files.renew_leases().await {
            tracing::warn!(cause = %error, "the import's leases were not renewed");
        }
    }
}

/// The files of a field keep their order. Those of a folder have none, so they are spread over the workers.
fn queues(items: Vec<Item>, holders: &Holders, batch_files: usize) -> Vec<Queue> {
    let mut by_place = BTreeMap::<_, Queue>::new();
    for item in items {
        by_place
            .entry((item.place.clone(), item.notes.past.clone(), item.notes.version_of.clone()))
            .or_default()
            .push(item);
    }
    let split = |((place, ..), items): ((Place, _, _), Queue)| match place {
        Place::Folder { .. } => batches(items, batch_files),
        Place::Field { .. } if holders.is_tracked(&place) => batches(items, 1),
        Place::Field { .. } => vec![items],
    };
    let mut queues: Vec<_> = by_place.into_iter().flat_map(|it| split(it).into_iter().enumerate()).collect();
    // The folders alternate, so that the workers seldom wait for the same one.
    queues.sort_by_key(|(turn, _)| *turn);
    queues.into_iter().map(|(_, queue)| queue).collect()
}

fn batches(items: Queue, most_files: usize) -> Vec<Queue> {
    let (mut batches, mut bytes) = (Vec::<Queue>::new(), 0);
    for item in items {
        bytes += item.source.size;
        match batches.last_mut() {
            Some(batch) if batch.len() < most_files && bytes <= BATCH_BYTES => batch.push(item),
            _ => {
                bytes = item.source.size;
                batches.push(vec![item]);
            }
        }
    }
    batches
}
