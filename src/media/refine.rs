//! Files whose first bytes do not tell the whole truth.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use memchr::memmem;

use super::Sample;

/// Each is detected here alone.
pub(super) const SOUND_ONLY: [&str; 3] = ["audio/webm", "audio/3gpp", "audio/3gpp2"];

/// A better type than `plain`, if there is one.
pub(super) fn refine(sample: &mut Sample, plain: &str, extension: &str) -> Option<&'static str> {
    let if_sound =
        |sample: &mut Sample, audio| (tracks(sample, 0..u64::MAX, 0)? == (true, false)).then_some(audio);
    match plain {
        "image/heif" => by_compatible_brand(sample.head()),
        "video/webm" => is_sound_in_webm(sample.head()).then_some(SOUND_ONLY[0]),
        "video/3gpp" => if_sound(sample, SOUND_ONLY[1]),
        "video/3gpp2" => if_sound(sample, SOUND_ONLY[2]),
        "video/mp4" | "application/mp4" | "video/quicktime" | "video/x-m4v" => if_sound(sample, "audio/mp4"),
        "application/x-cfb" => locked_office_file(sample, extension),
        _ => None,
    }
}

/// Readers allow 1,024 bytes before the mark. Text that only mentions it has no object after it.
pub(super) fn is_pdf_after_other_bytes(head: &[u8]) -> bool {
    let Some(mark) = memmem::find(&head[..head.len().min(1029)], b"%PDF-") else { return false };
    let (before, after) = head.split_at(mark);
    let first_line = after
        .split(|byte| b"\r\n".contains(byte))
        .map(<[u8]>::trim_ascii)
        .find(|line| line.first().is_some_and(|it| *it != b'%'));
    !before.contains(&b'<')
        && first_line.is_some_and(|line| line[0].is_ascii_digit() && memmem::find(line, b" obj").is_some())
}

fn by_compatible_brand(head: &[u8]) -> Option<&'static str> {
    let brands = head.get(16..u32::from_be_bytes(*head.first_chunk()?) as usize)?;
    brands.chunks(4).find_map(|brand| match brand {
        b"heic" | b"heix" => Some("image/heic"),
        b"avif" => Some("image/avif"),
        _ => None,
    })
}

/// By the ids of its codecs, which come before the first cluster.
fn is_sound_in_webm(head: &[u8]) -> bool {
    const CLUSTER: &[u8] = b"\x1f\x43\xb6\x75";
    // An index near the start may name the id as its four bytes of content.
    let end = memmem::find_iter(head, CLUSTER).find(|at| !head[..*at].ends_with(b"\xab\x84"));
    let has = |codecs: &[&str]| {
        codecs
            .iter()
            .any(|codec| memmem::find(&head[..end.unwrap_or(head.len())], codec.as_bytes()).is_some())
    };
    has(&["A_OPUS", "A_VORBIS", "A_PCM"]) && !has(&["V_VP", "V_AV1", "V_MPEG"])
}

fn read_at<const N: usize>(sample: &mut Sample, at: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    sample.seek(SeekFrom::Start(at)).and_then(|_| sample.read_exact(&mut bytes)).ok().map(|()| bytes)
}

/// Whether the boxes `within` have sound, and whether they have pictures.
fn tracks(sample: &mut Sample, mut within: Range<u64>, depth: usize) -> Option<(bool, bool)> {
    const MOST_BOXES: usize = 64;
    let mut found = (false, false);
    for _ in 0..MOST_BOXES {
        if within.is_empty() {
            return Some(found);
        }
        let (start, name) = (within.start, read_at::<4>(sample, within.start.checked_add(4)?)?);
        let size = match u32::from_be_bytes(read_at(sample, start)?) {
            1 => u64::from_be_bytes(read_at(sample, start + 8)?),
            size => size.into(),
        };
        within.start = start.checked_add(size).filter(|_| size >= 8)?;
        let (sound, pictures) = match (depth, &name) {
            (0, b"moov") => return tracks(sample, start + 8..within.start, 1),
            (1, b"trak") | (2, b"mdia") => tracks(sample, start + 8..within.start, depth + 1)?,
            (3, b"hdlr") => {
                return read_at(sample, start + 16).map(|kind| (kind == *b"soun", kind == *b"vide"));
            }
            _ => continue,
        };
        found = (found.0 || sound, found.1 || pictures);
    }
    None
}

/// A password wraps the file in an old container that hides which program it is for, so the name says that.
fn locked_office_file(sample: &mut Sample, extension: &str) -> Option<&'static str> {
    let sector =
        1_u64.checked_shl(u16::from_le_bytes(read_at(sample, 30)?).into()).filter(|size| *size <= 4096)?;
    let directory = (u64::from(u32::from_le_bytes(read_at(sample, 48)?)) + 1) * sector;
    let names: Vec<u8> = read_at::<512>(sample, directory)?.into_iter().step_by(2).collect();
    ["EncryptedPackage", "EncryptionInfo", "DataSpaces"]
        .iter()
        .find_map(|name| memmem::find(&names, name.as_bytes()))?;
    let plain = match extension {
        "docx" | "docm" | "dotx" | "dotm" => "docx",
        "xlsx" | "xlsm" | "xlsb" | "xltx" | "xltm" => "xlsx",
        "pptx" | "pptm" | "ppsx" | "ppsm" | "potx" | "potm" => "pptx",
        _ => return None,
    };
    mime_guess::from_ext(plain).first_raw()
}
