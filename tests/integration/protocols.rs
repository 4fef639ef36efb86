//! What HTTP says of a change that is conditional, or that brings only part of a file.

use crate::support::*;

on_both!(
    fn part_of_a_file_never_passes_for_the_whole(d: Deployment) {
        let server = d.serve();
        let content = format!("{A}/entries/{}/content", server.document("", "a.txt", "0123456789"));
        let routes = [
            ("PUT", content.clone()),
            ("POST", format!("{A}/documents")),
            ("POST", format!("{R}/files")),
            ("POST", format!("{T}/uploads")),
        ];
        let prepared = d.postgres.is_some().then(|| ("POST", format!("{T}/prepared?type=t&field=f")));
        let routes: Vec<_> = routes.into_iter().chain(prepared).collect();
        let raw = |(method, url): &(&str, String), range: &str| {
            let url = format!("{url}{}name=a.txt", if url.contains('?') { '&' } else { '?' });
            server.request(method, &url).header("Content-Range", range)
        };
        let form = |(method, url): &(&str, String), range: &str| {
            server.request(method, url).header("Content-Range", range).form(&[("f", "a.txt", b"abcde")])
        };
        for route in &routes {
            for range in ["bytes 5-9/10", "bytes 0-4/10", "bytes 0-4/*", "bytes */10", "half"] {
                raw(route, range).bytes("abcde").send().says(400, "malformed", "Content-Range");
                form(route, range).send().says(400, "malformed", "Content-Range");
            }
            raw(route, "bytes 0-9/10").chunked(b"abcde".into()).send().says(
                400,
                "malformed",
                "Content-Range",
            );
        }
        let sourced = server.request("PUT", &format!("{content}?upload={}", server.stage("b", "abcde")));
        sourced.header("Content-Range", "bytes 5-9/10").send().problem(400, "malformed");
        assert_eq!(server.tree(), ["a.txt=0123456789"]);
        assert_eq!(server.get(T).json(200)["usage"], json!({"files": 2, "bytes": 15}));

        for route in &routes {
            let status = if route.0 == "PUT" { 200 } else { 201 };
            raw(route, "bytes 0-4/5").bytes("abcde").send().is(status);
            form(route, "bytes 0-4/5").send().is(status);
        }
        for (range, bytes) in [("bytes */0", ""), ("bytes 0--1/0", ""), ("bytes=0-3/3", "abc")] {
            raw(&routes[0], range).bytes(bytes).send().is(200);
            assert_eq!(server.get(&content).text(), bytes);
        }
    }

    fn content_is_replaced_only_if_its_conditions_hold(d: Deployment) {
        let server = d.serve();
        let content = format!("{A}/entries/{}/content", server.document("", "a.txt", "first"));
        let etag = || server.get(&content).header("etag").to_owned();
        let put = |header, tags: &str, bytes| {
            server.request("PUT", &content).header(header, tags).bytes(bytes).send()
        };
        let first = etag();
        for tags in ["*", &first, &format!("\"other\", W/{first}")] {
            put("If-None-Match", tags, "refused").says(412, "stale", "If-None-Match");
        }
        assert_eq!(server.tree(), ["a.txt=first"]);
        put("If-Match", &format!("W/{first}"), "second").is(200);
        let (late, _) = d.overtake(
            "write.before_commit",
            || put("If-None-Match", &first, "refused"),
            || put("If-None-Match", &first, "first").is(200),
        );
        late.problem(412, "stale");

        let add = |name| {
            let url = format!("{A}/documents?on_conflict=replace&name={name}");
            server.request("POST", &url).header("If-None-Match", "*").bytes("new").send()
        };
        add("a.txt").problem(409, "name_taken");
        add("b.txt").is(201);
        assert_eq!(server.tree(), ["a.txt=first", "b.txt=new"]);
    }

    fn a_request_that_may_only_create_changes_nothing_that_exists(d: Deployment) {
        let server = d.serve();
        let send = |method, url: &str, tags, body: &Value| {
            server.request(method, url).header("If-None-Match", tags).json(body.clone()).send()
        };
        let (data, rename) = (json!({"data": {"a": 1}}), json!({"name": "b"}));
        let fields = json!({"fields": {"file": {}}});
        send("PATCH", R, "*", &data).is(200);
        send("PUT", "/v1/record-types/job", "*", &fields).is(200);
        let file = format!("{R}/files/{}", server.attach(R, "file", "a", "a"));
        let entry = format!("{A}/entries/{}", server.document("", "a", "a"));
        let changes = [
            ("PATCH", R, &data),
            ("POST", &format!("{R}/files?name=c"), &data),
            ("PUT", "/v1/record-types/job", &fields),
            ("PATCH", &file, &rename),
            ("PATCH", &entry, &rename),
            ("PATCH", "/v1/settings", &json!({})),
            ("DELETE", &file, &json!({})),
            ("DELETE", &entry, &json!({})),
            ("DELETE", R, &json!({})),
        ];
        let before = (server.get(R).json(200), server.tree());
        for (method, url, body) in changes {
            send(method, url, "*", body).says(412, "stale", "If-None-Match");
        }
        let current = text(&before.0["etag"]);
        send("PATCH", R, &current, &data).problem(412, "stale");
        assert_eq!((server.get(R).json(200), server.tree()), before);
        for (method, url, body) in changes {
            assert!(send(method, url, "\"another\"", body).status < 300, "{method} {url}");
        }
    }
);

#[test]
fn only_a_pdf_that_is_shown_leaves_the_sandbox() {
    let server = Deployment::local().serve();
    let url = format!("{R}/files/{}/content", server.attach(R, "file", "a.pdf", fixtures::PDF));
    let policy = |reply: Reply| reply.header("content-security-policy").to_owned();
    let shown = server.get(&format!("{url}?inline=true")).is(200);
    let unchanged =
        server.request("GET", &format!("{url}?inline=true")).header("If-None-Match", shown.header("etag"));
    for policy in [policy(shown), policy(unchanged.send().is(304))] {
        assert!(policy.starts_with("default-src 'none';") && policy.contains("object-src 'self'"));
        assert!(!policy.contains("sandbox") && !policy.contains("script-src"));
    }
    assert!(policy(server.get(&url)).starts_with("sandbox;"));
    let page = server.attach(R, "file", "page.pdf", "<!doctype html><script>alert(1)</script>");
    assert!(policy(server.get(&format!("{R}/files/{page}/content?inline=true"))).starts_with("sandbox;"));
}
