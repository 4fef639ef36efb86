//! `attache backup`, `restore` and `verify`.

use std::path::Path;

use clap::Args;
use serde::Serialize;

use super::Outcome;
use super::operate::{open, review_if};
use super::output::{Output, line};
use super::progress::Progress;
use super::remarks::{count, files_and_bytes};
use crate::app::{self, Attache, Config, OwnData, Setup};
use crate::error::Result;
use crate::files::backup::Earlier;
use crate::files::{Damage, Watcher, usage};
use crate::maintenance::{backup, verify};
use crate::webhooks;

#[derive(Args)]
#[command(next_help_heading = None)]
pub(super) struct Verification {
    /// Read only this share of the files, picked anew each time
    #[arg(long, value_name = "PERCENT", default_value = "100", value_parser = share)]
    share: f64,
    /// Read at most this many MiB a second. 0 is unlimited
    #[arg(long, value_name = "MIB", default_value_t = 100)]
    rate: u32,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let percent =
        text.trim_end_matches('%').parse().ok().filter(|percent| *percent > 0.0 && *percent <= 100.0);
    percent.map(|percent: f64| percent / 100.0).ok_or("write a number above 0 and up to 100, such as 2.5")
}

struct Terminal {
    progress: Progress,
    output: Output,
}

impl Terminal {
    fn new(label: &'static str, output: Output) -> Self {
        Self { progress: Progress::start(label, 0), output }
    }

    fn conclude(self, report: &impl Serialize, summary: &str) -> Result<()> {
        drop(self.progress);
        self.output.remark(summary);
        if self.output.json { self.output.report(report) } else { Ok(()) }
    }
}

impl Watcher for Terminal {
    fn expect(&self, bytes: u64) {
        self.progress.set_total(bytes);
    }

    fn advance(&self, files: u64, bytes: u64) {
        self.progress.advance(files, bytes);
    }

    fn damage(&self, damage: &Damage) {
        let Damage { path, holder, reason, .. } = damage;
        self.progress.suspend(|| match self.output.json {
            true => line(serde_json::json!(damage)),
            false => line(format_args!("{path} of {:?}: {reason}", holder.as_deref().unwrap_or("an upload"))),
        });
    }
}

pub(super) async fn backup(
    config: Config,
    output: Output,
    directory: &Path,
    rehash: bool,
) -> Result<Outcome> {
    OwnData::of(&config).refuse_as_target(directory)?;
    // Without joining the store's processes: a server that restarts meanwhile should find itself alone.
    let app = Attache::open(config, Setup::Refused).await?;
    let terminal = Terminal::new("Backing up", output);
    let earlier = if rehash { Earlier::Rehash } else { Earlier::Trust };
    let report = backup::make(&app.db, &app.files, directory, earlier, &terminal).await?;
    let mut summary = format!(
        "{} holds {}. New: {}. Removed: {}. Left out, because they were erased meanwhile: {}.",
        directory.display(),
        files_and_bytes(report.copied.files, report.copied.bytes),
        files_and_bytes(report.copied.new_files, report.copied.new_bytes),
        report.removed,
        report.left_out
    );
    if rehash {
        summary += &format!(" Verified. Damaged in the backup, and copied again: {}.", report.copied.mended);
    }
    terminal.conclude(&report, &summary).map(|()| review_if(report.copied.mended > 0))
}

pub(super) async fn restore(config: Config, output: Output, directory: &Path) -> Result<Outcome> {
    let terminal = Terminal::new("Restoring", output);
    let report = app::restore(&config, directory, &terminal).await?;
    let summary = match report.damaged {
        0 => format!(
            "Restored and verified {}. Legal holds that are newer than the backup are not there, and keys and shares that were ended since work again.",
            files_and_bytes(report.files, report.bytes)
        ),
        damaged => format!(
            "Restored {}, but {damaged} of them without bytes: the backup's are missing or damaged.",
            count(report.files, "file")
        ),
    };
    terminal.conclude(&report, &summary).map(|()| review_if(report.damaged > 0))
}

pub(super) async fn verify(
    config: Config,
    output: Output,
    Verification { share, rate }: Verification,
) -> Result<Outcome> {
    let app = Attache::open(config, Setup::Refused).await?;
    let terminal = Terminal::new("Verifying", output);
    terminal.expect((app.db.read(usage::stored_bytes).await? as f64 * share) as u64);
    let options = verify::Options { share, bytes_per_second: (rate > 0).then_some(u64::from(rate) << 20) };
    let report = verify::run(&app.db, &app.files, options, &terminal).await?;
    let summary =
        format!("Verified {}: {} damaged.", files_and_bytes(report.files, report.bytes), report.damaged);
    terminal.conclude(&report, &summary).map(|()| review_if(report.damaged > 0))
}

pub(super) async fn accept_rewind(config: Config, output: Output) -> Result<Outcome> {
    let accepted = open(config, false).await?.0.files.accept_rewind().await?;
    let summary = match accepted {
        true => {
            "Accepted: deleting resumes. Newer bytes are kept, and `attache reconcile --list` names them."
        }
        false => {
            "The database is not behind its store. There is nothing to accept, and no alarm about it now."
        }
    };
    Terminal::new("", output)
        .conclude(&serde_json::json!({ "accepted": accepted }), summary)
        .map(|()| Outcome::AllWell)
}

pub(super) async fn resume_webhooks(config: Config, output: Output) -> Result<Outcome> {
    let report = Attache::open(config, Setup::Refused).await?.db.write(webhooks::upkeep::resume_all).await?;
    let summary = format!("Resumed {}.", count(report.resumed, "webhook"));
    Terminal::new("", output).conclude(&report, &summary).map(|()| Outcome::AllWell)
}
