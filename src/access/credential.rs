//! The kinds of credential, and who holds one.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::grant::Grant;
use super::right::{Right, Rights};
use crate::error::{Code, Error, Result};
use crate::label;
use crate::tenants::Tenant;

#[derive(Debug, Clone)]
pub(super) enum Credential {
    Admin,
    Key(Tenant, Uuid),
    Token(Tenant, Claims),
    Link(Tenant, Claims),
}

/// How far a credential goes inside a tenant.
pub(super) enum Power<'a> {
    BackEnd,
    Only(&'a Claims),
}

impl Credential {
    pub fn power(&self) -> Power<'_> {
        match self {
            Self::Admin | Self::Key(..) => Power::BackEnd,
            Self::Token(_, claims) | Self::Link(_, claims) => Power::Only(claims),
        }
    }
}

/// What a token or a link says of itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Claims {
    pub tenant: Uuid,
    /// The tenant's key that made it, if the admin key did not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Uuid>,
    /// The tenant's epoch and the subject's, when it was made.
    pub epochs: (i64, i64),
    pub expires: i64,
    pub subject: String,
    pub scope: Vec<String>,
    pub can: Vec<Right>,
    /// Those beyond `scope` and `can`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<Grant>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<u64>,
    /// In a link: the one file that it may serve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Uuid>,
    /// In a link to a file by its id: the entry that had it, so that the link ends on a replace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<Uuid>,
    /// In a link: for how many seconds any cache may keep its answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visit: Option<Visit>,
}

impl Claims {
    pub fn scopes(&self) -> impl Iterator<Item = (&str, Rights)> {
        let first = self.scope.iter().map(|scope| (scope.as_str(), Rights::of(&self.can)));
        first.chain(self.grants.iter().flat_map(Grant::scopes))
    }

    pub fn all_grants(&self) -> Vec<Grant> {
        [&[Grant { scope: self.scope.clone(), can: self.can.clone() }], &self.grants[..]].concat()
    }
}

/// One person's use of a share.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Visit {
    pub id: Uuid,
    pub share: Uuid,
    /// How often the share's password had been changed.
    pub generation: u64,
    pub until: i64,
    /// These come from the share's row, at each request.
    #[serde(skip)]
    pub made_by: String,
    #[serde(skip)]
    pub makers_grants: Option<Vec<Grant>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Principal {
    pub(super) credential: Credential,
    /// The user for whom it acts.
    pub(super) subject: Option<String>,
}

/// Proof that the request carries the admin key.
#[derive(Debug)]
pub(crate) struct Admin(Option<String>);

/// The actor who has the admin key and names no subject.
pub(super) const ADMIN: &str = "admin";

impl Admin {
    /// For a command. Whoever can open the database needs no key.
    pub fn operator() -> Self {
        Self(None)
    }

    pub fn actor(&self) -> String {
        self.0.as_deref().unwrap_or(ADMIN).to_owned()
    }
}

impl Principal {
    pub fn admin(&self) -> Result<Admin> {
        match self.credential {
            Credential::Admin => Ok(Admin(self.subject.clone())),
            Credential::Key(..) | Credential::Token(..) | Credential::Link(..) => {
                Err(Code::Forbidden.because("This needs the admin key."))
            }
        }
    }

    pub fn require_key(&self) -> Result<()> {
        match self.credential.power() {
            Power::BackEnd => Ok(()),
            Power::Only(_) => Err(Code::Forbidden.because("This needs a key. A token cannot do it.")),
        }
    }

    /// For routes about a tenant itself, which must also work while it is being erased.
    pub fn require_key_for(&self, tenant: &str) -> Result<()> {
        self.own_tenant(tenant)?;
        self.require_key().and_then(|()| label::check("tenant", tenant))
    }

    /// Refuses any other than its own. `None` for the admin key, which may name any.
    pub(super) fn own_tenant(&self, name: &str) -> Result<Option<&Tenant>> {
        match &self.credential {
            Credential::Admin => Ok(None),
            Credential::Key(own, _) | Credential::Token(own, _) | Credential::Link(own, _) => {
                if own.name == name { Ok(Some(own)) } else { Err(Error::not_found()) }
            }
        }
    }
}
