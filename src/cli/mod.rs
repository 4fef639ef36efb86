//! The command line: parse, call, render.

mod events;
mod export;
mod import;
mod log;
mod operate;
mod options;
mod output;
mod progress;
mod remarks;
mod safeguard;
mod serve;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::options::Options;
use self::output::Output;
use crate::app::Config;
use crate::decode;
use crate::error::{Code, Error, Result};

/// The attachment service that never loses, leaks or strands a file
#[derive(Parser)]
#[command(name = "attache", version, max_term_width = 110)]
#[command(after_help = "Exit status: 0 all is well, 1 an error, 2 wrong usage, 3 something needs review.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten, next_help_heading = "Configuration")]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the HTTP API and run the background jobs
    Serve,
    /// Show files per state, alarms, and each job's last report
    Status,
    /// Print the events of all tenants or of one, oldest first
    Events(events::Arguments),
    /// Install or upgrade the database's schema
    Migrate,
    /// Compare the store with the database, and finish what a crash cut short
    Reconcile {
        /// Count what would be done, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Print each finding with its path in the store
        #[arg(long)]
        list: bool,
    },
    /// Settle every marker before a downgrade. Stop all servers first
    Drain,
    /// Run one round of cleanup
    Cleanup,
    /// Purge what has been in a bin for longer than the retention
    PurgeBin,
    /// Read files back and compare them with their hashes
    Verify(safeguard::Verification),
    /// Copy the rows and the files into a directory, or bring an earlier backup up to date
    Backup {
        #[arg(value_name = "DIR")]
        directory: PathBuf,
        /// Also rehash what the backup has already, and copy again what is damaged there
        #[arg(long)]
        verify: bool,
    },
    /// Fill an empty database and store from a backup
    Restore {
        #[arg(value_name = "DIR")]
        directory: PathBuf,
    },
    /// Take a database that is older than its store for the truth, so that deleting resumes
    AcceptRewind,
    /// Let the webhooks of a restored backup send
    ResumeWebhooks,
    /// Bring a directory's files into an area or into records. Run it again to resume
    Import(import::Arguments),
    /// Write a tenant's files into a new directory, with a manifest
    Export(export::Arguments),
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy)]
enum Outcome {
    AllWell = 0,
    Failed = 1,
    WrongUsage = 2,
    NeedsReview = 3,
}

/// Runs the `attache` command with this process's arguments.
pub fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == decode::COMMAND) {
        return decode::main(&arguments.next().unwrap_or_default().to_string_lossy());
    }
    decode::Tools::find();
    let Cli { command, json, options } = Cli::parse();
    let outcome =
        options.resolve().map_err(|error| (error, Outcome::WrongUsage)).and_then(|(config, log_format)| {
            log::start(
                log_format,
                if matches!(command, Command::Serve) { "attache=info" } else { "attache=warn" },
            );
            block_on(run(command, config, Output { json })).map_err(|error| match error.code {
                Code::DatabaseRewound => (error, Outcome::NeedsReview),
                _ => (error, Outcome::Failed),
            })
        });
    let outcome = outcome.unwrap_or_else(|(error, outcome)| {
        eprintln!("attache: {error}");
        outcome
    });
    ExitCode::from(outcome as u8)
}

async fn run(command: Command, config: Config, output: Output) -> Result<Outcome> {
    match command {
        Command::Serve => serve::serve(config).await,
        Command::Status => operate::status(config, output).await,
        Command::Events(arguments) => events::events(config, output, arguments).await,
        Command::ResumeWebhooks => safeguard::resume_webhooks(config, output).await,
        Command::Migrate => operate::migrate(config, output).await,
        Command::Reconcile { dry_run, list } => operate::reconcile(config, output, dry_run, list).await,
        Command::PurgeBin => operate::purge_bin(config, output).await,
        Command::Drain => operate::drain(config, output).await,
        Command::Cleanup => operate::cleanup(config, output).await,
        Command::Verify(arguments) => safeguard::verify(config, output, arguments).await,
        Command::Backup { directory, verify } => safeguard::backup(config, output, &directory, verify).await,
        Command::Restore { directory } => safeguard::restore(config, output, &directory).await,
        Command::AcceptRewind => safeguard::accept_rewind(config, output).await,
        Command::Import(arguments) => import::import(config, output, arguments).await,
        Command::Export(arguments) => export::export(config, output, arguments).await,
        Command::Completions { shell } => Ok(completions(shell)),
    }
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    // Through a buffer, because the generator panics when its reader leaves.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "attache", &mut script);
    output::line(String::from_utf8_lossy(&script).trim_end());
    Outcome::AllWell
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .max_blocking_threads(128)
        .on_thread_park(log::flush)
        .build()
        .map_err(Error::internal)?;
    let outcome = runtime.block_on(work);
    // A thread that is stuck on a dead disk must not keep the process from ending.
    runtime.shutdown_timeout(std::time::Duration::from_secs(2));
    log::flush();
    outcome
}
