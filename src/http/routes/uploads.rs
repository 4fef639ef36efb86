use serde::Deserialize;
use utoipa::IntoParams;

use super::prelude::*;
use crate::access::Caller;
use crate::error::Code;
use crate::files::Slot;
use crate::files::uploads::Upload;
use crate::http::upload::{Binary, FileForm, Named, Sent};
use crate::records::types::Schema;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(stage_upload)).routes(routes!(get_upload, cancel_upload))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ForField {
    /// The record type that the file is meant for.
    pub r#type: Option<String>,
    /// The field whose rules apply.
    pub field: Option<String>,
}

impl ForField {
    pub async fn slot(&self, app: &App) -> Result<Slot> {
        match (self.r#type.clone(), self.field.clone()) {
            (None, None) => Ok(Slot::default()),
            (Some(kind), Some(field)) => app.db.read(move |tx| Schema::load(tx, &kind)?.slot(&field)).await,
            _ => Err(Code::Malformed.because("`type` and `field` go together.")),
        }
    }
}

/// Stage an upload
///
/// One file, for a later save by the same user. With `type` and `field`, that field's rules apply already.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/uploads", tag = "Uploads", params(ForField, Named),
    request_body(content((FileForm = "multipart/form-data"), (Binary = "application/octet-stream"))),
    responses(
        (status = 201, description = "The upload.", body = Upload),
        (status = 202, description = "The same. The file is safe; its promotion is retried.", body = Upload)))]
async fn stage_upload(
    app: State<App>,
    caller: Caller,
    Query(for_field): Query<ForField>,
    repeatable: Repeatable,
    Sent(mut intake): Sent,
) -> Result<Response> {
    let (slot, key) = (for_field.slot(&app).await?, repeatable.key(&caller)?);
    Ok(written(StatusCode::CREATED, app.files.stage(&caller, slot, &mut *intake, key).await?))
}

/// Describe an upload
///
/// Only for its uploader.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/uploads/{upload}", tag = "Uploads",
    responses((status = 200, description = "The upload.", body = Upload)))]
async fn get_upload(app: State<App>, caller: Caller, segments: Segments) -> Result<Json<Upload>> {
    app.files.upload(caller, segments.id("upload")?).await.map(Json)
}

/// Cancel an upload
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/uploads/{upload}", tag = "Uploads", responses((status = 204, description = "Done.")))]
async fn cancel_upload(app: State<App>, caller: Caller, segments: Segments) -> Result<Removed> {
    app.files.cancel_upload(caller, segments.id("upload")?).await.map(Removed::from)
}
