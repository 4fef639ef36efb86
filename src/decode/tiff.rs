//! The TIFFs of scanners and old programs, which the image library does not take.

use std::io::Cursor;

use hayro_ccitt::{DecodeSettings, EncodingMode};
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, RgbImage, RgbaImage};
use tiff::decoder::ifd::Value;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::Tag;

use super::finish::Picture;
use super::job::{Fault, check_pixels, unreadable};
use crate::media::exif::Tiff;

const WHITE_IS_ZERO: u32 = 0;
const BLACK_IS_ZERO: u32 = 1;
const PALETTE: u32 = 3;
const YCBCR: u32 = 6;

struct Page<'a>(Decoder<Cursor<&'a [u8]>>);

impl<'a> Page<'a> {
    fn first_of(bytes: &'a [u8]) -> Result<Self, Fault> {
        Decoder::new(Cursor::new(bytes)).map(Self).map_err(unreadable)
    }

    fn numbers(&mut self, tag: Tag) -> Vec<u32> {
        self.0.find_tag_unsigned_vec(tag).ok().flatten().unwrap_or_default()
    }

    fn number(&mut self, tag: Tag) -> u32 {
        self.numbers(tag).first().copied().unwrap_or_default()
    }

    /// Of deeper ones, the high byte. Smaller ones stay packed.
    fn samples(&mut self) -> Result<Vec<u8>, Fault> {
        match self.0.read_image().map_err(unreadable)? {
            DecodingResult::U8(samples) => Ok(samples),
            DecodingResult::U16(samples) => Ok(samples.into_iter().map(|it| (it >> 8) as u8).collect()),
            _ => Err(Fault::Unreadable),
        }
    }

    /// A fax's ordinary pixels are twice as high as they are wide.
    fn stretch(&mut self) -> f64 {
        let mut dots = |tag| {
            if let Ok(Value::Rational(n @ 1.., d @ 1..)) = self.0.get_tag(tag) {
                Some(f64::from(n) / f64::from(d))
            } else {
                None
            }
        };
        dots(Tag::XResolution)
            .zip(dots(Tag::YResolution))
            .map_or(1.0, |(across, down)| (across / down).clamp(0.25, 4.0))
    }
}

/// `None` for an ordinary one.
pub(super) fn load_unusual(bytes: &mut [u8]) -> Result<Option<Picture>, Fault> {
    let mut page = Page::first_of(bytes)?;
    let (size @ (width, height), stretch) = (page.0.dimensions().map_err(unreadable)?, page.stretch());
    let orientation =
        Orientation::from_exif(page.number(Tag::Orientation) as u8).unwrap_or(Orientation::NoTransforms);
    let kind = (
        page.number(Tag::Compression),
        page.number(Tag::PhotometricInterpretation),
        page.number(Tag::SamplesPerPixel),
    );
    let (bits, profile) =
        (page.number(Tag::BitsPerSample).max(1) as usize, page.0.get_tag_u8_vec(Tag::IccProfile).ok());
    let image = match kind {
        // The library has enough for a fax in tiles.
        (2..=4, ..) if page.numbers(Tag::StripOffsets).is_empty() => return Ok(None),
        _ if check_pixels(size).is_err() => return Err(Fault::TooLarge),
        (2..=4, ..) => {
            GrayImage::from_raw(width, height, fax(&mut page, bytes, size)?).map(DynamicImage::from)
        }
        (_, shades @ (PALETTE | WHITE_IS_ZERO | BLACK_IS_ZERO), _)
            if shades == PALETTE || matches!(bits, 2 | 4) =>
        {
            let colours = if shades == PALETTE { page.numbers(Tag::ColorMap) } else { greys(bits, shades) };
            RgbImage::from_raw(width, height, by_palette(bytes, &colours, bits, width as usize)?)
                .map(DynamicImage::from)
        }
        (_, YCBCR, _) => {
            RgbImage::from_raw(width, height, page.samples()?.as_chunks().0.iter().flat_map(rgb_of).collect())
                .map(DynamicImage::from)
        }
        (_, _, 2) => {
            let pixels = page
                .samples()?
                .as_chunks()
                .0
                .iter()
                .flat_map(|&[grey, alpha]| [grey, grey, grey, alpha])
                .collect();
            RgbaImage::from_raw(width, height, pixels).map(DynamicImage::from)
        }
        _ => return Ok(None),
    };
    let size = (width, ((f64::from(height) * stretch).round() as u32).max(1));
    Ok(Some(Picture { size, orientation, profile, ..image.ok_or(Fault::Unreadable)?.into() }))
}

