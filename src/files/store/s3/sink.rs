//! Writing a new object: one PUT if it is small, else equal parts, one sent while the next fills.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{ObjectStoreExt, PutPayload, PutPayloadMut};
use tokio_util::task::AbortOnDropHandle;

use super::client::{Bucket, CALL_TIMEOUT, copy_timeout, required, upload_timeout};
use crate::error::{Code, Result};
use crate::files::store::Sink;

const PART_SIZE: usize = 8 * 1024 * 1024;
const MAX_PARTS: usize = 10_000;

pub(super) struct S3Sink {
    bucket: Arc<Bucket>,
    path: Path,
    part_size: usize,
    buffer: PutPayloadMut,
    upload: Option<String>,
    sending: Option<AbortOnDropHandle<Result<PartId>>>,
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
            None => self
                .upload
                .insert(required(CALL_TIMEOUT, self.bucket.objects.create_multipart(&self.path)).await?)
                .clone(),
        };
        let (bucket, path, index, part) =
            (self.bucket.clone(), self.path.clone(), self.sent.len(), self.take_buffer());
        self.sending = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            required(
                upload_timeout(part.content_length()),
                bucket.objects.put_part(&path, &upload, index, part),
            )
            .await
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
            return required(
                upload_timeout(whole.content_length()),
                self.bucket.objects.put(&self.path, whole),
            )
            .await
            .map(drop);
        };
        self.start_part().await?;
        self.previous_part().await?;
        let limit = copy_timeout((self.sent.len() * self.part_size) as u64);
        required(limit, self.bucket.objects.complete_multipart(&self.path, &upload, self.sent))
            .await
            .map(drop)
    }

    /// A part is not visible, and the purge that follows aborts the upload it belongs to.
    async fn cancel(self: Box<Self>) {}
}
