//! `PROPFIND`. A folder's answer is written as its pages are read.

use std::borrow::Cow;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::fmt::rfc2822::DateTimePrinter;

use super::address::Address;
use super::{Call, depth, lock, xml};
use crate::areas::drive::{Described, Resource, Space, tag};
use crate::clock::Time;
use crate::error::{Code, Result};
use crate::label;

/// What `allprop` gives beside the client's own.
pub(super) const LIVE: [&str; 9] = [
    "D:resourcetype",
    "D:displayname",
    "D:creationdate",
    "D:getlastmodified",
    "D:getcontentlength",
    "D:getcontenttype",
    "D:getetag",
    "D:supportedlock",
    "D:lockdiscovery",
];
/// RFC 4331. They cost a sum, so they come only by name.
pub(super) const QUOTA: [&str; 2] = ["D:quota-used-bytes", "D:quota-available-bytes"];
/// Explorer prefers it to `getlastmodified`, so it has to follow a change that came another way.
pub(super) const WINDOWS_MODIFIED: &str = r#"x:Win32LastModifiedTime xmlns:x="urn:schemas-microsoft-com:""#;
const SUPPORTED_LOCKS: &str = "<D:lockentry><D:lockscope><D:exclusive/></D:lockscope><D:locktype><D:write/></D:locktype></D:lockentry>\
    <D:lockentry><D:lockscope><D:shared/></D:lockscope><D:locktype><D:write/></D:locktype></D:lockentry>";
/// Of the names that one request asks for, which the answer repeats for every entry.
const MAX_NAME_BYTES: usize = 8 * 1024;

#[derive(Default)]
struct Wanted {
    has_all: bool,
    has_values: bool,
    named: Vec<String>,
}

struct Writer {
    wanted: Wanted,
    address: Address,
    space: Option<Space>,
    now: Time,
}

pub(super) async fn answer(Call { app, address, target, request }: Call) -> Result<Response> {
    let depth = depth(request.headers())?;
    let wanted = read(&xml::body(&app, request).await?)?;
    let with_space = wanted.named.iter().any(|name| QUOTA.contains(&&**name));
    let Described { own, space, inside } = app.areas.describe_at(target, with_space).await?;
    if depth.is_none() && own.file.is_none() {
        return Err(Code::Forbidden.because("A folder is listed with Depth 0 or 1.").at("Depth"));
    }
    let (href, [start, end]) = (address.href(0, own.file.is_none()), xml::MULTISTATUS);
    let writer = Writer { wanted, address, space, now: app.db.now() };
    let mut first = [xml::PROLOGUE, start].concat();
    writer.write(&mut first, &href, &own, 0);
    if depth == Some(0) || own.file.is_some() {
        return Ok(xml::answer(StatusCode::MULTI_STATUS, first + end));
    }
    let pages = inside.try_filter(|page| std::future::ready(!page.is_empty())).map_ok(move |page| {
        let mut out = String::new();
        for resource in &page {
            let slash = if resource.file.is_none() { "/" } else { "" };
            writer.write(&mut out, &format!("{href}{}{slash}", label::encode(&resource.name)), resource, 1);
        }
        out
    });
    // A failure cuts the connection, so that no client takes a part for the whole folder.
    let body = stream::iter([Ok(first)]).chain(pages).chain(stream::iter([Ok(end.to_owned())]));
    Ok(xml::answer(StatusCode::MULTI_STATUS, Body::from_stream(body)))
}

/// Explorer wants every folder on the way to a drive to be there. This says so of any, and lists nothing.
pub(super) fn above_drives(href: &str) -> Response {
    let mut propstat = String::new();
    xml::push_propstat(&mut propstat, "<D:resourcetype><D:collection/></D:resourcetype>", StatusCode::OK);
    xml::multistatus(href, &propstat)
}

