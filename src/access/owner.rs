//! What files belong to, within a tenant.

use crate::error::Result;
use crate::label;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Owner {
    Record { kind: String, id: String },
    Area(String),
}

impl Owner {
    pub fn record(kind: &str, id: &str) -> Result<Self> {
        label::check("type", kind)?;
        label::check_id("id", id)?;
        Ok(Self::Record { kind: kind.to_owned(), id: id.to_owned() })
    }

    pub fn area(name: &str) -> Result<Self> {
        label::check("area", name).map(|()| Self::Area(name.to_owned()))
    }

    /// Reads what `holder` writes.
    pub fn parse(holder: &str) -> Option<Self> {
        match holder.split_once('/')? {
            ("records", rest) => rest.split_once('/').and_then(|(kind, id)| Self::record(kind, id).ok()),
            ("areas", name) => Self::area(name).ok(),
            _ => None,
        }
    }

    /// `records/job/42` or `areas/p1`.
    pub fn holder(&self) -> String {
        self.segments().join("/")
    }

    pub(super) fn segments(&self) -> Vec<&str> {
        match self {
            Self::Record { kind, id } => vec!["records", kind, id],
            Self::Area(name) => vec!["areas", name],
        }
    }
}
