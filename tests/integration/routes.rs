//! Every route in the OpenAPI document, with every kind of wrong caller and with the right one.

use std::collections::{BTreeMap, BTreeSet};

use image::ImageFormat::Png;

use crate::support::*;

/// The least that a route takes.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    /// Any credential of the tenant.
    Anyone,
    Admin,
    Key,
    /// A token with this right, and the owner in its scope.
    Right(&'static str),
    /// A token that can write, whatever its scope.
    Uploader,
    /// A token that can read. Its scope decides what the answer holds.
    Reader,
    /// A token that can share, and that made the share.
    Sharer,
}
use Needs::*;

/// The route, what it needs, its query and body, and the status that the right caller gets.
/// `T`, `R` and `A` stand for a tenant's, a record's and an area's path.
#[rustfmt::skip]
const ROUTES: &[(&str, Needs, &str, &str, u16)] = &[
    ("GET /healthz", Nothing, "", "", 200),
    ("GET /readyz", Nothing, "", "", 200),
    ("GET /metrics", Nothing, "", "", 200),
    ("GET T/records", Right("read"), "", "", 200),
    ("GET T/records/{type}", Right("read"), "", "", 200),
    ("GET R", Right("read"), "", "", 200),
    ("PATCH R", Right("write"), "", r#"{"data": {"a": 1}}"#, 200),
    ("DELETE R", Right("delete"), "", "", 204),
    ("POST R/files", Right("add"), "?name=a.txt", "a", 201),
    ("GET R/files/{file}", Right("read"), "", "", 200),
    ("PATCH R/files/{file}", Right("write"), "", r#"{"name": "b"}"#, 200),
    ("DELETE R/files/{file}", Right("delete"), "", "", 204),
    ("DELETE R/files/{file}", Key, "?permanent=true", "", 204),
    ("GET R/files/{file}/content", Right("read"), "", "", 200),
    ("GET R/fields/{field}/content", Right("read"), "", "", 200),
    ("GET R/files/{file}/thumbnail", Right("read"), "", "", 200),
    ("GET R/fields/{field}/thumbnail", Right("read"), "", "", 200),
    ("GET A/entries/{entry}/thumbnail", Right("read"), "", "", 200),
    ("POST R/files/{file}/links", Right("read"), "", "", 201),
    ("POST R/fields/{field}/links", Right("read"), "", "", 201),
    ("POST R/archive/links", Right("read"), "", "", 201),
    ("POST A/entries/{entry}/links", Right("read"), "", "", 201),
    ("POST A/archive/links", Right("read"), "?entry={entry}", "", 201),
    ("OPTIONS T/uploads", Nothing, "", "", 204),
    ("HEAD T/uploads/{upload}", Uploader, "", "", 200),
    ("PATCH T/uploads/{upload}", Uploader, "", "", 415),
    ("GET T/caller", Anyone, "", "", 200),
    ("GET R/archive", Right("read"), "", "", 200),
    ("GET T/areas", Right("read"), "", "", 200),
    ("GET A", Right("read"), "", "", 200),
    ("DELETE A", Key, "", "", 204),
    ("GET A/entries", Right("read"), "?parent={folder}", "", 200),
    ("POST A/folders", Right("add"), "", r#"{"name": "new", "parent": "{folder}"}"#, 201),
    ("POST A/documents", Right("add"), "?name=a.txt&parent={folder}", "a", 201),
    ("GET A/entries/{entry}", Right("read"), "", "", 200),
    ("PATCH A/entries/{entry}", Right("write"), "", r#"{"name": "b"}"#, 200),
    ("DELETE A/entries/{entry}", Right("delete"), "", "", 204),
    ("DELETE A/entries/{entry}", Key, "?permanent=true", "", 204),
    ("GET A/entries/{entry}/content", Right("read"), "", "", 200),
    ("PUT A/entries/{entry}/content", Right("write"), "", "b", 200),
    ("GET A/paths/{path}", Right("read"), "", "", 200),
    ("POST A/batch", Right("write"), "", r#"{"action": "move", "entries": ["{entry}"], "parent": "{folder}"}"#, 200),
    ("POST A/batch", Right("delete"), "", r#"{"action": "bin", "entries": ["{entry}"]}"#, 200),
    ("POST A/batch", Right("write"), "", r#"{"action": "restore", "entries": ["{binned}"]}"#, 200),
    ("POST A/batch", Right("purge"), "", r#"{"action": "purge", "entries": ["{binned}"]}"#, 200),
    ("GET A/entries/{entry}/versions", Right("read"), "", "", 200),
    ("GET A/entries/{entry}/versions/{number}/content", Right("read"), "", "", 200),
    ("GET A/entries/{entry}/versions/{number}/thumbnail", Right("read"), "", "", 200),
    ("POST A/entries/{entry}/versions/{number}/links", Right("read"), "", "", 201),
    ("POST A/entries/{entry}/versions/{number}/restore", Right("read write"), "", "", 200),
    ("DELETE A/entries/{entry}/versions/{number}", Right("delete"), "", "", 204),
    ("DELETE A/entries/{entry}/versions/{number}", Key, "?permanent=true", "", 204),
    ("PATCH T/files/{file}", Key, "", r#"{"metadata": {"a": 1}}"#, 200),
    ("GET A/archive", Right("read"), "?entry={entry}", "", 200),
    ("GET A/locks", Key, "", "", 200),
    ("DELETE A/locks", Key, "", "", 204),
    ("DELETE A/entries/{entry}/locks", Key, "", "", 204),
    ("GET A/bin", Right("read"), "?parent={binned}", "", 200),
    ("POST A/bin/{entry}/restore", Right("write"), "", "", 200),
    ("DELETE A/bin/{entry}", Right("purge"), "", "", 204),
    ("DELETE A/bin/{entry}", Key, "?permanent=true", "", 204),
    ("DELETE A/bin", Right("purge"), "", "", 204),
    ("GET /v1/record-types", Key, "", "", 200),
    ("PUT /v1/record-types/{type}", Admin, "", r#"{"fields": {"file": {}}}"#, 200),
    ("GET /v1/record-types/{type}", Key, "", "", 200),
    ("DELETE /v1/record-types/{type}", Admin, "", "", 204),
    ("GET T/rules/{type}/{field}", Uploader, "", "", 200),
    ("POST T/uploads", Uploader, "?name=a.txt", "a", 201),
    ("GET T/uploads/{upload}", Uploader, "", "", 200),
    ("DELETE T/uploads/{upload}", Uploader, "", "", 204),
    ("POST T/prepared", Uploader, "?type=job&field=file&name=a.txt", "a", 201),
    ("GET /v1/tenants", Admin, "", "", 200),
    ("GET T", Key, "", "", 200),
    ("POST T/keys", Admin, "", "", 201),
    ("GET T/keys", Key, "", "", 200),
    ("DELETE T/keys/{key}", Key, "", "", 204),
    ("POST T/tokens", Key, "", r#"{"subject": "u", "scope": [], "can": ["read"]}"#, 201),
    ("DELETE T/tokens", Key, "", "", 204),
    ("POST T/shares", Sharer, "", r#"{"scope": "areas/p1/entries/{folder}", "can": ["read"]}"#, 201),
    ("GET T/shares", Sharer, "", "", 200),
    ("GET T/shares/{share}", Sharer, "", "", 200),
    ("PATCH T/shares/{share}", Sharer, "", r#"{"label": "a"}"#, 200),
    ("DELETE T/shares/{share}", Sharer, "", "", 204),
    ("GET /s/{secret}", Nothing, "", "", 200),
    ("POST /s/{secret}/token", Nothing, "", "", 201),
    ("PUT T/holds/{name}", Key, "", r#"{"scope": "records/job/42"}"#, 201),
    ("GET T/holds", Key, "", "", 200),
    ("GET T/holds/{name}", Key, "", "", 200),
    ("DELETE T/holds/{name}", Admin, "", "", 204),
    ("GET T/files", Key, "", "", 200),
    ("GET T/files/{file}", Key, "", "", 200),
    ("DELETE T/files/{file}", Key, "", "", 409),
    ("GET T/files/{file}/content", Key, "", "", 200),
    ("GET T/files/{file}/thumbnail", Key, "", "", 200),
    ("POST T/files/{file}/links", Key, "", "", 201),
    ("POST T/links", Key, "", r#"{"files": []}"#, 201),
    ("GET T/events", Reader, "", "", 200),
    ("GET /v1/events", Admin, "", "", 200),
    ("POST T/webhooks", Key, "", r#"{"url": "{endpoint}", "types": ["tenant.*"]}"#, 201),
    ("GET T/webhooks", Key, "", "", 200),
    ("GET T/webhooks/{webhook}", Key, "", "", 200),
    ("PATCH T/webhooks/{webhook}", Key, "", "{}", 200),
    ("POST T/webhooks/{webhook}/test", Key, "", "", 200),
    ("POST T/webhooks/{webhook}/replay", Key, "", "", 202),
    ("POST T/webhooks/{webhook}/secret", Key, "", "", 200),
    ("DELETE T/webhooks/{webhook}", Key, "", "", 204),
    ("POST /v1/webhooks", Admin, "", r#"{"url": "{endpoint}", "types": ["tenant.*"]}"#, 201),
    ("GET /v1/webhooks", Admin, "", "", 200),
    ("GET /v1/webhooks/{webhook}", Admin, "", "", 200),
    ("PATCH /v1/webhooks/{webhook}", Admin, "", "{}", 200),
    ("POST /v1/webhooks/{webhook}/test", Admin, "", "", 200),
    ("POST /v1/webhooks/{webhook}/replay", Admin, "", "", 202),
    ("POST /v1/webhooks/{webhook}/secret", Admin, "", "", 200),
    ("DELETE /v1/webhooks/{webhook}", Admin, "", "", 204),
    ("POST /v1/admin/resume-webhooks", Admin, "", "", 200),
    ("GET /v1/settings", Admin, "", "", 200),
    ("PATCH /v1/settings", Admin, "", "{}", 200),
    ("GET T/settings", Key, "", "", 200),
    ("PATCH T/settings", Admin, "", "{}", 200),
    ("GET /v1/admin/status", Admin, "", "", 200),
    ("POST /v1/admin/cleanup", Admin, "", "", 200),
    ("POST /v1/admin/purge-bin", Admin, "", "", 200),
    ("POST /v1/admin/reconcile", Admin, "?dry_run=true", "", 200),
    ("GET /v1/admin/dead-letters", Admin, "", "", 200),
    ("POST /v1/admin/dead-letters/{file}/retry", Admin, "", "", 404),
    ("DELETE T", Admin, "", "", 202),
];
const RIGHTS: [&str; 5] = ["read", "write", "delete", "purge", "share"];
const OTHER: &str = "/v1/tenants/other";

fn spelt_out(route: &str) -> String {
    route
        .replace(" A", " T/areas/{area}")
        .replace(" R", " T/records/{type}/{id}")
        .replace(" T", " /v1/tenants/{tenant}")
}

/// One route, and one of each thing that it can name. In the area, they all lie in `folder`.
struct Case {
    route: String,
    template: String,
    things: BTreeMap<&'static str, String>,
}

impl Case {
    fn new(server: &Client, endpoint: &str, route: &str, query: &str, body: &str) -> Self {
        let route = spelt_out(route);
        let pattern = route.split_once(' ').unwrap().1;
        let template = format!("{}{query} {body}", pattern.replace("bin/{entry}", "bin/{binned}"));
        let fixed = [
            ("tenant", "acme"),
            ("type", "job"),
            ("id", "42"),
            ("field", "file"),
            ("area", "p1"),
            ("name", "case-7"),
            ("number", "1"),
            ("endpoint", endpoint),
        ];
        let mut things = BTreeMap::from(fixed.map(|(name, value)| (name, value.to_owned())));
        let (folder, picture) =
            (server.folder("", &uuid::Uuid::new_v4().to_string()), fixtures::picture(4, 4, Png));
        let share = || server.acting_for("u1").share(&scope_of(&folder), &["read"], json!({}));
        for name in ["entry", "binned", "file", "upload", "key", "webhook", "share", "secret"] {
            let made = match name {
                _ if !template.contains(&format!("{{{name}}}")) => continue,
                "entry" => server.document(&folder, "a.png", picture.clone()),
                "binned" => Some(server.folder(&folder, "binned")).inspect(|id| server.bin(id)).unwrap(),
                "file" => server.attach(R, "file", "a.png", picture.clone()),
                "upload" => server.acting_for("u1").stage("a.txt", "a"),
                "key" => text(&server.post(&format!("{T}/keys"), json!({})).json(201)["id"]),
                "share" => text(&share()["id"]),
                "secret" => text(&share()["url"]).replace("/s/", ""),
                _ => {
                    let list = pattern.split_once("/{webhook}").unwrap().0.replace("{tenant}", "acme");
                    text(&server.post(&list, json!({"url": endpoint, "types": ["tenant.*"]})).json(201)["id"])
                }
            };
            things.insert(name, made);
        }
        if template.contains("{number}") {
            server.set("files.versions_kept", 1);
            server.replace(&things["entry"], picture.clone()).is(200);
        }
        // It is there from the area's root and from the folder.
        if template.contains("{path}") {
            let name = uuid::Uuid::new_v4().to_string();
            server.folder("", &name);
            server.folder(&folder, &name);
            things.insert("path", name);
        }
        server.attach(R, "file", "a.png", picture);
        things.insert("folder", folder);
        Self { route, template, things }
    }

    fn names(&self, things: &[&str]) -> bool {
        things.iter().any(|thing| self.template.contains(&format!("{{{thing}}}")))
    }

    fn expect(&self, client: &Client, changed: &[(&str, &str)], status: u16, who: &str) {
        let values =
            changed.iter().copied().chain(self.things.iter().map(|(name, value)| (*name, value.as_str())));
        let filled = values
            .fold(self.template.clone(), |text, (name, value)| text.replace(&format!("{{{name}}}"), value));
        let ((url, body), (method, _)) =
            (filled.split_once(' ').unwrap(), self.route.split_once(' ').unwrap());
        for method in [method].into_iter().chain((method == "GET").then_some("HEAD")) {
            let reply = client.request(method, url).bytes(body).send();
            assert_eq!(reply.status, status, "{method} {} as {who}: {}", self.template, reply.text());
        }
    }
}

/// What the right caller gets where tracked columns cannot be.
fn on_this_database(d: &Deployment, route: &str, success: u16) -> u16 {
    if route.ends_with("/prepared") && d.postgres.is_none() { 409 } else { success }
}

on_both!(
    fn every_route_checks_its_caller(d: Deployment) {
        let (server, endpoint) = (d.serve_with(&receiver::ALLOW), receiver::Receiver::taking_all());
        let (key, other_key) = (server.key_for(T), server.key_for(OTHER));
        for &(route, needs, query, body, success) in ROUTES {
            let case = Case::new(&server, &endpoint.url, route, query, body);
            let pattern = case.route.split_once(' ').unwrap().1;
            let names = |things: &[&str]| case.names(things);
            let expect = |client: &Client, changed: &[(&str, &str)], status, who: &str| {
                case.expect(client, changed, status, who)
            };
            if needs == Nothing {
                expect(&server.with(""), &[], success, "nobody");
                continue;
            }
            let (own, in_tenant) = (["records/job/42", "areas/p1"], pattern.contains("{tenant}"));
            expect(&server.with(""), &[], 401, "nobody");
            expect(&server.with("atk_unknown"), &[], 401, "an unknown key");
            if in_tenant {
                expect(&other_key, &[], 404, "another tenant's key");
                expect(
                    &server.token("u1", &own, &RIGHTS),
                    &[("tenant", "other")],
                    404,
                    "a token in another tenant",
                );
                if names(&["file", "upload", "key", "entry", "folder", "binned", "webhook", "share"])
                    && needs != Sharer
                    || names(&["share"])
                {
                    expect(
                        &other_key.acting_for("u1"),
                        &[("tenant", "other")],
                        404,
                        "another tenant, under its own URL",
                    );
                }
            }
            if pattern.contains("{id}/files/{file}") {
                expect(&key, &[("id", "43")], 404, "the wrong record");
                expect(&key, &[("type", "invoice")], 404, "the wrong type");
            }
            if names(&["entry", "folder", "binned"]) && needs != Sharer {
                server.post(&format!("{T}/areas/p2/documents?name=a"), json!({})).is(201);
                expect(&key, &[("area", "p2")], 404, "the wrong area");
            }
            let without = |right| {
                let right = if right == "add" { "write" } else { right };
                RIGHTS.into_iter().filter(|other| *other != right).collect::<Vec<_>>()
            };
            let entitled = match needs {
                Right(right) => {
                    expect(
                        &server.token(
                            "u1",
                            &[if pattern.contains("/areas") { "records" } else { "areas" }],
                            &RIGHTS,
                        ),
                        &[],
                        404,
                        "a token for something else",
                    );
                    if names(&["id", "area"]) {
                        expect(
                            &server.token("u1", &["records/job/4", "areas/p"], &RIGHTS),
                            &[],
                            404,
                            "a token for another owner",
                        );
                    }
                    for lacking in right.split(' ') {
                        expect(
                            &server.token("u1", &own, &without(lacking)),
                            &[],
                            403,
                            "a token without the right",
                        );
                    }
                    server.token("u1", &own, &right.replace("add", "write").split(' ').collect::<Vec<_>>())
                }
                Reader => {
                    expect(
                        &server.token("u1", &own, &without("read")),
                        &[],
                        403,
                        "a token without the right",
                    );
                    server.token("u1", &own, &["read"])
                }
                Sharer => {
                    if names(&["share"]) {
                        expect(&server.token("u2", &own, &RIGHTS), &[], 404, "another user");
                    }
                    expect(
                        &server.token("u1", &own, &without("share")),
                        &[],
                        403,
                        "a token without the right",
                    );
                    server.token("u1", &own, &["read", "share"])
                }
                Anyone => server.token("u1", &[], &["purge"]),
                Uploader => {
                    if pattern.contains("{upload}") {
                        expect(&server.token("u2", &own, &RIGHTS), &[], 404, "another user");
                    }
                    expect(
                        &server.token("u1", &own, &without("write")),
                        &[],
                        403,
                        "a token without the right",
                    );
                    server.token("u1", &[], &["write"])
                }
                _ => {
                    expect(&server.token("u1", &own, &RIGHTS), &[], 403, "a token");
                    if needs == Admin {
                        expect(&key, &[], 403, "a tenant's key");
                    }
                    if needs == Admin { server.clone() } else { key.clone() }
                }
            };
            expect(&entitled, &[], on_this_database(&d, route, success), "the right caller");
        }
    }
);

#[test]
fn every_documented_route_has_a_row() {
    let server = Deployment::local().serve();
    let document = server.with("").get("/openapi.json").json(200);
    let operations = document["paths"].as_object().unwrap().iter().flat_map(|(path, operations)| {
        operations.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    assert_eq!(
        operations.collect::<BTreeSet<_>>(),
        ROUTES.iter().map(|(route, ..)| spelt_out(route)).collect()
    );
    for reference in document.to_string().split("\"#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(document["components"]["schemas"].get(name).is_some(), "the schema {name} is missing");
    }
    assert!(server.with("").get("/docs").is(200).text().contains("swagger"));
}

#[test]
fn files_and_entries_fit_their_schemas_without_their_optional_parts() {
    let server = Deployment::local().serve();
    let document = server.get("/openapi.json").json(200);
    let entry = server.request("POST", &format!("{A}/documents?name=a.txt")).bytes("a").send().json(201);
    let entry = &entry["items"][0];
    for (name, answer, optional) in [("Entry", entry, "binned_at"), ("File", &entry["file"], "url")] {
        let parts = document["components"]["schemas"][name]["allOf"].as_array().unwrap();
        assert!(
            parts.iter().any(|part| part["properties"].get(optional).is_some()),
            "{name} lacks {optional}"
        );
        for required in parts.iter().filter_map(|part| part["required"].as_array()).flatten() {
            assert!(answer.get(required.as_str().unwrap()).is_some(), "{answer} lacks {required}");
        }
    }
}

#[test]
fn the_feeds_events_and_those_of_a_history_each_have_their_schema() {
    let document = Deployment::local().serve().get("/openapi.json").json(200);
    let has = |name: &str, member: &str| document["components"]["schemas"][name].to_string().contains(member);
    assert!(has("Event", r#""at""#) && has("FeedEvent", r#""holder""#));
}

#[test]
fn what_an_event_says_was_there_before_fits_one_schema() {
    let document = Deployment::local().serve().get("/openapi.json").json(200);
    let forms = document["components"]["schemas"]["EventPrevious"]["oneOf"].as_array().unwrap();
    let admits = |form: &Value, other: &Value| {
        let mut required = form["required"].as_array().into_iter().flatten();
        required.all(|member| other["properties"].get(text(member)).is_some())
    };
    let fitting = forms.iter().map(|other| forms.iter().filter(|form| admits(form, other)).count());
    assert_eq!(fitting.collect::<Vec<_>>(), [1; 3]);
}

fn try_narrow_tokens_on_every_route(d: Deployment) {
    let (server, endpoint) = (d.serve_with(&receiver::ALLOW), receiver::Receiver::taking_all());
    let (sibling, most) = (scope_of(&server.folder("", "sibling")), ["read", "write", "delete"]);
    let beside = [
        server.token("u1", &[&sibling], &RIGHTS),
        server.token("u1", &[&sibling], &["add"]),
        server.visitor(&sibling, &most),
    ];
    let ended = server.share("areas/p1", &most, json!({}));
    let former_visitor = server.visit(&ended);
    server.delete(&format!("{T}/shares/{}", text(&ended["id"]))).is(204);

    for &(route, needs, query, body, success) in ROUTES.iter().filter(|row| row.1 != Nothing) {
        let (is_record, success) =
            (route.contains(" R") || route.contains("T/records"), on_this_database(&d, route, success));
        let is_beyond_shares = route == "DELETE R"
            || body.contains("{binned}")
            || ["PATCH R ", "/versions", "/bin", "/events", "/prepared"]
                .iter()
                .any(|part| format!("{route} ").contains(part));
        let wanted = match needs {
            Key if is_record => [404, 403, 403],
            Admin | Key => [403; 3],
            Right(right) => [
                if is_record { 404 } else { success },
                if right == "add" { success } else { 403 },
                if is_beyond_shares { 403 } else { success },
            ],
            Uploader => [success, success, if is_beyond_shares { 403 } else { success }],
            Reader | Sharer => [success, 403, 403],
            Anyone | Nothing => [success; 3],
        };
        for (column, who) in ["a folder token", "an add token", "a share's token"].into_iter().enumerate() {
            let mut case = Case::new(&server, &endpoint.url, route, query, body);
            let folder = scope_of(&case.things["folder"]);
            let own = if is_record { "records/job/42" } else { &folder };
            let client = match column {
                0 => server.token("u1", &[&folder], &RIGHTS),
                1 => server.token("u1", &[own], &["add"]),
                _ => server.visitor(own, &most),
            };
            if column == 2 && case.names(&["upload"]) {
                case.expect(&client, &[], 404, "a visitor, for another's upload");
                case.things.insert("upload", client.stage("a.txt", "a"));
            }
            if wanted[column] == success && case.names(&["entry", "folder", "binned", "share", "id"]) {
                case.expect(&beside[column], &[], 404, &format!("{who} for the folder beside"));
            }
            case.expect(&former_visitor, &[], 401, "the token of an ended share");
            case.expect(&client, &[], wanted[column], who);
        }
    }
}

#[test]
fn every_route_checks_a_folder_token_an_add_token_and_a_shares_token() {
    try_narrow_tokens_on_every_route(Deployment::local());
}

#[test]
#[ignore = "takes a minute or two: scripts/prove postgresql"]
fn long_narrow_tokens_on_postgresql() {
    try_narrow_tokens_on_every_route(Deployment::scaled());
}
