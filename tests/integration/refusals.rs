//! A refusal comes early, leaves nothing behind, and passes over nothing in silence.

use crate::support::*;

on_both!(
    fn only_a_write_that_succeeds_creates_its_tenant(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"photo": {"accept": ["image/*"]}}));
        server.try_attach(R, "photo", "a.txt", "text").problem(422, "media_type_refused");
        server.try_attach(R, "nope", "a.txt", "text").is(422);
        server.try_folder("", "a/b").is(422);
        server.patch(&format!("{T}/settings"), json!({"quota.bytes": 5, "nope": 1})).is(400);
        server.post(&format!("{T}/tokens"), json!({})).is(400);
        server.get(T).is(404);
        assert_eq!(server.get("/v1/tenants").json(200)["items"], json!([]));

        let token = json!({"subject": "u7", "scope": ["areas"], "can": ["read"]});
        let writes = [
            ("POST", "records/note/1/files?name=a", json!("a")),
            ("PATCH", "records/note/1", json!({"data": {}})),
            ("POST", "areas/a/folders", json!({"name": "a"})),
            ("POST", "areas/a/archive/links", json!({})),
            ("POST", "uploads?name=a", json!("a")),
            ("POST", "keys", json!({})),
            ("POST", "tokens", token),
            ("PATCH", "settings", json!({"quota.bytes": 5})),
        ];
        for (number, (method, route, body)) in writes.into_iter().enumerate() {
            assert!(
                server.request(method, &format!("/v1/tenants/{number}/{route}")).json(body).send().status
                    < 300
            );
            server.get(&format!("/v1/tenants/{number}")).is(200);
        }
    }

    fn a_taken_name_is_refused_before_the_body(d: Deployment) {
        let server = d.serve();
        let existing = server.document(&server.folder("", "plans"), "a.txt", "a");
        for query in ["path=plans&name=A.TXT&on_conflict=fail", "path=plans/a.txt&name=b"] {
            let answer =
                read_to_end(server.begin("POST", &format!("{A}/documents?{query}"), "Content-Length: 9"));
            assert!(answer.starts_with("HTTP/1.1 409") && answer.contains(&existing), "{answer}");
        }
        for query in ["path=plans&name=b.txt", "path=new&name=a.txt"] {
            let send = || {
                server
                    .request("POST", &format!("{A}/documents?on_conflict=fail&{query}"))
                    .header("Idempotency-Key", query)
                    .bytes("b")
                    .send()
            };
            assert_eq!(send().json(201), send().json(201));
        }
    }

    fn a_body_that_a_route_would_ignore_is_refused(d: Deployment) {
        let server = d.serve();
        let document = server.document("", "a", "a");
        server
            .request("DELETE", &format!("{A}/entries/{document}"))
            .json(json!({"permanent": true}))
            .send()
            .says(400, "malformed", "permanent");
        server.post("/v1/admin/reconcile", json!({"dry_run": true})).says(400, "malformed", "dry_run");
        for nothing in ["", "{ }", "null"] {
            server.bin(&document);
            let restore = format!("{A}/bin/{document}/restore");
            server.post(&restore, json!({"name": "b"})).says(400, "malformed", "`name`");
            server.send_bytes(&restore, nothing).is(200);
        }
    }
);
