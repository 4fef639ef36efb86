use crate::support::fixtures::*;
use crate::support::*;

on_both!(
    fn data_and_files_change_together(d: Deployment) {
        let server = d.serve();
        let (user, other) = (server.acting_for("u7"), format!("{T}/records/job/41"));
        let [a, b] = ["a.png", "b.png"].map(|name| user.attach(R, "photos", name, PNG));
        let (letter, borrowed) =
            (user.attach(R, "letter", "l.txt", "l"), user.attach(&other, "file", "x.jpg", JPEG));
        user.attach(R, "untouched", "u.txt", "u");
        user.patch(R, json!({"data": {"title": "Clerk", "place": {"city": "Oslo", "floor": 2}}})).is(200);
        let upload = user.stage("cv.pdf", PDF);
        assert_eq!(d.place_of(&upload), "staging");
        let reply = user.patch(R, json!({
            "data": {"title": "Engineer", "place": {"floor": null}},
            "files": {
                "resume": [{"upload": upload}],
                "photos": [{"copy": borrowed, "from": "records/job/41", "name": "c.jpg"}, {"keep": b, "name": "B.png"}],
                "letter": null,
            },
        }));
        assert_eq!(reply.header("etag"), server.get(R).header("etag"));
        let record = reply.json(200);
        assert_eq!(record, server.get(R).json(200));
        assert_eq!(record["data"], json!({"title": "Engineer", "place": {"city": "Oslo"}}));
        assert_eq!(
            ["resume", "photos", "letter", "untouched"].map(|field| server.names(R, field).join(" ")),
            ["cv.pdf", "c.jpg B.png", "", "u.txt"]
        );
        assert_eq!([d.state_of(&a), d.state_of(&letter), d.place_of(&upload)], ["detached", "detached", ""]);
        user.patch(R, json!({"files": {"again": [{"upload": upload}]}})).is(404);
        server.delete(&format!("{other}?permanent=true")).is(204);
        assert_eq!(
            server.get(&format!("{R}/fields/photos/content")).body,
            JPEG,
            "a copy outlives its original"
        );
        assert_eq!(server.patch(R, json!({"data": null})).json(200)["data"], Value::Null);
    }

    fn a_refusal_names_its_field_and_the_upload_survives_it(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"resume": {"accept": [".pdf"], "max_files": 1}, "photo": {"accept": ["image/*"], "max_bytes": 30}}));
        let (user, other) = (server.acting_for("u7"), format!("{T}/records/job/41"));
        let (old, foreign) =
            (user.attach(R, "resume", "old.pdf", PDF), user.attach(&other, "photo", "a.jpg", JPEG));
        let (good, before) = (user.stage("cv.pdf", PDF), server.get(R).json(200));
        let elsewhere = user.send_bytes("/v1/tenants/other/uploads?name=a.jpg", JPEG).json(201);
        let refusals = [
            (json!({"upload": user.stage("a.png", "text")}), 422, "media_type_refused"),
            (json!({"upload": user.stage("a.png", PNG)}), 413, "file_too_large"),
            (json!({"upload": server.acting_for("u8").stage("a.jpg", JPEG)}), 404, "not_found"),
            (json!({"upload": elsewhere["id"]}), 404, "not_found"),
            (json!({"upload": foreign}), 404, "not_found"),
            (json!({"copy": good}), 404, "not_found"),
            (json!({"copy": foreign}), 404, "not_found"),
            (json!({"copy": foreign, "from": "records/job/40"}), 404, "not_found"),
            (json!({"keep": foreign}), 404, "not_found"),
            (json!({"keep": old}), 413, "file_too_large"),
            (json!({"copy": old, "upload": good}), 400, "malformed"),
        ];
        for (item, status, code) in refusals {
            let save = json!({"data": {"a": 1}, "files": {"resume": [{"upload": good}], "photo": [item]}});
            assert_eq!(user.patch(R, save).problem(status, code)["field"], "photo");
            assert_eq!(server.get(R).json(200), before);
        }
        user.patch(R, json!({"files": {"resume": [{"upload": good}, {"keep": old}]}}))
            .problem(422, "too_many_files");
        user.patch(R, json!({"files": {"resume": [{"upload": good}], "photo": [{"copy": foreign, "from": "records/job/41"}]}})).is(200);
        user.send_bytes(&format!("{T}/uploads?name=a.png&type=job&field=photo"), "text")
            .problem(422, "media_type_refused");
        user.send_bytes(&format!("{T}/uploads?name=a.jpg&type=job&field=photo"), JPEG).is(201);
    }

    fn a_kept_file_moves_between_fields_but_never_stands_in_two(d: Deployment) {
        let server = d.serve();
        let file = server.attach(R, "draft", "a.txt", "a");
        server.patch(R, json!({"files": {"final": [{"keep": file}]}})).says(422, "invalid_value", "`draft`");
        server
            .patch(R, json!({"files": {"draft": [{"keep": file}, {"keep": file}]}}))
            .problem(422, "invalid_value");
        server.patch(R, json!({"files": {"final": [{"keep": file}], "draft": null}})).is(200);
        assert_eq!(server.get(&format!("{R}/files/{file}")).json(200)["field"], "final");
    }

    fn an_upload_expires_or_is_cancelled(d: Deployment) {
        let server = d.serve();
        let [expiring, cancelled] = ["a", "b"].map(|name| server.stage(name, name));
        server.delete(&format!("{T}/uploads/{cancelled}")).is(204);
        assert_eq!(d.place_of(&cancelled), "");
        d.advance(23 * HOUR);
        server.cleanup();
        server.get(&format!("{T}/uploads/{expiring}")).is(200);
        d.advance(2 * HOUR);
        server.patch(R, json!({"files": {"file": [{"upload": expiring}]}})).says(404, "not_found", "expired");
        server.cleanup();
        assert_eq!(d.state_of(&expiring), "abandoned");
        d.advance(HOUR + 1);
        server.cleanup();
        assert_eq!([d.state_of(&expiring), d.place_of(&expiring)], ["discarded", ""]);
    }

    fn if_match_refuses_a_stale_save(d: Deployment) {
        let server = d.serve();
        let save = |etag: &str| {
            server.request("PATCH", R).header("If-Match", etag).json(json!({"data": {"a": 1}})).send()
        };
        let empty = server.get(R);
        save("*").problem(412, "stale");
        let first = save(empty.header("etag")).is(200);
        save(empty.header("etag")).problem(412, "stale");
        server.delete(R).is(204);
        server.patch(R, json!({"data": {"another": "record"}})).is(200);
        save(first.header("etag")).problem(412, "stale");
        save(server.get(R).header("etag")).is(200);
    }

    fn if_match_guards_every_other_change_too(d: Deployment) {
        let server = d.serve();
        let [a, b] = ["a", "b"].map(|name| format!("{R}/files/{}", server.attach(R, "file", name, name)));
        let content = format!("{A}/entries/{}/content", server.document("", "a", "a"));
        let changes = [
            ("POST", format!("{R}/files?name=c"), R, 201),
            ("PATCH", a.clone(), R, 200),
            ("DELETE", a, R, 204),
            ("DELETE", b + "?permanent=true", R, 204),
            ("DELETE", R.to_owned(), R, 204),
            ("PUT", content.clone(), &content, 200),
        ];
        for (method, url, tagged, status) in changes {
            let change = |etag: &str| {
                server.request(method, &url).header("If-Match", etag).json(json!({"name": "z"})).send()
            };
            change("\"stale\"").problem(412, "stale");
            change(server.get(tagged).header("etag")).is(status);
        }
    }

    fn a_key_belongs_to_its_route_and_the_query_to_its_request(d: Deployment) {
        let server = d.serve();
        let etag = server.get(R).header("etag").to_owned();
        let post = |query: &str| {
            server
                .request("POST", &format!("{R}/files?{query}"))
                .header("Idempotency-Key", "k")
                .header("If-Match", &etag)
                .bytes("a")
                .send()
        };
        assert_eq!(post("field=f&name=a").json(201), post("name=a&field=f").json(201));
        post("field=g&name=a").problem(422, "idempotency_key_reused");
    }

    fn a_repeat_with_the_same_key_takes_effect_once(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"file": {"max_files": 2}, "resume": {}}));
        let post = |client: &Client, url: &str, bytes: &[u8]| {
            client
                .request("POST", url)
                .header("Idempotency-Key", "k")
                .form(&[("file", "a.txt", bytes)])
                .send()
        };
        let (files, uploads) = (format!("{R}/files"), format!("{T}/uploads"));
        let first = post(&server, &files, b"a").json(201);
        assert_ne!(
            post(&server.acting_for("u2"), &files, b"a").json(201),
            first,
            "a key belongs to its subject"
        );
        assert_eq!(post(&server, &files, b"a").json(201), first, "although the field is now full");
        post(&server, &files, b"b").problem(422, "idempotency_key_reused");

        let upload = post(&server, &uploads, b"a").json(201);
        assert_eq!(post(&server, &uploads, b"a").json(201), upload);
        let save = |name: &str| {
            let body = json!({"files": {"resume": [{"upload": upload["id"], "name": name}]}});
            server.request("PATCH", R).header("Idempotency-Key", "k").json(body).send()
        };
        assert_eq!(save("cv").json(200), save("cv").json(200));
        save("other").problem(422, "idempotency_key_reused");
        assert_eq!((server.get(R).json(200)["revision"].clone(), d.stored().len()), (json!(3), 3));
    }

    fn a_key_undoes_a_delete_by_copying_until_the_bytes_go(d: Deployment) {
        let server = d.serve();
        let file = server.attach(R, "file", "a.txt", "a");
        let undo = |client: &Client| client.patch(R, json!({"files": {"back": [{"copy": file}]}}));
        server.delete(R).is(204);
        undo(&server).is(200);
        server.cleanup();
        assert_eq!(d.place_of(&file), "deleted");
        undo(&server.token("u1", &["records"], &["read", "write"])).is(404);
        server.patch(R, json!({"files": {"back": [{"keep": file}]}})).is(404);
        undo(&server).is(200);
        d.advance(31 * DAY);
        server.cleanup();
        undo(&server).is(404);
        assert_eq!(server.get(&format!("{R}/fields/back/content")).body, b"a");
    }
);

