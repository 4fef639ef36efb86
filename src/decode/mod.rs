//! Looking into whole files: for a thumbnail, for their measures, or for a location to remove. That
//! happens in a process of its own, so a file that crashes or hangs a decoder costs one refusal.

mod child;
mod confine;
mod convert;
mod family;
mod finish;
mod job;
mod location;
mod pdf;
mod picture;
mod run;
mod tiff;
mod tools;

pub(crate) use self::child::{COMMAND, main};
pub(crate) use self::family::{Family, require_thumbnail};
pub(crate) use self::job::{Decoded, Fault, Task};
pub(crate) use self::run::Decoders;
pub(crate) use self::tools::{Previews, Tools};
