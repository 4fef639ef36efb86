//! What a reader asks for.

use std::time::Duration;

use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::stored::Stored;
use crate::access::Owner;
use crate::error::{Code, Result};
use crate::events::Types;
use crate::label;
use crate::page::Paging;

const LONGEST_WAIT_SECONDS: u64 = 30;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Order {
    #[default]
    Oldest,
    Newest,
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct EventQuery {
    /// The `next` of an earlier answer, or `now`. By default the oldest event that is kept.
    pub after: Option<String>,
    /// The most events to return: 1 to 1000, by default 100.
    pub limit: Option<u32>,
    /// Such as `entry.created` or `file.*`. Repeat it, or use commas, for more.
    #[serde(default)]
    pub r#type: Vec<String>,
    /// Such as `records/job/42`, `records/job` or `areas/p1`.
    pub holder: Option<String>,
    pub actor: Option<String>,
    /// A file's id.
    pub file: Option<Uuid>,
    /// Hold an empty answer for up to this many seconds, at most 30.
    pub wait: Option<u64>,
    /// `newest` reads back in time, and `next` then leads further back.
    #[serde(default)]
    #[param(inline)]
    pub order: Order,
    /// Other lists call it that. Ignoring it would send the first page for ever.
    #[param(ignore)]
    pub cursor: Option<String>,
}

/// The same, checked.
pub(super) struct Filter {
    pub limit: usize,
    pub wait: Duration,
    pub is_forwards: bool,
    pub types: Types,
    holder: Option<String>,
    pub actor: Option<String>,
    pub file: Option<Uuid>,
}

impl EventQuery {
    /// Returns `after` beside the rest.
    pub(super) fn check(self) -> Result<(Option<String>, Filter)> {
        let Self { after, limit, r#type, holder, actor, file, wait, order, cursor } = self;
        let refuse = |field: &str, detail: &str| Err(Code::Malformed.because(detail).at(field));
        let (wait, is_forwards) = (wait.unwrap_or(0), order == Order::Oldest);
        if cursor.is_some() {
            return refuse("cursor", "The feed takes its `next` as `after`, and not as `cursor`.");
        }
        if wait > LONGEST_WAIT_SECONDS {
            return refuse("wait", &format!("`wait` is from 0 to {LONGEST_WAIT_SECONDS} seconds."));
        }
        if wait > 0 && !is_forwards {
            return refuse("wait", "`wait` is for new events, so it does not go with `order=newest`.");
        }
        if holder.as_deref().is_some_and(|holder| !is_holder_or_above(holder)) {
            return refuse(
                "holder",
                "`holder` is `records`, `records/TYPE`, `records/TYPE/ID`, `areas` or `areas/AREA`.",
            );
        }
        actor.as_deref().map(|actor| label::check_id("actor", actor)).transpose()?;
        let types = if r#type.is_empty() { Types::default() } else { Types::parse(&r#type, "type")? };
        let limit = Paging { limit, cursor: None }.rows_to_fetch()? - 1;
        let filter =
            Filter { limit, wait: Duration::from_secs(wait), is_forwards, types, holder, actor, file };
        Ok((after.filter(|after| !after.is_empty()), filter))
    }
}

fn is_holder_or_above(text: &str) -> bool {
    matches!(text, "records" | "areas")
        || Owner::parse(text).is_some()
        || text.strip_prefix("records/").is_some_and(|kind| label::check("type", kind).is_ok())
}

impl Filter {
    /// If it names one, and not all of a kind.
    pub fn one_holder(&self) -> Option<&str> {
        self.holder.as_deref().filter(|holder| Owner::parse(holder).is_some())
    }

    pub fn takes_holder(&self, holder: Option<&str>) -> bool {
        let Some(wanted) = &self.holder else { return true };
        let rest = holder.and_then(|holder| holder.strip_prefix(wanted));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') && self.one_holder().is_none())
    }

    pub fn takes(&self, event: &Stored) -> bool {
        self.types.contains(event.kind)
            && self.takes_holder(event.holder.as_deref())
            && self.actor.as_ref().is_none_or(|actor| *actor == event.actor)
            && self.file.is_none_or(|file| event.subject == Some(file))
    }
}
