//! Finding out what is wrong with a bucket, in an operator's words.

use std::sync::atomic::Ordering;

use object_store::path::Path;

use super::client::Bucket;
use super::retry::{Answer, Failure};
use crate::error::{Code, Result};

impl Bucket {
    /// One listing tells a wrong endpoint, region, bucket and credential apart.
    pub async fn diagnose(&self, prefix: &Path) -> Result<()> {
        let Err(Failure { status, cause }) = self.keys(prefix, 1, None).await else { return Ok(()) };
        let fault = match cause.as_str() {
            _ if status.is_none() => {
                format!("the endpoint cannot be reached: {cause}. Check AWS_ENDPOINT_URL")
            }
            "NoSuchBucket" | "InvalidBucketName" => {
                format!("there is no bucket `{}`. Create it first", self.name)
            }
            "InvalidAccessKeyId"
            | "SignatureDoesNotMatch"
            | "ExpiredToken"
            | "InvalidToken"
            | "AccessDenied" => format!(
                "it refuses the credentials ({cause}). Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and their policy"
            ),
            "PermanentRedirect"
            | "AuthorizationQueryParametersError"
            | "AuthorizationHeaderMalformed"
            | "InvalidRegion" => {
                format!("the bucket is in another region ({cause}). Check AWS_REGION")
            }
            _ => format!("the endpoint does not answer as S3 does ({cause}). Check AWS_ENDPOINT_URL"),
        };
        Err(Code::Misconfigured.because(format!("Cannot use the S3 store: {fault}.")))
    }

    /// Tries every permission on `scrap`, and gives a sentence for each that is lacking.
    pub async fn inspect(&self, scrap: &Path) -> Answer<Vec<String>> {
        let mut faults = Faults::default();
        faults.note("s3:PutObject", self.put(scrap, ".").await)?;
        faults.note("s3:GetObject", self.read_small(scrap).await)?;
        let listed = faults.note("s3:ListBucketMultipartUploads", self.unfinished_uploads(scrap).await)?;
        let mut uploads = listed.unwrap_or_default();
        // One that could not be aborted last time serves again.
        if uploads.is_empty() {
            uploads.extend(faults.note("s3:PutObject", self.start_upload(scrap).await)?);
        }
        for upload in uploads {
            faults.note("s3:AbortMultipartUpload", self.abort_upload(scrap, &upload).await)?;
        }
        let keeps_versions = faults.note("s3:DeleteObject", self.delete(scrap).await)? == Some(true);
        let removal = if keeps_versions { self.remove_versions(scrap).await } else { Ok(()) };
        let removes_versions = keeps_versions && removal.is_ok();
        match removal {
            Err(refusal) if refusal.is_refusal() => faults.0.push(format!(
                "The bucket has versioning and keeps the bytes of erased files ({}). Allow \
                 s3:ListBucketVersions and s3:DeleteObjectVersion, and use no Object Lock.",
                refusal.cause
            )),
            removal => removal?,
        }
        self.removes_versions.store(removes_versions, Ordering::Relaxed);
        Ok(faults.0)
    }
}

#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    /// An outage says nothing of permissions, and stays an error.
    fn note<T>(&mut self, permission: &str, answer: Answer<T>) -> Answer<Option<T>> {
        match answer {
            Err(refusal) if refusal.is_denied() || refusal.is_unsupported() => {
                if !self.0.iter().any(|fault| fault.contains(permission)) {
                    self.0.push(format!("The bucket refuses {permission} ({}).", refusal.cause));
                }
                Ok(None)
            }
            answer => answer.map(Some),
        }
    }
}
