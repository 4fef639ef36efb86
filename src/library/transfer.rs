//! A file, and its bytes on their way in and out.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use serde::Deserialize;
use tokio::io::{AsyncRead, ReadBuf};
use tokio_util::io::{ReaderStream, StreamReader};
use uuid::Uuid;

use crate::error::{Code, Error, Result};
use crate::files::{Announced, Chunks, FileView, Files, Intake, Readable, Sent, Written};
use crate::media::FileName;
use crate::page::Items;

const CHUNK: usize = 256 * 1024;

/// What is known of a file's bytes, which never change.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct File {
    /// Never used for another file.
    pub id: Uuid,
    /// As it was given, less any path before it.
    pub name: String,
    /// Detected from the content.
    pub media_type: String,
    /// In bytes.
    pub size: u64,
    /// The content's hash, in hexadecimal.
    pub blake3: String,
    /// Its field in a record. `None` in an area.
    pub field: Option<String>,
}

impl File {
    pub(super) fn of(FileView { id, name, media_type, size, blake3, field, .. }: FileView) -> Self {
        Self { id, name, media_type, size, blake3, field }
    }
}

/// A file's bytes, to be read with [`AsyncRead`].
pub struct Download {
    file: File,
    bytes: StreamReader<BoxStream<'static, io::Result<Bytes>>, Bytes>,
}

impl Download {
    /// The file that is being read.
    pub fn file(&self) -> &File {
        &self.file
    }

    pub(super) async fn of(files: &Files, file: Readable) -> Result<Self> {
        let bytes = files.download(&file, 0..file.size, false).await?.map_err(io::Error::other);
        Ok(Self { file: File::of(file.view()), bytes: StreamReader::new(Box::pin(bytes)) })
    }
}

impl AsyncRead for Download {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.bytes).poll_read(context, out)
    }
}

/// One file from a reader.
pub(super) struct Upload {
    name: Option<String>,
    bytes: BoxStream<'static, io::Result<Bytes>>,
}

impl Upload {
    pub fn send(name: &str, content: impl AsyncRead + Send + 'static) -> Sent {
        Sent::new(Self {
            name: Some(name.to_owned()),
            bytes: Box::pin(ReaderStream::with_capacity(content, CHUNK)),
        })
    }
}

#[async_trait]
impl Chunks for Upload {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let cut_short = |error| {
            Code::IncompleteBody.because(format!("The content cannot be read: {error}. Nothing was saved."))
        };
        self.bytes.try_next().await.map_err(cut_short)
    }
}

#[async_trait]
impl Intake for Upload {
    async fn next_file(&mut self) -> Result<Option<Announced>> {
        let announce =
            |name: String| Ok(Announced { name: FileName::uploaded(&name)?, part: None, size: None });
        self.name.take().map(announce).transpose()
    }
}

/// What an upload has made.
pub(super) fn the_item<T>(written: Written<Items<T>>) -> Result<T> {
    written.new_answer()?.items.pop().ok_or_else(|| Error::internal("an upload made no file"))
}
