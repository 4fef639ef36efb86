//! `LOCK` and `UNLOCK`.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::if_header::{TOKEN_SCHEME, token};
use super::{Call, content, depth, xml};
use crate::areas::Lock;
use crate::areas::drive::{Conditions, NewLock, Target};
use crate::clock::Time;
use crate::error::{Code, Error, Result};
use crate::http::headers::header_text;
use crate::precondition::Precondition;

const MAX_OWNER_BYTES: usize = 1024;

pub(super) async fn lock(Call { app, address, target, request }: Call) -> Result<Response> {
    let is_deep = depth(request.headers())? != Some(0);
    let lasts = header_text(request.headers(), "Timeout")?
        .and_then(|wishes| wishes.split(',').next()?.trim().strip_prefix("Second-")?.parse().ok())
        .map(Duration::from_secs);
    let body = xml::body(&app, request).await?;
    let (mut status, mut height) = (StatusCode::OK, 0);
    let lock = if body.trim().is_empty() {
        let renewed;
        (renewed, height) = app.areas.renew_lock(target, lasts).await?;
        renewed
    } else {
        let new = read(&body, is_deep)?;
        match app.areas.lock_at(target.clone(), new.clone(), lasts).await? {
            Some(lock) => lock,
            None => {
                // If someone else has just taken the name, their file must not be emptied.
                let tags = Precondition { if_none_match: vec!["*".to_owned()], ..Precondition::default() };
                let conditions = Conditions { tags, ..Conditions::clone(&target.conditions) }.into();
                match app
                    .areas
                    .put(Target { conditions, ..target.clone() }, None, &mut content::nothing(&app)?)
                    .await
                {
                    Ok(_) => status = StatusCode::CREATED,
                    Err(error) if error.code == Code::Stale => {}
                    Err(error) => return Err(error),
                }
                let again = Target { conditions: Default::default(), ..target };
                app.areas.lock_at(again, new, lasts).await?.ok_or_else(Error::not_found)?
            }
        }
    };
    let active = active(&lock, &address.href(height, false), app.db.now());
    let body = format!(
        r#"{}<D:prop xmlns:D="DAV:"><D:lockdiscovery>{active}</D:lockdiscovery></D:prop>"#,
        xml::PROLOGUE
    );
    Ok(([("lock-token", format!("<{TOKEN_SCHEME}{}>", lock.id))], xml::answer(status, body)).into_response())
}

pub(super) async fn unlock(Call { app, target, request, .. }: Call) -> Result<Response> {
    let header = header_text(request.headers(), "Lock-Token")?
        .ok_or_else(|| Code::Malformed.because("Name the lock in Lock-Token.").at("Lock-Token"))?;
    app.areas.unlock(target.area, token(header)).await.map(|()| StatusCode::NO_CONTENT.into_response())
}

fn read(body: &str, is_deep: bool) -> Result<NewLock> {
    let document = xml::parse(body, "lockinfo")?;
    let root = document.root_element();
    let scope = xml::child(root, "lockscope").ok_or_else(|| xml::malformed("`lockscope` is missing"))?;
    let owner = xml::child(root, "owner").map(xml::written_out);
    if owner.as_ref().is_some_and(|owner| owner.len() > MAX_OWNER_BYTES) {
        return Err(
            Code::BodyTooLarge.because(format!("A lock's `owner` takes at most {MAX_OWNER_BYTES} bytes."))
        );
    }
    Ok(NewLock { is_deep, is_shared: xml::child(scope, "shared").is_some(), owner })
}

/// `root` is the address that was locked.
pub(super) fn active(lock: &Lock, root: &str, now: Time) -> String {
    let (scope, depth) =
        (if lock.is_shared { "shared" } else { "exclusive" }, if lock.is_deep { "infinity" } else { "0" });
    let (owner, seconds) =
        (lock.owner.as_deref().unwrap_or_default(), ((lock.expires_at.0 - now.0).max(0) + 999) / 1000);
    format!(
        "<D:activelock><D:locktype><D:write/></D:locktype><D:lockscope><D:{scope}/></D:lockscope><D:depth>{depth}</D:depth>\
         {owner}<D:timeout>Second-{seconds}</D:timeout><D:locktoken><D:href>{TOKEN_SCHEME}{}</D:href></D:locktoken>\
         <D:lockroot><D:href>{}</D:href></D:lockroot></D:activelock>",
        lock.id,
        xml::text(root)
    )
}
