//! Tokens: short-lived, scoped credentials for a browser. They are signed, not stored.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::caller::{BackEnd, Caller};
use super::credential::{Claims, Credential};
use super::right::Right;
use super::{Access, unknown_credential};
use crate::clock::Time;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::label;
use crate::tenants::{self, Tenant};

const PREFIX: &str = "att_";
const DEFAULT_TTL_SECONDS: u64 = 3600;
const MAX_TTL_SECONDS: u64 = 7 * 24 * 3600;
/// A token travels in a header, which proxies cut at 8 KiB.
const MAX_SCOPE_BYTES: usize = 4000;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewToken {
    /// The user who gets the token. Uploads and history name them.
    subject: String,
    /// Such as `records/job/42`, `records/job`, `records/job/42/fields/resume` or `areas/p1`.
    scope: Vec<String>,
    can: Vec<Right>,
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
        request.check()?;
        self.use_tenant(caller).await?;
        let NewToken { subject, scope, can, ttl_seconds, max_bytes } = request;
        let expires_at = self.db.now() + Duration::from_secs(ttl_seconds.unwrap_or(DEFAULT_TTL_SECONDS));
        let claims = Claims {
            expires: expires_at.0,
            scope,
            can,
            max_bytes,
            ..self.new_claims(caller, &subject).await?
        };
        Ok(Token { token: format!("{PREFIX}{}", self.seal.close(&claims, "")?), expires_at })
    }

    /// Claims in the present epochs that reach everything, and have no right and no time yet.
    pub(super) async fn new_claims(&self, caller: &Caller, subject: &str) -> Result<Claims> {
        let key = match caller.credential() {
            Credential::Admin => None,
            Credential::Key(_, id) => Some(*id),
            Credential::Token(_, claims) | Credential::Link(_, claims) => claims.key,
        };
        let (tenant, subject) = (caller.tenant(), subject.to_owned());
        let read = move |tx: &ReadTx<'_>| {
            // A tenant that is not there has nothing to sign for, and no claims in its name are accepted.
            let epochs = epochs(tx, tenant, &subject, key)?.map_or((-1, -1), |(_, epochs)| epochs);
            let scope = vec!["records".to_owned(), "areas".to_owned()];
            Ok(Claims {
                tenant,
                key,
                epochs,
                expires: 0,
                subject,
                scope,
                can: Vec::new(),
                max_bytes: None,
                file: None,
                entry: None,
            })
        };
        self.db.read(read).await
    }

    /// Ends every token and link issued so far, or those of one subject.
    pub async fn revoke_tokens(&self, caller: &BackEnd, subject: Option<String>) -> Result<()> {
        subject.as_deref().map(|subject| label::check_id("subject", subject)).transpose()?;
        let tenant = caller.tenant();
        let revoke = move |tx: &Tx<'_>| {
            match subject {
            None => tx.execute("UPDATE tenants SET token_epoch = token_epoch + 1 WHERE id = ?1", params![tenant]),
            Some(subject) => tx.execute(
                "INSERT INTO subject_epochs (tenant_id, subject, epoch) SELECT id, ?2, 1 FROM tenants WHERE id = ?1 AND erasing_since IS NULL
                 ON CONFLICT (tenant_id, subject) DO UPDATE SET epoch = subject_epochs.epoch + 1",
                params![tenant, subject],
            ),
        }
        };
        self.db.write(revoke).await.map(drop)
    }

    pub(super) async fn verify_token(&self, token: &str) -> Result<(Claims, Tenant)> {
        let claims = token.strip_prefix(PREFIX).and_then(|sealed| self.seal.open(sealed, ""));
        self.verify_claims(claims.ok_or_else(unknown_credential)?).await
    }

    pub(super) async fn verify_claims(&self, claims: Claims) -> Result<(Claims, Tenant)> {
        if Time(claims.expires) <= self.db.now() {
            return Err(Code::Unauthorized
                .because("The token or link has expired. Ask the application for a new one."));
        }
        self.db
            .lookup(move |tx| match epochs(tx, claims.tenant, &claims.subject, claims.key)? {
                Some((tenant, epochs)) if epochs == claims.epochs => Ok((claims.clone(), tenant)),
                _ => Err(unknown_credential()),
            })
            .await
    }
}

