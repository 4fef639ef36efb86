//! Links to files by their ids alone, which only a key makes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::links::{NewLink, Thumbnail};
use super::prelude::*;
use crate::access::{BackEnd, Link};
use crate::clock::Time;
use crate::error::{Code, Error};

const MOST_FILES: usize = 1000;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(link_file)).routes(routes!(link_files))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewLinks {
    /// Up to 1,000 ids.
    files: Vec<Uuid>,
    /// By default one to two hours, and at most seven days.
    ttl_seconds: Option<u64>,
    /// Show each in the browser, if its type cannot run script.
    #[serde(default)]
    inline: bool,
    /// Link to thumbnails: `true`, or `{"width", "height", "fit"}`.
    thumbnail: Option<Thumbnail>,
    /// On S3, let the bucket send the bytes.
    #[serde(default)]
    redirect: bool,
    /// Let a CDN or any other cache keep each answer for this long.
    cache_seconds: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct FileLink {
    file: Uuid,
    /// Null where there is an `error`.
    url: Option<String>,
    expires_at: Option<Time>,
    /// `not_found` or `no_thumbnail`.
    error: Option<&'static str>,
}

/// One outcome for each id, in their order.
async fn sign(app: &App, caller: &BackEnd, ids: &[Uuid], link: &NewLink) -> Result<Vec<Result<Link>>> {
    let (ending, signer) = (link.ending()?, link.signer(app, caller).await?);
    let found = app.files.linkable(caller, ids.to_vec()).await?;
    let sign = |id| {
        let (file, entry) = found.get(id).ok_or_else(Error::not_found)?;
        link.suits(file).and_then(|()| signer.sign_file(caller, file.id, *entry, &ending))
    };
    Ok(ids.iter().map(sign).collect())
}

/// Make a link to a file by its id alone
///
/// It sleeps while the file is in a bin, and ends when the file is replaced or detached.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/files/{file}/links", tag = "Links", request_body = NewLink,
    responses((status = 201, description = "The link.", body = Link)))]
async fn link_file(
    app: State<App>,
    caller: BackEnd,
    segments: Segments,
    JsonBody(link): JsonBody<NewLink>,
) -> Result<(StatusCode, Json<Link>)> {
    let made = sign(&app, &caller, &[segments.id("file")?], &link).await?.pop();
    Ok((StatusCode::CREATED, Json(made.ok_or_else(Error::not_found)??)))
}

/// Make links to many files
///
/// A file that cannot have one gets an `error`, and the others still get theirs.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/links", tag = "Links", request_body = NewLinks,
    responses((status = 201, description = "One item for each id, in their order.", body = Items<FileLink>)))]
async fn link_files(
    app: State<App>,
    caller: BackEnd,
    JsonBody(links): JsonBody<NewLinks>,
) -> Result<(StatusCode, Json<Items<FileLink>>)> {
    let NewLinks { files, ttl_seconds, inline, thumbnail, redirect, cache_seconds } = links;
    if files.len() > MOST_FILES {
        return Err(Code::TooManyFiles.because(format!("`files` has at most {MOST_FILES} ids.")).at("files"));
    }
    let made =
        sign(&app, &caller, &files, &NewLink { ttl_seconds, inline, thumbnail, redirect, cache_seconds })
            .await?;
    let item = |(file, link): (Uuid, Result<Link>)| {
        let error = link.as_ref().err().map(|error| error.code.name());
        let (url, expires_at) = link.ok().map(|link| (link.url, link.expires_at)).unzip();
        FileLink { file, url, expires_at, error }
    };
    Ok((StatusCode::CREATED, Json(Items { items: files.into_iter().zip(made).map(item).collect() })))
}