#[test]
fn on_one_disk_a_save_links_the_bytes_instead_of_writing_them_again() {
    use std::os::unix::fs::MetadataExt;
    let d = Deployment::local();
    let server = d.serve();
    let inode = |file: &str| std::fs::metadata(d.stored_path(&d.keys_of(file)[0])).unwrap().ino();
    let original = server.attach(R, "file", "a", "a");
    let saved = server.patch(R, json!({"files": {"copy": [{"copy": original}]}})).json(200);
    assert_eq!(inode(&text(&saved["fields"]["copy"]["files"][0]["id"])), inode(&original));
}

#[test]
fn an_upload_that_was_saved_says_so_in_its_history() {
    let d = Deployment::local();
    let server = d.serve();
    let [saved, cancelled] = [0; 2].map(|_| server.stage("a.txt", "a"));
    server.patch(R, json!({"files": {"file": [{"upload": saved}]}})).is(200);
    server.delete(&format!("{T}/uploads/{cancelled}")).is(204);
    let end = |file: &str| server.get(&format!("{T}/files/{file}")).json(200)["history"][2].clone();
    assert!(text(&end(&saved)["detail"]).contains("saved successfully"));
    assert_eq!((&end(&cancelled)["reason"], &end(&cancelled)["detail"]), (&json!("cancelled"), &Value::Null));
}
