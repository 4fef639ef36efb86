//! Files on their way out in another form: as a ZIP, or as a thumbnail.

mod archive;
mod thumbnails;

pub(crate) use self::archive::{Archive, Details, Member, zip};
pub(crate) use self::thumbnails::Thumbnails;
