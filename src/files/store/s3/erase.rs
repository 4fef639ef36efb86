//! Removing what a plain delete leaves behind: old versions, and unfinished uploads.

use std::sync::atomic::Ordering;

use object_store::path::Path;
use object_store::signer::SignedUrlOptions;
use reqwest::Method;
use serde::Deserialize;

use super::client::Bucket;
use super::retry::{Answer, CALL_TIMEOUT};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Versioning {
    status: Option<String>,
}

impl Bucket {
    /// Only for MinIO, whose deletes do not tell of their markers while versioning is suspended. So it may fail.
    pub async fn ask_about_versioning(&self) {
        let query = SignedUrlOptions::new().with_query([("versioning", "")]);
        if let Ok(Versioning { status: Some(status) }) =
            self.send(Method::GET, &Path::default(), query, CALL_TIMEOUT).await
        {
            self.has_versions.fetch_or(matches!(status.as_str(), "Enabled" | "Suspended"), Ordering::Relaxed);
        }
    }

    pub async fn erase(&self, path: &Path) -> Answer<()> {
        if !self.delete(path).await? {
            return Ok(());
        }
        match self.remove_versions(path).await {
            // If no version can be removed, an alarm says so. If only this one cannot, its file fails.
            Err(refusal) if refusal.is_refusal() && !self.removes_versions.load(Ordering::Relaxed) => {
                tracing::warn!(cause = refusal.cause, "the bucket keeps old versions of erased bytes");
                Ok(())
            }
            removed => removed,
        }
    }

    /// The delete markers go last, so that no version comes back into sight.
    pub async fn remove_versions(&self, path: &Path) -> Answer<()> {
        loop {
            let (versions, has_more) = self.versions(path).await?;
            for version in versions {
                self.delete_with(path, SignedUrlOptions::new().with_query([("versionId", version)])).await?;
            }
            if !has_more {
                return Ok(());
            }
        }
    }

    pub async fn abort_uploads(&self, path: &Path) -> Answer<()> {
        for upload in self.unfinished_uploads(path).await? {
            self.abort_upload(path, &upload).await?;
        }
        Ok(())
    }
}
