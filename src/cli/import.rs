//! `attache import`. The ids go to standard output and the summary to standard error, so `> ids.csv` works.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::Outcome;
use super::operate::{open, review_if};
use super::output::{Output, aside};
use super::progress::Progress;
use super::remarks::{count, describe, files_and_bytes, summary};
use crate::app::Config;
use crate::error::{Code, Result};
use crate::transfer::Place;
use crate::transfer::import::{self, Landed, Plan, Report, Request};
use crate::transfer::manifest::cell::defuse;

#[derive(Args)]
#[command(next_help_heading = None)]
#[command(group(ArgGroup::new("destination").args(["area", "kind", "manifest"]).required(true).multiple(true)))]
pub(super) struct Arguments {
    /// The directory that holds the files. It is only read
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// The tenant that gets them. It is made if it is new
    #[arg(long)]
    tenant: String,
    /// Import the tree into this area
    #[arg(long, conflicts_with_all = ["kind", "field"])]
    area: Option<String>,
    /// A folder of the area, such as old/2019 [default: the root]
    #[arg(long, value_name = "PATH", conflicts_with = "kind")]
    folder: Option<String>,
    /// Import ID/FILE and ID/FIELD/FILE into records of this type
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// The field of the records [default: file]
    #[arg(long)]
    field: Option<String>,
    /// Import the files that this CSV lists under path, record, field and name. Its paths start at DIR
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// A column of the manifest to pass over, although it looks like one of ours. Repeat it for more
    #[arg(long, value_name = "NAME", requires = "manifest")]
    ignore_column: Vec<String>,
    /// Say what would be imported, renamed and skipped, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) async fn import(config: Config, output: Output, arguments: Arguments) -> Result<Outcome> {
    let Arguments { directory, tenant, area, folder, kind, field, manifest, ignore_column, dry_run } =
        arguments;
    let request = Request { directory, manifest, ignored_columns: ignore_column, area, folder, kind, field };
    if let Err(error) = request.check() {
        aside(format_args!("attache: {error}"));
        return Ok(Outcome::WrongUsage);
    }
    let (app, _) = open(config, false).await?;
    let progress = Progress::without_total("Looking for files");
    let plan = Plan::make(request, &app.config).await?;
    drop(progress);
    let progress = Progress::start(if dry_run { "Checking" } else { "Importing" }, plan.bytes());
    let report =
        import::run(&app, &tenant, plan, dry_run, &|files, bytes| progress.advance(files, bytes)).await?;
    drop(progress);

    let printed = if output.json { print_json(&report) } else { print_ids(&report.files) };
    if !output.json {
        aside(summary(&done(&report), &report.renamed, &report.skipped));
        report
            .ignored_columns
            .iter()
            .for_each(|column| aside(format_args!("The column {column:?} was ignored.")));
        report.warnings.iter().for_each(|warning| aside(describe("check", warning)));
    }
    let lost_ids = printed.err().filter(|error| error.kind() != ErrorKind::BrokenPipe);
    let cause = match (report.stopped, lost_ids) {
        (Some(cause), _) if dry_run => cause,
        (Some(cause), _) => format!("The import stopped. {cause} The same command resumes it."),
        (None, Some(error)) => format!("Cannot print the ids: {error}. The same command prints them again."),
        (None, None) => return Ok(review_if(!report.skipped.is_empty() || !report.warnings.is_empty())),
    };
    Err(Code::ImportFailed.because(cause))
}

fn done(report: &Report) -> String {
    let verb = if report.dry_run { "This was a dry run. It would import" } else { "Imported" };
    let mut done = format!("{verb} {}.", files_and_bytes(report.imported, report.bytes));
    if report.already_imported > 0 {
        done += &format!(" An earlier run imported {}.", count(report.already_imported, "file"));
    }
    if report.awaiting_column > 0 {
        let ids = count(report.awaiting_column, "id");
        done += &format!(" Write {ids} into the tracked columns within `uploads.expiry_hours`.");
    }
    done
}

/// Not through `Output`, which would copy a large report and let a full disk pass unnoticed.
fn print_json(report: &Report) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut out, report)?;
    writeln!(out).and_then(|()| out.flush())
}

fn print_ids(files: &[Landed]) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record([
        "id", "status", "path", "type", "record", "field", "area", "folder", "name", "entry",
    ])?;
    for Landed { id, entry, status, path, place, name, .. } in files {
        let [id, entry] = [id, entry].map(|id| id.map(|id| id.to_string()).unwrap_or_default());
        let place: [&str; 5] = match place {
            Place::Field { kind, record, field } => [kind, record, field, "", ""],
            Place::Folder { area, folder } => ["", "", "", area, folder],
        };
        let path = path.replace(char::is_control, "\u{fffd}");
        table.write_record(
            [&[&id, status.name(), &path][..], &place, &[name, &entry]].concat().into_iter().map(defuse),
        )?;
    }
    io::stdout().write_all(&table.into_inner().map_err(csv::IntoInnerError::into_error)?)
}
