//! A visit: from the secret and the password to a token, and what that token may do at each request.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::password::{allow_guess, count_wrong_guess};
use super::secret::share_with;
use super::share::{Share, State};
use super::{UNAVAILABLE, unavailable};
use crate::access::Access;
use crate::access::credential::{Claims, Visit};
use crate::access::epochs::new_claims;
use crate::access::right::Right;
use crate::clock::{DAY, MINUTE, Time};
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::turns::Whose;

const TOKEN_LIFE: Duration = MINUTE.saturating_mul(15);
/// How long its token can be renewed.
const VISIT_LIFE: Duration = DAY;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = SharePassword)]
pub(crate) struct Knock {
    password: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = ShareToken)]
pub(crate) struct VisitToken {
    token: String,
    expires_at: Time,
    /// What the token's requests name.
    tenant: String,
    scope: String,
    can: Vec<Right>,
}

impl Access {
    /// For the page. It changes nothing, since mail scanners open links.
    pub async fn require_share(&self, secret: &str) -> Result<()> {
        // A visit that has used it up may come back to finish.
        self.awake_share(secret).await.map(drop)
    }

    /// With the `earlier` token of a visit that still stands, expired or not, that visit goes on.
    pub async fn visit(&self, secret: &str, knock: Knock, earlier: Option<&str>) -> Result<VisitToken> {
        let (share, state) = self.awake_share(secret).await?;
        let visit = match self.standing_visit(&share, earlier).await? {
            Some(visit) => visit,
            None if state == State::UsedUp => return Err(unavailable()),
            None => {
                self.check_password(&share, knock.password).await?;
                let (id, until, (made_by, makers_grants)) =
                    (self.db.new_id(), (self.db.now() + VISIT_LIFE).0, Default::default());
                self.db.write_unsynced(move |tx| count_visit(tx, share.id)).await?;
                Visit { id, share: share.id, generation: share.generation, until, made_by, makers_grants }
            }
        };
        let (scope, can) = (share.place.to_string(), share.terms.can);
        let expires = (self.db.now() + TOKEN_LIFE).0.min(visit.until);
        let only = vec![scope.clone()];
        let make = move |tx: &ReadTx<'_>| {
            let blank = new_claims(tx, share.tenant, subject_of(visit.id), None)?;
            let tenant = blank.standing(tx)?.ok_or_else(unavailable)?;
            Ok((Claims { expires, scope: only, visit: Some(visit), ..blank }, tenant.name))
        };
        let (claims, tenant) = self.db.read(make).await?;
        Ok(VisitToken { token: self.seal_token(&claims)?, expires_at: Time(expires), tenant, scope, can })
    }

    pub(super) async fn awake_share(&self, secret: &str) -> Result<(Share, State)> {
        let (id, locate) = (share_with(&self.seal, secret).ok_or_else(unavailable)?, self.locate);
        let find = move |tx: &ReadTx<'_>| {
            let share = Share::find(tx, id)?.ok_or_else(unavailable)?;
            let state = share.state(tx, locate)?;
            if matches!(state, State::Active | State::UsedUp) {
                Ok((share, state))
            } else {
                Err(unavailable())
            }
        };
        self.db.lookup(find).await
    }

    async fn standing_visit(&self, share: &Share, token: Option<&str>) -> Result<Option<Visit>> {
        let Some(claims) = token.and_then(|token| self.open_token(token)) else { return Ok(None) };
        let share = share.clone();
        let look = move |tx: &ReadTx<'_>| {
            let Some(visit) = claims.visit.clone().filter(|visit| Time(visit.until) > tx.now) else {
                return Ok(None);
            };
            Ok((claims.standing(tx)?.is_some() && share.admits(tx, &visit)?).then_some(visit))
        };
        self.db.lookup(look).await
    }

    pub(super) async fn check_password(&self, share: &Share, password: Option<String>) -> Result<()> {
        let Some(stored) = &share.password else { return Ok(()) };
        let password = password.filter(|password| !password.is_empty());
        let password =
            password.ok_or_else(|| Code::PasswordRequired.because("This link needs a password."))?;
        allow_guess(share, self.db.now())?;
        let (id, turn) =
            (share.id, Whose::named(&share.id.to_string()).does(self.passwords.take_turn()).await);
        // Again, for the guesses that were ahead of it in the line.
        self.db.lookup(move |tx| allow_guess(&Share::find(tx, id)?.ok_or_else(unavailable)?, tx.now)).await?;
        if self.passwords.matches(&turn, &password, stored).await? {
            return Ok(());
        }
        self.db.write_unsynced(move |tx| count_wrong_guess(tx, id)).await?;
        Err(Code::WrongPassword.because("The password is wrong."))
    }
}

pub(super) fn count_visit(tx: &Tx<'_>, share: Uuid) -> Result<()> {
    tx.submit(
        "UPDATE shares SET visits = visits + 1, last_used_at = ?2 WHERE id = ?1",
        params![share, tx.now],
    )
}

pub(super) fn subject_of(visit: Uuid) -> String {
    format!("visitor {visit}")
}

/// A visit's token or link carries no right of its own. It gets them here, from the share as it is now.
pub(in crate::access) fn on_present_terms(tx: &ReadTx<'_>, claims: Claims) -> Result<Claims> {
    let Some(visit) = claims.visit.clone() else { return Ok(claims) };
    match Share::find(tx, visit.share)? {
        Some(share) if Time(visit.until) > tx.now && share.admits(tx, &visit)? => {
            let max_bytes = share.max_bytes();
            let visit = Visit { made_by: share.maker.actor, makers_grants: share.maker.grants, ..visit };
            Ok(Claims { can: share.terms.can, max_bytes, visit: Some(visit), ..claims })
        }
        _ => Err(Code::Unauthorized.because(UNAVAILABLE)),
    }
}
