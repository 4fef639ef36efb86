//! Making, listing, changing and ending shares.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::end::end;
use super::secret::secret_of;
use super::share::{COLUMNS, Counts, Maker, Share, State};
use super::terms::{ENABLED, NewShare, ShareChange, Terms};
use crate::access::Access;
use crate::access::caller::{Caller, drive_url};
use crate::access::credential::Claims;
use crate::access::grant::{Locate, Part, Place, check_scope, is_within};
use crate::access::owner::Owner;
use crate::access::right::{Right, Rights};
use crate::access::seal::Seal;
use crate::clock::Time;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Error, Result};
use crate::events::EventType;
use crate::page::{Page, Paging};
use crate::settings::Settings;
use crate::{label, tenants};

#[derive(Serialize, ToSchema)]
#[schema(as = Share)]
pub(crate) struct ShareView {
    id: Uuid,
    /// The page for visitors. Null for a token that lacks one of the share's rights.
    url: Option<String>,
    /// Null where `url` is, for a record, and with `max_downloads`.
    drive: Option<Drive>,
    scope: String,
    subject: Option<String>,
    state: State,
    has_password: bool,
    created_at: Time,
    #[serde(flatten)]
    terms: Terms,
    #[serde(flatten)]
    counts: Counts,
}

/// What a WebDAV client asks for. Its password is the share's, or anything if that has none.
#[derive(Serialize, ToSchema)]
#[schema(as = ShareDrive)]
struct Drive {
    url: String,
    user: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct ShareFilter {
    /// Only those whose scope is this or starts with it, such as `areas/p1`.
    scope: Option<String>,
}

/// A caller who may have shares, with what a transaction needs to deal with them.
struct Manager {
    caller: Caller,
    locate: Locate,
    seal: Seal,
    base_url: String,
}

impl Manager {
    /// An entry that is binned or gone is in no folder's reach.
    fn rights_at(&self, tx: &ReadTx<'_>, place: &Place) -> Result<Rights> {
        let Ok(permit) = self.caller.in_scope(place.owner.clone(), Right::Share) else {
            return Ok(Rights::default());
        };
        Ok(match &place.part {
            Some(Part::Field(field)) => permit.at_field(field),
            Some(Part::Entry(_)) | None => permit.at_entry(
                &place
                    .locate(tx, self.caller.tenant(), self.locate)?
                    .map(|found| found.chain)
                    .unwrap_or_default(),
            ),
        })
    }

    /// A token has only its subject's, and only where it can share. One that sleeps is in no folder's reach,
    /// and has to be ended before it wakes.
    fn has(&self, tx: &ReadTx<'_>, share: &Share) -> Result<bool> {
        if share.tenant != self.caller.tenant() || self.caller.is_back_end() {
            return Ok(share.tenant == self.caller.tenant());
        }
        Ok(share.subject.as_deref() == self.caller.subject()
            && self.caller.in_scope(share.place.owner.clone(), Right::Share).is_ok()
            && (self.rights_at(tx, &share.place)?.has(Right::Share)
                || share.state(tx, self.locate)? == State::Asleep))
    }

    fn own(&self, tx: &ReadTx<'_>, found: Option<Share>) -> Result<Share> {
        match found {
            Some(share) if self.has(tx, &share)? => Ok(share),
            _ => Err(Error::not_found()),
        }
    }

    fn lacks(&self, tx: &ReadTx<'_>, share: &Share) -> Result<Option<Right>> {
        let rights = self.rights_at(tx, &share.place)?;
        Ok(share.terms.can.iter().copied().find(|right| !rights.has(*right)))
    }

    /// `password` is the hash of the one in `change`.
    fn change(
        &self,
        tx: &ReadTx<'_>,
        share: &mut Share,
        change: &ShareChange,
        password: Option<String>,
    ) -> Result<()> {
        share.terms = change.applied_to(&share.terms, &Settings::load(tx, share.tenant)?, tx.now)?;
        if let Some(right) = self.lacks(tx, share)? {
            let detail = format!(
                "A share cannot give {}, since this token does not have that right there.",
                serde_json::to_string(&right)?
            );
            return Err(Code::Forbidden.because(detail).at("can"));
        }
        let is_document =
            share.place.locate(tx, share.tenant, self.locate)?.is_some_and(|found| !found.is_folder);
        if is_document && !share.terms.can.contains(&Right::Read) {
            return Err(Code::InvalidValue
                .because("A share of a document needs `read`. To take files in, share a folder.")
                .at("can"));
        }
        if change.password.is_some() && (password.is_some() || share.password.is_some()) {
            (share.password, share.generation, share.guesses_until) =
                (password, share.generation + 1, Time(0));
        }
        Ok(())
    }

