//! Fetching a file from a URL, without letting the URL reach into the network that Attaché stands in.

use async_trait::async_trait;
use bytes::Bytes;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use reqwest::header::{CONTENT_DISPOSITION, LOCATION};
use reqwest::{Method, Response, StatusCode};
use url::Url;

use crate::access::BackEnd;
use crate::error::{Code, Error, Result};
use crate::files::Chunks;
use crate::media::FileName;
use crate::media::disposition::Disposition;
use crate::outbound::{Failure, Outbound};

const MAX_REDIRECTS: usize = 5;

pub(super) struct Importer(Outbound);

impl Importer {
    pub fn new(allowed: &[IpNet]) -> Self {
        Self(Outbound::new(allowed))
    }

    /// The save's deadline bounds the time, and its rules bound the size.
    pub(super) async fn fetch(&self, _only_a_key_may: &BackEnd, url: &Url) -> Result<Download> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let request = self.0.request(Method::GET, &url).map_err(failure)?;
            let response = request.send().await.map_err(|error| failure(error.into()))?;
            let location = response
                .headers()
                .get(LOCATION)
                .and_then(|location| str::from_utf8(location.as_bytes()).ok());
            match (response.status(), location.and_then(|location| url.join(location).ok())) {
                (StatusCode::OK, _) => return Ok(Download(response)),
                (status, Some(next)) if status.is_redirection() => url = next,
                (status, _) => return Err(Code::ImportFailed.because(format!("The URL answered {status}."))),
            }
        }
        Err(Code::ImportFailed.because(format!("The URL redirects more than {MAX_REDIRECTS} times.")))
    }
}

fn failure(failure: Failure) -> Error {
    match failure {
        Failure::NotWeb => Code::ImportRefused.because("Only http and https URLs can be imported."),
        Failure::NotPublic => Code::ImportRefused.because(
            "The URL leads to an address that is not public. An operator can allow a range with --import-allow.",
        ),
        Failure::Other(cause) => Code::ImportFailed.because(format!("The URL could not be fetched: {cause}.")),
    }
}

pub(super) struct Download(Response);

impl Download {
    pub fn size(&self) -> Option<u64> {
        self.0.content_length()
    }

    /// The name that the server gives, else the end of the URL's path.
    pub fn name(&self) -> Result<FileName> {
        let header = self.0.headers().get(CONTENT_DISPOSITION);
        let given = header.and_then(|header| Disposition::parse(header.as_bytes()).ok()?.file_name);
        let in_path = percent_decode_str(self.0.url().path()).decode_utf8_lossy().into_owned();
        let usable = given.into_iter().chain([in_path]).find_map(|name| FileName::uploaded(&name).ok());
        usable.map_or_else(|| FileName::typed("download"), Ok)
    }
}

#[async_trait]
impl Chunks for Download {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        self.0.chunk().await.map_err(|error| failure(error.into()))
    }
}
