//! One page of the feed.

use std::sync::Arc;

use serde::Serialize;
use tokio::time::Instant;
use utoipa::ToSchema;
use uuid::Uuid;

use super::Feed;
use super::cursor::Extent;
use super::query::{EventQuery, Filter};
use super::stored::{self, Stored};
use super::view::{self, EventView};
use super::visible::{as_seen_by, permit_for};
use super::wait::News;
use crate::access::{Admin, Caller, Right};
use crate::db::{ReadTx, ToValue, Value};
use crate::error::{Code, Result};
use crate::tenants;

/// For a filter that no index answers alone: a page reads this many rows, this many times.
const SEARCH: (usize, usize) = (1000, 10);
/// How many batches a reader numbers before it reads, so that it sees its own changes.
const CATCHING_UP: usize = 10;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct EventPage {
    pub items: Vec<EventView>,
    /// Never null. Pass it as `after`.
    pub next: String,
    /// True if there may be more already. A page can be short, or empty, and still not be the last.
    pub more: bool,
}

/// Who reads. `None` is the admin, across tenants.
#[derive(Clone)]
pub(crate) struct Reader(Option<Caller>);

impl Reader {
    pub fn of_all(_: &Admin) -> Self {
        Self(None)
    }

    pub fn of_tenant(caller: Caller) -> Result<Self> {
        caller.refuse_visitor("events")?;
        caller.require_somewhere(Right::Read).map(|()| Self(Some(caller)))
    }

    fn token(&self) -> Option<&Caller> {
        self.0.as_ref().filter(|caller| !caller.is_back_end())
    }

    /// By its name and at each reading, since a tenant can come or go during a wait.
    fn tenant(&self, tx: &ReadTx<'_>) -> Result<Option<Uuid>> {
        let Some(caller) = &self.0 else { return Ok(None) };
        let tenant = tenants::find(tx, caller.tenant_name())?.filter(|tenant| tenant.erasing_since.is_none());
        caller.confirm(tx).map(|()| Some(tenant.map_or(Uuid::max(), |tenant| tenant.id)))
    }

    fn may_care(&self, filter: &Filter, news: &News) -> bool {
        news.has(self.0.as_ref().map(Caller::tenant_name), |holder| {
            filter.takes_holder(holder)
                && self.token().is_none_or(|token| permit_for(token, holder).is_some())
        })
    }
}

impl Feed {
    pub async fn read(&self, reader: Reader, query: EventQuery) -> Result<EventPage> {
        let (mut after, filter) = query.check()?;
        let (until, filter) = (Instant::now() + filter.wait, Arc::new(filter));
        // Before the first reading, so that nothing falls between that and the wait.
        let mut listener = (!filter.wait.is_zero()).then(|| self.listen());
        let mut is_behind = self.catch_up(after.as_deref() == Some("now")).await?;
        loop {
            let (who, what, base_url) = (reader.clone(), filter.clone(), self.base_url());
            let mut page = self.db.snapshot(move |tx| read_page(tx, &who, &what, after, &base_url)).await?;
            let has_news = match &mut listener {
                Some(listener) if page.items.is_empty() && !page.more => {
                    listener.has_by(until, |news| reader.may_care(&filter, news)).await
                }
                _ => false,
            };
            if !has_news {
                page.more |= is_behind && filter.is_forwards;
                return Ok(page);
            }
            (after, is_behind) = (Some(page.next), false);
        }
    }

    /// Returns whether events are still waiting for their places.
    async fn catch_up(&self, wholly: bool) -> Result<bool> {
        for _ in 0..if wholly { usize::MAX } else { CATCHING_UP } {
            match self.number().await {
                Ok(true) => {}
                // Reads go on while the disk is full.
                Err(error) if error.code == Code::DiskFull => return Ok(false),
                outcome => return outcome,
            }
        }
        Ok(true)
    }
}

fn read_page(
    tx: &ReadTx<'_>,
    reader: &Reader,
    filter: &Filter,
    after: Option<String>,
    base_url: &str,
) -> Result<EventPage> {
    tx.never_sort()?;
    let tenant = reader.tenant(tx)?;
    let extent = Extent::load(tx, tenant)?;
    let mut place = match (after.as_deref(), filter.is_forwards) {
        (None, true) => 0,
        (Some("now"), true) => extent.head,
        (None | Some("now"), false) => extent.head + 1,
        (Some(cursor), _) => extent.place_of(tx, cursor, filter.is_forwards)?,
    };
    let (index, mut found, mut more) = (Index::for_reading(tenant, reader, filter), Vec::new(), true);
    'search: for rows in [filter.limit + 1].into_iter().chain([SEARCH.0; SEARCH.1]) {
        let batch = index.rows_past(tx, place, filter.is_forwards, rows)?;
        let is_last = batch.len() < rows;
        for event in batch {
            if found.len() == filter.limit {
                break 'search;
            }
            place = event.seq;
            let seen = match reader.token() {
                Some(token) => as_seen_by(token, event),
                None => Some(event),
            };
            found.extend(seen.filter(|event| filter.takes(event)));
        }
        if is_last {
            // Past the events of others too, so that the cursor of a quiet reader does not grow old.
            (place, more) = (if filter.is_forwards { extent.head } else { place }, false);
            break;
        }
    }
    let items = view::render(tx, found, reader.token().is_none().then_some(base_url))?;
    Ok(EventPage {
        items: items.into_iter().map(|(_, event)| event).collect(),
        next: extent.cursor_at(place)?,
        more,
    })
}

/// The narrowest index that has all of a reader's events, as its columns and their values.
struct Index(Vec<(&'static str, Value<'static>)>);

impl Index {
    fn for_reading(tenant: Option<Uuid>, reader: &Reader, filter: &Filter) -> Self {
        let text = |column, text: String| (column, Value::Text(text.into()));
        let holder = filter.one_holder().map(str::to_owned).or_else(|| reader.token()?.only_holder());
        // A token sees a move across its boundary as another type.
        let one_type =
            <[String; 1]>::try_from(filter.types.names()).ok().filter(|_| reader.token().is_none());
        let narrower = (holder.map(|holder| text("holder", holder)))
            .or_else(|| filter.actor.clone().map(|actor| text("actor", actor)))
            .or_else(|| one_type.map(|[name]| text("type", name)));
        let tenant = tenant.map(|tenant| ("tenant_id", Value::Id(tenant)));
        Self(match (filter.file, tenant) {
            (Some(file), tenant) => [("subject", Value::Id(file))].into_iter().chain(tenant).collect(),
            (None, Some(tenant)) => [tenant].into_iter().chain(narrower).collect(),
            (None, None) => Vec::new(),
        })
    }

    fn rows_past(&self, tx: &ReadTx<'_>, place: i64, is_forwards: bool, most: usize) -> Result<Vec<Stored>> {
        let (past, order) = if is_forwards { (">", "ASC") } else { ("<", "DESC") };
        let equal: String =
            (3..).zip(&self.0).map(|(slot, (column, _))| format!(" AND {column} = ?{slot}")).collect();
        let sql = format!("{} WHERE seq {past} ?1{equal} ORDER BY seq {order} LIMIT ?2", stored::SELECT);
        let values = self.0.iter().map(|(_, value)| value.clone());
        tx.all(&sql, &[place.to_value(), most.to_value()].into_iter().chain(values).collect::<Vec<_>>())
    }
}
