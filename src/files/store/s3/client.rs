//! The bucket: how it is reached, its plain calls, and how those that `object_store` lacks are sent.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use object_store::aws::AmazonS3;
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::signer::{SignedUrlOptions, Signer};
use object_store::{ClientOptions, MultipartId, ObjectStoreExt, PutPayload, RetryConfig};
use reqwest::Method;
use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;

use super::options::S3Options;
use super::retry::{
    Answer, CALL_TIMEOUT, Failure, copy_timeout, error_code, optional, persist, upload_timeout,
};
use crate::error::{Code, Result, root_cause};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const ADDRESS_LASTS: Duration = Duration::from_secs(60);

pub(super) struct Bucket {
    pub objects: AmazonS3,
    pub name: String,
    pub part_copy_headers: Vec<(String, String)>,
    /// Whether versioning is known to be on, or to have been. It can never be turned off again.
    pub has_versions: AtomicBool,
    /// Whether the last inspection saw that old versions can be removed.
    pub removes_versions: AtomicBool,
    http: reqwest::Client,
}

impl Bucket {
    pub fn new(S3Options { bucket, instance_credentials, variables, .. }: S3Options) -> Result<Self> {
        if !instance_credentials {
            variables.require_credentials()?;
        }
        variables.require_keys_in_use()?;
        let part_copy_headers = variables.part_copy_headers()?;
        // `object_store`'s own limits on time and on retries would cut long transfers. See `persist`.
        let client = ClientOptions::new()
            .with_timeout_disabled()
            .with_connect_timeout(CONNECT_TIMEOUT)
            .with_allow_http(variables.endpoint()?.is_some_and(|endpoint| endpoint.starts_with("http://")));
        let objects = variables
            .0
            .with_bucket_name(&bucket)
            .with_client_options(client)
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .build()
            .map_err(|error| {
                let cause = root_cause(&error);
                Code::Misconfigured.because(format!("The AWS_* variables are not valid: {cause}."))
            })?;
        let http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(Failure::from)?;
        Ok(Self {
            objects,
            name: bucket,
            part_copy_headers,
            has_versions: false.into(),
            removes_versions: false.into(),
            http,
        })
    }

    pub async fn size(&self, path: &Path) -> Answer<Option<u64>> {
        Ok(optional(persist(CALL_TIMEOUT, || self.objects.head(path)).await)?.map(|object| object.size))
    }

    pub async fn read_small(&self, path: &Path) -> Answer<Option<Bytes>> {
        optional(persist(CALL_TIMEOUT, || async { self.objects.get(path).await?.bytes().await }).await)
    }

    pub async fn address(&self, path: &Path, media_type: &str, disposition: &str) -> Answer<String> {
        let options = SignedUrlOptions::new().with_query([
            ("response-content-type", media_type),
            ("response-content-disposition", disposition),
            ("response-cache-control", "private, no-store"),
        ]);
        Ok(self.objects.signed_url_opts(Method::GET, path, ADDRESS_LASTS, &options).await?.into())
    }

    pub async fn put(&self, path: &Path, bytes: impl Into<PutPayload>) -> Answer<()> {
        let bytes = bytes.into();
        persist(upload_timeout(bytes.content_length()), || self.objects.put(path, bytes.clone()))
            .await
            .map(drop)
    }

    /// True if versions may be left. Its own answer says so, and a bucket without any pays no call.
    pub async fn delete(&self, path: &Path) -> Answer<bool> {
        let headers = self.delete_with(path, SignedUrlOptions::new()).await?.unwrap_or_default();
        let left_marker = headers.get("x-amz-delete-marker").is_some_and(|marker| marker == "true");
        Ok(self.has_versions.fetch_or(left_marker, Ordering::Relaxed) || left_marker)
    }

    pub async fn delete_with(&self, path: &Path, options: SignedUrlOptions) -> Answer<Option<HeaderMap>> {
        let answer = persist(CALL_TIMEOUT, || self.exchange(Method::DELETE, path, &options)).await;
        optional(answer.map(|(headers, _)| headers))
    }

    pub async fn start_upload(&self, path: &Path) -> Answer<MultipartId> {
        persist(CALL_TIMEOUT, || self.objects.create_multipart(path)).await
    }

    pub async fn complete_upload(
        &self,
        path: &Path,
        upload: &MultipartId,
        parts: &[PartId],
        size: u64,
    ) -> Answer<()> {
        let complete = || self.objects.complete_multipart(path, upload, parts.to_vec());
        match persist(copy_timeout(size), complete).await {
            // An earlier try has completed it, and its answer was lost.
            Err(gone) if gone.status == Some(404) && self.size(path).await?.is_some() => Ok(()),
            answer => answer.map(drop),
        }
    }

    pub async fn abort_upload(&self, path: &Path, upload: &MultipartId) -> Answer<()> {
        optional(persist(CALL_TIMEOUT, || self.objects.abort_multipart(path, upload)).await).map(drop)
    }

    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &Path,
        options: SignedUrlOptions,
        limit: Duration,
    ) -> Answer<T> {
        let (_, document) = persist(limit, || self.exchange(method.clone(), path, &options)).await?;
        quick_xml::de::from_str(&document).map_err(|_| unreadable(200))
    }

    async fn exchange(
        &self,
        method: Method,
        path: &Path,
        options: &SignedUrlOptions,
    ) -> Answer<(HeaderMap, String)> {
        let url =
            self.objects.signed_url_opts(method.clone(), path, Duration::from_secs(900), options).await?;
        let request = self.http.request(method, url).headers(options.signed_headers.clone());
        let response = request.header("content-length", 0).send().await?;
        let (status, headers) = (response.status(), response.headers().clone());
        let document = response.text().await?;
        // A copy can fail with the status 200.
        match error_code(&document) {
            Some(code) => Err(Failure::new(Some(status.as_u16()), code)),
            None if status.is_success() => Ok((headers, document)),
            None => Err(unreadable(status.as_u16())),
        }
    }
}

fn unreadable(status: u16) -> Failure {
    Failure::new(Some(status), &format!("an unreadable answer with the status {status}"))
}
