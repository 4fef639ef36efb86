//! What someone with a share's link asks for before they have a token.

use axum::http::HeaderMap;
use axum::response::IntoResponse;

use super::prelude::*;
use crate::access::shares::{Knock, VisitToken};
use crate::error::Code;
use crate::http::headers::bearer;
use crate::http::web;
use crate::turns::Whose;

/// No tenant has this name, so visitors at the door take turns with tenants and cannot crowd one out.
const VISITORS: &str = "/s";

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_share_page)).routes(routes!(visit_share))
}

/// The page of a share
///
/// Opening it uses nothing up and shows no name.
#[utoipa::path(get, path = "/s/{secret}", tag = "Shares",
    responses((status = 200, description = "The page.", body = String, content_type = "text/html"),
        (status = 404, description = "A page that says that the link is no longer available.", body = String, content_type = "text/html")))]
async fn get_share_page(app: State<App>, segments: Segments) -> Result<Response> {
    let (status, page) = match Whose::named(VISITORS)
        .does(app.access().require_share(&segments.text("secret")?))
        .await
    {
        Err(error) if error.code == Code::ShareUnavailable => (StatusCode::NOT_FOUND, "ui/share/ended.html"),
        // The page asks again, and has words for a failure.
        _ => (StatusCode::OK, "ui/share/page.html"),
    };
    Ok((status, [("x-robots-tag", "noindex, nofollow")], web::page(page)?).into_response())
}

/// Get a token for a share
///
/// It lasts 15 minutes. To go on with the same visit for up to a day, send the last token as `Authorization: Bearer`.
#[utoipa::path(post, path = "/s/{secret}/token", tag = "Shares", request_body = Knock,
    responses((status = 201, description = "The token, and where it leads.", body = VisitToken)))]
async fn visit_share(
    app: State<App>,
    segments: Segments,
    headers: HeaderMap,
    JsonBody(knock): JsonBody<Knock>,
) -> Result<(StatusCode, Json<VisitToken>)> {
    let token = Whose::named(VISITORS)
        .does(app.access().visit(&segments.text("secret")?, knock, bearer(&headers)))
        .await?;
    Ok((StatusCode::CREATED, Json(token)))
}
