//! Signing one URL.

use percent_encoding::percent_decode_str;
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::credential::Claims;
use super::grant::overlap;
use super::seal::Seal;
use crate::clock::Time;
use crate::error::{Error, Result};

pub(super) const PARAMETER: &str = "link=";

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Link {
    pub url: String,
    pub expires_at: Time,
}

/// Makes links in one caller's name.
#[derive(Debug, Clone)]
pub(crate) struct Signer {
    pub(super) seal: Seal,
    pub(super) claims: Claims,
    pub(super) base_url: String,
}

impl Signer {
    pub(super) fn sign(&self, holder: &str, url: &str, file: Option<Uuid>) -> Result<Link> {
        let mut claims = Claims { file, ..self.claims.clone() };
        // Only what matters to this owner, which keeps the link short and tells its reader no more.
        claims.scope.retain(|scope| overlap(scope, holder));
        self.seal(claims, url)
    }

    pub(super) fn seal(&self, claims: Claims, url: &str) -> Result<Link> {
        let proof = self.seal.close(&claims, &canonical(url.strip_prefix(&self.base_url).unwrap_or(url))?)?;
        Ok(Link {
            url: format!("{url}{}{PARAMETER}{proof}", if url.contains('?') { '&' } else { '?' }),
            expires_at: Time(claims.expires),
        })
    }
}

/// The same for every spelling of one URL, since proxies may encode its characters differently.
pub(super) fn canonical(url: &str) -> Result<String> {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let segments: Vec<_> =
        path.split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
    serde_json::to_string(&(segments, form_urlencoded::parse(query.as_bytes()).collect::<Vec<_>>()))
        .map_err(Error::internal)
}
