use crate::support::*;

on_both!(
    fn a_scope_matches_whole_segments(d: Deployment) {
        let server = d.serve();
        let (four, file) = (format!("{T}/records/job/4"), server.attach(R, "file", "a.txt", "a"));
        server.attach(&four, "file", "b.txt", "b");
        server.attach(&format!("{T}/records/jobs/1"), "file", "c.txt", "c");
        let narrow = server.token("u1", &["records/job/4"], &["read"]);
        narrow.get(&four).is(200);
        assert_eq!(
            narrow.get(R).json(404),
            narrow.get(&format!("{four}/files/{file}")).json(404),
            "one answer for both"
        );
        assert_eq!(each(&narrow.get(&format!("{T}/records/job")).json(200)["items"], "id"), ["4"]);
        assert_eq!(each(&narrow.get(&format!("{T}/records/job?id=42&id=4")).json(200)["items"], "id"), ["4"]);
        let wide = server.token("u1", &["records/job"], &["read"]);
        assert_eq!(wide.content(R, &file), b"a");
        assert_eq!(each(&wide.get(&format!("{T}/records")).json(200)["items"], "type"), ["job"]);
        for scope in ["records/job/", "records/*", "job/42", "records/job/42/resume", ""] {
            server
                .post(&format!("{T}/tokens"), json!({"subject": "u", "scope": [scope], "can": ["read"]}))
                .problem(422, "invalid_value");
        }
    }

    fn a_token_for_one_field_sees_and_changes_no_other(d: Deployment) {
        let server = d.serve();
        let secret = server.attach(R, "review", "secret.txt", "secret");
        server.patch(R, json!({"data": {"salary": 1}})).is(200);
        let token = server.token("u1", &["records/job/42/fields/resume"], &["read", "write", "delete"]);
        let own = token.attach(R, "resume", "cv.txt", "cv");
        let saved = token.patch(R, json!({"files": {"resume": [{"keep": own}]}})).is(200).text();
        for seen in
            [saved, token.get(R).is(200).text(), token.get(&format!("{T}/records/job")).is(200).text()]
        {
            assert!(
                seen.contains("cv.txt") && !seen.contains("secret") && !seen.contains("salary"),
                "{seen}"
            );
        }
        assert_eq!(token.get(&format!("{T}/records/job?has=review")).json(200)["items"], json!([]));
        token.get(&format!("{R}/files/{secret}/content")).is(404);
        token.get(&format!("{R}/fields/review/content")).is(404);
        token.delete(&format!("{R}/files/{secret}")).is(404);
        token.try_attach(R, "review", "x.txt", "x").is(404);
        token.delete(R).is(404);
        for save in [
            json!({"data": {}}),
            json!({"files": {"review": null}}),
            json!({"files": {"resume": [{"copy": secret}]}}),
            json!({"files": {"resume": [{"keep": secret}]}}),
        ] {
            token.patch(R, save).is(404);
        }
        token.delete(&format!("{R}/files/{own}")).is(204);
    }

    fn replacing_is_writing_and_leaving_fewer_is_deleting(d: Deployment) {
        let server = d.serve();
        let old = server.attach(R, "file", "old.txt", "old");
        server.patch(R, json!({"data": {"salary": 1}})).is(200);
        let (writer, deleter) =
            (server.token("u1", &["records"], &["write"]), server.token("u1", &["records"], &["delete"]));
        writer.patch(R, json!({"files": {"file": null}})).problem(403, "forbidden");
        writer.patch(R, json!({"files": {"file": [{"copy": old}]}})).problem(403, "forbidden");
        let saved = writer
            .patch(R, json!({"files": {"file": [{"upload": writer.stage("new.txt", "new")}]}}))
            .json(200);
        assert_eq!(saved["data"], Value::Null, "it may not read");
        server.attach(R, "file", "second.txt", "second");
        server.declare("job", json!({"file": {"max_files": 1}}));
        writer.try_attach(R, "file", "one for two", "x").problem(403, "forbidden");
        server.attach(R, "file", "one for two", "x");
        writer.attach(R, "file", "one for one", "x");
        deleter.patch(R, json!({"data": {}})).problem(403, "forbidden");
        deleter.delete(&format!("{R}?permanent=true")).says(403, "forbidden", "key");
        deleter.patch(R, json!({"files": {"file": null}})).is(200);
    }

    fn a_token_ends_when_it_expires_or_is_revoked(d: Deployment) {
        let server = d.serve();
        let (key, other_key) = (server.key_for(T), server.key_for(T));
        let token = |maker: &Client, subject| maker.token(subject, &["records"], &["read"]);
        let alive =
            |clients: &[&Client]| clients.iter().map(|client| client.get(R).status).collect::<Vec<_>>();
        let (ann, bob) = (token(&key, "ann"), token(&key, "bob"));
        key.delete(&format!("{T}/tokens?subject=ann")).is(204);
        let ann_again = token(&key, "ann");
        assert_eq!(alive(&[&ann, &bob, &ann_again]), [401, 200, 200]);
        key.delete(&format!("{T}/tokens")).is(204);
        let (of_key, of_other) = (token(&key, "bob"), token(&other_key, "bob"));
        assert_eq!(alive(&[&bob, &ann_again, &of_key]), [401, 401, 200]);

        let keys = server.get(&format!("{T}/keys")).is(200);
        assert!(
            !keys.text().contains(&key.secret)
                && !d.sql("SELECT * FROM tenant_keys").concat().concat().contains(&key.secret)
        );
        let mut keys = keys.json(200)["items"].as_array().unwrap().clone();
        keys.sort_by_key(|key| text(&key["created_at"]));
        server.delete(&format!("{T}/keys/{}", text(&keys[0]["id"]))).is(204);
        assert_eq!(alive(&[&key, &of_key, &other_key, &of_other]), [401, 401, 200, 200]);

        let (payload, signature) = of_other.secret.split_once('.').unwrap();
        let wider = server.token("bob", &["records", "areas"], &["read"]);
        let forged = server.with(&format!("{}.{signature}", wider.secret.split_once('.').unwrap().0));
        assert_eq!(alive(&[&forged, &server.with(payload)]), [401, 401]);
        d.advance(HOUR + 1);
        of_other.get(R).says(401, "unauthorized", "expired");
    }

    fn a_token_bounds_the_size_and_names_the_uploader(d: Deployment) {
        let server = d.serve();
        let request = json!({"subject": "u1", "scope": ["records/job/42"], "can": ["write"], "max_bytes": 3});
        let token = server.with(&text(&server.post(&format!("{T}/tokens"), request).json(201)["token"]));
        token.try_attach(R, "file", "a.txt", "four").problem(413, "file_too_large");
        token.send_bytes(&format!("{T}/uploads?name=a.txt"), "four").problem(413, "file_too_large");
        token.acting_for("u2").try_attach(R, "file", "a.txt", "abc").problem(403, "forbidden");
        assert_eq!(token.try_attach(R, "file", "a.txt", "abc").json(201)["items"][0]["uploader"], "u1");
    }
);
