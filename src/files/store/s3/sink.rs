//! Writing a new object: one PUT if it is small, else equal parts, one sent while the next fills.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use bytes::Bytes;
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{PutPayload, PutPayloadMut};
use tokio_util::task::AbortOnDropHandle;

use super::client::Bucket;
use super::retry::{Answer, CALL_TIMEOUT, persist, upload_timeout};
use crate::error::{Code, Result};
use crate::files::store::Sink;

const PART_SIZE: usize = 8 * 1024 * 1024;
pub(super) const MAX_PARTS: usize = 10_000;

pub(super) struct S3Sink {
    bucket: Arc<Bucket>,
    path: Path,
    part_size: usize,
    buffer: PutPayloadMut,
    upload: Option<String>,
    starts: AtomicUsize,
    sending: Option<AbortOnDropHandle<Answer<PartId>>>,
    sent: Vec<PartId>,
}

impl S3Sink {
    pub fn new(bucket: Arc<Bucket>, path: Path, expected_size: Option<u64>) -> Self {
        let part_size = PART_SIZE.max(expected_size.unwrap_or(0).div_ceil(MAX_PARTS as u64) as usize);
        Self {
            bucket,
            path,
            part_size,
            buffer: empty_buffer(),
            upload: None,
            starts: AtomicUsize::new(0),
            sending: None,
            sent: Vec::new(),
        }
    }

    fn take_buffer(&mut self) -> PutPayload {
        std::mem::replace(&mut self.buffer, empty_buffer()).freeze()
    }

    async fn previous_part(&mut self) -> Result<()> {
        if let Some(sending) = self.sending.take() {
            self.sent.push(sending.await??);
        }
        Ok(())
    }

    async fn start_part(&mut self) -> Result<()> {
        self.previous_part().await?;
        if self.sent.len() == MAX_PARTS {
            return Err(Code::FileTooLarge
                .because("A file this large must be sent as the body, with its Content-Length."));
        }
        let upload = match &self.upload {
            Some(upload) => upload.clone(),
            None => {
                let start = || {
                    self.starts.fetch_add(1, Ordering::Relaxed);
                    self.bucket.objects.create_multipart(&self.path)
                };
                let upload = persist(CALL_TIMEOUT, start).await?;
                self.upload.insert(upload).clone()
            }
        };
        let (bucket, path, index, part) =
            (self.bucket.clone(), self.path.clone(), self.sent.len(), self.take_buffer());
        self.sending = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            let put = || bucket.objects.put_part(&path, &upload, index, part.clone());
            persist(upload_timeout(part.content_length()), put).await
        })));
        Ok(())
    }
}

fn empty_buffer() -> PutPayloadMut {
    PutPayloadMut::new().with_block_size(64 * 1024)
}

#[async_trait]
impl Sink for S3Sink {
    async fn write(&mut self, mut chunk: Bytes) -> Result<()> {
        while !chunk.is_empty() {
            if self.buffer.content_length() == self.part_size {
                self.start_part().await?;
            }
            let fits = chunk.len().min(self.part_size - self.buffer.content_length());
            self.buffer.extend_from_slice(&chunk.split_to(fits));
        }
        Ok(())
    }

    async fn finish(mut self: Box<Self>) -> Result<()> {
        let Some(upload) = self.upload.clone() else {
            let whole = self.take_buffer();
            return Ok(self.bucket.put(&self.path, whole).await?);
        };
        self.start_part().await?;
        self.previous_part().await?;
        let size = (self.sent.len() * self.part_size) as u64;
        self.bucket.complete_upload(&self.path, &upload, &self.sent, size).await?;
        // A start whose answer was lost has left an empty upload. If this fails, the file's purge ends it.
        if self.starts.into_inner() > 1 {
            let _ = self.bucket.abort_uploads(&self.path).await;
        }
        Ok(())
    }

    /// A part is not visible, and the purge that follows aborts the upload it belongs to.
    async fn cancel(self: Box<Self>) {}
}
