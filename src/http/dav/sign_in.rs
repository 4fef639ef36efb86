//! Basic authentication, which is all that a file manager speaks.

use axum::http::HeaderMap;
use headers::authorization::Basic;
use headers::{Authorization, HeaderMapExt};

use crate::access::Principal;
use crate::error::{Code, Result};
use crate::http::App;
use crate::http::headers::{bearer, header_text};

/// A share's secret is the user name. A key or a token is the password, beside any name.
pub(super) async fn principal(app: &App, headers: &HeaderMap) -> Result<Principal> {
    let basic = headers.typed_get::<Authorization<Basic>>();
    if let Some(basic) = basic.as_ref().filter(|basic| app.access().is_share(basic.username())) {
        return app.access().mount(basic.username(), basic.password().to_owned()).await;
    }
    let secret =
        basic.as_ref().map(|basic| basic.password()).or_else(|| bearer(headers)).ok_or_else(|| {
            Code::Unauthorized
                .because("Give a key or a token as the password, or a share's secret as the user name.")
        })?;
    app.access().authenticate(secret, header_text(headers, "Attache-Subject")?.map(str::to_owned)).await
}
