//! The directories of a TIFF structure, which is also what EXIF is. It says where things are, so that
//! they can be overwritten.

use std::ops::Range;

use memchr::memmem;

const ORIENTATION: u16 = 0x112;
const ENTRY_BYTES: usize = 12;

#[derive(Clone, Copy)]
pub(crate) struct Tiff<'a> {
    bytes: &'a [u8],
    pub is_big_endian: bool,
}

pub(crate) struct Field {
    pub tag: u16,
    /// Where its value lies, which may be past the end.
    pub value: Range<usize>,
}

/// Every place that starts as a TIFF structure does. Formats wrap one in many ways, and a photo may have several.
pub(crate) fn starts(file: &[u8]) -> impl Iterator<Item = usize> {
    memmem::find_iter(file, b"II*\0").chain(memmem::find_iter(file, b"MM\0*"))
}

/// From 1 to 8.
pub(super) fn orientation(head: &[u8]) -> Option<usize> {
    let tiff = Tiff::new(&head[starts(head).min()?..])?;
    tiff.number(tiff.in_first_directory(ORIENTATION)?.value)
}

impl<'a> Tiff<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        Some(Self { bytes, is_big_endian: bytes.get(..2)? == b"MM" })
    }

    pub fn number(self, at: Range<usize>) -> Option<usize> {
        let (bytes, push) = (self.bytes.get(at).filter(|it| it.len() <= 4)?.iter(), |number, byte: &u8| {
            number << 8 | usize::from(*byte)
        });
        Some(if self.is_big_endian { bytes.fold(0, push) } else { bytes.rev().fold(0, push) })
    }

    /// Where the directory that starts there lies, and its fields.
    pub fn directory(self, start: usize) -> Option<(Range<usize>, impl Iterator<Item = Field>)> {
        let whole = start..start + 2 + ENTRY_BYTES * self.number(start..start + 2)?;
        self.bytes.get(whole.clone())?;
        Some((whole.clone(), whole.skip(2).step_by(ENTRY_BYTES).filter_map(move |at| self.field(at))))
    }

    pub fn in_first_directory(self, tag: u16) -> Option<Field> {
        self.directory(self.number(4..8)?)?.1.find(|field| field.tag == tag)
    }

    fn field(self, at: usize) -> Option<Field> {
        const BYTES_BY_TYPE: [usize; 14] = [0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4];
        let length = BYTES_BY_TYPE.get(self.number(at + 2..at + 4)?)? * self.number(at + 4..at + 8)?;
        let start = if length <= 4 { at + 8 } else { self.number(at + 8..at + 12)? };
        Some(Field { tag: self.number(at..at + 2)? as u16, value: start..start + length })
    }
}
