//! A share as a drive's credential. A drive sends it with each request, and all who mount it are one visitor.

use super::secret::share_with;
use super::unavailable;
use super::visit::{count_visit, on_present_terms, subject_of};
use crate::access::credential::{Claims, Credential, Visit};
use crate::access::epochs::new_claims;
use crate::access::{Access, Principal};
use crate::clock::DAY;
use crate::db::ReadTx;
use crate::error::{Code, Result};

impl Access {
    pub fn is_share(&self, secret: &str) -> bool {
        share_with(&self.seal, secret).is_some()
    }

    pub async fn mount(&self, secret: &str, password: String) -> Result<Principal> {
        let (share, _) = self.awake_share(secret).await?;
        self.check_password(&share, Some(password)).await?;
        if share.terms.max_downloads.is_some() {
            return Err(Code::Forbidden.because(
                "A share with `max_downloads` cannot be a drive, which reads files that nobody has asked for. Open its page.",
            ));
        }
        let (id, now, day) = (share.id, self.db.now(), DAY.as_millis() as i64);
        if share.counts.visits == 0 || share.counts.last_used_at.is_none_or(|last| last + DAY < now) {
            self.db.write_unsynced(move |tx| count_visit(tx, id)).await?;
        }
        // The claims stay the same all day, since the limits on a token go by them.
        let (until, (made_by, makers_grants)) = ((now.0 / day + 2) * day, Default::default());
        let visit = Visit { id, share: id, generation: share.generation, until, made_by, makers_grants };
        let make = move |tx: &ReadTx<'_>| {
            let blank = new_claims(tx, share.tenant, subject_of(id), None)?;
            let (tenant, scope) =
                (blank.standing(tx)?.ok_or_else(unavailable)?, vec![share.place.to_string()]);
            let claims =
                on_present_terms(tx, Claims { expires: until, scope, visit: Some(visit.clone()), ..blank })?;
            Ok(Principal {
                subject: Some(claims.subject.clone()),
                credential: Credential::Token(tenant, claims),
            })
        };
        self.db.lookup(make).await
    }
}
