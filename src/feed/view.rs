//! An event as readers and webhooks get it.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;
use uuid::Uuid;

use super::stored::{self, Stored};
use crate::access::tenant_url;
use crate::clock::Time;
use crate::db::{ReadTx, params};
use crate::error::Result;
use crate::events::{EntryFacts, EventType, Facts, HoldFacts, KeyFacts, LinkFacts, Previous, ShareFacts};
use crate::files::{self, File};

#[derive(Debug, Serialize, ToSchema)]
// `Event` is a step in a file's history.
#[schema(as = FeedEvent)]
pub(crate) struct EventView {
    pub id: Uuid,
    pub r#type: EventType,
    pub time: Time,
    /// Null for the deployment's own settings.
    pub tenant: Option<String>,
    /// A subject, `key <id>`, `admin`, `attache` for a job, or a database role.
    pub actor: String,
    /// Such as `records/job/42` or `areas/p1`.
    pub holder: Option<String>,
    pub file: Option<EventFile>,
    pub entry: Option<EventEntry>,
    #[serde(flatten)]
    details: Details,
}

/// Each is there only where it applies.
#[derive(Debug, Default, Serialize, ToSchema)]
#[schema(as = EventDetails)]
struct Details {
    /// The record's, after the change. Always 0 for a tracked row.
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<u64>,
    /// Sort a field's files by it. It starts at 1, and may have gaps.
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous: Option<Before>,
    /// The link that a download came through.
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<LinkFacts>,
    /// Whether a download was part of a ZIP.
    #[serde(skip_serializing_if = "Option::is_none")]
    in_archive: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<KeyFacts>,
    /// The share that it is about, or that a visitor acted through.
    #[serde(skip_serializing_if = "Option::is_none")]
    share: Option<ShareFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hold: Option<HoldFacts>,
    /// The values that were sent. `null` is a reset.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    settings: Option<Map<String, Value>>,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = EventPrevious)]
enum Before {
    /// Where a record's file was.
    Field { name: Option<String>, field: String, position: i64 },
    /// Where an entry was.
    Folder {
        name: Option<String>,
        // With nothing required, the other two would fit this schema as well.
        #[schema(required)]
        parent: Option<Uuid>,
    },
    /// The file that a document held.
    Content { file: Uuid },
}

/// As it was then. Once it is erased or has expired, only `id` and `field` are left.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub(crate) struct EventFile {
    pub id: Uuid,
    pub name: Option<String>,
    media_type: Option<String>,
    size: Option<u64>,
    blake3: Option<String>,
    field: Option<String>,
    uploader: Option<String>,
    created_at: Option<Time>,
    /// For a key, while the file is attached. Null for a token.
    content_url: Option<String>,
    has_thumbnail: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct EventEntry {
    pub id: Uuid,
    /// `folder` or `document`.
    kind: &'static str,
    /// Null once it is erased, or its file has expired.
    pub name: Option<String>,
    parent: Option<Uuid>,
    file: Option<EventFile>,
    created_at: Time,
    updated_at: Time,
    /// Null for a folder.
    version: Option<u64>,
    /// For an earlier version in the bin: its document.
    #[serde(skip_serializing_if = "Option::is_none")]
    version_of: Option<Uuid>,
}

/// A tenant's name, and a subject's name and previous name.
type Names = (Option<String>, Option<String>, Option<String>);

/// With their places. Those of a tenant that is being erased are left out. `base_url` is for a back end.
pub(super) fn render(
    tx: &ReadTx<'_>,
    events: Vec<Stored>,
    base_url: Option<&str>,
) -> Result<Vec<(i64, EventView)>> {
    if events.is_empty() {
        return Ok(Vec::new());
    }
    // A large erasure leaves files in the queue with their names, which nobody may be told any more.
    let names: Vec<(i64, bool, Names)> = tx.all(
        "SELECT e.seq, COALESCE((SELECT doomed AND state = 'discarding' FROM files WHERE id = e.subject), FALSE),
                t.name, n.name, n.previous_name
         FROM events e LEFT JOIN tenants t ON t.id = e.tenant_id
         LEFT JOIN event_names n ON n.subject = e.subject AND n.event_id = (
             SELECT event_id FROM event_names WHERE subject = e.subject AND event_id <= e.id ORDER BY event_id DESC LIMIT 1)
         WHERE e.seq IN rarray(?1) AND t.erasing_since IS NULL",
        params![events.iter().map(|event| event.seq).collect::<Vec<_>>()],
    )?;
    let mut names: HashMap<_, _> =
        names.into_iter().map(|(seq, is_erased, names)| (seq, (is_erased, names))).collect();
    let rows = files::load(tx, &events.iter().filter_map(|event| event.subject).collect::<Vec<_>>())?;
    let files: HashMap<Uuid, File> =
        rows.into_iter().filter(File::is_described).map(|file| (file.id, file)).collect();
    let view = |event: Stored| {
        let (names, file) = match names.remove(&event.seq)? {
            (true, (tenant, ..)) => ((tenant, None, None), None),
            (false, names) => (names, event.subject.and_then(|id| files.get(&id))),
        };
        Some((event.seq, EventView::of(event, names, file, base_url)))
    };
    Ok(events.into_iter().filter_map(view).collect())
}

/// The events at these places, for a back end.
pub(crate) fn at_places(tx: &ReadTx<'_>, places: Vec<i64>, base_url: &str) -> Result<Vec<(i64, EventView)>> {
    let sql = format!("{} WHERE seq IN rarray(?1) ORDER BY seq", stored::SELECT);
    render(tx, tx.all(&sql, params![places])?, Some(base_url))
}

impl EventView {
    /// One that tells of nothing.
    pub fn sample(id: Uuid, time: Time, tenant: Option<String>, actor: String) -> Self {
        let (holder, file, entry, details) = Default::default();
        Self { id, r#type: EventType::WebhookTest, time, tenant, actor, holder, file, entry, details }
    }

    fn of(
        event: Stored,
        (tenant, name, previous_name): Names,
        row: Option<&File>,
        base_url: Option<&str>,
    ) -> Self {
        let Stored { id, kind, time, actor, holder, field, subject, position, facts, .. } = event;
        let name = if event.goes_by_previous_name { previous_name.clone() } else { name };
        let name = name.or_else(|| row.map(|row| row.name.clone()));
        let url = base_url.zip(tenant.as_deref()).map(|(base_url, tenant)| tenant_url(base_url, tenant));
        let file = subject.filter(|_| !facts.is_of_folder()).map(|id| EventFile {
            id,
            field,
            name: name.clone(),
            ..row.map(|row| EventFile::of(row, url)).unwrap_or_default()
        });
        let Facts { revision, entry, previous, link, in_archive, key, share, hold, settings, tenant: erased } =
            facts;
        let entry = entry.map(
            |EntryFacts { id, is_folder, parent, created_at, updated_at, version, version_of, .. }| {
                let kind = if is_folder { "folder" } else { "document" };
                EventEntry {
                    id,
                    kind,
                    name,
                    parent,
                    file: file.clone(),
                    created_at,
                    updated_at,
                    version,
                    version_of,
                }
            },
        );
        let previous = previous.map(|previous| match previous {
            Previous::Field { field, position } => Before::Field { name: previous_name, field, position },
            Previous::Folder { parent, .. } => Before::Folder { name: previous_name, parent },
            Previous::Content { file } => Before::Content { file },
        });
        let details = Details { revision, position, previous, link, in_archive, key, share, hold, settings };
        Self { id, r#type: kind, time, tenant: tenant.or(erased), actor, holder, file, entry, details }
    }
}

impl EventFile {
    /// What never changes about a file, which events therefore do not store.
    fn of(row: &File, tenant_url: Option<String>) -> Self {
        Self {
            media_type: Some(row.media_type.clone()),
            size: Some(row.size),
            blake3: Some(row.blake3.clone()),
            uploader: row.uploader.clone(),
            created_at: Some(row.created_at),
            content_url: tenant_url.map(|url| format!("{url}/files/{}/content", row.id)),
            has_thumbnail: row.has_thumbnail(),
            ..Self::default()
        }
    }
}