/// As a palette.
fn greys(bits: usize, shades: u32) -> Vec<u32> {
    let last = (1 << bits) - 1;
    (0..=last)
        .map(|index| 0xFFFF * if shades == BLACK_IS_ZERO { index } else { last - index } / last)
        .collect::<Vec<_>>()
        .repeat(3)
}

fn rgb_of(pixel: &[u8; 3]) -> [u8; 3] {
    let [luma, blue, red] = [f32::from(pixel[0]), f32::from(pixel[1]) - 128.0, f32::from(pixel[2]) - 128.0];
    [luma + 1.402 * red, luma - 0.344 * blue - 0.714 * red, luma + 1.772 * blue].map(|it| it.round() as u8)
}

/// The library reads the indices once the file says that they are shades of grey.
fn by_palette(bytes: &mut [u8], colours: &[u32], bits: usize, width: usize) -> Result<Vec<u8>, Fault> {
    let tiff = Tiff::new(bytes).filter(|_| 8 % bits == 0).ok_or(Fault::Unreadable)?;
    let place =
        tiff.in_first_directory(Tag::PhotometricInterpretation.to_u16()).ok_or(Fault::Unreadable)?.value;
    let low_byte = if tiff.is_big_endian { place.end - 1 } else { place.start };
    *bytes.get_mut(low_byte).ok_or(Fault::Unreadable)? = BLACK_IS_ZERO as u8;
    let (packed, mut pixels) = (Page::first_of(bytes)?.samples()?, Vec::new());
    for row in packed.chunks_exact((width * bits).div_ceil(8)) {
        for bit in (0..width * bits).step_by(bits) {
            let index = usize::from(row[bit / 8]) >> (8 - bits - bit % 8) & ((1 << bits) - 1);
            pixels.extend(
                [0, 1, 2]
                    .map(|channel| colours.get((channel << bits) + index).map_or(0, |it| (it >> 8) as u8)),
            );
        }
    }
    Ok(pixels)
}

struct Rows {
    pixels: Vec<u8>,
    width: u32,
    paper: u8,
}

impl hayro_ccitt::Decoder for Rows {
    fn push_row(&mut self, changes: &[u32]) {
        let (start, mut shade) = (self.pixels.len(), self.paper);
        for end in changes.iter().chain([&self.width]) {
            self.pixels.resize(self.pixels.len().max(start + *end.min(&self.width) as usize), shade);
            shade = !shade;
        }
    }
}

fn fax(page: &mut Page<'_>, bytes: &[u8], (width, height): (u32, u32)) -> Result<Vec<u8>, Fault> {
    const T4_OPTIONS: u16 = 292;
    let (compression, is_reversed) = (page.number(Tag::Compression), page.number(Tag::FillOrder) == 2);
    let encoding = match (compression, page.number(Tag::from_u16_exhaustive(T4_OPTIONS)) & 1) {
        (4, _) => EncodingMode::Group4,
        (3, 1) => EncodingMode::Group3_2D,
        _ => EncodingMode::Group3_1D,
    };
    let rows = Some(page.number(Tag::RowsPerStrip)).filter(|it| (1..height).contains(it)).unwrap_or(height);
    let settings = DecodeSettings {
        columns: width,
        rows,
        end_of_block: true,
        end_of_line: compression == 3,
        rows_are_byte_aligned: compression == 2,
        encoding,
        strict: false,
        cancel: None,
    };
    let paper = if page.number(Tag::PhotometricInterpretation) == BLACK_IS_ZERO { 0 } else { u8::MAX };
    let (mut out, strips) = (
        Rows { pixels: Vec::new(), width, paper },
        page.numbers(Tag::StripOffsets).into_iter().zip(page.numbers(Tag::StripByteCounts)),
    );
    for (number, (start, length)) in (1..=height.div_ceil(rows)).zip(strips) {
        let strip = bytes
            .get(start as usize..)
            .and_then(|rest| rest.get(..length as usize))
            .ok_or(Fault::Unreadable)?;
        let strip: Vec<u8> =
            strip.iter().map(|byte| if is_reversed { byte.reverse_bits() } else { *byte }).collect();
        // A bad line costs a real fax the rest of its strip, and not the page.
        let _ = hayro_ccitt::decode(&strip, &mut out, &settings);
        if out.pixels.is_empty() {
            return Err(Fault::Unreadable);
        }
        out.pixels.resize(width as usize * (number * rows).min(height) as usize, paper);
    }
    Ok(out.pixels)
}