    fn save(&self, tx: &Tx<'_>, share: Share, kind: EventType) -> Result<ShareView> {
        let Share { id, tenant, subject, created_at, place, password, generation, guesses_until, .. } =
            &share;
        let (terms, maker) = (serde_json::to_string(&share.terms)?, serde_json::to_string(&share.maker)?);
        tx.submit(
            "INSERT INTO shares (id, tenant_id, subject, created_at, scope, holder, entry_id, terms, maker, password, generation, guesses_until)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) ON CONFLICT (id) DO UPDATE
             SET terms = excluded.terms, password = excluded.password, generation = excluded.generation, guesses_until = excluded.guesses_until",
            params![id, tenant, subject, created_at, place.to_string(), place.owner.holder(), place.entry(), terms, maker, password, generation, guesses_until],
        )?;
        share.tell(tx, kind, &self.caller.actor())?;
        self.view(tx, share)
    }

    fn view(&self, tx: &ReadTx<'_>, share: Share) -> Result<ShareView> {
        let secret = self.lacks(tx, &share)?.is_none().then(|| secret_of(&self.seal, share.id));
        let drive = match (&share.place.owner, &secret, share.terms.max_downloads) {
            (Owner::Area(area), Some(secret), None) => Some(Drive {
                url: drive_url(&self.base_url, self.caller.tenant_name(), area),
                user: secret.clone(),
            }),
            _ => None,
        };
        Ok(ShareView {
            id: share.id,
            url: secret.map(|secret| format!("{}/s/{secret}", self.base_url)),
            drive,
            scope: share.place.to_string(),
            state: share.state(tx, self.locate)?,
            has_password: share.password.is_some(),
            subject: share.subject,
            created_at: share.created_at,
            terms: share.terms,
            counts: share.counts,
        })
    }
}

impl Access {
    fn manager(&self, caller: Caller) -> Result<Manager> {
        caller.require_somewhere(Right::Share)?;
        Ok(Manager { caller, locate: self.locate, seal: self.seal.clone(), base_url: self.base_url.clone() })
    }

    async fn new_password(&self, change: &ShareChange) -> Result<Option<String>> {
        match &change.password {
            Some(Some(password)) => self.passwords.stored_form(password).await.map(Some),
            _ => Ok(None),
        }
    }

    /// `check` is for what only the place's holder knows.
    pub async fn create_share(
        &self,
        caller: Caller,
        new: NewShare,
        check: fn(&ReadTx<'_>, &Place) -> Result<()>,
    ) -> Result<ShareView> {
        let manager = self.manager(caller)?;
        let place = Place::parse(&check_scope(&new.scope)?).ok_or_else(|| {
            Code::InvalidValue.because("A share's `scope` is one area, entry, record or field.").at("scope")
        })?;
        let (subject, maker) = self.maker(&manager.caller, new.subject.clone()).await?;
        let change = ShareChange::from(new);
        let password = self.new_password(&change).await?;
        let create = move |tx: &Tx<'_>| {
            let (id, tenant, created_at) = (tx.new_id(), manager.caller.tenant(), tx.now);
            tenants::write_in(tx, tenant)?;
            let permit = manager
                .caller
                .in_scope(place.owner.clone(), Right::Share)
                .map_err(|error| error.at("scope"))?;
            if permit.covers_whole() && place.locate(tx, tenant, manager.locate)?.is_none() {
                return Err(place.names_nothing());
            }
            manager.rights_at(tx, &place)?.require(Right::Share).map_err(|error| error.at("scope"))?;
            check(tx, &place).map_err(|error| error.at("scope"))?;
            if !Settings::load(tx, tenant)?.is_on(&ENABLED) {
                return Err(
                    Code::Forbidden.because("Shares are switched off, by the setting `shares.enabled`.")
                );
            }
            let (terms, counts) = Default::default();
            let mut share = Share {
                id,
                tenant,
                subject,
                created_at,
                place,
                terms,
                maker,
                password: None,
                generation: 0,
                guesses_until: Time(0),
                counts,
            };
            manager.change(tx, &mut share, &change, password)?;
            manager.save(tx, share, EventType::ShareCreated)
        };
        self.db.write(create).await
    }

