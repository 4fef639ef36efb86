//! Copying an object, in the best way that the store has: in parts, in one call, or through this server.

use std::ops::Range;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;
use object_store::multipart::PartId;
use object_store::path::Path;
use object_store::signer::{HeaderName, HeaderValue, SignedUrlOptions};
use reqwest::Method;
use serde::Deserialize;

use super::client::Bucket;
use super::retry::{Answer, Failure, copy_timeout, optional, persist};
use super::sink::{MAX_PARTS, S3Sink};
use crate::error::Result;
use crate::files::store::Sink;
use crate::label;

/// Larger objects are copied in parts: several go at once, and one that fails is soon repeated.
const COPY_PART: u64 = 64 << 20;
const PARTS_AT_ONCE: usize = 4;

#[derive(Deserialize)]
struct CopiedPart {
    #[serde(rename = "ETag")]
    etag: String,
}

impl Bucket {
    /// False if there is nothing at `from`.
    pub async fn copy(self: &Arc<Self>, from: &Path, to: &Path, size: u64) -> Result<bool> {
        if size > COPY_PART {
            match self.copy_in_parts(from, to, size).await {
                // Google's store, for one, has no UploadPartCopy.
                Err(failure) if failure.is_unsupported() => self.abort_uploads(to).await?,
                copied => return Ok(copied?),
            }
        }
        match optional(persist(copy_timeout(size), || self.objects.copy(from, to)).await) {
            // Most stores copy at most 5 GiB in one call.
            Err(failure) if failure.is_unsupported() => self.copy_through_server(from, to, size).await,
            copied => Ok(copied?.is_some()),
        }
    }

    async fn copy_in_parts(&self, from: &Path, to: &Path, size: u64) -> Answer<bool> {
        if self.size(from).await?.is_none() {
            return Ok(false);
        }
        self.abort_uploads(to).await?;
        let upload = self.start_upload(to).await?;
        let part = COPY_PART.max(size.div_ceil(MAX_PARTS as u64));
        let parts = (0..size.div_ceil(part)).map(|index| {
            self.copy_part(from, index * part..size.min((index + 1) * part), to, &upload, index + 1)
        });
        let parts: Vec<PartId> = stream::iter(parts).buffered(PARTS_AT_ONCE).try_collect().await?;
        self.complete_upload(to, &upload, &parts, size).await.map(|()| true)
    }

    async fn copy_part(
        &self,
        from: &Path,
        range: Range<u64>,
        to: &Path,
        upload: &str,
        number: u64,
    ) -> Answer<PartId> {
        let source: String =
            from.as_ref().split('/').map(|segment| format!("/{}", label::encode(segment))).collect();
        let own = [
            ("x-amz-copy-source".to_owned(), format!("/{}{source}", self.name)),
            ("x-amz-copy-source-range".to_owned(), format!("bytes={}-{}", range.start, range.end - 1)),
        ];
        let mut request = SignedUrlOptions::new()
            .with_query([("partNumber", number.to_string().as_str()), ("uploadId", upload)]);
        for (name, value) in own.iter().chain(&self.part_copy_headers) {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, value) = header.ok_or_else(|| Failure::new(None, "its name fits in no header"))?;
            request = request.with_signed_header(name, value);
        }
        let part: CopiedPart =
            self.send(Method::PUT, to, request, copy_timeout(range.end - range.start)).await?;
        Ok(PartId { content_id: part.etag })
    }

    async fn copy_through_server(self: &Arc<Self>, from: &Path, to: &Path, size: u64) -> Result<bool> {
        let Some(mut bytes) = self.read(from.clone(), 0..size).await? else { return Ok(false) };
        let mut sink = Box::new(S3Sink::new(self.clone(), to.clone(), Some(size)));
        while let Some(chunk) = bytes.try_next().await? {
            sink.write(chunk).await?;
        }
        sink.finish().await.map(|()| true)
    }
}
