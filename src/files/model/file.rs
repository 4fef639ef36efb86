//! A file's row, what it says about the bytes, and how a caller sees it.

use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::state::State;
use crate::access::{Caller, InScope, MayChange};
use crate::clock::Time;
use crate::db::{FromRow, ReadTx, Row, Tx, params, text_enum};
use crate::decode::{Family, require_thumbnail};
use crate::error::Result;
use crate::files::store::{Key, Place};
use crate::media::traits::Measures;
use crate::media::{FileName, Traits, is_text};
use crate::metadata::Metadata;

/// What `File` reads, from `files f`.
pub(crate) const COLUMNS: &str = "f.id, f.tenant_id, f.staged, f.state, f.name, f.media_type, f.size, f.blake3, \
    f.uploader, f.holder, f.field, f.created_at, f.changed_at, f.due_at, f.verdict, f.quarantined_until, f.metadata, f.traits";

text_enum! {
    /// What cleanup has committed to do with the bytes.
    Verdict {
        Retire = "retire",
        /// Final: nothing brings the file back.
        Delete = "delete",
    }
}

#[derive(Debug, Clone)]
pub(crate) struct File {
    pub id: Uuid,
    pub tenant: Uuid,
    pub staged: bool,
    pub state: State,
    pub name: String,
    pub media_type: String,
    pub size: u64,
    pub blake3: String,
    pub uploader: Option<String>,
    /// Who holds it, or held it last.
    pub holder: Option<String>,
    pub field: Option<String>,
    pub created_at: Time,
    pub changed_at: Time,
    pub due_at: Option<Time>,
    pub verdict: Option<Verdict>,
    pub quarantined_until: Option<Time>,
    pub metadata: Metadata,
    pub traits: Traits,
}

impl FromRow for File {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.take()?,
            tenant: row.take()?,
            staged: row.take()?,
            state: row.take()?,
            name: row.take()?,
            media_type: row.take()?,
            size: row.take()?,
            blake3: row.take()?,
            uploader: row.take()?,
            holder: row.take()?,
            field: row.take()?,
            created_at: row.take()?,
            changed_at: row.take()?,
            due_at: row.take()?,
            verdict: row.take()?,
            quarantined_until: row.take()?,
            metadata: Metadata(row.take()?),
            traits: row
                .take::<Option<String>>()?
                .map(|json| serde_json::from_str(&json))
                .transpose()?
                .unwrap_or_default(),
        })
    }
}

/// Where a row says that its bytes belong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RightPlace {
    /// Its writer is still at work.
    Undecided,
    At(Place),
    Nowhere,
}

/// A file as callers see it.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = File)]
pub(crate) struct FileView {
    pub id: Uuid,
    pub name: String,
    /// Detected from the content.
    pub media_type: String,
    pub size: u64,
    pub blake3: String,
    pub field: Option<String>,
    uploader: Option<String>,
    created_at: Time,
    /// Absent within an entry, which has it itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    metadata: Option<Metadata>,
    /// Null where the file is not served.
    content_url: Option<String>,
    has_thumbnail: bool,
    #[serde(flatten)]
    measures: Measures,
    #[serde(flatten)]
    links: Option<Links>,
}

/// With `?links=true`. They need no credential, and stay the same for an hour.
#[derive(Debug, Clone, Serialize, ToSchema)]
struct Links {
    url: String,
    /// For showing it in a page.
    inline_url: String,
    /// Within 256 by 256.
    thumbnail_url: Option<String>,
}

impl File {
    pub fn key(&self) -> Key {
        Key { tenant: self.tenant, file: self.id, staged: self.staged }
    }

    pub fn right_place(&self, now: Time) -> RightPlace {
        match self.verdict {
            Some(Verdict::Delete) => RightPlace::Nowhere,
            _ if self.state == State::Preparing => RightPlace::Undecided,
            _ if self.is_being_erased(now) => RightPlace::At(Place::Quarantine),
            Some(Verdict::Retire) => RightPlace::At(Place::Retired),
            None => RightPlace::At(Place::Live),
        }
    }

    pub fn is_being_erased(&self, now: Time) -> bool {
        self.quarantined_until.is_some_and(|until| until > now)
    }

    /// One who cannot read a file is told of it only if it is their own.
    pub fn was_sent_by(&self, caller: &Caller) -> bool {
        self.uploader.is_some() && self.uploader.as_deref() == caller.subject()
    }

    /// False once its delete is final, and has taken its name and its hash.
    pub fn is_described(&self) -> bool {
        self.verdict != Some(Verdict::Delete)
    }

    pub fn must_have_bytes(&self) -> bool {
        State::WITH_BYTES.contains(self.state)
    }

    pub fn has_thumbnail(&self) -> bool {
        self.may_have_stored_thumbnails()
            && require_thumbnail(&self.media_type, self.size, &self.traits).is_ok()
    }

    /// Whatever this process can make: another may have had a converter.
    pub fn may_have_stored_thumbnails(&self) -> bool {
        !self.staged && Family::of(&self.media_type).is_some_and(|family| family != Family::Audio)
    }

    pub fn stored_traits(&self) -> Result<Option<String>> {
        Ok(Some(serde_json::to_string(&self.traits)?).filter(|json| json != "{}"))
    }

