//! Scopes and grants: which rights a token has where.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::owner::Owner;
use super::right::{Right, Rights};
use crate::db::ReadTx;
use crate::error::{Code, Error, Result};
use crate::label;

/// Some rights in some places.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Grant {
    pub(super) scope: Vec<String>,
    pub(super) can: Vec<Right>,
}

impl Grant {
    pub(super) fn scopes(&self) -> impl Iterator<Item = (&str, Rights)> {
        self.scope.iter().map(|scope| (scope.as_str(), Rights::of(&self.can)))
    }
}

/// A live entry.
pub(crate) struct Located {
    /// Its own id, after those of the folders above it.
    pub chain: Vec<Uuid>,
    pub is_folder: bool,
}

/// Finds an entry by its tenant, its area and its id. `areas` has the one that there is.
pub(crate) type Locate = fn(&ReadTx<'_>, Uuid, &str, Uuid) -> Result<Option<Located>>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Part {
    Field(String),
    Entry(Uuid),
}

/// A scope that lies within one owner.
#[derive(Debug, Clone)]
pub(crate) struct Place {
    pub owner: Owner,
    pub part: Option<Part>,
}

impl Place {
    pub fn parse(scope: &str) -> Option<Self> {
        let (owner, part) = match segments_of(scope)?[..] {
            ["records", kind, id] => (Owner::record(kind, id), None),
            ["records", kind, id, "fields", field] => {
                (Owner::record(kind, id), Some(Part::Field(field.to_owned())))
            }
            ["areas", name] => (Owner::area(name), None),
            ["areas", name, "entries", id] => (Owner::area(name), Some(Part::Entry(id.parse().ok()?))),
            _ => return None,
        };
        Some(Self { owner: owner.ok()?, part })
    }

    pub(super) fn entry(&self) -> Option<Uuid> {
        if let Some(Part::Entry(id)) = self.part { Some(id) } else { None }
    }

    /// `None` for an entry that is binned or gone. A record or an area is there before its first file.
    pub(super) fn locate(&self, tx: &ReadTx<'_>, tenant: Uuid, locate: Locate) -> Result<Option<Located>> {
        match (&self.owner, self.entry()) {
            (Owner::Area(area), Some(entry)) => locate(tx, tenant, area, entry),
            _ => Ok(Some(Located { chain: Vec::new(), is_folder: true })),
        }
    }

    pub(super) fn names_nothing(&self) -> Error {
        Code::InvalidValue
            .because(format!("`{self}` names nothing: the area has no such entry, or it is in the bin."))
            .at("scope")
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.owner.holder())?;
        match &self.part {
            None => Ok(()),
            Some(Part::Field(field)) => write!(out, "/fields/{field}"),
            Some(Part::Entry(id)) => write!(out, "/entries/{id}"),
        }
    }
}

fn segments_of(scope: &str) -> Option<Vec<&str>> {
    scope
        .split('/')
        .map(|segment| (segment != "*" && label::check("scope", segment).is_ok()).then_some(segment))
        .collect()
}

/// In the one spelling that is compared.
pub(super) fn check_scope(scope: &str) -> Result<String> {
    if let Some(["records" | "areas"] | ["records", _]) = segments_of(scope).as_deref() {
        return Ok(scope.to_owned());
    }
    Place::parse(scope).map(|place| place.to_string()).ok_or_else(|| {
        let detail = format!(
            "`{scope:.300}` is not a scope. Write `records`, `records/TYPE`, `records/TYPE/ID`, \
             `records/TYPE/ID/fields/FIELD`, `areas`, `areas/AREA` or `areas/AREA/entries/ID`. There are no wildcards."
        );
        Code::InvalidValue.because(detail).at("scope")
    })
}

/// Scopes match whole segments.
pub(super) fn is_within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(super) fn overlap(one: &str, other: &str) -> bool {
    is_within(one, other) || is_within(other, one)
}

/// What some grants allow within one owner.
#[derive(Debug, Clone, Default)]
pub(super) struct Cover {
    pub whole: Rights,
    pub parts: Vec<(Part, Rights)>,
}

impl Cover {
    pub fn of<'a>(owner: &Owner, scopes: impl Iterator<Item = (&'a str, Rights)>) -> Self {
        let (path, mut cover) = (owner.segments(), Self::default());
        for (scope, rights) in scopes {
            let segments: Vec<&str> = scope.split('/').collect();
            match segments.strip_prefix(&path[..]) {
                Some(["fields", field]) => cover.parts.push((Part::Field((*field).to_owned()), rights)),
                Some(["entries", id]) => cover.parts.extend(id.parse().map(|id| (Part::Entry(id), rights))),
                _ if path.starts_with(&segments) => cover.whole = cover.whole.or(rights),
                _ => {}
            }
        }
        cover
    }

    /// In a place that lies in those parts for which `is_inside` holds.
    pub fn rights(&self, is_inside: impl Fn(&Part) -> bool) -> Rights {
        self.parts
            .iter()
            .filter(|(part, _)| is_inside(part))
            .fold(self.whole, |all, (_, rights)| all.or(*rights))
    }
}
