//! A request's body, with the client held to the idle time and to its `Content-Digest`.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use bytes::Bytes;
use http_body_util::BodyExt;
use ring::digest::Context;

use super::digest;
use super::headers::header_text;
use crate::error::{Code, Result};
use crate::files::Chunks;

pub(super) struct BodyReader {
    body: Body,
    idle: Duration,
    /// Each digest being computed, with the value that the client promised.
    digests: Vec<(Context, Vec<u8>)>,
}

impl BodyReader {
    pub fn new(request: Request, idle: Duration) -> Result<Self> {
        let digests = header_text(request.headers(), "Content-Digest")?.map(digest::parse).transpose()?;
        Ok(Self { body: request.into_body(), idle, digests: digests.unwrap_or_default() })
    }

    /// The declared length of what is still to come.
    pub fn remaining(&self) -> Option<u64> {
        self.body.size_hint().exact()
    }

    /// `None` once the body is complete and its digests match.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        loop {
            let frame = tokio::time::timeout(self.idle, self.body.frame()).await.map_err(|_| {
                Code::ClientStalled
                    .because(format!("No byte of the body came for {} seconds.", self.idle.as_secs()))
            })?;
            let frame = frame
                .transpose()
                .map_err(|_| Code::IncompleteBody.because("The body ended early. Nothing was saved."))?;
            let Some(frame) = frame else { return self.verify().map(|()| None) };
            if let Ok(chunk) = frame.into_data() {
                self.digests.iter_mut().for_each(|(digest, _)| digest.update(&chunk));
                return Ok(Some(chunk));
            }
        }
    }

    pub async fn collect(mut self, limit: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() as u64 + self.remaining().unwrap_or(0).min(u64::MAX / 2) <= limit as u64 {
            let Some(chunk) = self.chunk().await? else { return Ok(bytes) };
            bytes.extend_from_slice(&chunk);
        }
        Err(Code::BodyTooLarge.because(format!("The body is larger than the {limit} bytes allowed here.")))
    }

    fn verify(&mut self) -> Result<()> {
        if self.digests.drain(..).all(|(digest, promised)| digest.finish().as_ref() == promised) {
            return Ok(());
        }
        Err(Code::DigestMismatch
            .because("The body does not match its Content-Digest. Nothing was saved.")
            .at("Content-Digest"))
    }
}

#[async_trait::async_trait]
impl Chunks for BodyReader {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        Self::chunk(self).await
    }

    fn is_checked_at_end(&self) -> bool {
        !self.digests.is_empty()
    }
}
