//! Describing what is at a path, and a folder's contents a page at a time.

use std::collections::HashSet;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use uuid::Uuid;

use super::Target;
use super::find::{Found, select_shown};
use super::properties::{self, Properties};
use crate::access::{Right, to};
use crate::areas::entry::Entry;
use crate::areas::locks::Lock;
use crate::areas::scoped::Scoped;
use crate::areas::tree::Lineage;
use crate::areas::{Allowed, Areas};
use crate::clock::Time;
use crate::db::{ReadTx, params};
use crate::error::Result;
use crate::files::{self, BATCH, File};
use crate::settings::Settings;
use crate::turns::Whose;

const KINDS: [&str; 3] = ["folder", "document", "hidden"];

#[derive(Debug)]
pub(crate) struct Resource {
    pub name: String,
    /// `None` for a folder.
    pub file: Option<File>,
    pub created_at: Time,
    pub modified: Time,
    pub properties: Properties,
    /// Each with how many levels above this it was taken.
    pub locks: Vec<(Lock, usize)>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Space {
    /// As `GET A` counts it.
    pub used: u64,
    /// `None` without a limit.
    pub available: Option<u64>,
}

pub(crate) struct Described {
    pub own: Resource,
    pub space: Option<Space>,
    /// Nothing is read until it is asked for, and each page is its own short read.
    pub inside: BoxStream<'static, Result<Vec<Resource>>>,
}

/// Where the next page starts: the index in `KINDS`, and the last name.
type Position = Option<(usize, String)>;

impl Areas {
    /// Who can only hand files in finds an empty folder, so that their client agrees to connect.
    pub async fn describe_at(&self, target: Target, with_space: bool) -> Result<Described> {
        match target.permit::<to::Read>() {
            Ok(area) => self.describe_within(area, target, with_space).await,
            Err(refusal) => {
                self.describe_within(target.permit::<to::Add>().map_err(|_| refusal)?, target, false).await
            }
        }
    }

    async fn describe_within<R: Clone + Send + 'static>(
        &self,
        area: Allowed<R>,
        target: Target,
        with_space: bool,
    ) -> Result<Described> {
        let reader = area.clone();
        let describe = move |tx: &ReadTx<'_>| {
            let tree = Scoped::read(tx, &reader)?;
            let (own, tops) = match tree.find(&target.path)? {
                Found::Tops(tops) => (Lineage::default(), Some(tops)),
                found => (found.existing()?, None),
            };
            let space = (with_space && !own.is_document()).then(|| tree.space()).transpose()?;
            let is_open = tops.is_none() && !own.is_document() && tree.can(Right::Read, &own.chain());
            let mut names = HashSet::new();
            let tops = tops
                .into_iter()
                .flatten()
                .filter(|top| names.insert(top.0.last().map(|it| it.name_key.clone())));
            let tops: Vec<Resource> = tops.map(|top| tree.resource(top)).collect::<Result<_>>()?;
            Ok((is_open.then(|| own.id()), tree.resource(own)?, space, tops))
        };
        let (folder, own, space, tops) = self.db.lookup(describe).await?;
        let (db, whose) = (self.db.clone(), Whose::current());
        let pages = stream::try_unfold(folder.map(|_| (0, String::new())), move |position: Position| {
            let (db, area) = (db.clone(), area.clone());
            whose.clone().does(async move {
                let Some(position) = position else { return Ok(None) };
                db.snapshot(move |tx| Scoped::read(tx, &area)?.page(folder.flatten(), position))
                    .await
                    .map(Some)
            })
        });
        Ok(Described { own, space, inside: stream::iter([Ok(tops)]).chain(pages.into_stream()).boxed() })
    }
}

impl Scoped<'_> {
    fn space(&self) -> Result<Space> {
        // What its tenant stores is no visitor's concern.
        let settings = if self.permit.is_visitor() {
            Settings::default()
        } else {
            Settings::load(self.tx, self.permit.tenant())?
        };
        let available = files::room_left(self.tx, self.permit, &settings)?;
        Ok(Space { used: self.usage()?.bytes, available })
    }

    /// Of an entry that cannot be read, a caller knows only what their scope says.
    fn resource(&self, mut lineage: Lineage) -> Result<Resource> {
        let chain = lineage.chain();
        let is_readable = self.can(Right::Read, &chain);
        let locks =
            if is_readable { self.with_heights(self.locks_over(&chain)?, &chain) } else { Vec::new() };
        match lineage.0.pop() {
            Some(entry) if is_readable => describe(entry, locks),
            entry => {
                let (name, since) =
                    (entry.map(|it| it.name).unwrap_or_default(), Time::of(self.id).min(self.tx.now));
                Ok(Resource {
                    name,
                    file: None,
                    created_at: since,
                    modified: since,
                    properties: Properties::new(),
                    locks,
                })
            }
        }
    }

    /// A visitor does not learn who else is at work.
    pub(super) fn with_heights(&self, locks: Vec<Lock>, chain: &[Uuid]) -> Vec<(Lock, usize)> {
        let shown = |mut lock: Lock| {
            let height = chain.iter().rev().position(|id| *id == lock.entry).unwrap_or(chain.len());
            lock.owner = lock.owner.take().filter(|_| !self.permit.is_visitor() || self.is_own(&lock));
            (lock, height)
        };
        locks.into_iter().map(shown).collect()
    }

    /// It fails if the folder has left the scope since the last page.
    fn page(
        &self,
        folder: Option<Uuid>,
        (mut kind, mut after): (usize, String),
    ) -> Result<(Vec<Resource>, Position)> {
        let above = folder.map(|id| self.live(id)).transpose()?.unwrap_or_default().chain();
        let sql = format!(
            "{} AND e.kind = ?2 AND e.name_key > ?3 AND (e.hidden_until IS NULL OR (SELECT 1 FROM entries o WHERE o.parent_id = ?1
                 AND o.kind IN ('folder', 'document') AND o.name_key = e.name_key AND o.binned_at IS NULL) IS NULL)
             ORDER BY e.name_key LIMIT ?4",
            select_shown()
        );
        self.tx.never_sort()?;
        let mut entries: Vec<Entry> = Vec::new();
        while let Some(name) = KINDS.get(kind) {
            entries.extend(self.tx.all(&sql, params![self.key(folder), name, after, BATCH - entries.len()])?);
            if let Some(last) = entries.get(BATCH - 1) {
                after = last.name_key.clone();
                break;
            }
            (kind, after) = (kind + 1, String::new());
        }
        let mut locks = self.locks_over(&above)?;
        locks.retain(|lock| lock.is_deep);
        locks.extend(self.locks_at(&entries.iter().map(|entry| entry.id).collect::<Vec<_>>())?);
        let resources = entries.into_iter().map(|entry| {
            let chain = [&above[..], &[entry.id]].concat();
            let over = locks.iter().filter(|lock| lock.entry == self.id || chain.contains(&lock.entry));
            describe(entry, self.with_heights(over.cloned().collect(), &chain))
        });
        Ok((resources.collect::<Result<_>>()?, (kind < KINDS.len()).then_some((kind, after))))
    }
}

fn describe(entry: Entry, locks: Vec<(Lock, usize)>) -> Result<Resource> {
    let (modified, properties) = (entry.modified(), properties::read(entry.drive.properties.as_deref())?);
    Ok(Resource {
        name: entry.name,
        file: entry.file,
        created_at: entry.created_at,
        modified,
        properties,
        locks,
    })
}
