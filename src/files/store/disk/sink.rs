//! Writing a new file. One block fills while the one before it is written.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use bytes::Bytes;
use tokio::task::{JoinHandle, spawn_blocking};

use super::block::{Block, LARGE};
use super::root::{Root, create_file};
use super::store_error;
use crate::blocking;
use crate::error::Result;
use crate::files::store::{Key, Place, Sink};

const WRITE_BEHIND: u64 = 8 * 1024 * 1024;

struct Open {
    file: File,
    directory: OwnedFd,
    path: String,
    named_at: Instant,
    written: u64,
    on_its_way: u64,
}

impl Open {
    fn create(root: &Root, key: Key) -> io::Result<Self> {
        let path = key.directory(Place::Uploading);
        let directory = root.durable_directory(&path)?;
        let file = create_file(&directory, &key.file_name(Place::Uploading))?;
        Ok(Self { file, directory, path, named_at: Instant::now(), written: 0, on_its_way: 0 })
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.written += bytes.len() as u64;
        if self.written - self.on_its_way >= WRITE_BEHIND {
            // This starts writing without waiting, so the disk works while the rest arrives. Pages
            // that are being written stay cached. It promises nothing: the sync at the end does.
            #[cfg(target_os = "linux")]
            let _ = rustix::fs::fadvise(&self.file, self.on_its_way, None, rustix::fs::Advice::DontNeed);
            self.on_its_way = self.written;
        }
        Ok(())
    }

    fn end_with(&mut self, bytes: &[u8], root: &Root) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.file.sync_all()?;
        root.sync_directory_since(self.named_at, &self.path, &self.directory)
    }
}

pub(super) struct DiskSink {
    root: Arc<Root>,
    key: Key,
    expected_size: usize,
    block: Block,
    writing: Option<JoinHandle<io::Result<Open>>>,
}

impl DiskSink {
    pub fn new(root: Arc<Root>, key: Key, expected_size: Option<u64>) -> Self {
        let expected_size = expected_size.map_or(LARGE, |size| size.min(LARGE as u64) as usize);
        Self { root, key, expected_size, block: Block::default(), writing: None }
    }

    async fn previous_write(&mut self) -> Result<Option<Open>> {
        // It stays in its place while it is awaited, so that `cancel` finds it if this wait is dropped.
        let Some(writing) = &mut self.writing else { return Ok(None) };
        let written = writing.await;
        self.writing = None;
        written?.map(Some).map_err(store_error)
    }

    /// A file of one block is created, written and synced in one trip to a blocking thread.
    async fn next_write(&mut self, last: bool) -> Result<impl FnOnce() -> io::Result<Open> + use<>> {
        let open = self.previous_write().await?;
        let (root, key, block) = (self.root.clone(), self.key, std::mem::take(&mut self.block));
        Ok(move || {
            let mut open = open.map_or_else(|| Open::create(&root, key), Ok)?;
            let written =
                if last { open.end_with(block.as_ref(), &root) } else { open.append(block.as_ref()) };
            if written.is_err() {
                // Give the room back now: on a full disk, the row cannot be abandoned without it.
                let _ = open.file.set_len(0);
            }
            written.map(|()| open)
        })
    }
}

#[async_trait]
impl Sink for DiskSink {
    async fn write(&mut self, chunk: Bytes) -> Result<()> {
        let mut rest = self.block.add(&chunk);
        while !rest.is_empty() {
            if !self.block.is_empty() {
                self.writing = Some(spawn_blocking(self.next_write(false).await?));
                self.expected_size = LARGE;
            }
            self.block = Block::new(self.expected_size.max(rest.len())).map_err(store_error)?;
            rest = self.block.add(rest);
        }
        Ok(())
    }

    async fn finish(mut self: Box<Self>) -> Result<()> {
        let write = self.next_write(true).await?;
        blocking::run(move || write().map(drop)).await?.map_err(store_error)
    }

    async fn cancel(mut self: Box<Self>) {
        let _ = self.previous_write().await;
    }
}