    /// With the share's subject.
    async fn maker(&self, caller: &Caller, asked: Option<String>) -> Result<(Option<String>, Maker)> {
        if !caller.is_back_end() && asked.as_deref().is_some_and(|other| Some(other) != caller.subject()) {
            return Err(Code::Forbidden
                .because("A token's share is its own subject's. Leave out `subject`.")
                .at("subject"));
        }
        let subject = asked.or(caller.subject().map(str::to_owned));
        subject.as_deref().map(|subject| label::check_id("subject", subject)).transpose()?;
        let Claims { key, epochs, max_bytes, .. } = match caller.claims() {
            Some(claims) => claims.clone(),
            None => self.new_claims(caller, subject.as_deref().unwrap_or_default()).await?,
        };
        let (actor, grants) =
            (subject.clone().unwrap_or_else(|| caller.actor()), caller.claims().map(Claims::all_grants));
        Ok((subject, Maker { actor, key, epochs, grants, max_bytes }))
    }

    pub async fn change_share(&self, caller: Caller, id: Uuid, change: ShareChange) -> Result<ShareView> {
        let (manager, password) = (self.manager(caller)?, self.new_password(&change).await?);
        let apply = move |tx: &Tx<'_>| {
            let mut share = manager.own(tx, Share::lock(tx, id)?)?;
            manager.change(tx, &mut share, &change, password)?;
            manager.save(tx, share, EventType::ShareUpdated)
        };
        self.db.write(apply).await
    }

    pub async fn end_share(&self, caller: Caller, id: Uuid) -> Result<()> {
        let manager = self.manager(caller)?;
        let apply = move |tx: &Tx<'_>| {
            manager.own(tx, Share::lock(tx, id)?)?;
            end(tx, &manager.caller.actor(), "id = ?1", params![id])
        };
        self.db.write(apply).await
    }

    pub async fn get_share(&self, caller: Caller, id: Uuid) -> Result<ShareView> {
        let manager = self.manager(caller)?;
        self.db.snapshot(move |tx| manager.view(tx, manager.own(tx, Share::find(tx, id)?)?)).await
    }

    pub async fn list_shares(
        &self,
        caller: Caller,
        ShareFilter { scope }: ShareFilter,
        paging: Paging,
    ) -> Result<Page<ShareView>> {
        let (manager, scope) = (self.manager(caller)?, scope.as_deref().map(check_scope).transpose()?);
        // The narrowest index that has them all.
        let (condition, value) = match (scope.as_deref().and_then(Place::parse), manager.caller.claims()) {
            (Some(place), _) => ("holder = ?4", Some(place.owner.holder())),
            (None, Some(claims)) => ("subject = ?4", Some(claims.subject.clone())),
            (None, None) => ("CAST(?4 AS text) IS NULL", None),
        };
        let sql = format!(
            "SELECT {COLUMNS} FROM shares WHERE tenant_id = ?1 AND id > ?2 AND {condition} ORDER BY id LIMIT ?3"
        );
        let list = move |tx: &ReadTx<'_>| {
            let (mut after, wanted) =
                (Some(paging.after::<Uuid>()?.unwrap_or_default()), paging.rows_to_fetch()?);
            let mut found = Vec::new();
            while let Some(last) = after.filter(|_| found.len() < wanted) {
                let shares: Vec<Share> =
                    tx.all(&sql, params![manager.caller.tenant(), last, wanted, value])?;
                after = shares.get(wanted - 1).map(|share| share.id);
                for share in shares {
                    if scope.as_ref().is_none_or(|scope| is_within(&share.place.to_string(), scope))
                        && manager.has(tx, &share)?
                    {
                        found.push(share);
                    }
                }
            }
            paging.page(found, |share| share.id)?.try_map(|share| manager.view(tx, share))
        };
        self.db.snapshot(list).await
    }
}
