use super::prelude::*;
use super::uploads::ForField;
use crate::access::Caller;
use crate::error::Code;
use crate::files::FileView;
use crate::http::upload::{Annotated, Binary, FileForm, FromSource, Named, SentOrSourced};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(prepare_file))
}

/// Prepare a file for a tracked column
///
/// From bytes, an upload or a copy. `type` and `field` are required. Write the file's id into the column within a day.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/prepared", tag = "Uploads", params(ForField, Named, FromSource, Annotated),
    request_body(content((FileForm = "multipart/form-data"), (Binary = "application/octet-stream"))),
    responses(
        (status = 201, description = "The file, ready.", body = FileView),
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
    let mut incoming = sent.incoming(&app, &caller);
    Ok(written(
        StatusCode::CREATED,
        app.tracking.prepare(&caller, kind, slot, &mut *incoming, key, None).await?,
    ))
}
