//! Reading a file. What the kernel has in memory is read at once; only the rest needs a blocking thread.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use super::store_error;
use crate::error::Result;
use crate::store::ByteStream;

const BLOCK: usize = 256 * 1024;
const MOST_SPARE: usize = 16;

/// The allocator would hand a large block back to the kernel, and pay for fresh pages on every read.
static SPARE: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

struct Block {
    buffer: Vec<u8>,
    length: usize,
}

impl Block {
    /// It may hold another file's bytes, so all of it has to be filled.
    fn new(length: usize) -> Self {
        if length < BLOCK / 4 {
            return Self { buffer: vec![0; length], length };
        }
        let spare = SPARE.lock().pop();
        Self { buffer: spare.unwrap_or_else(|| vec![0; BLOCK]), length }
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.buffer.len() == BLOCK
            && let mut spare = SPARE.lock()
            && spare.len() < MOST_SPARE
        {
            spare.push(std::mem::take(&mut self.buffer));
        }
    }
}

pub(super) async fn stream((file, size): (File, u64), range: Range<u64>) -> Result<ByteStream> {
    if size < range.end {
        return Err(store_error(io::ErrorKind::UnexpectedEof.into()));
    }
    // The first block now, while a failure can still be answered with its status.
    let first = next_block((file, range)).await?;
    let Some((first, rest)) = first else { return Ok(stream::empty().boxed()) };
    Ok(stream::iter([Ok(first)]).chain(stream::try_unfold(rest, next_block)).boxed())
}

type Rest = (File, Range<u64>);

async fn next_block((file, range): Rest) -> Result<Option<(Bytes, Rest)>> {
    if range.is_empty() {
        return Ok(None);
    }
    let length = (range.end - range.start).min(BLOCK as u64) as usize;
    let (mut block, start, rest) = (Block::new(length), range.start, range.start + length as u64..range.end);
    let cached = read_cached(&file, &mut block.buffer[..length], start);
    if cached == length {
        return Ok(Some((Bytes::from_owner(block), (file, rest))));
    }
    let read = move || {
        file.read_exact_at(&mut block.buffer[cached..length], start + cached as u64).map_err(store_error)?;
        Ok(Some((Bytes::from_owner(block), (file, rest))))
    };
    spawn_blocking(read).await?
}

#[cfg(target_os = "linux")]
fn read_cached(file: &File, block: &mut [u8], offset: u64) -> usize {
    use rustix::io::{ReadWriteFlags, preadv2};
    preadv2(file, &mut [io::IoSliceMut::new(block)], offset, ReadWriteFlags::NOWAIT).unwrap_or(0)
}

#[cfg(not(target_os = "linux"))]
fn read_cached(_file: &File, _block: &mut [u8], _offset: u64) -> usize {
    0
}