impl Caller {
    /// For a request that has waited: it refuses a credential that has ended meanwhile.
    pub fn confirm(&self, tx: &ReadTx<'_>) -> Result<()> {
        let stands = match self.credential() {
            Credential::Admin => true,
            Credential::Key(tenant, key) => epochs(tx, tenant.id, "", Some(*key))?.is_some(),
            Credential::Token(_, claims) | Credential::Link(_, claims) => {
                let present = epochs(tx, claims.tenant, &claims.subject, claims.key)?;
                Time(claims.expires) > tx.now && present.is_some_and(|(_, epochs)| epochs == claims.epochs)
            }
        };
        if stands { Ok(()) } else { Err(unknown_credential()) }
    }
}

/// `None` once the tenant is closed or the key is revoked.
fn epochs(
    tx: &ReadTx<'_>,
    tenant: Uuid,
    subject: &str,
    key: Option<Uuid>,
) -> Result<Option<(Tenant, (i64, i64))>> {
    let sql = format!(
        "SELECT {}, s.epoch, k.id FROM tenants t
         LEFT JOIN subject_epochs s ON s.tenant_id = t.id AND s.subject = ?2
         LEFT JOIN tenant_keys k ON k.id = ?3
         WHERE t.id = ?1 AND t.erasing_since IS NULL",
        tenants::COLUMNS
    );
    let row = tx.first::<(Tenant, Option<i64>, Option<Uuid>)>(&sql, params![tenant, subject, key])?;
    Ok(row.filter(|(_, _, living_key)| *living_key == key).map(|(tenant, epoch, _)| {
        let epochs = (tenant.token_epoch, epoch.unwrap_or(0));
        (tenant, epochs)
    }))
}

impl NewToken {
    fn check(&self) -> Result<()> {
        let refuse = |field, detail: String| Err(Code::InvalidValue.because(detail).at(field));
        label::check_id("subject", &self.subject)?;
        if self.can.is_empty() || self.can.len() > 16 {
            return refuse("can", "`can` lists one or more of read, write, delete and purge.".into());
        }
        if self.ttl_seconds.is_some_and(|ttl| !(1..=MAX_TTL_SECONDS).contains(&ttl)) {
            return refuse("ttl_seconds", format!("`ttl_seconds` is from 1 to {MAX_TTL_SECONDS}."));
        }
        if self.max_bytes == Some(0) {
            return refuse("max_bytes", "`max_bytes` is at least 1. Leave it out for no limit.".into());
        }
        if self.scope.iter().map(|scope| scope.len() + 3).sum::<usize>() > MAX_SCOPE_BYTES {
            return refuse(
                "scope",
                format!("`scope` is longer than {MAX_SCOPE_BYTES} bytes. Use a wider scope."),
            );
        }
        match self.scope.iter().find(|scope| !is_scope(scope)) {
            None => Ok(()),
            Some(scope) => refuse(
                "scope",
                format!(
                    "`{scope}` is not a scope. Write `records`, `records/TYPE`, `records/TYPE/ID`, \
                     `records/TYPE/ID/fields/FIELD`, `areas` or `areas/AREA`. There are no wildcards."
                ),
            ),
        }
    }
}

fn is_scope(scope: &str) -> bool {
    let segments: Vec<&str> = scope.split('/').collect();
    segments.iter().all(|segment| *segment != "*" && label::check("scope", segment).is_ok())
        && matches!(
            segments[..],
            ["records" | "areas"]
                | ["records" | "areas", _]
                | ["records", _, _]
                | ["records", _, _, "fields", _]
        )
}
