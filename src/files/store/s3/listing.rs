//! Listing objects, versions and unfinished uploads. `object_store` lists only the first, and gives up
//! at a key that is no path to it, such as a stranger's with a control character.

use object_store::path::Path;
use object_store::signer::SignedUrlOptions;
use percent_encoding::percent_decode_str;
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::client::Bucket;
use super::retry::{Answer, CALL_TIMEOUT};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    /// Tells a listing from any other document.
    #[serde(rename = "Name")]
    _bucket: String,
    encoding_type: Option<String>,
    next_continuation_token: Option<String>,
    #[serde(default)]
    is_truncated: bool,
    #[serde(default)]
    contents: Vec<Entry>,
    #[serde(default)]
    version: Vec<Entry>,
    #[serde(default)]
    delete_marker: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
    #[serde(default)]
    version_id: String,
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

/// XML cannot carry every character of a key, so we ask for this. Not every store obliges.
const ENCODED: (&str, &str) = ("encoding-type", "url");

impl Listing {
    fn key(&self, entry: &Entry) -> String {
        match self.encoding_type.as_deref() {
            Some("url") => percent_decode_str(&entry.key.replace('+', " ")).decode_utf8_lossy().into_owned(),
            _ => entry.key.clone(),
        }
    }
}

impl Bucket {
    /// A page of the keys under `prefix`, without it, and the token for the next page.
    pub async fn keys(
        &self,
        prefix: &Path,
        most: u16,
        token: Option<&str>,
    ) -> Answer<(Vec<String>, Option<String>)> {
        let (prefix, most) = (format!("{prefix}/"), most.to_string());
        let prefix = prefix.trim_start_matches('/');
        let mut query = vec![("list-type", "2"), ENCODED, ("max-keys", &most), ("prefix", prefix)];
        query.extend(token.map(|token| ("continuation-token", token)));
        let page: Listing = self.list(&query).await?;
        let keys = page.contents.iter().map(|entry| page.key(entry));
        let keys = keys.map(|key| key.strip_prefix(prefix).unwrap_or(&key).to_owned()).collect();
        Ok((keys, page.next_continuation_token.filter(|token| !token.is_empty())))
    }

    /// The ids of one key's versions, then of its delete markers, and whether there may be more.
    pub async fn versions(&self, path: &Path) -> Answer<(Vec<String>, bool)> {
        let page: Listing = self.list(&[("versions", ""), ENCODED, ("prefix", path.as_ref())]).await?;
        let own = page.version.iter().chain(&page.delete_marker).filter(|it| page.key(it) == path.as_ref());
        let ids: Vec<String> = own.map(|entry| entry.version_id.clone()).collect();
        let has_more = page.is_truncated && !ids.is_empty();
        Ok((ids, has_more))
    }

    /// The unfinished multipart uploads to one key, also those whose ids nobody kept.
    pub async fn unfinished_uploads(&self, path: &Path) -> Answer<Vec<String>> {
        let Uploads { uploads } = self.list(&[("uploads", ""), ("prefix", path.as_ref())]).await?;
        Ok(uploads.into_iter().filter(|it| it.key == path.as_ref()).map(|it| it.upload_id).collect())
    }

    async fn list<T: DeserializeOwned>(&self, query: &[(&str, &str)]) -> Answer<T> {
        let query = SignedUrlOptions::new().with_query(query.iter().copied());
        self.send(Method::GET, &Path::default(), query, CALL_TIMEOUT).await
    }
}
