//! Who is calling, and what they may do.
//!
//! A credential becomes a [`Principal`], a principal inside one tenant a [`Caller`], and a caller
//! with a right on one owner a [`Permit`]. None of them can be made outside this module.

// A new kind of credential has to be given its power, and must not fall into another's.
#![deny(clippy::wildcard_enum_match_arm)]

mod caller;
mod credential;
mod epochs;
mod grant;
pub(crate) mod keys;
pub(crate) mod limits;
mod links;
mod owner;
mod permit;
mod right;
mod seal;
pub(crate) mod shares;
mod signer;
pub(crate) mod tokens;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use uuid::Uuid;

pub(crate) use self::caller::{BackEnd, Caller, CallerView, Reach, drive_url, tenant_url};
use self::credential::Credential;
pub(crate) use self::credential::{Admin, Principal};
pub(crate) use self::grant::{Locate, Located, Part, Place};
pub(crate) use self::owner::Owner;
pub(crate) use self::permit::{InScope, MayChange, Permit};
pub(crate) use self::right::{Changes, Needs, Right, to};
use self::seal::Seal;
pub(crate) use self::signer::{Link, Signer};
use crate::db::{Db, Tx, meta, params};
use crate::error::{Code, Error, Result};
use crate::label;
use crate::tenants::{self, Tenant};

/// What a request means to do in a tenant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    Read,
    /// Every file that is served comes with links.
    ReadWithLinks,
    /// Creates the tenant if it is new.
    Write,
    Remove,
}

pub(crate) struct Access {
    db: Db,
    admin_key: blake3::Hash,
    seal: Seal,
    /// What stands before `/v1` in the URLs that answers hold.
    base_url: String,
    locate: Locate,
    passwords: shares::Passwords,
}

impl Access {
    pub async fn open(db: Db, admin_key: &str, base_url: String, locate: Locate) -> Result<Self> {
        let fresh = random_secret()?;
        let secret = db.write(move |tx| meta::get_or_insert(tx, "token_secret", &fresh)).await?;
        let seal = Seal(blake3::derive_key("attache tokens", secret.as_bytes()));
        Ok(Self {
            db,
            admin_key: blake3::hash(admin_key.as_bytes()),
            seal,
            base_url,
            locate,
            passwords: shares::Passwords::new(),
        })
    }

    /// `subject` is the user for whom a back end says it acts.
    pub async fn authenticate(&self, secret: &str, subject: Option<String>) -> Result<Principal> {
        // Hashes compare in constant time.
        let (credential, subject) = if blake3::hash(secret.as_bytes()) == self.admin_key {
            (Credential::Admin, subject)
        } else if secret.starts_with(keys::PREFIX) {
            let (key, tenant) = keys::verify(&self.db, secret).await?;
            (Credential::Key(tenant, key), subject)
        } else {
            let (claims, tenant) =
                self.verify_claims(self.open_token(secret).ok_or_else(unknown_credential)?).await?;
            if subject.is_some_and(|other| other != claims.subject) {
                return Err(
                    Code::Forbidden.because("A token acts for its own subject. Leave out Attache-Subject.")
                );
            }
            let subject = Some(claims.subject.clone());
            (Credential::Token(tenant, claims), subject)
        };
        subject.as_deref().map(|subject| label::check_id("subject", subject)).transpose()?;
        Ok(Principal { credential, subject })
    }

    pub async fn enter(&self, principal: Principal, name: &str, intent: Intent) -> Result<Caller> {
        let tenant = match principal.own_tenant(name)? {
            Some(own) => Some(own.clone()),
            None => Self::tenant_for_admin(&self.db, name, intent).await?,
        };
        let caller = Caller::new(principal, name, tenant, &self.base_url);
        Ok(if intent == Intent::ReadWithLinks {
            caller.with_links(self.signer(&caller, None).await?)
        } else {
            caller
        })
    }

    /// For a token or a link, which writes no row and yet needs its tenant.
    pub async fn use_tenant(&self, caller: &Caller) -> Result<()> {
        let tenant = caller.tenant();
        if caller.is_in_unused_tenant() {
            self.db.write(move |tx| tenants::write_in(tx, tenant)).await
        } else {
            Ok(())
        }
    }

    async fn tenant_for_admin(db: &Db, name: &str, intent: Intent) -> Result<Option<Tenant>> {
        label::check("tenant", name)?;
        let (to_find, to_create) = (name.to_owned(), name.to_owned());
        let mut tenant = db.lookup(move |tx| tenants::find(tx, &to_find)).await?;
        if tenant.is_none() && intent == Intent::Write {
            tenant = Some(db.write(move |tx| tenants::find_or_create(tx, &to_create)).await?);
        }
        match tenant {
            Some(Tenant { erasing_since: Some(_), .. })
                if matches!(intent, Intent::Read | Intent::ReadWithLinks) =>
            {
                Ok(None)
            }
            Some(Tenant { erasing_since: Some(_), .. }) => Err(tenants::being_erased()),
            tenant => Ok(tenant),
        }
    }
}

impl Caller {
    /// For a command. Whoever can open the database needs no key.
    pub async fn operator(db: &Db, tenant: &str, intent: Intent) -> Result<Self> {
        let principal = Principal { credential: Credential::Admin, subject: None };
        Ok(Self::new(principal, tenant, Access::tenant_for_admin(db, tenant, intent).await?, ""))
    }
}

/// A closed tenant's tokens end because it is closed.
pub(crate) fn end_keys(tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
    tx.submit("DELETE FROM tenant_keys WHERE tenant_id = ?1", params![tenant])
}

/// One batch of a closed tenant's rows. Returns how many.
pub(crate) fn forget_tenant(tx: &Tx<'_>, tenant: Uuid) -> Result<u64> {
    let subjects = tx.execute(
        "DELETE FROM subject_epochs WHERE tenant_id = ?1 AND subject IN (SELECT subject FROM subject_epochs WHERE tenant_id = ?1 LIMIT 500)",
        params![tenant],
    )?;
    Ok(subjects + shares::forget_tenant(tx, tenant)?)
}

pub(crate) fn random_bytes() -> Result<[u8; 32]> {
    Ok(ring::rand::generate(&ring::rand::SystemRandom::new()).map_err(Error::internal)?.expose())
}

pub(crate) fn random_secret() -> Result<String> {
    Ok(URL_SAFE_NO_PAD.encode(random_bytes()?))
}

fn unknown_credential() -> Error {
    Code::Unauthorized.because("The key, token or link is unknown or has been revoked.")
}
