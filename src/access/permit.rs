//! The ownership check: tenant, then scope, then right.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::links::Signer;
use super::{Credential, Owner, Principal, needs_a_key, tokens::Claims};
use crate::clock::Time;
use crate::error::{Code, Error, Result};
use crate::label;
use crate::tenants::Tenant;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Right {
    /// Listing, downloading, links, looking in the bin.
    Read,
    /// Adding, renaming, moving, replacing, restoring; staging uploads, whatever the scope.
    Write,
    /// Detaching, clearing a field, binning.
    Delete,
    /// Emptying the bin.
    Purge,
}

/// How much of what lies under a path a caller may see.
#[derive(Debug, Clone)]
pub(crate) enum Reach {
    All,
    /// Only these next segments, sorted.
    Only(Vec<String>),
}

impl Reach {
    pub fn covers(&self, segment: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(segments) => segments.iter().any(|known| known == segment),
        }
    }
}

#[derive(Debug, Clone)]
struct Visit {
    principal: Principal,
    /// `None` if it does not exist or is being erased: then everything reads as empty.
    tenant: Option<Tenant>,
    url: String,
    signer: Option<Signer>,
}

/// What a credential allows, so that a page can offer that and no more.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Caller)]
pub(crate) struct CallerView {
    subject: Option<String>,
    /// Null for a key, which reaches the whole tenant.
    scope: Option<Vec<String>>,
    can: Vec<Right>,
    max_bytes: Option<u64>,
    expires_at: Option<Time>,
}

/// A principal inside the tenant that the request names.
#[derive(Debug, Clone)]
pub(crate) struct Caller(Arc<Visit>);

impl Caller {
    pub(super) fn new(principal: Principal, name: &str, tenant: Option<Tenant>, base_url: &str) -> Self {
        Self(Arc::new(Visit {
            principal,
            tenant,
            url: format!("{base_url}/v1/tenants/{}", label::encode(name)),
            signer: None,
        }))
    }

    pub(super) fn with_links(&self, signer: Signer) -> Self {
        Self(Arc::new(Visit { signer: Some(signer), ..Visit::clone(&self.0) }))
    }

    /// There if the request asked for links.
    pub fn signer(&self) -> Option<&Signer> {
        self.0.signer.as_ref()
    }

    pub fn view(&self) -> CallerView {
        let rights = [Right::Read, Right::Write, Right::Delete, Right::Purge];
        CallerView {
            subject: self.subject().map(str::to_owned),
            scope: self.claims().map(|claims| claims.scope.clone()),
            can: rights.into_iter().filter(|right| self.can(*right)).collect(),
            max_bytes: self.max_bytes(),
            expires_at: self.claims().map(|claims| Time(claims.expires)),
        }
    }

    pub fn tenant_url(&self) -> &str {
        &self.0.url
    }

    /// False only for a link to another file.
    pub fn reaches_file(&self, file: Uuid) -> bool {
        self.claims().and_then(|claims| claims.file).is_none_or(|only| only == file)
    }

    /// For a tenant that is not there, an id that no row has.
    pub fn tenant(&self) -> Uuid {
        self.0.tenant.as_ref().map_or(Uuid::max(), |tenant| tenant.id)
    }

    pub fn subject(&self) -> Option<&str> {
        self.0.principal.subject.as_deref()
    }

    /// How a file's history names this caller.
    pub fn actor(&self) -> String {
        match (self.subject(), &self.0.principal.credential) {
            (Some(subject), _) => subject.to_owned(),
            (None, Credential::Key(id)) => format!("key {id}"),
            (None, _) => "admin".to_owned(),
        }
    }

    /// The most that one file may weigh under this credential.
    pub fn max_bytes(&self) -> Option<u64> {
        self.claims().and_then(|claims| claims.max_bytes)
    }

    pub fn url_of(&self, owner: &Owner) -> String {
        owner
            .segments()
            .into_iter()
            .fold(self.0.url.clone(), |url, segment| format!("{url}/{}", label::encode(segment)))
    }

    pub fn is_back_end(&self) -> bool {
        self.claims().is_none()
    }

    pub fn back_end(&self) -> Result<BackEnd> {
        if self.is_back_end() { Ok(BackEnd(self.clone())) } else { Err(needs_a_key()) }
    }

    pub fn can(&self, right: Right) -> bool {
        self.claims().is_none_or(|claims| claims.can.contains(&right))
    }

    pub fn require(&self, right: Right) -> Result<()> {
        if self.can(right) {
            return Ok(());
        }
        Err(Code::Forbidden
            .because(format!("This needs a token that can {}.", serde_json::to_string(&right)?)))
    }

    /// Scopes match whole segments. With nothing in reach, the answer is 404.
    pub fn reach(&self, path: &[&str]) -> Result<Reach> {
        let Some(claims) = self.claims() else { return Ok(Reach::All) };
        let mut next = Vec::new();
        for scope in &claims.scope {
            let segments: Vec<&str> = scope.split('/').collect();
            if path.starts_with(&segments) {
                return Ok(Reach::All);
            }
            next.extend(
                segments.strip_prefix(path).and_then(<[_]>::first).map(|segment| segment.to_string()),
            );
        }
        next.sort();
        next.dedup();
        if next.is_empty() { Err(Error::not_found()) } else { Ok(Reach::Only(next)) }
    }

    pub fn permit(&self, owner: Owner, right: Right) -> Result<Permit> {
        let fields = self.reach(&[owner.segments().as_slice(), &["fields"]].concat())?;
        self.require(right)?;
        Ok(Permit { caller: self.clone(), holder: owner.holder(), owner, fields })
    }

    pub(super) fn credential(&self) -> &Credential {
        &self.0.principal.credential
    }

    fn claims(&self) -> Option<&Claims> {
        if let Credential::Token(claims) = self.credential() { Some(claims) } else { None }
    }
}

/// A caller with the admin key or the tenant's own key.
#[derive(Debug, Clone)]
pub(crate) struct BackEnd(Caller);

impl Deref for BackEnd {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.0
    }
}

/// Proof that a caller has a right on one owner, or on some of its fields.
#[derive(Debug, Clone)]
pub(crate) struct Permit {
    caller: Caller,
    owner: Owner,
    holder: String,
    fields: Reach,
}

impl Permit {
    pub fn holder(&self) -> &str {
        &self.holder
    }

    pub fn url(&self) -> String {
        self.caller.url_of(&self.owner)
    }

    pub fn covers_field(&self, field: &str) -> bool {
        self.fields.covers(field)
    }

    pub fn covers_whole(&self) -> bool {
        matches!(self.fields, Reach::All)
    }

    pub fn require_field(&self, field: &str) -> Result<()> {
        self.covers_field(field).then_some(()).ok_or_else(Error::not_found)
    }

    pub fn require_whole(&self) -> Result<()> {
        self.covers_whole().then_some(()).ok_or_else(Error::not_found)
    }

    /// The same permit for fewer fields.
    pub fn narrowed_to(&self, fields: impl Iterator<Item = String>) -> Self {
        Self {
            fields: Reach::Only(fields.filter(|field| self.covers_field(field)).collect()),
            ..self.clone()
        }
    }
}

impl Deref for Permit {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}
