//! Links: one URL with its own proof, for `<img>`, `<video>` and `<a>`, which cannot send a header.
//!
//! A link is a read-only token that is good for that URL alone. So it passes the same ownership check
//! as any request, and ends when the file leaves its holder or the tokens are revoked.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::seal::Seal;
use super::tokens::Claims;
use super::{Access, Caller, Credential, Permit, Principal, Right, unknown_credential};
use crate::clock::{DAY, HOUR, Time};
use crate::error::{Code, Error, Result};

const PARAMETER: &str = "link=";

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Link {
    pub url: String,
    expires_at: Time,
}

/// Makes links in one caller's name.
#[derive(Debug, Clone)]
pub(crate) struct Signer {
    seal: Seal,
    claims: Claims,
    base_url: String,
}

impl Signer {
    /// `url` lies under the permit's owner. With `file`, the link serves no other content.
    pub fn sign(&self, permit: &Permit, url: &str, file: Option<Uuid>) -> Result<Link> {
        permit.require(Right::Read)?;
        let mut claims = Claims { file, ..self.claims.clone() };
        // Only what matters to this owner, which keeps the link short and tells its reader no more.
        let within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        claims.scope.retain(|scope| within(scope, permit.holder()) || within(permit.holder(), scope));
        let proof = self.seal.close(&claims, &canonical(url.strip_prefix(&self.base_url).unwrap_or(url))?)?;
        Ok(Link {
            url: format!("{url}{}{PARAMETER}{proof}", if url.contains('?') { '&' } else { '?' }),
            expires_at: Time(claims.expires),
        })
    }
}

impl Access {
    /// Without `ttl_seconds`, links last one to two hours and stay the same for one, so that they can be cached.
    pub async fn signer(&self, caller: &Caller, ttl_seconds: Option<u64>) -> Result<Signer> {
        let (now, hour) = (self.db.now(), HOUR.as_millis() as i64);
        let longest = if caller.is_back_end() { 7 * DAY } else { DAY }.as_secs();
        let expires = match ttl_seconds {
            None => Time((now.0 / hour + 2) * hour),
            Some(ttl) if (1..=longest).contains(&ttl) => now + Duration::from_secs(ttl),
            Some(_) => {
                return Err(Code::InvalidValue
                    .because(format!("`ttl_seconds` is from 1 to {longest}."))
                    .at("ttl_seconds"));
            }
        };
        let claims = match caller.credential() {
            Credential::Token(claims) => claims.clone(),
            _ => self.new_claims(caller, caller.subject().unwrap_or_default()).await?,
        };
        let claims = Claims { expires: expires.0, can: vec![Right::Read], max_bytes: None, ..claims };
        Ok(Signer { seal: self.seal.clone(), claims, base_url: self.base_url.clone() })
    }

    /// `None` if the URL is no link. The proof comes last, so nothing can be added after it.
    pub async fn authenticate_link(&self, path_and_query: &str) -> Result<Option<Principal>> {
        let Some((url, proof)) = path_and_query.rsplit_once(PARAMETER) else { return Ok(None) };
        let Some(url) = url.strip_suffix(['?', '&']).filter(|_| url.contains('?')) else { return Ok(None) };
        let claims = self.seal.open(proof, &canonical(url)?).ok_or_else(unknown_credential)?;
        let (claims, tenant) = self.verify_claims(claims).await?;
        Ok(Some(Principal { credential: Credential::Token(claims), tenant: Some(tenant), subject: None }))
    }
}

/// The same for every spelling of one URL, since proxies may encode its characters differently.
fn canonical(url: &str) -> Result<String> {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let segments: Vec<_> =
        path.split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
    serde_json::to_string(&(segments, form_urlencoded::parse(query.as_bytes()).collect::<Vec<_>>()))
        .map_err(Error::internal)
}
