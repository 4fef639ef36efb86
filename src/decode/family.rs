//! Which files can be looked into, and by what.

use super::job::{Fault, MAX_PIXELS};
use super::tools::Tools;
use crate::db::text_enum;
use crate::error::{Code, Result};
use crate::media::Traits;

const MIB: u64 = 1024 * 1024;

text_enum! {
    Family {
        Image = "image",
        Heif = "heif",
        Pdf = "pdf",
        Video = "video",
        Audio = "audio",
    }
}

impl Family {
    pub fn of(media_type: &str) -> Option<Self> {
        Some(match media_type {
            "image/jpeg" | "image/png" | "image/apng" | "image/webp" | "image/gif" | "image/tiff"
            | "image/bmp" => Self::Image,
            "image/heic" | "image/heif" | "image/avif" => Self::Heif,
            "application/pdf" => Self::Pdf,
            _ if media_type.starts_with("video/") => Self::Video,
            _ if media_type.starts_with("audio/") => Self::Audio,
            _ => return None,
        })
    }

    pub fn can_be_decoded(self) -> bool {
        let tools = Tools::get();
        match self {
            Self::Image => true,
            Self::Pdf => tools.own_program.is_some(),
            Self::Heif => tools.vips.is_some(),
            Self::Video | Self::Audio => tools.ffmpeg.is_some(),
        }
    }

    /// Of a larger video or recording, a decoder gets this much of its two ends.
    pub fn most_bytes(self) -> u64 {
        if self == Self::Pdf { 256 * MIB } else { 64 * MIB }
    }

    pub fn takes(self, size: u64) -> bool {
        matches!(self, Self::Video | Self::Audio) || size <= self.most_bytes()
    }
}

/// Refuses a file of which this process can make none, as far as is known.
pub(crate) fn require_thumbnail(media_type: &str, size: u64, traits: &Traits) -> Result<Family> {
    let refuse = |detail: String| Err(Code::NoThumbnail.because(detail));
    let pixels =
        u64::from(traits.measures.width.unwrap_or(0)) * u64::from(traits.measures.height.unwrap_or(0));
    match Family::of(media_type) {
        None | Some(Family::Audio) => refuse("Only images, PDFs and videos have thumbnails.".into()),
        Some(family) if !family.can_be_decoded() => refuse(format!(
            "This server has no converter for {media_type}. `attache status` names the package."
        )),
        Some(family) if !family.takes(size) => {
            refuse(format!("Thumbnails are made of such files of up to {} bytes.", family.most_bytes()))
        }
        Some(family) if family != Family::Pdf && pixels > MAX_PIXELS => Err(Fault::TooLarge.into()),
        Some(_) if traits.is_unreadable => Err(Fault::Unreadable.into()),
        Some(family) => Ok(family),
    }
}
