//! Overwriting a photo's GPS position at equal length, so that nothing else in it moves.
//!
//! It looks through all of the file and not only where each format keeps its metadata, since a phone's
//! JPEG carries further images with EXIF of their own.

use std::ops::Range;

use memchr::memmem;

use super::job::Fault;
use crate::media::exif::{self, Tiff};

const GPS_DIRECTORY: u16 = 0x8825;
const LONGEST_PROPERTY: usize = 1000;

pub(super) fn edits(original: &[u8]) -> Result<Vec<(u64, Vec<u8>)>, Fault> {
    let mut file = original.to_vec();
    for start in exif::starts(original) {
        let extent = exif_extent(original, start).ok_or(Fault::Unreadable)?;
        gps_in_exif(&original[extent])?
            .into_iter()
            .for_each(|part| file[start + part.start..start + part.end].fill(0));
    }
    for word in [":GPS", ":Gps", ":Latitude", ":Longitude"] {
        for colon in memmem::find_iter(original, word.as_bytes()) {
            match xmp_property(&file, colon) {
                Some(property) => file[property].fill(b' '),
                // In a PNG it may also be the keyword of a text, which `mend_png` blanks.
                None if file[..colon].ends_with(b"exif") && !file[..colon - 4].ends_with(b"Xt") => {
                    return Err(Fault::Unreadable);
                }
                None => {}
            }
        }
    }
    if original.starts_with(b"\x89PNG") {
        mend_png(&mut file, original).ok_or(Fault::Unreadable)?;
    }
    let mut edits: Vec<(u64, Vec<u8>)> = Vec::new();
    for (offset, (new, _)) in (0..).zip(file.iter().zip(original)).filter(|(_, (new, old))| new != old) {
        match edits.last_mut() {
            Some((start, bytes)) if *start + bytes.len() as u64 == offset => bytes.push(*new),
            _ => edits.push((offset, vec![*new])),
        }
    }
    Ok(edits)
}

/// As far as its wrapping says, so that a damaged pointer cannot lead into the pixels.
fn exif_extent(file: &[u8], start: usize) -> Option<Range<usize>> {
    let before = file[..start].strip_suffix(b"Exif\0\0").unwrap_or(&file[..start]);
    let length = match *before {
        [.., 0xFF, 0xE1, high, low] => usize::from(u16::from_be_bytes([high, low])).checked_sub(2)?,
        [.., a, b, c, d, b'e', b'X', b'I', b'f'] => u32::from_be_bytes([a, b, c, d]) as usize,
        [.., b'E', b'X', b'I', b'F', a, b, c, d] => u32::from_le_bytes([a, b, c, d]) as usize,
        _ => file.len(),
    };
    Some(start..(before.len() + length).clamp(start, file.len()))
}

/// The GPS directory and its values. Filled with zeros, it is a directory without fields.
fn gps_in_exif(bytes: &[u8]) -> Result<Vec<Range<usize>>, Fault> {
    let pointer =
        Tiff::new(bytes).and_then(|tiff| Some((tiff, tiff.in_first_directory(GPS_DIRECTORY)?.value)));
    let Some((tiff, pointer)) = pointer.filter(|(_, value)| value.len() == 4) else { return Ok(Vec::new()) };
    let start = tiff.number(pointer).ok_or(Fault::Unreadable)?;
    if start == 0 {
        return Ok(Vec::new());
    }
    let (whole, fields) = tiff.directory(start).ok_or(Fault::Unreadable)?;
    let parts: Vec<_> = fields.map(|field| field.value).chain([whole]).collect();
    if parts.iter().all(|part| part.end <= bytes.len() && part.len() <= LONGEST_PROPERTY) {
        Ok(parts)
    } else {
        Err(Fault::Unreadable)
    }
}

/// All of the attribute or the element whose name has its colon there.
fn xmp_property(file: &[u8], colon: usize) -> Option<Range<usize>> {
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_:".contains(byte);
    let start = colon - file[..colon].iter().rev().take(64).take_while(is_name).count();
    let near = &file[start..file.len().min(start + LONGEST_PROPERTY)];
    let (name, rest) = near.split_at(near.iter().take_while(is_name).count());
    let after = |end: &[u8], from: usize| {
        memmem::find(near.get(from..)?, end).map(|at| start + from + at + end.len())
    };
    let property = match (file[..start].last().filter(|_| file[colon] == b':')?, rest) {
        (b'<', [b'/', b'>', ..]) => start - 1..start + name.len() + 2,
        (b'<', _) => start - 1..after(&[b"</", name, b">"].concat(), 0)?,
        (space, [b'=', quote @ (b'"' | b'\''), ..]) if space.is_ascii_whitespace() => {
            start..after(&[*quote], name.len() + 2)?
        }
        _ => return None,
    };
    // A JPEG's long XMP is cut into segments, whose markers have to stay.
    Some(property).filter(|property| !file[property.clone()].contains(&0xFF))
}

/// Blanks the text chunks in which a position could hide, packed or in hex, and gives each changed chunk its checksum.
fn mend_png(file: &mut [u8], original: &[u8]) -> Option<()> {
    const XMP: &[u8] = b"XML:com.adobe.xmp\0";
    let mut at = 8;
    while original.get(at + 4..at + 8).is_some_and(|kind| kind != b"IEND") {
        let end = at + 8 + u32::from_be_bytes(*original[at..].first_chunk()?) as usize;
        let (chunk, checksum) = file.get_mut(at + 4..end + 4)?.split_last_chunk_mut::<4>()?;
        let (kind, content) = chunk.split_at_mut(4);
        let is_packed_xmp = content
            .strip_prefix(XMP)
            .is_some_and(|rest| kind == b"zTXt" || kind == b"iTXt" && rest.starts_with(&[1]));
        let other_forms =
            ["Raw profile type exif", "Raw profile type APP1", "Raw profile type xmp", "exif:GPS"];
        if is_packed_xmp
            || kind.ends_with(b"Xt")
                && other_forms.iter().any(|keyword| content.starts_with(keyword.as_bytes()))
        {
            kind.copy_from_slice(b"noNe");
            content.fill(0);
        }
        if *chunk != original[at + 4..end] {
            *checksum = crc32fast::hash(chunk).to_be_bytes();
        }
        at = end + 4;
    }
    Some(())
}
