//! Reading a file. What the kernel has in memory is read at once; only the rest needs a blocking thread.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::task::spawn_blocking;

use super::block::{Block, read_size};
use super::store_error;
use crate::error::Result;
use crate::files::store::ByteStream;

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
    let length = (range.end - range.start).min(read_size() as u64) as usize;
    let (start, rest) = (range.start, range.start + length as u64..range.end);
    let mut block = Block::new(length).map_err(store_error)?;
    let cached = block.fill(length, |place| read_cached(&file, place, start)).unwrap_or(0);
    if cached == length {
        return Ok(Some((Bytes::from_owner(block), (file, rest))));
    }
    let read = move || {
        let from_disk =
            |place: &mut [u8]| file.read_exact_at(place, start + cached as u64).map(|()| place.len());
        block.fill(length - cached, from_disk).map_err(store_error)?;
        Ok(Some((Bytes::from_owner(block), (file, rest))))
    };
    spawn_blocking(read).await?
}

#[cfg(target_os = "linux")]
fn read_cached(file: &File, block: &mut [u8], offset: u64) -> io::Result<usize> {
    use rustix::io::{ReadWriteFlags, preadv2};
    Ok(preadv2(file, &mut [io::IoSliceMut::new(block)], offset, ReadWriteFlags::NOWAIT)?)
}

#[cfg(not(target_os = "linux"))]
fn read_cached(_file: &File, _block: &mut [u8], _offset: u64) -> io::Result<usize> {
    Ok(0)
}
