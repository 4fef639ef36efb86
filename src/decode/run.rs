//! The server's side: taking turns, handing a file over, and ending a decoder that takes too long.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::time::timeout;

use super::child::{self, COMMAND, Job};
use super::family::Family;
use super::job::{Decoded, Fault, Task};
use super::tools::Tools;
use crate::error::{Code, Error, Result};
use crate::failpoint;
use crate::turns::{Turn, Turns};

const AT_ONCE: usize = 2;
/// More than the largest thumbnail, which is a PNG of noise.
const MOST_OUTPUT: u64 = 20 << 20;

#[derive(Clone)]
pub(crate) struct Decoders {
    turns: Turns,
    /// For a turn, and then again for the work.
    pub patience: Duration,
}

/// A turn, and the file for it. That is in the kernel's memory, and not in ours.
pub(crate) struct Input(File, Turn);

impl Input {
    pub async fn write(
        &self,
        mut offset: u64,
        mut bytes: impl Stream<Item = Result<Bytes>> + Unpin,
    ) -> Result<()> {
        while let Some(chunk) = bytes.try_next().await? {
            self.0.write_all_at(&chunk, offset).map_err(Error::internal)?;
            offset += chunk.len() as u64;
        }
        Ok(())
    }
}

#[cfg(target_os = "linux")]
fn nameless_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("attache", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
use tempfile::tempfile as nameless_file;

impl Decoders {
    pub fn new(patience: Duration) -> Self {
        Self { turns: Turns::new(AT_ONCE), patience }
    }

    pub fn busy() -> Error {
        Code::DecoderUnavailable.because("Too many files are waiting for a decoder. Try again in a moment.")
    }

    pub async fn take_turn(&self) -> Result<Input> {
        failpoint::hit("decode.wanted").await?;
        let turn = timeout(self.patience, self.turns.take()).await.map_err(|_| Self::busy())?;
        failpoint::hit("decode.turn").await?;
        Ok(Input(nameless_file().map_err(Error::internal)?, turn))
    }

    pub async fn run(&self, Input(file, turn): Input, family: Family, task: Task) -> Result<Decoded> {
        let tools = Tools::get();
        let converter = match (task, family) {
            (Task::FindLocation, _) | (_, Family::Image | Family::Pdf) => None,
            (_, Family::Heif) => tools.vips.clone(),
            (_, Family::Video | Family::Audio) => tools.ffmpeg.clone(),
        };
        let job = Job { task, family, converter };
        let Some(program) = &tools.own_program else {
            // The turn goes with the work, which a client that leaves cannot stop.
            return Ok(tokio::task::spawn_blocking(move || (child::decode(&job, file), drop(turn)).0).await?);
        };
        let outcome = timeout(self.patience, apart(program, &job, file))
            .await
            .unwrap_or_else(|_| Ok(failed(Fault::TimedOut)));
        outcome.map_err(|error| {
            Code::DecoderUnavailable.because(format!("A decoder could not be run: {error}."))
        })
    }
}

fn failed(fault: Fault) -> Decoded {
    Decoded { fault: Some(fault), ..Decoded::default() }
}

/// Ends a decoder together with its converter.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

async fn apart(program: &Path, job: &Job, file: File) -> io::Result<Decoded> {
    let mut command = Command::new(program);
    command.arg(COMMAND).arg(serde_json::to_string(job)?).env_clear().current_dir("/").process_group(0);
    let mut child = command.stdin(file).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (_group, mut output) = (Group(child.id().and_then(|id| Pid::from_raw(id as i32))), Vec::new());
    child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?.take(MOST_OUTPUT).read_to_end(&mut output).await?;
    let status = child.wait().await?;
    match (status.success(), status.signal(), memchr::memchr(b'\n', &output)) {
        (true, _, Some(end)) => {
            let decoded: Decoded = serde_json::from_slice(output.drain(..=end).as_slice())?;
            Ok(Decoded { thumbnail: output, ..decoded })
        }
        (_, Some(signal), _) => Ok(failed(Fault::of_signal(signal))),
        _ => Err(io::Error::other(status.to_string())),
    }
}
