//! Revoking. A token, a link or a share names the epochs that it was made in, and ends when one moves on.

use uuid::Uuid;

use super::Access;
use super::caller::{BackEnd, Caller};
use super::credential::{Claims, Credential};
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;
use crate::label;
use crate::tenants::{self, Tenant};

impl Access {
    /// Ends every token, link and share issued so far, or those of one subject.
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

    /// Claims in the present epochs that reach everything, and have no right and no time yet.
    pub(super) async fn new_claims(&self, caller: &Caller, subject: &str) -> Result<Claims> {
        let key = match caller.credential() {
            Credential::Admin => None,
            Credential::Key(_, id) => Some(*id),
            Credential::Token(_, claims) | Credential::Link(_, claims) => claims.key,
        };
        let (tenant, subject) = (caller.tenant(), subject.to_owned());
        self.db.read(move |tx| new_claims(tx, tenant, subject, key)).await
    }
}

pub(super) fn new_claims(
    tx: &ReadTx<'_>,
    tenant: Uuid,
    subject: String,
    key: Option<Uuid>,
) -> Result<Claims> {
    // A tenant that is not there has nothing to sign for, and no claims in its name are accepted.
    let epochs = epochs(tx, tenant, &subject, key)?.map_or((-1, -1), |(_, epochs)| epochs);
    let scope = vec!["records".to_owned(), "areas".to_owned()];
    let (can, grants, max_bytes, file, entry, cache, visit) = Default::default();
    Ok(Claims {
        tenant,
        key,
        epochs,
        expires: 0,
        subject,
        scope,
        can,
        grants,
        max_bytes,
        file,
        entry,
        cache,
        visit,
    })
}

impl Claims {
    /// Their tenant, unless they have been revoked.
    pub(super) fn standing(&self, tx: &ReadTx<'_>) -> Result<Option<Tenant>> {
        let present = epochs(tx, self.tenant, &self.subject, self.key)?;
        Ok(present.filter(|(_, epochs)| *epochs == self.epochs).map(|(tenant, _)| tenant))
    }
}

/// `None` once the tenant is closed or the key is revoked.
pub(super) fn epochs(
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
