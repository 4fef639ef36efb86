//! What a file is: its name, its media type, and the rules that accept or refuse it.

mod accept;
mod detect;
pub(crate) mod disposition;
pub(crate) mod exif;
pub(crate) mod name;
mod refine;
mod sample;
mod spellings;
mod text;
pub(crate) mod thumbnail;
pub(crate) mod traits;

pub(crate) use self::accept::Accept;
pub(crate) use self::detect::detect;
pub(crate) use self::name::FileName;
pub(crate) use self::sample::Sample;
pub(crate) use self::text::is_text;
pub(crate) use self::traits::Traits;

/// Whether a browser shows this type without running anything in it. A list of what is known to be
/// harmless, so that a type nobody thought of is a download.
pub(crate) fn is_safe_inline(media_type: &str) -> bool {
    let is_player_format = media_type.starts_with("audio/") || media_type.starts_with("video/");
    let is_raster_image = media_type.starts_with("image/");
    !media_type.contains("xml")
        && (is_player_format
            || is_raster_image
            || matches!(
                media_type,
                "application/pdf" | "application/json" | "text/plain" | "text/csv" | "text/markdown"
            ))
}
