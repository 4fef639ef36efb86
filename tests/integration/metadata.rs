use crate::support::application::Application;
use crate::support::*;

fn with(metadata: &Value) -> String {
    format!("metadata={}", encode(&metadata.to_string()))
}

on_both!(
    fn it_is_set_patched_and_taken_along(d: Deployment) {
        let server = d.serve();
        let first = json!({"caption": "Roof", "status": "draft"});
        let file = text(
            &server.send_bytes(&format!("{R}/files?name=a&{}", with(&first)), "a").json(201)["items"][0]["id"],
        );
        let (start, approve) = (server.now(), json!({"metadata": {"status": "approved", "caption": null}}));
        assert_eq!(
            server.patch(&format!("{R}/files/{file}"), approve).json(200)["metadata"],
            json!({"status": "approved"})
        );
        assert_eq!(
            server.patch(&format!("{T}/files/{file}"), json!({"metadata": {"n": 1}})).json(200)["metadata"],
            json!({"status": "approved", "n": 1})
        );
        assert_eq!(server.story(&format!("after={start}")), ["file.updated a"; 2]);
        let items = json!([{"keep": file, "metadata": {"n": null}}, {"copy": file, "metadata": {"m": 2}}, {"upload": server.stage("b", "b")}]);
        let saved = server.patch(R, json!({"files": {"file": items}})).json(200);
        let all = [0, 1, 2].map(|index| saved["fields"]["file"]["files"][index]["metadata"].clone());
        assert_eq!(
            all,
            [json!({"status": "approved"}), json!({"status": "approved", "n": 1, "m": 2}), json!({})]
        );

        let document =
            text(&server.send_bytes(&format!("{A}/documents?copy={file}"), "").json(201)["items"][0]["id"]);
        server.replace(&document, "new").is(200);
        server
            .send_bytes(
                &format!("{A}/documents?name=a&on_conflict=replace&{}", with(&json!({"by": "Bo"}))),
                "newer",
            )
            .is(201);
        let restored =
            server.post(&format!("{A}/entries/{document}/versions/1/restore"), json!({})).json(200);
        assert_eq!(restored["metadata"], json!({"status": "approved", "by": "Bo"}));
        server
            .patch(&format!("{T}/files/{}", text(&restored["file"]["id"])), json!({"metadata": null}))
            .is(200);
        assert_eq!(server.entry(&document)["metadata"], json!({}));

        let folder = server.post(&format!("{A}/folders"), json!({"name": "f", "metadata": first})).json(201);
        let blind = server.token("u", &["areas", "records"], &["write"]);
        for url in [format!("{A}/entries/{}", text(&folder["id"])), format!("{R}/files/{file}")] {
            assert_eq!(blind.patch(&url, json!({"metadata": {"x": 1}})).json(200)["metadata"], json!({}));
            assert_eq!(
                server.get(&url).json(200)["metadata"]
                    .as_object()
                    .unwrap()
                    .keys()
                    .filter(|key| ["status", "x"].contains(&key.as_str()))
                    .count(),
                2
            );
        }
    }

    fn what_is_too_large_or_no_object_changes_nothing(d: Deployment) {
        let server = d.serve();
        let fill = |key: &str, bytes: usize| json!({ key: "x".repeat(bytes - r#"{"a":""}"#.len()) });
        let (file, entry) = (server.attach(R, "file", "a", "a"), server.document("", "a", "a"));
        let urls = [format!("{R}/files/{file}"), format!("{A}/entries/{entry}"), format!("{T}/files/{file}")];
        urls.iter().for_each(|url| drop(server.patch(url, json!({"metadata": fill("a", 16384)})).is(200)));
        let before = (server.get(R).json(200), server.entry(&entry));
        for bad in [json!([1]), json!("text"), fill("a", 16385), json!({"a": "\0"})] {
            let sent = [
                server.send_bytes(&format!("{R}/files?name=b&{}", with(&bad)), "b"),
                server.send_bytes(&format!("{A}/documents?name=b&{}", with(&bad)), "b"),
                server.patch(R, json!({"files": {"file": [{"keep": file, "metadata": bad}]}})),
                server.post(&format!("{A}/folders"), json!({"name": "b", "metadata": bad})),
            ];
            for reply in urls.iter().map(|url| server.patch(url, json!({"metadata": bad}))).chain(sent) {
                reply.says(422, "invalid_value", "`metadata`");
            }
        }
        server.patch(&urls[1], json!({"name": "b", "metadata": {"b": 1}})).says(
            422,
            "invalid_value",
            "larger than 16384",
        );
        server.send_bytes(&format!("{A}/documents?name=b&metadata=status"), "b").says(
            422,
            "invalid_value",
            "not JSON",
        );
        assert_eq!(
            (server.get(R).json(200), server.entry(&entry), server.tree().len()),
            (before.0, before.1, 1)
        );
        server.patch(&urls[1], json!({"metadata": {"a": r"C:\u0000"}})).is(200);
    }

    fn it_filters_entries_and_files(d: Deployment) {
        let server = d.serve();
        for (path, name, metadata) in [
            ("", "a", json!({"status": "approved", "tags": ["roof", "urgent"], "sheet": {"number": 5}})),
            ("", "b", json!({"status": "Approved", "review": "approved", "final": true})),
            ("", "c", json!({"status": "not approved", "tags": ["roof"]})),
            ("deep", "d", json!({"status": "approved"})),
        ] {
            server
                .send_bytes(&format!("{A}/documents?path={path}&name={name}&{}", with(&metadata)), "x")
                .is(201);
        }
        let found = |url: String| each(&server.all(&url, 1), "name").concat();
        for (query, names) in [
            ("metadata.status=approved", "a"),
            ("metadata.status=approved&recursive=true", "ad"),
            ("metadata.tags=roof&sort=-natural", "ca"),
            ("metadata.tags=roof&metadata.tags=urgent", "a"),
            ("metadata.sheet.number=5", "a"),
            ("metadata.final=true", "b"),
            ("metadata.status=%25", ""),
        ] {
            assert_eq!(found(format!("{A}/entries?{query}")), names, "{query}");
        }
        assert_eq!(found(format!("{T}/files?metadata.status=approved")), "ad");
        server.get(&format!("{T}/files?{}", "metadata.a=1&".repeat(11))).says(400, "malformed", "at most 10");
    }
);

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_tracked_columns_file_has_it_in_sql() {
    let mut app = Application::start();
    let url = format!("{T}/prepared?type=invoices&field=pdf&name=a&{}", with(&json!({"a": 1})));
    let pdf = text(&app.server.send_bytes(&url, "pdf").json(201)["id"]);
    app.server.patch(&format!("{T}/files/{pdf}"), json!({"metadata": {"b": 2}})).is(200);
    app.writer.run(&format!("INSERT INTO invoices (id, pdf) VALUES (1, '{pdf}')"));
    app.server.patch(&format!("{T}/files/{pdf}"), json!({"metadata": {"a": null}})).is(200);
    assert_eq!(app.root().texts("SELECT (metadata - 'c')::text FROM attache.attachments"), [r#"{"b": 2}"#]);
    assert_eq!(app.server.story("type=file.*"), ["file.attached a", "file.updated a"]);
}
