//! `attache export`.

use std::path::PathBuf;

use clap::Args;

use super::Outcome;
use super::operate::{open, review_if};
use super::output::{Output, line};
use super::progress::Progress;
use super::remarks::{count, files_and_bytes, summary};
use crate::app::Config;
use crate::areas::Extent;
use crate::error::Result;
use crate::transfer::export::Export;

#[derive(Args)]
#[command(next_help_heading = None)]
pub(super) struct Arguments {
    /// A directory that is empty or does not exist yet
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// The tenant whose files are written
    #[arg(long)]
    tenant: String,
    /// Only what this legal hold covers, and with its deleted files
    #[arg(long, value_name = "NAME")]
    hold: Option<String>,
    /// Also what is in the bins
    #[arg(long)]
    bin: bool,
    /// Also the earlier versions of documents
    #[arg(long)]
    versions: bool,
}

pub(super) async fn export(config: Config, output: Output, arguments: Arguments) -> Result<Outcome> {
    let (app, _) = open(config, false).await?;
    let export = Export::of(&app, &arguments.tenant, arguments.hold).await?;
    let progress = Progress::start("Exporting", export.usage.bytes);
    let report = export
        .write(
            &arguments.directory,
            Extent { bin: arguments.bin, versions: arguments.versions },
            &|files, bytes| progress.advance(files, bytes),
        )
        .await?;
    drop(progress);
    if output.json {
        output.report(&report)?;
    } else {
        let done = format!(
            "Exported {} of {} and {} to {}.",
            files_and_bytes(report.exported, report.bytes),
            count(report.areas, "area"),
            count(report.records, "record"),
            arguments.directory.display()
        );
        line(summary(&done, &report.renamed, &report.skipped));
    }
    Ok(review_if(!report.skipped.is_empty()))
}
