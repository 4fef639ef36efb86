//! Who is calling, and what they may do.
//!
//! A credential becomes a [`Principal`], a principal inside one tenant a [`Caller`], and a caller
//! with a right on one owner a [`Permit`]. None of them can be made outside this module.

pub(crate) mod keys;
pub(crate) mod links;
mod owner;
mod permit;
mod seal;
pub(crate) mod tokens;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use uuid::Uuid;

pub(crate) use self::owner::Owner;
pub(crate) use self::permit::{BackEnd, Caller, CallerView, Permit, Reach, Right};
use self::seal::Seal;
use self::tokens::Claims;
use crate::db::{Db, Tx, meta, params};
use crate::error::{Code, Error, Result};
use crate::label;
use crate::tenants::{self, Tenant};

#[derive(Debug, Clone)]
enum Credential {
    Admin,
    Key(Uuid),
    Token(Claims),
}

#[derive(Debug, Clone)]
pub(crate) struct Principal {
    credential: Credential,
    /// `None` for the admin key, which belongs to no tenant.
    tenant: Option<Tenant>,
    subject: Option<String>,
}

/// Proof that the request carries the admin key.
#[derive(Debug)]
pub(crate) struct Admin(());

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
}

impl Access {
    pub async fn open(db: Db, admin_key: &str, base_url: String) -> Result<Self> {
        let fresh = random_secret()?;
        let secret = db.write(move |tx| meta::get_or_insert(tx, "token_secret", &fresh)).await?;
        let seal = Seal(blake3::derive_key("attache tokens", secret.as_bytes()));
        Ok(Self { db, admin_key: blake3::hash(admin_key.as_bytes()), seal, base_url })
    }

    /// `subject` is the user for whom a back end says it acts.
    pub async fn authenticate(&self, secret: &str, subject: Option<String>) -> Result<Principal> {
        // Hashes compare in constant time.
        let (credential, tenant) = if blake3::hash(secret.as_bytes()) == self.admin_key {
            (Credential::Admin, None)
        } else if secret.starts_with(keys::PREFIX) {
            let (key, tenant) = keys::verify(&self.db, secret).await?;
            (Credential::Key(key), Some(tenant))
        } else {
            let (claims, tenant) = self.verify_token(secret).await?;
            (Credential::Token(claims), Some(tenant))
        };
        let subject = match (&credential, subject) {
            (Credential::Token(claims), Some(other)) if other != claims.subject => {
                return Err(
                    Code::Forbidden.because("A token acts for its own subject. Leave out Attache-Subject.")
                );
            }
            (Credential::Token(claims), _) => Some(claims.subject.clone()),
            (_, subject) => subject,
        };
        subject.as_deref().map(|subject| label::check_id("subject", subject)).transpose()?;
        Ok(Principal { credential, tenant, subject })
    }

    pub async fn enter(&self, principal: Principal, name: &str, intent: Intent) -> Result<Caller> {
        let tenant = match &principal.tenant {
            Some(own) if own.name == name => Some(own.clone()),
            Some(_) => return Err(Error::not_found()),
            None => Self::tenant_for_admin(&self.db, name, intent).await?,
        };
        let caller = Caller::new(principal, name, tenant, &self.base_url);
        Ok(if intent == Intent::ReadWithLinks {
            caller.with_links(self.signer(&caller, None).await?)
        } else {
            caller
        })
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
        let principal = Principal { credential: Credential::Admin, tenant: None, subject: None };
        Ok(Self::new(principal, tenant, Access::tenant_for_admin(db, tenant, intent).await?, ""))
    }
}

impl Principal {
    pub fn admin(&self) -> Result<Admin> {
        match self.credential {
            Credential::Admin => Ok(Admin(())),
            _ => Err(Code::Forbidden.because("This needs the admin key.")),
        }
    }

    pub fn require_key(&self) -> Result<()> {
        if matches!(self.credential, Credential::Token(_)) { Err(needs_a_key()) } else { Ok(()) }
    }

    /// For routes about a tenant itself, which must also work while it is being erased.
    pub fn require_key_for(&self, tenant: &str) -> Result<()> {
        if self.tenant.as_ref().is_some_and(|own| own.name != tenant) {
            return Err(Error::not_found());
        }
        self.require_key().and_then(|()| label::check("tenant", tenant))
    }
}

/// Ends every key of the tenant. Its tokens end because it is closed.
pub(crate) fn forget_tenant(tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
    tx.execute("DELETE FROM tenant_keys WHERE tenant_id = ?1", params![tenant])?;
    tx.execute("DELETE FROM subject_epochs WHERE tenant_id = ?1", params![tenant]).map(drop)
}

pub(crate) fn random_secret() -> Result<String> {
    let random =
        ring::rand::generate::<[u8; 32]>(&ring::rand::SystemRandom::new()).map_err(Error::internal)?;
    Ok(URL_SAFE_NO_PAD.encode(random.expose()))
}

fn needs_a_key() -> Error {
    Code::Forbidden.because("This needs a key. A token cannot do it.")
}

fn unknown_credential() -> Error {
    Code::Unauthorized.because("The key, token or link is unknown or has been revoked.")
}
