//! What a file's content tells of it, beside its media type.

use std::io::{BufReader, Seek};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Sample, exif};

/// Each is null where it does not apply, or is not known yet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Measures {
    /// In pixels as it is shown, after any rotation. Of a PDF, its first page's in points.
    pub width: Option<u32>,
    pub height: Option<u32>,
    pub pages: Option<u32>,
    pub duration_seconds: Option<f64>,
}

/// A file's row has it as JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Traits {
    #[serde(skip_serializing_if = "is_default")]
    pub measures: Measures,
    /// Of a text, if it is UTF-8 or UTF-16.
    #[serde(skip_serializing_if = "is_default")]
    pub charset: Option<String>,
    /// What the first release took it for, if that differs. A rule that names it goes on accepting the file.
    #[serde(skip_serializing_if = "is_default")]
    pub former_type: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub is_script: bool,
    /// A decoder has failed on it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_unreadable: bool,
    /// It has been through `strip_location`.
    #[serde(skip_serializing_if = "is_default")]
    pub has_no_location: bool,
    /// The hash of what was sent, if that is not what is stored. Only its own request knows it.
    #[serde(skip)]
    pub sent_blake3: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Measures {
    pub fn of_picture((width, height): (u32, u32), is_on_its_side: bool) -> Self {
        let (width, height) = if is_on_its_side { (height, width) } else { (width, height) };
        Self { width: Some(width), height: Some(height), ..Self::default() }
    }

    /// From the header alone, for the images in which that is enough.
    pub(super) fn of_sample(sample: &mut Sample, media_type: &str) -> Option<Self> {
        const WEBP_HAS_EXIF: u8 = 8;
        let head = sample.head();
        let is_on_its_side = match media_type {
            "image/jpeg" | "image/png" | "image/apng" => {
                exif::orientation(head).is_some_and(|turn| (5..=8).contains(&turn))
            }
            // Its orientation comes after its pixels.
            "image/webp" if head.get(12..16)? == b"VP8X" && head.get(20)? & WEBP_HAS_EXIF != 0 => {
                return None;
            }
            "image/webp" | "image/gif" | "image/bmp" | "image/heic" | "image/heif" | "image/avif" => false,
            _ => return None,
        };
        sample.rewind().ok()?;
        let size = imagesize::reader_size(BufReader::new(sample)).ok()?;
        Some(Self::of_picture((size.width.try_into().ok()?, size.height.try_into().ok()?), is_on_its_side))
    }
}
