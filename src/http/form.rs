//! The files of a `multipart/form-data` body.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;

use async_trait::async_trait;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH};
use bytes::Bytes;
use futures_util::{FutureExt, stream};
use multer::{Field, Multipart};
use parking_lot::Mutex;

use super::body::BodyReader;
use crate::error::{Code, Error, Result};
use crate::files::{Announced, Chunks, Intake};
use crate::media::FileName;
use crate::media::disposition::Disposition;

/// The most that may pass without yielding a file's bytes: preamble, headers of a part, epilogue.
const MAX_FRAMING_BYTES: usize = 64 * 1024;
const MAX_UNFILLED_INPUTS: usize = 1000;

/// The parser reads all that its stream has ready, without limit. So it gets a stream with nothing
/// ready, and one chunk at a time when it cannot go on.
struct Feeder {
    body: BodyReader,
    /// `None` is the body's end.
    queue: Arc<Mutex<VecDeque<Option<Bytes>>>>,
}

impl Feeder {
    async fn drive<T>(&mut self, step: impl Future<Output = multer::Result<T>>) -> Result<T> {
        let (mut step, mut fed) = (std::pin::pin!(step), 0);
        loop {
            if let Some(outcome) = step.as_mut().now_or_never() {
                return outcome.map_err(form_error);
            }
            if fed > MAX_FRAMING_BYTES {
                return Err(too_much_framing());
            }
            let chunk = self.body.chunk().await?;
            fed += chunk.as_ref().map_or(MAX_FRAMING_BYTES, Bytes::len);
            self.queue.lock().push_back(chunk);
        }
    }

    /// The digest covers the whole body, so the end has to be read although it means nothing.
    async fn finish(&mut self) -> Result<()> {
        let mut epilogue = 0;
        while let Some(chunk) = self.body.chunk().await? {
            epilogue += chunk.len();
            if epilogue > MAX_FRAMING_BYTES {
                return Err(too_much_framing());
            }
        }
        Ok(())
    }
}

pub(super) struct Form {
    feeder: Feeder,
    parser: Multipart<'static>,
    part: Option<Field<'static>>,
    unfilled: usize,
}

impl Form {
    pub fn new(body: BodyReader, content_type: &str) -> Result<Self> {
        let boundary = multer::parse_boundary(content_type).map_err(|_| {
            Code::Malformed.because(
                "The Content-Type of a form needs its `boundary`. Let the HTTP client set this header.",
            )
        })?;
        let feeder = Feeder { body, queue: Arc::default() };
        let queue = feeder.queue.clone();
        let chunks = stream::poll_fn(move |_| {
            queue.lock().pop_front().map_or(Poll::Pending, |chunk| Poll::Ready(chunk.map(Ok::<_, Error>)))
        });
        Ok(Self { feeder, parser: Multipart::new(chunks, boundary), part: None, unfilled: 0 })
    }
}

#[async_trait]
impl Chunks for Form {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        while let Some(part) = &mut self.part {
            match self.feeder.drive(part.chunk()).await? {
                Some(chunk) if chunk.is_empty() => {}
                Some(chunk) => return Ok(Some(chunk)),
                None => self.part = None,
            }
        }
        Ok(None)
    }
}

#[async_trait]
impl Intake for Form {
    async fn next_file(&mut self) -> Result<Option<Announced>> {
        while let Some(part) = self.feeder.drive(self.parser.next_field()).await? {
            let header =
                part.headers().get(CONTENT_DISPOSITION).map(|header| Disposition::parse(header.as_bytes()));
            let Disposition { name, file_name } = header.transpose()?.unwrap_or_default();
            let size = part.headers().get(CONTENT_LENGTH).and_then(|size| size.to_str().ok()?.parse().ok());
            self.part = Some(part);
            let Some(file_name) = file_name else {
                let name = name.unwrap_or_default();
                let detail = format!(
                    "The part `{name}` is text, not a file: it has no `filename`. Options go in the query."
                );
                return Err(Code::Malformed.because(detail).at(name));
            };
            // This is what a browser sends for a file input that was left empty.
            if file_name.is_empty() && self.unfilled < MAX_UNFILLED_INPUTS && self.chunk().await?.is_none() {
                self.unfilled += 1;
                continue;
            }
            let file_name =
                FileName::uploaded(&file_name).map_err(|error| error.at(name.clone().unwrap_or_default()))?;
            return Ok(Some(Announced { name: file_name, part: name, size }));
        }
        self.feeder.finish().await.map(|()| None)
    }
}

fn too_much_framing() -> Error {
    Code::Malformed
        .because("The form has too many bytes outside its files. Is the Content-Type's boundary the body's?")
}

fn form_error(error: multer::Error) -> Error {
    use multer::Error::*;
    match error {
        IncompleteFieldData { .. } | IncompleteHeaders | IncompleteStream => {
            Code::IncompleteBody.because("The form ended before its closing boundary. Nothing was saved.")
        }
        other => Code::Malformed.because(format!("The form cannot be read: {other}.")),
    }
}
