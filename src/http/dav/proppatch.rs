//! `PROPPATCH`.

use axum::http::StatusCode;
use axum::response::Response;

use super::content::{date, unix_time};
use super::propfind::{LIVE, QUOTA, WINDOWS_MODIFIED};
use super::{Call, xml};
use crate::areas::drive::PropertyChanges;
use crate::error::{Code, Result};

/// How rclone and ownCloud's clients set the time of a file that they need not send again.
const MODIFIED: &str = "D:lastmodified";

pub(super) async fn answer(Call { app, address, target, request }: Call) -> Result<Response> {
    let is_folder = request.uri().path().ends_with('/');
    let mut changes = read(&xml::body(&app, request).await?)?;
    let mut names: Vec<String> = changes.values.iter().map(|(name, _)| name.clone()).collect();
    names.sort();
    names.dedup();
    let is_protected = |name: &str| LIVE.contains(&name) || QUOTA.contains(&name);
    let is_refused = names.iter().any(|name| is_protected(name));
    changes.values.retain(|(name, _)| name != MODIFIED);
    // One that is refused still has to find its entry, and pass its lock.
    let changes = if is_refused { PropertyChanges::default() } else { changes };
    let others = match app.areas.change_properties(target, changes).await {
        Err(error) if error.code == Code::BodyTooLarge => StatusCode::INSUFFICIENT_STORAGE,
        outcome => {
            outcome.map(|()| if is_refused { StatusCode::FAILED_DEPENDENCY } else { StatusCode::OK })?
        }
    };
    let mut propstats = String::new();
    for name in names {
        let status = if is_protected(&name) { StatusCode::FORBIDDEN } else { others };
        xml::push_propstat(&mut propstats, &format!("<{name}/>"), status);
    }
    Ok(xml::multistatus(&address.href(0, is_folder), &propstats))
}

fn read(body: &str) -> Result<PropertyChanges> {
    let (document, mut changes) = (xml::parse(body, "propertyupdate")?, PropertyChanges::default());
    for order in document.root_element().children() {
        let sets = order.has_tag_name((xml::DAV, "set"));
        let list = xml::child(order, "prop").filter(|_| sets || order.has_tag_name((xml::DAV, "remove")));
        for property in list.into_iter().flat_map(|list| list.children()).filter(|it| it.is_element()) {
            let (name, text) = (xml::name_of(property), property.text().unwrap_or_default());
            if sets && matches!(&*name, MODIFIED | WINDOWS_MODIFIED) {
                let time = unix_time(text).or_else(|| date(text));
                changes.modified =
                    Some(time.ok_or_else(|| xml::malformed("a time of modification is not a date"))?);
            }
            changes.values.push((name, sets.then(|| xml::written_out(property))));
        }
    }
    if changes.values.is_empty() { Err(xml::malformed("it sets and removes nothing")) } else { Ok(changes) }
}
