//! The files to import, which are only ever read.

use std::collections::VecDeque;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use async_trait::async_trait;
use bytes::Bytes;
use rustix::fs::{Mode, OFlags};
use tokio::task::spawn_blocking;

use crate::error::{Code, Error, Result};
use crate::files::{Announced, Chunks, Intake};
use crate::media::FileName;

const CHUNK: u64 = 256 * 1024;

/// A plain file, as it was when the plan was made.
#[derive(Clone)]
pub(super) struct Source {
    path: PathBuf,
    pub size: u64,
    modified: Option<SystemTime>,
    /// While this is equal, the file has not been touched and need not be read again.
    pub stamp: String,
}

impl Source {
    pub fn new(path: PathBuf, metadata: &Metadata) -> Result<Self> {
        let kind = match metadata {
            _ if metadata.is_symlink() => "a link",
            _ if metadata.is_dir() => "a directory",
            _ if !metadata.is_file() => "a special file",
            _ => {
                let (inode, size) = (metadata.ino(), metadata.len());
                let stamp = format!("{inode} {size} {}.{}", metadata.ctime(), metadata.ctime_nsec());
                return Ok(Self { path, size, modified: metadata.modified().ok(), stamp });
            }
        };
        Err(Code::ImportRefused.because(format!("It is {kind}.")))
    }

    /// The flags are for a file that has become a link or a pipe since.
    pub fn open(&self) -> Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        rustix::fs::open(&self.path, flags, Mode::empty()).map(File::from).map_err(|it| unreadable(it.into()))
    }

    pub async fn blake3(&self) -> Result<String> {
        let source = self.clone();
        let hash = move || {
            Ok(blake3::Hasher::new()
                .update_reader(source.open()?)
                .map_err(unreadable)?
                .finalize()
                .to_string())
        };
        spawn_blocking(hash).await?
    }
}

struct Reading {
    source: Source,
    /// Opened with the first chunk, so that a small file costs one trip to a blocking thread.
    file: Option<File>,
    left: u64,
}

impl Reading {
    /// Also returns itself, unless that was the last chunk.
    fn next_chunk(mut self) -> Result<(Bytes, Option<Self>)> {
        let file = self.file.take().map_or_else(|| self.source.open(), Ok)?;
        let wanted = self.left.min(CHUNK);
        let mut chunk = Vec::with_capacity(wanted as usize);
        let read = (&file).take(wanted).read_to_end(&mut chunk).map_err(unreadable)? as u64;
        self.left -= read;
        if read == wanted && self.left > 0 {
            return Ok((chunk.into(), Some(Self { file: Some(file), ..self })));
        }
        let now = file.metadata().map_err(unreadable)?;
        if self.left > 0 || (now.len(), now.modified().ok()) != (self.source.size, self.source.modified) {
            return Err(Code::ImportFailed.because("It changed during the import. Run the import again."));
        }
        Ok((chunk.into(), None))
    }
}

/// A batch of files, as a request would bring them.
pub(super) struct Reader {
    waiting: VecDeque<(FileName, Source)>,
    reading: Option<Reading>,
}

impl Reader {
    pub fn new(files: impl Iterator<Item = (FileName, Source)>) -> Self {
        Self { waiting: files.collect(), reading: None }
    }
}

#[async_trait]
impl Chunks for Reader {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let Some(reading) = self.reading.take() else { return Ok(None) };
        let (chunk, rest) = spawn_blocking(|| reading.next_chunk()).await??;
        self.reading = rest;
        Ok(Some(chunk).filter(|chunk| !chunk.is_empty()))
    }
}

#[async_trait]
impl Intake for Reader {
    async fn next_file(&mut self) -> Result<Option<Announced>> {
        let Some((name, source)) = self.waiting.pop_front() else { return Ok(None) };
        let size = source.size;
        self.reading = Some(Reading { source, file: None, left: size });
        Ok(Some(Announced { name, part: None, size: Some(size) }))
    }
}

pub(super) fn check_hash(in_manifest: Option<&str>, found: &str) -> Result<()> {
    if in_manifest.is_none_or(|expected| expected == found) {
        return Ok(());
    }
    Err(Code::DigestMismatch
        .because("Its content is not what `blake3` says. If it was changed on purpose, clear that cell."))
}

pub(super) fn unreadable(error: io::Error) -> Error {
    Code::ImportFailed.because(format!("It cannot be read: {error}."))
}
