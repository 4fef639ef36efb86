//! Tokens: short-lived, scoped credentials for a browser. They are signed, not stored.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::caller::{BackEnd, Caller};
use super::credential::{Claims, Credential};
use super::epochs::epochs;
use super::grant::{Grant, Place, check_scope};
use super::right::Right;
use super::{Access, shares, unknown_credential};
use crate::clock::Time;
use crate::db::ReadTx;
use crate::error::{Code, Result};
use crate::label;
use crate::tenants::Tenant;

const PREFIX: &str = "att_";
const DEFAULT_TTL_SECONDS: u64 = 3600;
const MAX_TTL_SECONDS: u64 = 7 * 24 * 3600;
/// A token travels in a header, which proxies cut at 8 KiB.
const MAX_SCOPE_BYTES: usize = 4000;
/// What a grant takes in a token beside its scopes.
const GRANT_BYTES: usize = 160;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewToken {
    /// The user who gets the token. Uploads and history name them.
    subject: String,
    /// Such as `records/job/42`, `records/job`, `records/job/42/fields/resume`, `areas/p1` or
    /// `areas/p1/entries/{id}`. With `can`, it is one grant.
    scope: Option<Vec<String>>,
    can: Option<Vec<Right>>,
    /// For different rights in different places.
    #[serde(default)]
    grants: Vec<Grant>,
    /// By default one hour, at most seven days.
    ttl_seconds: Option<u64>,
    /// The most that one file may weigh.
    max_bytes: Option<u64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Token {
    token: String,
    expires_at: Time,
}

impl Access {
    pub async fn issue_token(&self, caller: &BackEnd, request: NewToken) -> Result<Token> {
        let mut grants = request.check()?;
        self.require_entries(caller, &grants).await?;
        self.use_tenant(caller).await?;
        let NewToken { subject, ttl_seconds, max_bytes, .. } = request;
        let expires_at = self.db.now() + Duration::from_secs(ttl_seconds.unwrap_or(DEFAULT_TTL_SECONDS));
        let (Grant { scope, can }, blank) = (grants.remove(0), self.new_claims(caller, &subject).await?);
        let token =
            self.seal_token(&Claims { expires: expires_at.0, scope, can, grants, max_bytes, ..blank })?;
        Ok(Token { token, expires_at })
    }

    async fn require_entries(&self, caller: &Caller, grants: &[Grant]) -> Result<()> {
        let places = grants.iter().flat_map(|grant| &grant.scope).filter_map(|scope| Place::parse(scope));
        let entries: Vec<Place> = places.filter(|place| place.entry().is_some()).collect();
        if entries.is_empty() {
            return Ok(());
        }
        let (tenant, locate) = (caller.tenant(), self.locate);
        let find = move |tx: &ReadTx<'_>| {
            entries.iter().try_for_each(|place| {
                place.locate(tx, tenant, locate)?.map(drop).ok_or_else(|| place.names_nothing())
            })
        };
        self.db.read(find).await
    }

    pub(super) fn seal_token(&self, claims: &Claims) -> Result<String> {
        Ok(format!("{PREFIX}{}", self.seal.close(claims, "")?))
    }

    /// It checks the signature alone.
    pub(super) fn open_token(&self, token: &str) -> Option<Claims> {
        self.seal.open(token.strip_prefix(PREFIX)?, "")
    }

    pub(super) async fn verify_claims(&self, claims: Claims) -> Result<(Claims, Tenant)> {
        if Time(claims.expires) <= self.db.now() {
            return Err(Code::Unauthorized
                .because("The token or link has expired. Ask the application for a new one."));
        }
        let verify = move |tx: &ReadTx<'_>| {
            let tenant = claims.standing(tx)?.ok_or_else(unknown_credential)?;
            Ok((shares::on_present_terms(tx, claims.clone())?, tenant))
        };
        self.db.lookup(verify).await
    }
}

impl Caller {
    /// For a request that has waited: it refuses a credential that has ended meanwhile.
    pub fn confirm(&self, tx: &ReadTx<'_>) -> Result<()> {
        let stands = match self.credential() {
            Credential::Admin => true,
            Credential::Key(tenant, key) => epochs(tx, tenant.id, "", Some(*key))?.is_some(),
            Credential::Token(_, claims) | Credential::Link(_, claims) => {
                Time(claims.expires) > tx.now && claims.standing(tx)?.is_some()
            }
        };
        if stands { Ok(()) } else { Err(unknown_credential()) }
    }
}

impl NewToken {
    /// Returns its grants, of which there is at least one.
    fn check(&self) -> Result<Vec<Grant>> {
        let refuse = |field, detail: String| Err(Code::InvalidValue.because(detail).at(field));
        let mut grants = match (self.scope.clone(), self.can.clone()) {
            (Some(scope), Some(can)) => [&[Grant { scope, can }], &self.grants[..]].concat(),
            (None, None) if !self.grants.is_empty() => self.grants.clone(),
            _ => return Err(Code::Malformed.because("Give both `scope` and `can`, or else `grants`.")),
        };
        label::check_id("subject", &self.subject)?;
        if grants.iter().any(|grant| !(1..=16).contains(&grant.can.len())) {
            return refuse(
                "can",
                "`can` lists one or more of read, add, write, delete, purge and share.".into(),
            );
        }
        if self.ttl_seconds.is_some_and(|ttl| !(1..=MAX_TTL_SECONDS).contains(&ttl)) {
            return refuse("ttl_seconds", format!("`ttl_seconds` is from 1 to {MAX_TTL_SECONDS}."));
        }
        if self.max_bytes == Some(0) {
            return refuse("max_bytes", "`max_bytes` is at least 1. Leave it out for no limit.".into());
        }
        let scopes: usize = grants.iter().flat_map(|grant| &grant.scope).map(|scope| scope.len() + 3).sum();
        if scopes + GRANT_BYTES * (grants.len() - 1) > MAX_SCOPE_BYTES {
            let counting = if grants.len() > 1 {
                format!(", with {GRANT_BYTES} for each further grant")
            } else {
                String::new()
            };
            return refuse(
                "scope",
                format!("`scope` is longer than {MAX_SCOPE_BYTES} bytes{counting}. Use a wider scope."),
            );
        }
        for scope in grants.iter_mut().flat_map(|grant| &mut grant.scope) {
            *scope = check_scope(scope)?;
        }
        Ok(grants)
    }
}
