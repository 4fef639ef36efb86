//! The operator's commands. Each is safe beside a running server.

use serde_json::json;

use super::Outcome;
use super::output::{Output, line};
use crate::app::{Attache, Config, Setup, open_database};
use crate::error::{Error, Result};
use crate::files::reconcile::Options;
use crate::maintenance::{drain, status};

pub(super) fn review_if(needed: bool) -> Outcome {
    if needed { Outcome::NeedsReview } else { Outcome::AllWell }
}

/// Opens the deployment and joins the processes on its store. Also says whether there is no other.
pub(super) async fn open(config: Config, alone_if_possible: bool) -> Result<(Attache, bool)> {
    let app = Attache::open(config, Setup::Refused).await?;
    let alone = app.files.join_others(alone_if_possible).await?;
    Ok((app, alone))
}

pub(super) async fn status(config: Config, output: Output) -> Result<Outcome> {
    let app = Attache::open(config, Setup::Refused).await?;
    // For the alarm that it raises.
    let _ = app.files.require_current_database().await;
    let status = app.db.snapshot(status::of_deployment).await?;
    output.report(&status)?;
    Ok(review_if(status.needs_review))
}

/// Needs no store, so that it can set up an application's test database.
pub(super) async fn migrate(config: Config, output: Output) -> Result<Outcome> {
    let migrated = open_database(&config)?.migrate().await?;
    if output.json {
        output.report(&migrated)?;
    } else if migrated.from == migrated.to {
        line(format_args!("The schema is up to date, at version {}.", migrated.to));
    } else {
        line(format_args!("The schema went from version {} to {}.", migrated.from, migrated.to));
    }
    Ok(Outcome::AllWell)
}

pub(super) async fn reconcile(config: Config, output: Output, dry_run: bool, list: bool) -> Result<Outcome> {
    let (app, alone) = open(config, true).await?;
    let mut print = |finding, path: &str, cause: Option<&Error>| {
        let mut found = json!({ "finding": finding, "path": path });
        cause.inspect(|cause| found["cause"] = cause.to_string().into());
        let words = found.as_object().into_iter().flatten().filter_map(|(_, word)| word.as_str());
        match (list, output.json) {
            (false, _) => {}
            (true, true) => line(&found),
            (true, false) => {
                line(words.map(|word| word.escape_debug().to_string()).collect::<Vec<_>>().join("\t"))
            }
        }
    };
    let counts = app.reconcile(Options { alone, dry_run }, &mut print).await?;
    output.report(&counts)?;
    if dry_run {
        output.remark("\nThis was a dry run: nothing was changed.");
    }
    if counts.needs_review() && !list {
        output.remark("\nThe store needs review. --list names the files.");
    }
    Ok(review_if(counts.needs_review()))
}

pub(super) async fn drain(config: Config, output: Output) -> Result<Outcome> {
    let (app, alone) = open(config, true).await?;
    let report = drain::run(&app.db, &app.files, alone).await?;
    output.report(&report)?;
    output.remark(match (report.drained, report.writers_live) {
        (true, _) => "\nDrained: no marker is left and no writer is live.",
        (false, true) => "\nNot drained: a writer is live. Stop every server and run this again.",
        (false, false) if report.unfinished > 0 => {
            "\nNot drained: a purge is unfinished. Run `attache cleanup` first."
        }
        (false, false) => {
            "\nNot drained: a marker could not be settled. `attache reconcile --list` names it."
        }
    });
    Ok(review_if(!report.drained))
}

pub(super) async fn cleanup(config: Config, output: Output) -> Result<Outcome> {
    let (app, _) = open(config, false).await?;
    let report = app.cleanup().await?;
    output.report(&report)?;
    if report.consumed.paused {
        output.remark("\nThe store takes no changes, so the queue is waiting for it.");
        return Ok(Outcome::Failed);
    }
    let needs_review = app.db.read(status::of_deployment).await?.needs_review;
    if needs_review {
        output.remark("\nSomething needs review. `attache status` says what.");
    }
    Ok(review_if(needs_review))
}

pub(super) async fn purge_bin(config: Config, output: Output) -> Result<Outcome> {
    output.report(&Attache::open(config, Setup::Refused).await?.purge_bin().await?)?;
    Ok(Outcome::AllWell)
}
