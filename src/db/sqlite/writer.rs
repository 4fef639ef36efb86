//! The one connection that writes, and its group commit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc;

use parking_lot::Mutex;
use rusqlite::OpenFlags;
use tokio::sync::oneshot;

use super::connect;
use crate::db::{Connection, Mode, Work};
use crate::error::{Error, Result};

pub(super) struct Job {
    pub mode: Mode,
    pub work: Work,
    pub reply: oneshot::Sender<Result<()>>,
}

pub(super) struct Writer(rusqlite::Connection);

pub(super) fn write_until_closed(writer: &Mutex<Writer>, jobs: &mpsc::Receiver<Job>) {
    while let Ok(first) = jobs.recv() {
        let mut writer = writer.lock();
        writer.commit_and_reply(std::iter::once(first).chain(jobs.try_iter()).collect());
    }
}

impl Writer {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        connection.script(
            "PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216",
        )?;
        Ok(Self(connection))
    }

    pub fn commit_and_reply(&mut self, group: Vec<Job>) {
        let sync = group.iter().any(|job| job.mode == Mode::Write);
        let (work, replies): (Vec<_>, Vec<_>) = group.into_iter().map(|job| (job.work, job.reply)).unzip();
        let outcomes = self.commit(work, sync).unwrap_or_else(|error| {
            let _ = self.command("ROLLBACK");
            vec![Err(error); replies.len()]
        });
        for (reply, outcome) in replies.into_iter().zip(outcomes) {
            let _ = reply.send(outcome);
        }
    }

    fn commit(&self, group: Vec<Work>, sync: bool) -> Result<Vec<Result<()>>> {
        self.0.script(if sync { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" })?;
        self.command("BEGIN IMMEDIATE")?;
        let outcomes = match <[Work; 1]>::try_from(group) {
            // A savepoint copies each page that changes. A lone job's error rolls back the transaction instead.
            Ok([work]) => vec![Ok(self.perform(work)?)],
            Err(group) => group.into_iter().map(|work| self.perform_apart(work)).collect::<Result<_>>()?,
        };
        self.command("COMMIT")?;
        Ok(outcomes)
    }

    /// The inner error is the job's own, and leaves the other jobs' changes as they are.
    fn perform_apart(&self, work: Work) -> Result<Result<()>> {
        self.command("SAVEPOINT job")?;
        let outcome = self.perform(work);
        if let Err(error) = &outcome {
            // A full disk makes SQLite roll back the whole group.
            if self.0.is_autocommit() {
                return Err(error.clone());
            }
            self.command("ROLLBACK TO job")?;
        }
        self.command("RELEASE job")?;
        Ok(outcome)
    }

    fn perform(&self, work: Work) -> Result<()> {
        catch_unwind(AssertUnwindSafe(|| work(&self.0)))
            .unwrap_or_else(|_| Err(Error::internal("a transaction panicked")))
    }

    fn command(&self, sql: &str) -> Result<()> {
        self.0.submit(sql, &[])
    }
}
