//! The bucket: how it is reached, how long a call may take, and the calls that `object_store` lacks.

use std::ops::Range;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::multipart::PartId;
use object_store::path::Path;
use object_store::signer::{HeaderName, HeaderValue, SignedUrlOptions, Signer};
use object_store::{ClientOptions, RetryConfig};
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Code, Error, Result, root_cause};
use crate::label;

/// What a call that moves no bytes may take. `object_store`'s own limit would cut long transfers.
pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// Below this rate a transfer to the store, or within it, counts as stalled.
const SLOWEST_UPLOAD: u64 = 512 * 1024;
const SLOWEST_COPY: u64 = 8 * 1024 * 1024;

pub(crate) struct S3Options {
    pub bucket: String,
    pub prefix: String,
    /// Whether the machine's metadata service may be asked for credentials.
    pub instance_credentials: bool,
    /// Starts from the `AWS_*` variables.
    pub builder: AmazonS3Builder,
}

pub(super) struct Bucket {
    pub objects: AmazonS3,
    name: String,
    http: reqwest::Client,
}

pub(super) fn upload_timeout(bytes: usize) -> Duration {
    CALL_TIMEOUT + Duration::from_secs(bytes as u64 / SLOWEST_UPLOAD)
}

pub(super) fn copy_timeout(bytes: u64) -> Duration {
    CALL_TIMEOUT + Duration::from_secs(bytes / SLOWEST_COPY)
}

/// `None` if the object, or the multipart upload, is not there.
pub(super) async fn optional<T>(
    limit: Duration,
    call: impl Future<Output = object_store::Result<T>>,
) -> Result<Option<T>> {
    match tokio::time::timeout(limit, call).await {
        Ok(Ok(value)) => Ok(Some(value)),
        // A bucket that has gone is an outage. It must not read as "every file is purged".
        Ok(Err(error @ object_store::Error::NotFound { .. }))
            if !error.to_string().contains("NoSuchBucket") =>
        {
            Ok(None)
        }
        Ok(Err(error)) => Err(store_error(&error)),
        Err(_) => Err(unavailable("it is silent")),
    }
}

pub(super) async fn required<T>(
    limit: Duration,
    call: impl Future<Output = object_store::Result<T>>,
) -> Result<T> {
    optional(limit, call).await?.ok_or_else(|| unavailable("it has lost what was being written"))
}