    /// Its family, if only a decoder can tell its measures. A copy of an old text may still lack its charset.
    pub fn awaits(&self) -> Option<&'static str> {
        let is_open =
            !self.staged && !self.traits.is_unreadable && self.traits.measures == Measures::default();
        let family = Family::of(&self.media_type).filter(|family| family.takes(self.size)).map(Family::name);
        let text = (is_text(&self.media_type) && self.traits.charset.is_none()).then_some(AWAITS_CHARSET);
        family.or(text).filter(|_| is_open)
    }

    /// Without a way to its bytes.
    pub fn view(&self) -> FileView {
        let Self { id, name, media_type, size, blake3, field, uploader, created_at, metadata, .. } =
            self.clone();
        FileView {
            id,
            name,
            media_type,
            size,
            blake3,
            field,
            uploader,
            created_at,
            metadata: Some(metadata),
            content_url: None,
            has_thumbnail: self.has_thumbnail(),
            measures: self.traits.measures,
            links: None,
        }
    }

    /// `route` is what stands between the owner's URL and `/content`.
    pub fn served_at(&self, permit: &InScope, route: fmt::Arguments<'_>) -> FileView {
        let base = format!("{}/{route}", permit.url());
        let links = permit.signer().and_then(|signer| {
            let link = |ending| {
                permit.link(signer, &format!("{base}/{ending}"), Some(self.id)).ok().map(|link| link.url)
            };
            let thumbnail_url = self.has_thumbnail().then(|| link("thumbnail")).flatten();
            Some(Links { url: link("content")?, inline_url: link("content?inline=true")?, thumbnail_url })
        });
        let uploader = self.uploader.clone().filter(|_| !permit.is_visitor() || self.was_sent_by(permit));
        FileView { content_url: Some(format!("{base}/content")), links, uploader, ..self.view() }
    }
}

impl FileView {
    pub fn without_metadata(self) -> Self {
        Self { metadata: None, ..self }
    }
}

pub(crate) fn ids(files: &[File]) -> Vec<Uuid> {
    files.iter().map(|file| file.id).collect()
}

/// For the lifecycle's own work. It names no tenant, so no request may pass it an id.
pub(crate) fn load(tx: &ReadTx<'_>, ids: &[Uuid]) -> Result<Vec<File>> {
    let sql = format!("SELECT {COLUMNS} FROM files f WHERE f.id IN rarray(?1)");
    if ids.is_empty() { Ok(Vec::new()) } else { tx.all(&sql, params![ids]) }
}

pub(crate) fn find(tx: &ReadTx<'_>, tenant: Uuid, id: Uuid) -> Result<Option<File>> {
    tx.first(
        &format!("SELECT {COLUMNS} FROM files f WHERE f.id = ?1 AND f.tenant_id = ?2"),
        params![id, tenant],
    )
}

pub(crate) fn move_to_field(tx: &Tx<'_>, _: MayChange, file: &File, field: &str) -> Result<()> {
    if file.field.as_deref() == Some(field) {
        return Ok(());
    }
    tx.submit("UPDATE files SET field = ?2 WHERE id = ?1", params![file.id, field])
}

/// Changes the row only. The media type stays, because the content decided it.
pub(crate) fn rename(tx: &Tx<'_>, _: MayChange, file: &mut File, name: FileName) -> Result<()> {
    file.name = name.into();
    tx.submit("UPDATE files SET name = ?2 WHERE id = ?1", params![file.id, file.name])
}

/// Stores what `Files::typed_as` has found.
pub(crate) fn retype(tx: &Tx<'_>, _: MayChange, file: &File) -> Result<()> {
    let sql = "UPDATE files SET media_type = ?2, traits = ?3, awaits = ?4 WHERE id = ?1";
    tx.submit(sql, params![file.id, file.media_type, file.stored_traits()?, file.awaits()])
}

/// Returns whether it has changed.
pub(crate) fn annotate(tx: &Tx<'_>, _: MayChange, file: &mut File, metadata: Metadata) -> Result<bool> {
    if file.metadata == metadata {
        return Ok(false);
    }
    let sql = "UPDATE files SET metadata = ?2, terms = ?3 WHERE id = ?1";
    tx.submit(sql, params![file.id, metadata.0, metadata.terms()?])?;
    file.metadata = metadata;
    Ok(true)
}

/// Notes whose earlier version it is, so that erasing that document finds it even after a purge.
pub(crate) fn set_version_of(tx: &Tx<'_>, _: MayChange, file: Uuid, document: Option<Uuid>) -> Result<()> {
    tx.submit("UPDATE files SET version_of = ?2 WHERE id = ?1", params![file, document])
}

/// Earlier versions of these documents that nothing holds any more, and whose bytes are still kept.
pub(crate) fn former_versions(tx: &ReadTx<'_>, documents: &[Uuid]) -> Result<Vec<Uuid>> {
    tx.all(
        "SELECT id FROM files WHERE version_of IN rarray(?1) AND version_of IS NOT NULL AND state NOT IN ('attached', 'discarded')",
        params![documents],
    )
}

/// In `files.awaits`, beside the names of families.
pub(in crate::files) const AWAITS_CHARSET: &str = "text";