fn read(body: &str) -> Result<Wanted> {
    if body.trim().is_empty() {
        return Ok(Wanted { has_all: true, has_values: true, named: Vec::new() });
    }
    let document = xml::parse(body, "propfind")?;
    let [all, only_names, some, more] =
        ["allprop", "propname", "prop", "include"].map(|it| xml::child(document.root_element(), it));
    all.or(only_names)
        .or(some)
        .ok_or_else(|| xml::malformed("it has none of `prop`, `allprop` and `propname`"))?;
    let named = some.or(more).into_iter().flat_map(|list| list.children()).filter(|it| it.is_element());
    let mut named: Vec<String> = named.map(xml::name_of).collect();
    named.sort();
    named.dedup();
    if named.iter().map(String::len).sum::<usize>() > MAX_NAME_BYTES {
        return Err(Code::BodyTooLarge
            .because(format!("The properties' names take more than {MAX_NAME_BYTES} bytes.")));
    }
    Ok(Wanted { has_all: all.or(only_names).is_some(), has_values: only_names.is_none(), named })
}

impl Writer {
    /// `level` is 1 for what lies in the folder that was asked about.
    fn write(&self, out: &mut String, href: &str, resource: &Resource, level: usize) {
        let Wanted { has_all, has_values, named } = &self.wanted;
        let (mut found, mut missing) = (String::new(), String::new());
        let all = LIVE.into_iter().chain(resource.properties.keys().map(String::as_str));
        let unnamed = all.take_while(|_| *has_all).filter(|name| named.iter().all(|it| it != name));
        for (name, is_named) in unnamed.map(|it| (it, false)).chain(named.iter().map(|it| (&**it, true))) {
            match (self.live(name, href, resource, level), resource.properties.get(name)) {
                (None, None) if is_named => missing.extend(["<", name, "/>"]),
                (None, None) => {}
                _ if !has_values => found.extend(["<", name, "/>"]),
                (Some(value), _) => {
                    found.extend(["<", name, ">", &value, "</", name.split(' ').next().unwrap_or(name), ">"])
                }
                (None, Some(element)) => found.push_str(element),
            }
        }
        out.extend(["<D:response><D:href>", &xml::text(href), "</D:href>"]);
        if !found.is_empty() || missing.is_empty() {
            xml::push_propstat(out, &found, StatusCode::OK);
        }
        if !missing.is_empty() {
            xml::push_propstat(out, &missing, StatusCode::NOT_FOUND);
        }
        out.push_str("</D:response>");
    }

    fn live<'a>(&self, name: &str, href: &str, resource: &'a Resource, level: usize) -> Option<Cow<'a, str>> {
        let (file, space) = (resource.file.as_ref(), self.space.filter(|_| resource.file.is_none()));
        let modified =
            || DateTimePrinter::new().timestamp_to_rfc9110_string(&resource.modified.timestamp()).ok();
        Some(match name {
            "D:resourcetype" => if file.is_none() { "<D:collection/>" } else { "" }.into(),
            "D:displayname" if resource.name.is_empty() => xml::text(&self.address.area).into_owned().into(),
            "D:displayname" => xml::text(&resource.name),
            "D:creationdate" => format!("{:.0}", resource.created_at.timestamp()).into(),
            "D:getlastmodified" => modified()?.into(),
            WINDOWS_MODIFIED if resource.properties.contains_key(name) => modified()?.into(),
            "D:getcontentlength" => file?.size.to_string().into(),
            "D:getcontenttype" => xml::text(&file?.media_type),
            "D:getetag" => format!("\"{}\"", tag(file?)).into(),
            "D:supportedlock" => SUPPORTED_LOCKS.into(),
            "D:lockdiscovery" => {
                let root = |height: usize| {
                    if height == 0 { href.to_owned() } else { self.address.href(height - level, true) }
                };
                resource
                    .locks
                    .iter()
                    .map(|(it, height)| lock::active(it, &root(*height), self.now))
                    .collect::<String>()
                    .into()
            }
            "D:quota-used-bytes" => space?.used.to_string().into(),
            "D:quota-available-bytes" => space?.available?.to_string().into(),
            _ => return None,
        })
    }
}
