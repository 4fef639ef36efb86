use axum::http::HeaderValue;

use super::prelude::*;
use super::uploads::ForField;
use crate::access::Caller;
use crate::error::Code;
use crate::files::FileView;
use crate::http::reply::WARNING;
use crate::http::upload::{Annotated, Binary, FileForm, FromSource, Named, SentOrSourced};
use crate::tracking::is_tracked;

const NOT_TRACKED: &str = "No tracked column has this type and field, so no row can take this file yet. \
                           Check their spelling against attache.names(table), or run attache.track.";

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(prepare_file))
}

/// Prepare a file for a tracked column
///
/// From bytes, an upload or a copy. `type` and `field` are required. Write the file's id into the column within a day.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/prepared", tag = "Uploads", params(ForField, Named, FromSource, Annotated),
    request_body(content((FileForm = "multipart/form-data"), (Binary = "application/octet-stream"))),
    responses(
        (status = 201, description = "The file, ready.", body = FileView,
            headers(("Attache-Warning" = String, description = "Present if no tracked column has this type and field."))),
        (status = 202, description = "The same. The file is safe; its promotion is retried.", body = FileView)))]
async fn prepare_file(
    app: State<App>,
    caller: Caller,
    Query(column): Query<ForField>,
    repeatable: Repeatable,
    sent: SentOrSourced,
) -> Result<Response> {
    let kind = column
        .r#type
        .as_deref()
        .ok_or_else(|| Code::Malformed.because("Name the column with `?type=TABLE&field=COLUMN`."))?;
    let (slot, key) = (column.slot(&app).await?, repeatable.key(&caller)?);
    let column = (kind.to_owned(), slot.field.clone().unwrap_or_default());
    let is_tracked = app.db.read(move |tx| is_tracked(tx, &column.0, &column.1)).await?;
    let mut incoming = sent.incoming(&app, &caller);
    let file = app.tracking.prepare(&caller, kind, slot, &mut *incoming, key, None).await?;
    let mut response = written(StatusCode::CREATED, file);
    // No refusal, since a file may be prepared before its column is tracked.
    response.headers_mut().extend((!is_tracked).then_some((WARNING, HeaderValue::from_static(NOT_TRACKED))));
    Ok(response)
}
