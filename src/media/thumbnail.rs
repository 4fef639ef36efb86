//! Making a thumbnail: upright, without the original's metadata, and within fixed memory.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::error::{Code, Error, Result};

const MAX_SOURCE_BYTES: u64 = 64 * 1024 * 1024;
const MAX_PIXELS: u64 = 64_000_000;
const MAX_DECODED_BYTES: u64 = 256 * 1024 * 1024;
const MAX_SIDE: u32 = 2048;
const DEFAULT_SIDE: u32 = 256;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Fit {
    /// All of the image, inside the box.
    #[default]
    Contain,
    /// The box's shape, cut from the image's middle.
    Cover,
}

/// With neither side given, 256 by 256. An image is never enlarged.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema, IntoParams)]
#[into_params(parameter_in = Query)]
#[schema(as = ThumbnailShape)]
pub(crate) struct Shape {
    /// From 1 to 2048.
    width: Option<u32>,
    /// From 1 to 2048.
    height: Option<u32>,
    #[serde(default)]
    #[param(inline)]
    #[schema(inline)]
    fit: Fit,
}

impl Shape {
    /// For JSON, where a misspelt key is refused. In a query, other parameters stand beside these.
    pub fn strictly<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Strict {
            width: Option<u32>,
            height: Option<u32>,
            fit: Option<Fit>,
        }
        Strict::deserialize(deserializer).map(|Strict { width, height, fit }| Self {
            width,
            height,
            fit: fit.unwrap_or_default(),
        })
    }

    /// The same shape in one spelling, as a query.
    pub fn query(self) -> Result<String> {
        let (width, height, fit) = self.resolve()?;
        Ok(format!(
            "width={width}&height={height}&fit={}",
            if fit == Fit::Cover { "cover" } else { "contain" }
        ))
    }

    pub fn is_small(self) -> bool {
        self.resolve().is_ok_and(|(width, height, _)| width.max(height) <= DEFAULT_SIDE)
    }

    fn resolve(self) -> Result<(u32, u32, Fit)> {
        let open = |other: Option<u32>| {
            other.map_or(DEFAULT_SIDE, |side| if self.fit == Fit::Cover { side } else { MAX_SIDE })
        };
        let (width, height) =
            (self.width.unwrap_or(open(self.height)), self.height.unwrap_or(open(self.width)));
        if [width, height].iter().all(|side| (1..=MAX_SIDE).contains(side)) {
            return Ok((width, height, self.fit));
        }
        Err(Code::InvalidValue.because(format!("`width` and `height` are from 1 to {MAX_SIDE}.")))
    }
}

pub(crate) fn is_possible(media_type: &str, size: u64) -> bool {
    size <= MAX_SOURCE_BYTES
        && matches!(
            media_type,
            "image/jpeg" | "image/png" | "image/apng" | "image/webp" | "image/gif" | "image/tiff"
        )
}

pub(crate) fn impossible() -> Error {
    Code::NoThumbnail.because(format!(
        "Only JPEG, PNG, WebP, GIF and TIFF files of up to {MAX_SOURCE_BYTES} bytes have thumbnails."
    ))
}

pub(crate) fn media_type(thumbnail: &[u8]) -> &'static str {
    image::guess_format(thumbnail).unwrap_or(ImageFormat::Jpeg).to_mime_type()
}

/// A JPEG, or a PNG if the image has transparency. This blocks.
pub(crate) fn render(source: &[u8], shape: Shape) -> Result<Vec<u8>> {
    let (mut width, mut height, fit) = shape.resolve()?;
    let (image, orientation) = decode(source)?;
    // Turning comes last, when the image is small, so until then the box is turned instead.
    if matches!(
        orientation,
        Orientation::Rotate90
            | Orientation::Rotate270
            | Orientation::Rotate90FlipH
            | Orientation::Rotate270FlipH
    ) {
        (width, height) = (height, width);
    }
    let mut image = shrink(image, width, height, fit);
    image.apply_orientation(orientation);
    let mut encoded = Cursor::new(Vec::new());
    let written = match image.has_alpha() {
        true => image.into_rgba8().write_to(&mut encoded, ImageFormat::Png),
        false => image.into_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut encoded, 82)),
    };
    written.map(|()| encoded.into_inner()).map_err(Error::internal)
}

fn decode(source: &[u8]) -> Result<(DynamicImage, Orientation)> {
    let too_large = || {
        Code::ImageTooLarge.because(format!("Thumbnails are made of images of up to {MAX_PIXELS} pixels."))
    };
    let unreadable = |error| match error {
        ImageError::Limits(_) => too_large(),
        _ => Code::NoThumbnail.because("The image is damaged, or uses a feature that cannot be decoded."),
    };
    let mut reader = ImageReader::new(Cursor::new(source)).with_guessed_format().map_err(Error::internal)?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(unreadable)?;
    // The reader's own check of the pixel buffer is skipped on the way that gives the orientation.
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS || decoder.total_bytes() > MAX_DECODED_BYTES {
        return Err(too_large());
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder).map_err(unreadable)?, orientation))
}

fn shrink(mut image: DynamicImage, width: u32, height: u32, fit: Fit) -> DynamicImage {
    let scaled = |side: u32, factor: f64| ((f64::from(side) * factor).round() as u32).max(1);
    let ratios = (f64::from(width) / f64::from(image.width()), f64::from(height) / f64::from(image.height()));
    let factor = if fit == Fit::Cover { ratios.0.max(ratios.1) } else { ratios.0.min(ratios.1) };
    let whole = (scaled(image.width(), factor), scaled(image.height(), factor));
    // A box filter does the bulk, so that every copy after it is small. Its sums are 32 bits wide, which
    // is enough for 8-bit samples if the result keeps 64 pixels a side.
    if factor < 0.5 {
        let rough = |wanted: u32, side: u32| (wanted * 2).max(64).min(side);
        image = if image.has_alpha() { image.into_rgba8().into() } else { image.into_rgb8().into() };
        image = image.thumbnail_exact(rough(whole.0, image.width()), rough(whole.1, image.height()));
    }
    if fit == Fit::Cover {
        let kept =
            |side: u32, wanted: u32, of: u32| scaled(side, f64::from(wanted) / f64::from(of)).min(side);
        let (kept_width, kept_height) =
            (kept(image.width(), width, whole.0), kept(image.height(), height, whole.1));
        image = image.crop_imm(
            (image.width() - kept_width) / 2,
            (image.height() - kept_height) / 2,
            kept_width,
            kept_height,
        );
    }
    let (width, height) = if fit == Fit::Cover { (width, height) } else { whole };
    if factor >= 1.0 { image } else { image.resize_exact(width, height, FilterType::CatmullRom) }
}
