//! Drawing a page of a PDF.

use hayro::hayro_syntax::Pdf;
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache};
use image::metadata::Orientation;
use image::{DynamicImage, RgbaImage};

use super::finish::{Picture, scale};
use super::job::{Fault, unreadable};
use crate::media::thumbnail::Shape;
use crate::media::traits::Measures;

/// For a long, narrow page that has to cover a box.
const LONGEST_SIDE: f32 = 8192.0;

/// On white. Without a shape, only its measures are wanted.
pub(super) fn draw(
    bytes: Vec<u8>,
    shape: Option<Shape>,
    measures: &mut Measures,
) -> Result<Option<Picture>, Fault> {
    let pdf = Pdf::new(bytes).map_err(unreadable)?;
    let (width, height) = pdf.pages().first().ok_or(Fault::Unreadable)?.render_dimensions();
    *measures = Measures {
        pages: Some(pdf.pages().len() as u32),
        ..Measures::of_picture((width.round() as u32, height.round() as u32), false)
    };
    let Some(shape) = shape else { return Ok(None) };
    let page = pdf.pages().get(shape.page() as usize - 1).ok_or(Fault::NoSuchPage)?;
    let (width, height) = page.render_dimensions();
    let factor = (scale((width, height), Orientation::NoTransforms, shape) as f32)
        .min(LONGEST_SIDE / width.max(height));
    // The renderer cuts off a part of a pixel, so each side is aimed a little past a whole number.
    let exactly = |side: f32| ((side * factor).round().max(1.0) + 0.01) / side;
    let settings = PixmapSettings { x_scale: exactly(width), y_scale: exactly(height), bg_color: WHITE };
    let drawn = hayro::render(page, &RenderCache::new(), &Default::default(), &Default::default(), &settings);
    let image =
        RgbaImage::from_raw(drawn.width().into(), drawn.height().into(), drawn.data_as_u8_slice().to_vec());
    Ok(Some(DynamicImage::from(DynamicImage::from(image.ok_or(Fault::Unreadable)?).into_rgb8()).into()))
}
