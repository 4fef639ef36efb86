//! A principal inside one tenant: its scope and its rights there.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::credential::{ADMIN, Claims, Credential, Power, Principal, Visit};
use super::grant::{Grant, Place, overlap};
use super::owner::Owner;
use super::right::{Right, Rights};
use super::signer::Signer;
use crate::clock::Time;
use crate::db::Tx;
use crate::error::{Code, Result};
use crate::events::ShareFacts;
use crate::label;
use crate::tenants::{self, Tenant};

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
    /// What it can do in some part of `scope`.
    can: Vec<Right>,
    /// Where it can do what. Null for a key.
    grants: Option<Vec<Grant>>,
    /// The share that the token is a visit to.
    share: Option<Uuid>,
    max_bytes: Option<u64>,
    expires_at: Option<Time>,
}

#[derive(Debug, Clone)]
struct Inside {
    principal: Principal,
    /// `None` if it does not exist or is being erased: then everything reads as empty.
    tenant: Option<Tenant>,
    name: String,
    url: String,
    signer: Option<Signer>,
}

/// A principal inside the tenant that the request names.
#[derive(Debug, Clone)]
pub(crate) struct Caller(Arc<Inside>);

impl Caller {
    pub(super) fn new(principal: Principal, name: &str, tenant: Option<Tenant>, base_url: &str) -> Self {
        Self(Arc::new(Inside {
            principal,
            tenant,
            name: name.to_owned(),
            url: tenant_url(base_url, name),
            signer: None,
        }))
    }

    pub(super) fn with_links(&self, signer: Signer) -> Self {
        Self(Arc::new(Inside { signer: Some(signer), ..Inside::clone(&self.0) }))
    }

    /// There if the request asked for links.
    pub fn signer(&self) -> Option<&Signer> {
        self.0.signer.as_ref()
    }

    pub fn view(&self) -> CallerView {
        let grants = self.claims().map(Claims::all_grants);
        let is_listed = |right: &Right| match &grants {
            Some(grants) => grants.iter().any(|grant| grant.can.contains(right)),
            // As programs know it. A key needs no right for the others.
            None => !matches!(right, Right::Add | Right::Share),
        };
        CallerView {
            subject: self.subject().map(str::to_owned),
            scope: self.claims().map(|claims| claims.scopes().map(|(scope, _)| scope.to_owned()).collect()),
            can: Right::ALL.into_iter().filter(is_listed).collect(),
            share: self.visit().map(|visit| visit.share),
            max_bytes: self.max_bytes(),
            expires_at: self.claims().map(|claims| Time(claims.expires)),
            grants,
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
        self.claims().and_then(|claims| claims.file).is_none_or(|only| only == file)
    }

    /// For a tenant that is not there, an id that no row has.
    pub fn tenant(&self) -> Uuid {
        self.0.tenant.as_ref().map_or(Uuid::max(), |tenant| tenant.id)
    }

    /// `tenants::write_in`, with what is known of its tenant.
    pub fn write_in(&self, tx: &Tx<'_>) -> Result<()> {
        if self.is_in_unused_tenant() {
            tenants::write_in(tx, self.tenant())
        } else {
            tenants::write_again_in(tx, self.tenant())
        }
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

    /// Equal for two requests with the same credential, for the same subject.
    pub fn fingerprint(&self) -> Result<[u8; 32]> {
        let key = if let Credential::Key(_, id) = self.credential() { Some(id) } else { None };
        // A mounted share gets new claims each day.
        let claims = self.claims().filter(|claims| claims.visit.is_none());
        Ok(blake3::hash(&serde_json::to_vec(&(key, claims, self.subject()))?).into())
    }

    /// The most that one file may weigh under this credential.
    pub fn max_bytes(&self) -> Option<u64> {
        self.claims()?.max_bytes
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

    pub fn is_admin(&self) -> bool {
        self.0.principal.admin().is_ok()
    }

    pub fn back_end(&self) -> Result<BackEnd> {
        self.0.principal.require_key().map(|()| BackEnd(self.clone()))
    }

    /// For what belongs to no owner. Otherwise, ask a permit about the place.
    pub fn require_somewhere(&self, right: Right) -> Result<()> {
        let of = |claims: &Claims| {
            claims.grants.iter().fold(Rights::of(&claims.can), |all, grant| all.or(Rights::of(&grant.can)))
        };
        self.claims().map_or(Rights::ALL, of).require(right)
    }

    /// `what` is beyond every share, whatever its rights.
    pub fn refuse_visitor(&self, what: &str) -> Result<()> {
        self.visit()
            .map_or(Ok(()), |_| Err(Code::Forbidden.because(format!("A share does not reach {what}."))))
    }

    /// What an event says of the share that it came through.
    pub fn share_facts(&self) -> Option<ShareFacts> {
        let (visit, scope) = (self.visit()?, self.claims()?.scope.first()?.clone());
        Some(ShareFacts { id: visit.share, scope, made_by: visit.made_by.clone() })
    }

    /// Equal for two tokens that may do the same within `holder`. `None` for a key.
    pub fn powers(&self, holder: &str) -> Result<Option<String>> {
        let Some(claims) = self.claims() else { return Ok(None) };
        let near = claims.scopes().filter(|(scope, _)| overlap(scope, holder));
        Ok(Some(blake3::hash(&serde_json::to_vec(&BTreeSet::from_iter(near))?).to_string()))
    }

    /// What it may read under `path`. With nothing in its scope there, the answer is 404.
    pub fn readable_under(&self, path: &[&str]) -> Result<Reach> {
        let Some(claims) = self.claims() else { return Ok(Reach::All) };
        let (mut next, mut somewhere) = (Vec::new(), Rights::default());
        for (scope, rights) in claims.scopes() {
            let segments: Vec<&str> = scope.split('/').collect();
            let beneath = segments.strip_prefix(path).and_then(<[_]>::first);
            match (beneath, rights.has(Right::Read)) {
                (None, _) if !path.starts_with(&segments) => continue,
                (None, true) => return Ok(Reach::All),
                (Some(segment), true) => next.push((*segment).to_owned()),
                (_, false) => {}
            }
            somewhere = somewhere.or(rights);
        }
        next.sort();
        next.dedup();
        somewhere.require(Right::Read).map(|()| Reach::Only(next))
    }

    /// The one holder that a token's whole scope lies in, if there is one.
    pub fn only_holder(&self) -> Option<String> {
        let mut owners =
            self.claims()?.scopes().map(|(scope, _)| Place::parse(scope).map(|place| place.owner));
        let first = owners.next()??;
        owners.all(|owner| owner.as_ref() == Some(&first)).then(|| first.holder())
    }

    /// `None` for a key.
    pub(super) fn claims(&self) -> Option<&Claims> {
        match self.credential().power() {
            Power::BackEnd => None,
            Power::Only(claims) => Some(claims),
        }
    }

    pub(super) fn visit(&self) -> Option<&Visit> {
        self.claims()?.visit.as_ref()
    }

    pub(super) fn credential(&self) -> &Credential {
        &self.0.principal.credential
    }
}

pub(crate) fn tenant_url(base_url: &str, name: &str) -> String {
    format!("{base_url}/v1/tenants/{}", label::encode(name))
}

pub(crate) fn drive_url(base_url: &str, tenant: &str, area: &str) -> String {
    format!("{base_url}/dav/{}/{}/", label::encode(tenant), label::encode(area))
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
