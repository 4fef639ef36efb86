//! What the `AWS_*` variables say. Nothing here opens a connection.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use md5::{Digest, Md5};
use object_store::aws::AmazonS3Builder;

use crate::error::{Code, Error, Result};

/// The sources of credentials, in the order in which `object_store` looks. It passes over one that
/// lacks a variable, and after the last it asks the machine's metadata service.
const CREDENTIALS: [&[&str]; 4] = [
    &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
    &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
    &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
];
const ENCRYPTION: &str = "AWS_SERVER_SIDE_ENCRYPTION";
const CUSTOMER_KEY: &str = "AWS_SSE_CUSTOMER_KEY_BASE64";

pub(crate) struct S3Options {
    pub bucket: String,
    pub prefix: String,
    /// Whether the machine's metadata service may be asked for credentials.
    pub instance_credentials: bool,
    pub variables: Variables,
}

pub(crate) struct Variables(pub(super) AmazonS3Builder);

impl Variables {
    /// An empty variable counts as unset: that is what a compose file passes on for one that is.
    pub fn new<'a>(all: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let ours = all.into_iter().filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty());
        let known = ours.filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value)));
        Self(known.fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value)))
    }

    pub fn of_process() -> Self {
        let all: Vec<_> = std::env::vars_os().collect();
        Self::new(all.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str())))
    }

    fn get(&self, name: &str) -> Option<String> {
        self.0.get_config_value(&name.to_ascii_lowercase().parse().ok()?)
    }

    pub(super) fn endpoint(&self) -> Result<Option<String>> {
        match self.get("AWS_ENDPOINT_URL_S3").or(self.get("AWS_ENDPOINT_URL")) {
            Some(endpoint)
                if !url::Url::parse(&endpoint).is_ok_and(|url| url.scheme().starts_with("http")) =>
            {
                Err(wrong("The S3 endpoint is not a URL. Start AWS_ENDPOINT_URL with http:// or https://."))
            }
            endpoint => Ok(endpoint),
        }
    }

    pub(super) fn require_credentials(&self) -> Result<()> {
        let is_set = |name: &&&str| self.get(name).is_some();
        if CREDENTIALS.iter().any(|source| source.iter().all(|name| is_set(&name))) {
            return Ok(());
        }
        let half_set = CREDENTIALS.iter().find_map(|source| {
            let (set, unset) = (source.iter().find(is_set)?, source.iter().find(|name| !is_set(name))?);
            Some(format!("{set} is set, but {unset} is not. Set both"))
        });
        Err(wrong(format!(
            "S3 needs credentials. {}, or pass --s3-instance-credentials to ask the machine's metadata service.",
            half_set.as_deref().unwrap_or("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        )))
    }

    /// `object_store` would ignore a key of the wrong kind, and store the files without it.
    pub(super) fn require_keys_in_use(&self) -> Result<()> {
        let encryption = self.get(ENCRYPTION).unwrap_or_default();
        for (key, kind) in [("AWS_SSE_KMS_KEY_ID", "aws:kms"), (CUSTOMER_KEY, "sse-c")] {
            if self.get(key).is_some() && !encryption.starts_with(kind) {
                return Err(wrong(format!("{key} has no effect unless {ENCRYPTION} is {kind}.")));
            }
        }
        Ok(())
    }

    /// What the copy of a part must say of encryption: a customer's key, for the source and for the
    /// target. Every other kind is named once, when the upload is created.
    pub(super) fn part_copy_headers(&self) -> Result<Vec<(String, String)>> {
        let Some(key) = self.get(CUSTOMER_KEY) else { return Ok(Vec::new()) };
        let bytes = BASE64_STANDARD.decode(&key).ok().filter(|bytes| bytes.len() == 32);
        let bytes = bytes.ok_or_else(|| wrong(format!("{CUSTOMER_KEY} must be 32 bytes in Base64.")))?;
        let digest = BASE64_STANDARD.encode(Md5::digest(bytes));
        let headers = ["x-amz", "x-amz-copy-source"].map(|side| {
            [("algorithm", "AES256"), ("key", &key), ("key-md5", &digest)].map(|(name, value)| {
                (format!("{side}-server-side-encryption-customer-{name}"), value.to_owned())
            })
        });
        Ok(headers.concat())
    }
}

fn wrong(detail: impl Into<String>) -> Error {
    Code::Misconfigured.because(detail)
}

#[cfg(test)]
mod tests {
    use object_store::ClientOptions;
    use object_store::client::{
        HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService,
    };

    use super::*;

    /// In place of the network, so that nothing can be sent anywhere.
    #[derive(Debug)]
    struct Unplugged;

    impl HttpConnector for Unplugged {
        fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
            Ok(HttpClient::new(Self))
        }
    }

    #[async_trait::async_trait]
    impl HttpService for Unplugged {
        async fn call(&self, _: HttpRequest) -> Result<HttpResponse, HttpError> {
            unreachable!("only the configuration is looked at")
        }
    }

    #[test]
    fn no_mix_of_variables_that_is_accepted_leads_to_the_metadata_service() {
        let names = CREDENTIALS.concat();
        for mix in 0..3_usize.pow(names.len() as u32) {
            let value = |index| [None, Some(""), Some("x")][mix / 3_usize.pow(index) % 3];
            let set: Vec<_> =
                (0..).zip(&names).filter_map(|(index, name)| Some((*name, value(index)?))).collect();
            let variables = Variables::new(set.clone());
            let is_accepted = variables.require_credentials().is_ok();
            // Half a pair of keys is `object_store`'s own error.
            if let Ok(store) = variables.0.with_bucket_name("b").with_http_connector(Unplugged).build() {
                let would_ask = format!("{:?}", store.credentials()).contains("InstanceCredentialProvider");
                assert_eq!(is_accepted, !would_ask, "{set:?}");
            }
        }
    }

    #[test]
    fn the_missing_half_of_a_source_is_named() {
        for source in CREDENTIALS {
            let &[one, other] = source else { continue };
            for (set, unset) in [(one, other), (other, one)] {
                let refusal = Variables::new([(set, "x"), (unset, "")]).require_credentials().unwrap_err();
                assert!(refusal.detail.contains(&format!("{set} is set, but {unset} is not")), "{refusal}");
            }
        }
    }
}
