//! A principal inside one tenant: its scope and its rights there.

use std::ops::Deref;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::credential::{ADMIN, Credential, Power, Principal};
use super::owner::Owner;
use super::right::Right;
use super::signer::Signer;
use crate::clock::Time;
use crate::error::{Code, Error, Result};
use crate::label;
use crate::tenants::Tenant;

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

#[derive(Debug, Clone)]
struct Visit {
    principal: Principal,
    /// `None` if it does not exist or is being erased: then everything reads as empty.
    tenant: Option<Tenant>,
    name: String,
    url: String,
    signer: Option<Signer>,
}

/// A principal inside the tenant that the request names.
#[derive(Debug, Clone)]
pub(crate) struct Caller(Arc<Visit>);

impl Caller {
    pub(super) fn new(principal: Principal, name: &str, tenant: Option<Tenant>, base_url: &str) -> Self {
        Self(Arc::new(Visit {
            principal,
            tenant,
            name: name.to_owned(),
            url: tenant_url(base_url, name),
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
        let (scope, expires_at) = match self.power() {
            Power::BackEnd => (None, None),
            Power::Only(claims) => (Some(claims.scope.clone()), Some(Time(claims.expires))),
        };
        CallerView {
            subject: self.subject().map(str::to_owned),
            scope,
            can: rights.into_iter().filter(|right| self.can(*right)).collect(),
            max_bytes: self.max_bytes(),
            expires_at,
        }
    }

    pub fn tenant_name(&self) -> &str {
        &self.0.name
    }

    pub fn audits_downloads(&self) -> bool {
        self.0.tenant.as_ref().is_some_and(|tenant| tenant.audits_downloads)
    }

    pub fn tenant_url(&self) -> &str {
        &self.0.url
    }

    /// False only for a link to another file.
    pub fn reaches_file(&self, file: Uuid) -> bool {
        match self.power() {
            Power::BackEnd => true,
            Power::Only(claims) => claims.file.is_none_or(|only| only == file),
        }
    }

    /// For a tenant that is not there, an id that no row has.
    pub fn tenant(&self) -> Uuid {
        self.0.tenant.as_ref().map_or(Uuid::max(), |tenant| tenant.id)
    }

    pub(super) fn is_in_unused_tenant(&self) -> bool {
        self.0.tenant.as_ref().is_some_and(|tenant| tenant.unused)
    }

    pub fn subject(&self) -> Option<&str> {
        self.0.principal.subject.as_deref()
    }

    /// How a file's history and the events name this caller. A link goes by whoever made it.
    pub fn actor(&self) -> String {
        let key = match (self.subject(), self.credential()) {
            (Some(subject), _) => return subject.to_owned(),
            (None, Credential::Admin) => None,
            (None, Credential::Key(_, id)) => Some(*id),
            (None, Credential::Token(_, claims) | Credential::Link(_, claims)) => match &*claims.subject {
                "" => claims.key,
                subject => return subject.to_owned(),
            },
        };
        key.map_or_else(|| ADMIN.to_owned(), |id| format!("key {id}"))
    }

    /// The most that one file may weigh under this credential.
    pub fn max_bytes(&self) -> Option<u64> {
        match self.power() {
            Power::BackEnd => None,
            Power::Only(claims) => claims.max_bytes,
        }
    }

    pub fn url_of(&self, owner: &Owner) -> String {
        owner
            .segments()
            .into_iter()
            .fold(self.0.url.clone(), |url, segment| format!("{url}/{}", label::encode(segment)))
    }

    pub fn is_back_end(&self) -> bool {
        self.0.principal.require_key().is_ok()
    }

    pub fn back_end(&self) -> Result<BackEnd> {
        self.0.principal.require_key().map(|()| BackEnd(self.clone()))
    }

    pub fn can(&self, right: Right) -> bool {
        match self.power() {
            Power::BackEnd => true,
            Power::Only(claims) => claims.can.contains(&right),
        }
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
        let claims = match self.power() {
            Power::BackEnd => return Ok(Reach::All),
            Power::Only(claims) => claims,
        };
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

    /// The one holder that a token's whole scope lies in, if there is one.
    pub fn only_holder(&self) -> Option<String> {
        let Power::Only(claims) = self.power() else { return None };
        let holder_of =
            |scope: &String| Owner::parse(&scope.splitn(4, '/').take(3).collect::<Vec<_>>().join("/"));
        let owner = holder_of(claims.scope.first()?)?;
        claims.scope.iter().all(|scope| holder_of(scope).as_ref() == Some(&owner)).then(|| owner.holder())
    }

    pub(super) fn credential(&self) -> &Credential {
        &self.0.principal.credential
    }

    pub(super) fn power(&self) -> Power<'_> {
        self.credential().power()
    }
}

pub(crate) fn tenant_url(base_url: &str, name: &str) -> String {
    format!("{base_url}/v1/tenants/{}", label::encode(name))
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
