//! Links: one URL with its own proof, for `<img>`, `<video>` and `<a>`, which cannot send a header.
//!
//! A link is a read-only token that is good for that URL alone. So it passes the same ownership check
//! as any request, and ends when the file leaves its holder or the tokens are revoked.

use std::time::Duration;

use uuid::Uuid;

use super::Access;
use super::caller::{BackEnd, Caller};
use super::credential::{Claims, Credential, Principal};
use super::right::Right;
use super::signer::{Link, PARAMETER, Signer, canonical};
use crate::clock::{DAY, HOUR, Time};
use crate::error::{Code, Result};
use crate::events::LinkFacts;

const LONGEST_SECONDS: u64 = 7 * DAY.as_secs();

impl Access {
    /// Without `ttl_seconds`, links last one to two hours and stay the same for one, so that they can be cached.
    pub async fn signer(&self, caller: &Caller, ttl_seconds: Option<u64>) -> Result<Signer> {
        let (now, hour) = (self.db.now(), HOUR.as_millis() as i64);
        let longest = if caller.is_back_end() { LONGEST_SECONDS } else { DAY.as_secs() };
        let expires = match ttl_seconds {
            None => Time((now.0 / hour + 2) * hour),
            Some(ttl) if (1..=longest).contains(&ttl) => now + Duration::from_secs(ttl),
            Some(_) => {
                return Err(Code::InvalidValue
                    .because(format!("`ttl_seconds` is from 1 to {longest}."))
                    .at("ttl_seconds"));
            }
        };
        let claims = match caller.claims() {
            Some(claims) => claims.clone(),
            None => self.new_claims(caller, caller.subject().unwrap_or_default()).await?,
        };
        let readable = claims.scopes().filter(|(_, rights)| caller.is_back_end() || rights.has(Right::Read));
        let (scope, can) = (readable.map(|(scope, _)| scope.to_owned()).collect(), vec![Right::Read]);
        let claims = Claims { expires: expires.0, scope, can, grants: Vec::new(), max_bytes: None, ..claims };
        Ok(Signer { seal: self.seal.clone(), claims, base_url: self.base_url.clone() })
    }

    /// Its links may be kept by any cache. Only a key can say so, since that outlasts a revocation.
    pub async fn public_signer(
        &self,
        caller: &Caller,
        ttl_seconds: Option<u64>,
        cache: u64,
    ) -> Result<Signer> {
        caller.back_end().map_err(|error| error.at("cache_seconds"))?;
        if !(1..=LONGEST_SECONDS).contains(&cache) {
            return Err(Code::InvalidValue
                .because(format!("`cache_seconds` is from 1 to {LONGEST_SECONDS}."))
                .at("cache_seconds"));
        }
        let long_enough = Some(cache).filter(|&cache| cache > HOUR.as_secs());
        let mut signer = self.signer(caller, ttl_seconds.or(long_enough)).await?;
        signer.claims.cache = Some(cache);
        Ok(signer)
    }

    /// `None` if the URL is no link. The proof comes last, so nothing can be added after it.
    pub async fn authenticate_link(&self, path_and_query: &str) -> Result<Option<Principal>> {
        let Some((url, proof)) = path_and_query.rsplit_once(PARAMETER) else { return Ok(None) };
        let Some(url) = url.strip_suffix(['?', '&']).filter(|_| url.contains('?')) else { return Ok(None) };
        let claims = self.seal.open(proof, &canonical(url)?).ok_or_else(|| {
            Code::Unauthorized.because("The link is unknown, or was changed. It takes no added parameter.")
        })?;
        let (claims, tenant) = self.verify_claims(claims).await?;
        Ok(Some(Principal { credential: Credential::Link(tenant, claims), subject: None }))
    }
}

impl Signer {
    /// For a file by its id alone. `ending` is `content` or `thumbnail`, with any query.
    pub fn sign_file(&self, by: &BackEnd, file: Uuid, entry: Option<Uuid>, ending: &str) -> Result<Link> {
        let claims = Claims { file: Some(file), entry, scope: Vec::new(), ..self.claims.clone() };
        self.seal(claims, &format!("{}/files/{file}/{ending}", by.tenant_url()))
    }
}

impl Caller {
    /// What a download's event says of the link that it came through.
    pub fn link_facts(&self) -> Result<Option<LinkFacts>> {
        let Credential::Link(_, claims) = self.credential() else { return Ok(None) };
        let id = format!("{:.16}", blake3::hash(&serde_json::to_vec(claims)?).to_hex());
        Ok(Some(LinkFacts { id, made_by: self.actor(), expires_at: Time(claims.expires) }))
    }

    /// Whether it is a link to this file, made while the file was in this entry or in none.
    pub fn is_link_to(&self, file: Uuid, entry: Option<Uuid>) -> bool {
        matches!(self.credential(), Credential::Link(_, claims) if (claims.file, claims.entry) == (Some(file), entry))
    }

    /// Never past the link's own end.
    pub fn public_for(&self, now: Time) -> Option<u64> {
        let claims = self.claims()?;
        Some(claims.cache?.min((claims.expires - now.0).max(0).unsigned_abs() / 1000))
    }

    pub fn is_link(&self) -> bool {
        matches!(self.credential(), Credential::Link(..))
    }
}