fn store_error(error: &(dyn std::error::Error + 'static)) -> Error {
    let cause = root_cause(error);
    // The rest of an S3 error document names the key, which stays out of logs.
    let code =
        cause.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>")).map(|(code, _)| code);
    match code {
        Some("XMinioStorageFull" | "QuotaExceeded") => {
            Code::DiskFull.because("The store is full. Writes resume when there is room.")
        }
        _ => unavailable(code.unwrap_or(&cause)),
    }
}

pub(super) fn unavailable(cause: &str) -> Error {
    Code::StoreUnavailable.because(format!("The store did not answer: {cause}."))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Refusal {
    code: String,
}

#[derive(Deserialize)]
struct Uploads {
    #[serde(default, rename = "Upload")]
    uploads: Vec<Upload>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Upload {
    key: String,
    upload_id: String,
}

#[derive(Deserialize)]
struct CopiedPart {
    #[serde(rename = "ETag")]
    etag: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    #[serde(rename = "Name")]
    _bucket: String,
}

impl Bucket {
    pub async fn connect(options: &S3Options) -> Result<Self> {
        use AmazonS3ConfigKey::*;
        let builder = options.builder.clone();
        let sources =
            [AccessKeyId, WebIdentityTokenFile, ContainerCredentialsRelativeUri, ContainerCredentialsFullUri];
        if !options.instance_credentials
            && !sources.iter().any(|source| builder.get_config_value(source).is_some())
        {
            return Err(Code::Misconfigured.because(
                "S3 needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or pass \
                 --s3-instance-credentials to ask the machine's metadata service.",
            ));
        }
        let endpoint = builder.get_config_value(&S3Endpoint).or(builder.get_config_value(&Endpoint));
        if endpoint.as_ref().is_some_and(|endpoint| {
            !url::Url::parse(endpoint).is_ok_and(|url| url.scheme().starts_with("http"))
        }) {
            return Err(Code::Misconfigured
                .because("The S3 endpoint is not a URL. Start AWS_ENDPOINT_URL with http:// or https://."));
        }
        let client = ClientOptions::new()
            .with_timeout_disabled()
            .with_connect_timeout(CONNECT_TIMEOUT)
            .with_allow_http(endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")));
        let objects = builder
            .with_bucket_name(&options.bucket)
            .with_client_options(client)
            .with_retry(RetryConfig { max_retries: 3, retry_timeout: CALL_TIMEOUT, ..RetryConfig::default() })
            .with_disable_bulk_delete(true)
            .build()
            .map_err(|error| {
                Code::Misconfigured.because(format!("The S3 settings are not valid: {}.", root_cause(&error)))
            })?;
        let http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(reqwest::redirect::Policy::none());
        let bucket = Self {
            objects,
            name: options.bucket.clone(),
            http: http.build().map_err(|error| store_error(&error))?,
        };
        bucket.diagnose(&options.prefix).await?;
        Ok(bucket)
    }

    /// One listing tells a wrong endpoint, region, bucket and credential apart.
    async fn diagnose(&self, prefix: &str) -> Result<()> {
        let prefix = format!("{prefix}/");
        let query = [("list-type", "2"), ("max-keys", "1"), ("prefix", prefix.trim_start_matches('/'))];
        let query = SignedUrlOptions::new().with_query(query);
        let fault = match self.send::<Listing>(Method::GET, &Path::default(), query, CALL_TIMEOUT).await {
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(code)) => match code.as_str() {
                "NoSuchBucket" | "InvalidBucketName" => {
                    format!("there is no bucket `{}`. Create it first", self.name)
                }
                "InvalidAccessKeyId"
                | "SignatureDoesNotMatch"
                | "ExpiredToken"
                | "InvalidToken"
                | "AccessDenied" => {
                    format!(
                        "it refuses the credentials ({code}). Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and their policy"
                    )
                }
                "PermanentRedirect"
                | "AuthorizationQueryParametersError"
                | "AuthorizationHeaderMalformed"
                | "InvalidRegion" => {
                    format!("the bucket is in another region ({code}). Check AWS_REGION")
                }
                _ => format!("the endpoint does not answer as S3 does ({code}). Check AWS_ENDPOINT_URL"),
            },
            Err(error) => format!("the endpoint cannot be reached. {error} Check AWS_ENDPOINT_URL"),
        };
        Err(Code::Misconfigured.because(format!("Cannot use the S3 store: {fault}.")))
    }

    /// The unfinished multipart uploads to one key, also those whose ids nobody kept.
    pub async fn unfinished_uploads(&self, path: &Path) -> Result<Vec<String>> {
        let query = SignedUrlOptions::new().with_query([("uploads", ""), ("prefix", path.as_ref())]);
        let found = self
            .send::<Uploads>(Method::GET, &Path::default(), query, CALL_TIMEOUT)
            .await?
            .map_err(|code| unavailable(&code))?;
        Ok(found
            .uploads
            .into_iter()
            .filter(|upload| upload.key == path.as_ref())
            .map(|upload| upload.upload_id)
            .collect())
    }

    /// `index` counts from 0, as in `object_store`.
    pub async fn copy_part(
        &self,
        from: &Path,
        range: Range<u64>,
        to: &Path,
        upload: &str,
        index: usize,
    ) -> Result<PartId> {
        let source: String =
            from.as_ref().split('/').map(|segment| format!("/{}", label::encode(segment))).collect();
        let header = |value: String| HeaderValue::try_from(value).map_err(Error::internal);
        let request = SignedUrlOptions::new()
            .with_query([("partNumber", (index + 1).to_string().as_str()), ("uploadId", upload)])
            .with_signed_header(
                HeaderName::from_static("x-amz-copy-source"),
                header(format!("/{}{source}", self.name))?,
            )
            .with_signed_header(
                HeaderName::from_static("x-amz-copy-source-range"),
                header(format!("bytes={}-{}", range.start, range.end - 1))?,
            );
        let part =
            self.send::<CopiedPart>(Method::PUT, to, request, copy_timeout(range.end - range.start)).await?;
        Ok(PartId { content_id: part.map_err(|code| unavailable(&code))?.etag })
    }

    /// The inner error is S3's own code, which a copy can also send with the status 200.
    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &Path,
        options: SignedUrlOptions,
        limit: Duration,
    ) -> Result<Result<T, String>> {
        let url = required(
            CALL_TIMEOUT,
            self.objects.signed_url_opts(method.clone(), path, Duration::from_secs(900), &options),
        )
        .await?;
        let request = self
            .http
            .request(method, url)
            .headers(options.signed_headers)
            .header("content-length", 0)
            .timeout(limit);
        let response = request.send().await.map_err(|error| store_error(&error.without_url()))?;
        let status = response.status();
        let document = response.text().await.map_err(|error| store_error(&error.without_url()))?;
        Ok(match (quick_xml::de::from_str::<Refusal>(&document), quick_xml::de::from_str(&document)) {
            (Ok(refusal), _) => Err(refusal.code),
            (_, Ok(answer)) if status.is_success() => Ok(answer),
            _ => Err(format!("an unreadable answer with the status {status}")),
        })
    }
}
