//! What a decoder is asked, and what it answers.

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use crate::error::{Code, Error};
use crate::media::thumbnail::Shape;
use crate::media::traits::Measures;

pub(super) const MAX_PIXELS: u64 = 64_000_000;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Task {
    Measure,
    Thumbnail(Shape),
    FindLocation,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Decoded {
    /// What it learnt, also if it then failed.
    pub measures: Measures,
    pub fault: Option<Fault>,
    /// What to write at which offsets, so that the location is gone.
    pub edits: Vec<(u64, Vec<u8>)>,
    #[serde(skip)]
    pub thumbnail: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fault {
    /// This one alone proves something about the whole file.
    Unreadable,
    TooLarge,
    NoSuchPage,
    /// It cannot run here, or was built without what this file needs.
    UnfitConverter,
    /// By someone else, such as the kernel when memory ran out.
    Killed,
    TimedOut,
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Unreadable => Code::NoThumbnail.because(
                "The file is damaged, has a password, or needs a feature or more memory than a decoder has.",
            ),
            Fault::TooLarge => Code::ImageTooLarge
                .because(format!("Thumbnails are made of images of up to {MAX_PIXELS} pixels.")),
            Fault::NoSuchPage => Code::NoThumbnail.because("The file has no such page.").at("page"),
            Fault::UnfitConverter => {
                Code::NoThumbnail.because("The server's converter could not run, or lacks this file's codec.")
            }
            Fault::Killed => {
                Code::DecoderUnavailable.because("The decoder was stopped before it had finished. Try again.")
            }
            Fault::TimedOut => Code::DecoderUnavailable
                .because("The decoder did not finish this file within --decode-timeout."),
        }
    }
}

/// For whatever a library says of a file. Its own words could quote the content.
pub(super) fn unreadable<E>(_: E) -> Fault {
    Fault::Unreadable
}

pub(super) fn check_pixels((width, height): (u32, u32)) -> Result<(), Fault> {
    if u64::from(width) * u64::from(height) > MAX_PIXELS { Err(Fault::TooLarge) } else { Ok(()) }
}

impl Fault {
    /// A program that aborts or faults has done that itself, and would do so again.
    pub(super) fn of_signal(signal: i32) -> Self {
        let its_own = [Signal::ABORT, Signal::SEGV, Signal::BUS, Signal::ILL, Signal::FPE, Signal::TRAP];
        if its_own.iter().any(|it| it.as_raw() == signal) { Self::Unreadable } else { Self::Killed }
    }
}
