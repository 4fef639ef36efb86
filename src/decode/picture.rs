//! Decoding the images that need no converter.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage};
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, JpegScale};

use super::finish::{Picture, is_on_its_side, scale};
use super::job::{Fault, check_pixels};
use super::tiff;
use crate::media::thumbnail::Shape;
use crate::media::traits::Measures;

const MAX_DECODED_BYTES: u64 = 256 * 1024 * 1024;

/// Without a shape, only its measures are wanted.
pub(super) fn load(
    mut bytes: Vec<u8>,
    shape: Option<Shape>,
    measures: &mut Measures,
) -> Result<Option<Picture>, Fault> {
    // The library reads a BigTIFF, but does not know its signature.
    let format = image::guess_format(&bytes).unwrap_or(ImageFormat::Tiff);
    if format == ImageFormat::Tiff
        && let Some(picture) = tiff::load_unusual(&mut bytes)?
    {
        *measures = Measures::of_picture(picture.size, is_on_its_side(picture.orientation));
        return Ok(Some(picture));
    }
    let fault =
        |error| if matches!(error, ImageError::Limits(_)) { Fault::TooLarge } else { Fault::Unreadable };
    let (mut reader, mut limits) = (ImageReader::with_format(Cursor::new(&bytes), format), Limits::default());
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(fault)?;
    let (size, orientation) =
        (decoder.dimensions(), decoder.orientation().unwrap_or(Orientation::NoTransforms));
    *measures = Measures::of_picture(size, is_on_its_side(orientation));
    let Some(shape) = shape else { return Ok(None) };
    // The reader's own check of the pixel buffer is skipped on the way that gives the orientation.
    check_pixels(size)?;
    if decoder.total_bytes() > MAX_DECODED_BYTES {
        return Err(Fault::TooLarge);
    }
    let profile = decoder.icc_profile().ok().flatten();
    let reduced =
        (format == ImageFormat::Jpeg).then(|| reduced_jpeg(&bytes, scale(size, orientation, shape)));
    let image = reduced.flatten().map_or_else(|| DynamicImage::from_decoder(decoder).map_err(fault), Ok)?;
    Ok(Some(Picture { image, size, orientation, profile }))
}

/// A JPEG can be decoded at a fraction of its size, for a fraction of the work.
fn reduced_jpeg(bytes: &[u8], needed: f64) -> Option<DynamicImage> {
    let fractions = [(8.0, JpegScale::Eighth), (4.0, JpegScale::Quarter), (2.0, JpegScale::Half)];
    // With some to spare, since the filter that follows is the better one.
    let (_, fraction) = fractions.into_iter().find(|(divisor, _)| needed * divisor * 1.5 <= 1.0)?;
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().ok()?;
    let (width, height) = decoder.scaled_dimensions(fraction)?;
    let mut pixels =
        vec![0; decoder.scaled_output_buffer_size(fraction).filter(|size| *size == width * height * 3)?];
    decoder.decode_scaled_into(fraction, &mut pixels).ok()?;
    RgbImage::from_raw(width as u32, height as u32, pixels).map(DynamicImage::from)
}
