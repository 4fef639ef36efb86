//! The link that signs in to the console.

use axum::Json;
use axum::extract::State;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::App;
use super::extract::JsonBody;
use crate::app::Fresh;
use crate::clock::{MINUTE, Time};
use crate::error::{Code, Result};

/// A new deployment prints a code in place of the admin key, since its output often ends up in a log.
/// The code works once, and not for long.
pub(super) struct SignIn(Mutex<Option<(blake3::Hash, Time, String)>>);

impl SignIn {
    pub fn new(code: Option<&str>, admin_key: &str, now: Time) -> Self {
        Self(Mutex::new(
            code.map(|code| (blake3::hash(code.as_bytes()), now + 15 * MINUTE, admin_key.to_owned())),
        ))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Offer {
    code: String,
}

pub(super) async fn redeem(
    app: State<App>,
    JsonBody(Offer { code }): JsonBody<Offer>,
) -> Result<Json<Value>> {
    let open = app
        .sign_in()
        .0
        .lock()
        .take_if(|(hash, until, _)| *hash == blake3::hash(code.as_bytes()) && *until > app.db.now());
    let refusal = || {
        Code::Unauthorized
            .because("This link has been used or has expired. Sign in with the key in admin.key.")
    };
    let (.., key) = open.ok_or_else(refusal)?;
    Fresh::use_up(&app.config.data);
    Ok(Json(json!({ "key": key })))
}
