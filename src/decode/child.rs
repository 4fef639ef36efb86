//! The decoder's own side: the file is its standard input, and it prints a line of JSON and then the thumbnail.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use super::family::Family;
use super::job::{Decoded, Fault, Task, unreadable};
use super::{confine, convert, finish, location, pdf, picture};

/// The first argument. The second is the job.
pub(crate) const COMMAND: &str = "__decode";

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Job {
    pub task: Task,
    pub family: Family,
    pub converter: Option<PathBuf>,
}

pub(crate) fn main(job: &str) -> ExitCode {
    let serve = || {
        let job: Job = serde_json::from_str(job)?;
        confine::enter(job.converter.as_deref())?;
        let (decoded, mut out) =
            (decode(&job, io::stdin().as_fd().try_clone_to_owned()?.into()), io::stdout().lock());
        serde_json::to_writer(&mut out, &decoded)?;
        out.write_all(b"\n").and_then(|()| out.write_all(&decoded.thumbnail)).and_then(|()| out.flush())
    };
    serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// This blocks.
pub(super) fn decode(job: &Job, input: File) -> Decoded {
    let mut decoded = Decoded::default();
    let outcome = catch_unwind(AssertUnwindSafe(|| work(job, input, &mut decoded)));
    Decoded { fault: outcome.unwrap_or(Err(Fault::Unreadable)).err(), ..decoded }
}

fn work(Job { task, family, converter }: &Job, mut input: File, decoded: &mut Decoded) -> Result<(), Fault> {
    let mut whole = || {
        let mut bytes = Vec::new();
        input.rewind().and_then(|()| input.read_to_end(&mut bytes)).map(|_| bytes).map_err(unreadable)
    };
    let shape = match task {
        Task::FindLocation => return location::edits(&whole()?).map(|edits| decoded.edits = edits),
        Task::Thumbnail(shape) if *family != Family::Pdf && shape.page() > 1 => {
            return Err(Fault::NoSuchPage);
        }
        Task::Thumbnail(shape) => Some(*shape),
        Task::Measure => None,
    };
    let measures = &mut decoded.measures;
    let picture = match (family, converter) {
        (Family::Image, _) => picture::load(whole()?, shape, measures),
        (Family::Pdf, _) => pdf::draw(whole()?, shape, measures),
        (Family::Heif, Some(vips)) => convert::photo(vips, &input, measures).map(Some),
        (Family::Video, Some(ffmpeg)) => convert::frame(ffmpeg, &input, measures).map(Some),
        (Family::Audio, Some(ffmpeg)) => convert::duration(ffmpeg, &input, measures).map(|()| None),
        (_, None) => Err(Fault::UnfitConverter),
    }?;
    picture.zip(shape).map_or(Ok(()), |(picture, shape)| {
        finish::thumbnail(picture, shape).map(|bytes| decoded.thumbnail = bytes)
    })
}
