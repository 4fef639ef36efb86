//! From a picture to its thumbnail: small, upright, in sRGB, and without the original's metadata.

use std::io::Cursor;

use fast_image_resize::images::Image;
use fast_image_resize::{PixelType, ResizeOptions, Resizer};
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, GenericImageView, ImageFormat, RgbaImage};
use moxcms::{ColorProfile, DataColorSpace, Layout};

use super::job::{Fault, unreadable};
use crate::media::thumbnail::{Fit, Shape};

pub(super) struct Picture {
    /// It may be smaller than `size` already.
    pub image: DynamicImage,
    pub size: (u32, u32),
    pub orientation: Orientation,
    pub profile: Option<Vec<u8>>,
}

impl From<DynamicImage> for Picture {
    fn from(image: DynamicImage) -> Self {
        Self { size: image.dimensions(), image, orientation: Orientation::NoTransforms, profile: None }
    }
}

pub(super) fn is_on_its_side(orientation: Orientation) -> bool {
    orientation.to_exif() >= 5
}

/// Turning comes last, when the image is small, so until then the box is turned instead.
fn frame(orientation: Orientation, shape: Shape) -> (f64, f64, Fit) {
    let (width, height, fit) = shape.resolve().unwrap_or_default();
    if is_on_its_side(orientation) {
        (height.into(), width.into(), fit)
    } else {
        (width.into(), height.into(), fit)
    }
}

/// What makes something of this size fit the shape. Above 1, it would be enlarged.
pub(super) fn scale(size: (impl Into<f64>, impl Into<f64>), orientation: Orientation, shape: Shape) -> f64 {
    let (width, height, fit) = frame(orientation, shape);
    let ratios = (width / size.0.into(), height / size.1.into());
    if fit == Fit::Cover { ratios.0.max(ratios.1) } else { ratios.0.min(ratios.1) }
}

/// A JPEG, or a PNG if the picture has transparency.
pub(super) fn thumbnail(
    Picture { image, size, orientation, profile }: Picture,
    shape: Shape,
) -> Result<Vec<u8>, Fault> {
    let ((box_width, box_height, fit), factor) = (frame(orientation, shape), scale(size, orientation, shape));
    let side = |own: u32, of_box: f64| {
        let whole = if fit == Fit::Cover { of_box } else { f64::from(own) * factor };
        ((whole / factor.max(1.0)).round() as u32).max(1)
    };
    let (width, height, has_alpha) = (side(size.0, box_width), side(size.1, box_height), image.has_alpha());
    let source =
        Image::from_vec_u8(image.width(), image.height(), image.into_rgba8().into_raw(), PixelType::U8x4)
            .map_err(unreadable)?;
    // With alpha, each pixel counts as far as it shows, so that the colour of hidden ones makes no outline.
    let (options, mut small) =
        (ResizeOptions::new().use_alpha(has_alpha), Image::new(width, height, PixelType::U8x4));
    let options = if fit == Fit::Cover { options.fit_into_destination(None) } else { options };
    Resizer::new().resize(&source, &mut small, &options).map_err(unreadable)?;

    let pixels =
        profile.and_then(|profile| in_srgb(small.buffer(), &profile)).unwrap_or_else(|| small.into_vec());
    let mut image = DynamicImage::from(RgbaImage::from_raw(width, height, pixels).ok_or(Fault::Unreadable)?);
    image.apply_orientation(orientation);
    let mut encoded = Cursor::new(Vec::new());
    let written = match has_alpha {
        true => image.write_to(&mut encoded, ImageFormat::Png),
        false => image.into_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut encoded, 82)),
    };
    written.map(|()| encoded.into_inner()).map_err(unreadable)
}

/// `None` for a profile that is damaged, or is for the grey or the inks that the decoder has already made RGB of.
fn in_srgb(pixels: &[u8], profile: &[u8]) -> Option<Vec<u8>> {
    let profile =
        ColorProfile::new_from_slice(profile).ok().filter(|it| it.color_space == DataColorSpace::Rgb)?;
    let transform = profile
        .create_transform_8bit(Layout::Rgba, &ColorProfile::new_srgb(), Layout::Rgba, Default::default())
        .ok()?;
    let mut converted = vec![0; pixels.len()];
    transform.transform(pixels, &mut converted).ok().map(|()| converted)
}
