//! Sending bytes, on every route that takes them: a form, or else the body is the file.

use async_trait::async_trait;
use axum::extract::{FromRequest, FromRequestParts, Request};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::App;
use super::body::BodyReader;
use super::content_range::{not_whole, whole_size};
use super::extract::Query;
use super::form::Form;
use super::headers::header_text;
use crate::access::Caller;
use crate::error::{Code, Error, Result};
use crate::files::{Announced, Chunks, Incoming, Intake, Sent};
use crate::ingest::{Source, SourcedFile};
use crate::media::FileName;
use crate::metadata::{self, Metadata};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Named {
    /// The file's name, when the body is the file. Not with a form.
    pub name: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Annotated {
    /// A JSON object for each file. On a copy or a replace, it is a JSON Merge Patch to what is there.
    metadata: Option<String>,
}

impl Annotated {
    pub fn patch(&self) -> Result<Option<Value>> {
        self.metadata.as_deref().map(metadata::parse_patch).transpose()
    }
}

/// A file's bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(super) struct Binary(#[expect(dead_code, reason = "only describes a body")] Vec<u8>);

/// One or more files. A part may have any name.
#[derive(ToSchema)]
#[expect(dead_code, reason = "only describes a body")]
pub(super) struct FileForm {
    file: Vec<Binary>,
}

impl FromRequest<App> for Sent {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (mut parts, body) = request.into_parts();
        let Query(Named { name }) = Query::from_request_parts(&mut parts, app).await?;
        let patch = Query::<Annotated>::from_request_parts(&mut parts, app).await?.0.patch()?;
        let metadata = vec![Metadata::default().patched(patch.as_ref())?];
        let content_type = header_text(&parts.headers, "Content-Type")?.unwrap_or_default().to_owned();
        let promised = whole_size(&parts.headers)?.map(|size| (size, not_whole()));
        let body = BodyReader::new(Request::from_parts(parts, body), app.config.idle_timeout)?;
        if !content_type.to_ascii_lowercase().starts_with("multipart/form-data") {
            return Ok(
                Self::new(Whole { body, name: Some(name), promised, received: 0 }).with_metadata(metadata)
            );
        }
        if name.is_some() {
            return Err(Code::Malformed
                .because("A form names its own files. Send a form or `?name=`, not both.")
                .at("name"));
        }
        Ok(Self::new(Form::new(body, &content_type)?).with_metadata(metadata))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct FromSource {
    /// Use this staged upload, and send no body.
    upload: Option<Uuid>,
    /// Copy this file, and send no body. A key may also name a deleted one that is still kept.
    copy: Option<Uuid>,
}

/// For a route that also takes `?upload=` and `?copy=`.
pub(super) enum SentOrSourced {
    Sent(Sent),
    Sourced(Box<SourcedFile>, Value),
}

impl SentOrSourced {
    pub fn incoming(self, app: &App, caller: &Caller) -> Box<dyn Incoming> {
        match self {
            Self::Sent(sent) => Box::new(sent),
            Self::Sourced(file, summary) => Box::new(app.ingest.sources(caller, vec![*file], summary)),
        }
    }
}

impl FromRequest<App> for SentOrSourced {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (mut parts, body) = request.into_parts();
        let Query(FromSource { upload, copy }) = Query::from_request_parts(&mut parts, app).await?;
        let Query(Named { name }) = Query::from_request_parts(&mut parts, app).await?;
        let metadata = Query::<Annotated>::from_request_parts(&mut parts, app).await?.0.patch()?;
        let request = Request::from_parts(parts, body);
        let (source, part, summary) = match (upload, copy) {
            (Some(id), _) => (Source::Upload(id), "upload", json!({ "Upload": id })),
            (None, Some(id)) => (Source::Copy(id, None), "copy", json!({ "Copy": id })),
            (None, None) => return Sent::from_request(request, app).await.map(Self::Sent),
        };
        whole_size(request.headers())?;
        if upload.and(copy).is_some()
            || BodyReader::new(request, app.config.idle_timeout)?.chunk().await?.is_some()
        {
            return Err(Code::Malformed
                .because("Send a body or name one file, by `?upload=` or `?copy=`, but not both."));
        }
        let name = name.as_deref().map(FileName::uploaded).transpose()?;
        Ok(Self::Sourced(SourcedFile { source, name, part: part.to_owned(), metadata }.into(), summary))
    }
}

/// A body that is one file.
pub(super) struct Whole {
    body: BodyReader,
    /// The query's `name`, until the file has been announced.
    name: Option<Option<String>>,
    /// The size that a header other than `Content-Length` gives, and the refusal of any other.
    promised: Option<(u64, Error)>,
    received: u64,
}

impl Whole {
    /// For a destination that names its file.
    pub fn unnamed(body: BodyReader, promised: Option<(u64, Error)>) -> Self {
        Self { body, name: Some(None), promised, received: 0 }
    }
}

#[async_trait]
impl Chunks for Whole {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let chunk = self.body.chunk().await?;
        match &chunk {
            Some(chunk) => self.received += chunk.len() as u64,
            None if let Some((_, refusal)) = self.promised.take_if(|(size, _)| *size != self.received) => {
                return Err(refusal);
            }
            None => {}
        }
        Ok(chunk)
    }
}

#[async_trait]
impl Intake for Whole {
    fn name_by_default(&mut self, default: FileName) {
        self.name = self.name.take().map(|name| name.or(Some(default.into())));
    }

    async fn next_file(&mut self) -> Result<Option<Announced>> {
        let Some(name) = self.name.take() else { return Ok(None) };
        let name = name.ok_or_else(|| {
            Code::NoFile.because("Name the file with `?name=`, or send multipart/form-data.").at("name")
        })?;
        Ok(Some(Announced { name: FileName::uploaded(&name)?, part: None, size: self.body.remaining() }))
    }
}
