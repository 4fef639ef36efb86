//! Memory for bytes on their way to or from a file. Large blocks come straight from the kernel and are
//! used again: the allocator would touch all of each, and keep some for every thread.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::MmapMut;
use parking_lot::Mutex;

pub(super) const LARGE: usize = 512 * 1024;
const SMALL: usize = 32 * 1024;
/// They are kept for good: 20 MiB if every one has been full.
const SPARE_BLOCKS: usize = 40;

static SPARE: Mutex<Vec<MmapMut>> = Mutex::new(Vec::new());
static LARGE_IN_USE: AtomicUsize = AtomicUsize::new(0);

/// How much to read at once. Whole blocks are fastest, but a slow client holds its block for long, so
/// with many in use, by uploads too, the next ones are filled only in part.
pub(super) fn read_size() -> usize {
    if LARGE_IN_USE.load(Ordering::Relaxed) < SPARE_BLOCKS { LARGE } else { LARGE / 4 }
}

/// It may still hold another file's bytes, so only those that were put into it can be seen.
#[derive(Default)]
pub(super) struct Block {
    large: Option<MmapMut>,
    small: Vec<u8>,
    length: usize,
}

impl Block {
    /// With room for `wanted` bytes, or `LARGE` if that is less.
    pub fn new(wanted: usize) -> io::Result<Self> {
        if wanted <= SMALL {
            return Ok(Self { large: None, small: vec![0; wanted], length: 0 });
        }
        let spare = SPARE.lock().pop();
        let large = spare.map_or_else(|| MmapMut::map_anon(LARGE), Ok)?;
        LARGE_IN_USE.fetch_add(1, Ordering::Relaxed);
        Ok(Self { large: Some(large), small: Vec::new(), length: 0 })
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Adds what fits, and returns the rest.
    pub fn add<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let place = self.unfilled(bytes.len());
        let (fitting, rest) = bytes.split_at(place.len());
        place.copy_from_slice(fitting);
        self.length += fitting.len();
        rest
    }

    /// Lets `read` add up to `most` bytes. It says how many it did.
    pub fn fill(
        &mut self,
        most: usize,
        read: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let place = self.unfilled(most);
        let count = read(place)?.min(place.len());
        self.length += count;
        Ok(count)
    }

    fn unfilled(&mut self, most: usize) -> &mut [u8] {
        let free = &mut self.large.as_deref_mut().unwrap_or(&mut self.small)[self.length..];
        let count = most.min(free.len());
        &mut free[..count]
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        &self.large.as_deref().unwrap_or(&self.small)[..self.length]
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Some(large) = self.large.take() else { return };
        LARGE_IN_USE.fetch_sub(1, Ordering::Relaxed);
        let mut spare = SPARE.lock();
        if spare.len() < SPARE_BLOCKS {
            spare.push(large);
        }
    }
}
