use serde::Deserialize;
use utoipa::ToSchema;

use super::areas::Selection;
use super::prelude::*;
use crate::access::{Caller, Link, Permit, Signer, to};
use crate::areas::Area;
use crate::decode::require_thumbnail;
use crate::error::Code;
use crate::files::{File, Readable};
use crate::media::thumbnail::Shape;
use crate::records::Target;

type Created = Result<(StatusCode, Json<Link>)>;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(link_record_file))
        .routes(routes!(link_field))
        .routes(routes!(link_record_archive))
        .routes(routes!(link_document))
        .routes(routes!(link_area_archive))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewLink {
    /// By default one to two hours. At most seven days with a key, and one with a token.
    pub ttl_seconds: Option<u64>,
    /// Show it in the browser, if its type cannot run script.
    #[serde(default)]
    pub inline: bool,
    /// Link to a thumbnail: `true`, or `{"width", "height", "fit"}`.
    pub thumbnail: Option<Thumbnail>,
    /// On S3, let the bucket send the bytes.
    #[serde(default)]
    pub redirect: bool,
    /// Let a CDN or any other cache keep the answer for this long, whatever becomes of the file. It needs a key.
    pub cache_seconds: Option<u64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected true, or an object with `width`, `height`, `fit` or `page`")]
pub(super) enum Thumbnail {
    Default(bool),
    Shaped(#[serde(deserialize_with = "Shape::strictly")] Shape),
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewArchiveLink {
    /// By default one to two hours. At most seven days with a key, and one with a token.
    ttl_seconds: Option<u64>,
}

impl NewLink {
    /// What follows the file's own URL.
    pub fn ending(&self) -> Result<String> {
        if self.redirect && (self.shape().is_some() || self.cache_seconds.is_some()) {
            return Err(Code::InvalidValue
                .because("`redirect` goes with neither `thumbnail` nor `cache_seconds`.")
                .at("redirect"));
        }
        Ok(match (self.shape(), self.inline, self.redirect) {
            (Some(shape), ..) => format!("thumbnail?{}", shape.query()?),
            (None, false, false) => "content".to_owned(),
            (None, true, false) => "content?inline=true".to_owned(),
            (None, inline, true) => format!("content?inline={inline}&redirect=true"),
        })
    }

    pub async fn signer(&self, app: &App, caller: &Caller) -> Result<Signer> {
        match self.cache_seconds {
            Some(cache) => app.access().public_signer(caller, self.ttl_seconds, cache).await,
            None => app.access().signer(caller, self.ttl_seconds).await,
        }
    }

    pub fn suits(&self, file: &File) -> Result<()> {
        match self.shape().map(|_| require_thumbnail(&file.media_type, file.size, &file.traits)) {
            Some(Err(refusal)) if refusal.code == Code::NoThumbnail => Err(refusal),
            _ => Ok(()),
        }
    }

    fn shape(&self) -> Option<Shape> {
        match self.thumbnail.as_ref()? {
            Thumbnail::Shaped(shape) => Some(*shape),
            Thumbnail::Default(wanted) => wanted.then(Shape::default),
        }
    }

    /// `route` is what stands before `/content`, after the owner's URL.
    pub async fn to(self, app: &App, permit: Permit<to::Read>, route: String, file: Readable) -> Created {
        self.suits(&file)?;
        // A browser shows a refused download as a failure with no reason, so a visitor hears of it here.
        if self.shape().is_none_or(|shape| !shape.is_small()) {
            app.files.uncounted_downloads(&permit, vec![file.id]).await?;
        }
        sign(
            app,
            &permit,
            &format!("{route}/{}", self.ending()?),
            Some(file.id),
            self.signer(app, &permit).await?,
        )
        .await
    }
}

async fn sign(
    app: &App,
    permit: &Permit<to::Read>,
    route: &str,
    file: Option<uuid::Uuid>,
    signer: Signer,
) -> Created {
    app.access().use_tenant(permit).await?;
    let link = permit.link(&signer, &format!("{}/{route}", permit.url()), file)?;
    Ok((StatusCode::CREATED, Json(link)))
}

/// Make a link to a record's file
#[utoipa::path(post, path = "/v1/tenants/{tenant}/records/{type}/{id}/files/{file}/links", tag = "Links", request_body = NewLink,
    responses((status = 201, description = "The link.", body = Link)))]
async fn link_record_file(
    app: State<App>,
    target: Target,
    segments: Segments,
    JsonBody(link): JsonBody<NewLink>,
) -> Created {
    let (permit, file) = (target.permit()?, app.records.open(target, segments.id("file")?).await?);
    link.to(&app, permit, format!("files/{}", file.id), file).await
}

/// Make a link to the file that is now first in a field
#[utoipa::path(post, path = "/v1/tenants/{tenant}/records/{type}/{id}/fields/{field}/links", tag = "Links", request_body = NewLink,
    responses((status = 201, description = "The link.", body = Link)))]
async fn link_field(
    app: State<App>,
    target: Target,
    segments: Segments,
    JsonBody(link): JsonBody<NewLink>,
) -> Created {
    let (permit, file) = (target.permit()?, app.records.open_first(target, &segments.text("field")?).await?);
    link.to(&app, permit, format!("files/{}", file.id), file).await
}

/// Make a link to a record's ZIP
#[utoipa::path(post, path = "/v1/tenants/{tenant}/records/{type}/{id}/archive/links", tag = "Links", request_body = NewArchiveLink,
    responses((status = 201, description = "The link.", body = Link)))]
async fn link_record_archive(
    app: State<App>,
    target: Target,
    JsonBody(link): JsonBody<NewArchiveLink>,
) -> Created {
    let permit = target.permit()?;
    app.records.archive(target).await?.check_allowance(&app.files, &permit).await?;
    sign(&app, &permit, "archive", None, app.access().signer(&permit, link.ttl_seconds).await?).await
}

/// Make a link to a document's present content
#[utoipa::path(post, path = "/v1/tenants/{tenant}/areas/{area}/entries/{entry}/links", tag = "Links", request_body = NewLink,
    responses((status = 201, description = "The link.", body = Link)))]
async fn link_document(
    app: State<App>,
    area: Area,
    segments: Segments,
    JsonBody(link): JsonBody<NewLink>,
) -> Created {
    let (permit, entry) = (area.readable()?, segments.id("entry")?);
    link.to(&app, permit, format!("entries/{entry}"), app.areas.open(area, entry).await?).await
}

/// Make a link to a ZIP of entries
#[utoipa::path(post, path = "/v1/tenants/{tenant}/areas/{area}/archive/links", tag = "Links", params(Selection),
    request_body = NewArchiveLink, responses((status = 201, description = "The link.", body = Link)))]
async fn link_area_archive(
    app: State<App>,
    area: Area,
    Query(Selection { entry }): Query<Selection>,
    JsonBody(link): JsonBody<NewArchiveLink>,
) -> Created {
    let (permit, query) =
        (area.readable()?, entry.iter().map(|id| format!("entry={id}")).collect::<Vec<_>>().join("&"));
    if permit.is_visitor() {
        app.areas.archive(area, entry).await?.check_allowance(&app.files, &permit).await?;
    } else {
        app.areas.check_selection(area, entry).await?;
    }
    sign(
        &app,
        &permit,
        format!("archive?{query}").trim_end_matches('?'),
        None,
        app.access().signer(&permit, link.ttl_seconds).await?,
    )
    .await
}
