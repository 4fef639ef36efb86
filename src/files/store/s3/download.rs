//! Reading an object. A stream that breaks or stalls goes on from where it was.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore};

use super::client::Bucket;
use super::retry::{CALL_TIMEOUT, once, optional, persist};
use crate::error::{Code, Result};
use crate::files::store::{ByteStream, too_short};

type Body = BoxStream<'static, object_store::Result<Bytes>>;

struct Download {
    bucket: Arc<Bucket>,
    path: Path,
    rest: Range<u64>,
    body: Body,
}

impl Bucket {
    pub async fn read(self: &Arc<Self>, path: Path, range: Range<u64>) -> Result<Option<ByteStream>> {
        // S3 has no way to ask for no bytes.
        if range.is_empty() {
            return Ok(self.size(&path).await?.map(|_| stream::empty().boxed()));
        }
        let Some(body) = self.open(&path, &range).await? else { return Ok(None) };
        let download = Download { bucket: self.clone(), path, rest: range, body };
        Ok(Some(stream::try_unfold(download, Download::next).boxed()))
    }

    async fn open(&self, path: &Path, range: &Range<u64>) -> Result<Option<Body>> {
        let options = GetOptions { range: Some(range.clone().into()), ..GetOptions::default() };
        match optional(persist(CALL_TIMEOUT, || self.objects.get_opts(path, options.clone())).await) {
            Ok(Some(object)) if object.range != *range => Err(too_short()),
            // It ends before the range begins.
            Err(failure) if failure.status == Some(416) => Err(too_short()),
            answer => Ok(answer?.map(|object| object.into_stream())),
        }
    }
}

impl Download {
    async fn next(mut self) -> Result<Option<(Bytes, Self)>> {
        let chunk = match once(CALL_TIMEOUT, self.body.try_next()).await {
            Ok(chunk) => chunk,
            Err(_) if self.rest.is_empty() => None,
            Err(_) => {
                let gone = || Code::StoreUnavailable.because("The file was deleted while it was being read.");
                self.body = self.bucket.open(&self.path, &self.rest).await?.ok_or_else(gone)?;
                once(CALL_TIMEOUT, self.body.try_next()).await?
            }
        };
        self.rest.start += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
        Ok(chunk.map(|chunk| (chunk, self)))
    }
}
