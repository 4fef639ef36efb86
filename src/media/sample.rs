//! The few blocks of a file that detection needs, so that no file has to be in memory or on a disk.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

/// Covers every signature, and the whole of most small documents.
const HEAD: usize = 64 * 1024;
const BLOCK: u64 = 192 * 1024;
/// A file that asks for more is judged on what has been seen.
const MAX_BLOCKS: usize = 8;

#[derive(Default)]
pub(crate) struct Sample {
    head: Vec<u8>,
    blocks: Vec<(u64, Vec<u8>)>,
    size: u64,
    position: u64,
    first_miss: Option<u64>,
}

impl Sample {
    pub const HEAD: u64 = HEAD as u64;

    /// For a file that can be read at any place.
    pub fn of<E>(size: u64, read: impl FnOnce(Range<u64>) -> Result<Vec<u8>, E>) -> Result<Self, E> {
        Ok(Self { head: read(0..size.min(HEAD as u64))?, size, ..Self::default() })
    }

    /// Call it with every chunk of the file, in order.
    pub fn observe(&mut self, chunk: &[u8]) {
        if !self.head.is_empty() {
            // Growing by itself, it would take up to twice `HEAD`.
            self.head.reserve_exact(HEAD - self.head.len());
        }
        self.head.extend_from_slice(&chunk[..chunk.len().min(HEAD - self.head.len())]);
        self.size += chunk.len() as u64;
    }

    /// What the last detection wanted to read and could not. Add it, and detect again.
    pub fn wanted(&mut self) -> Option<Range<u64>> {
        let miss = self.first_miss.take().filter(|_| self.blocks.len() < MAX_BLOCKS)?;
        // Near the end, read all of the end: a ZIP's directory lies just before the part it asks for.
        let start = miss.min(self.size.saturating_sub(BLOCK));
        Some(start..self.size.min(start + BLOCK))
    }

    pub fn add(&mut self, start: u64, block: Vec<u8>) {
        self.blocks.push((start, block));
    }

    pub(super) fn is_cut(&self) -> bool {
        self.head.len() == HEAD
    }

    pub(super) fn head(&self) -> &[u8] {
        &self.head
    }
}

impl Read for Sample {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.size {
            return Ok(0);
        }
        let blocks = self.blocks.iter().map(|(start, block)| (*start, block));
        let known = std::iter::once((0, &self.head)).chain(blocks).find_map(|(start, block)| {
            block
                .get(usize::try_from(self.position.checked_sub(start)?).ok()?..)
                .filter(|rest| !rest.is_empty())
        });
        let Some(mut known) = known else {
            self.first_miss.get_or_insert(self.position);
            return Err(io::ErrorKind::NotFound.into());
        };
        let count = known.read(out)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Sample {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
