use image::ImageFormat::Png;

use crate::support::*;

/// A document whose contents were `1`, `2` and so on.
fn with_versions(server: &Client, parent: &str, name: &str, count: u64) -> String {
    let document = server.document(parent, name, "1");
    (2..=count).for_each(|number| {
        assert_eq!(server.replace(&document, number.to_string()).json(200)["version"], number)
    });
    document
}

fn version(document: &str, rest: &str) -> String {
    format!("{A}/entries/{document}/versions/{rest}")
}

on_both!(
    fn the_newest_stay_with_the_document_and_the_older_go_to_the_bin(d: Deployment) {
        let server = d.serve();
        server.set("files.versions_kept", 2);
        let document = with_versions(&server, "", "a.txt", 4);
        let state = |it: &Value| format!("{} {} {}", it["number"], it["current"], it["purge_at"].is_string());
        assert_eq!(
            server.versions(&document).iter().map(state).collect::<Vec<_>>(),
            ["4 true false", "3 false false", "2 false false", "1 false true"]
        );
        assert_eq!(
            (server.served_versions(&document), server.binned()),
            (vec!["4".into(), "3".into(), "2".into()], vec!["a.txt".into()])
        );
        assert_eq!((server.tree(), server.bytes_used()), (vec!["a.txt=4".into()], 4));
        assert_eq!(each(&server.all(&format!("{A}/entries?recursive=true"), 9), "id"), [&*document]);
        server.get(&version(&document, "1/content")).says(404, "not_found", "in the bin");
        for unknown in ["0", "5", "x", "18446744073709551615"] {
            assert_eq!(
                server.post(&version(&document, &format!("{unknown}/restore")), json!({})).json(404)["field"],
                "number"
            );
        }

        let restore = |tag: &str| {
            server.request("POST", &version(&document, "1/restore")).header("If-Match", tag).send()
        };
        restore("\"stale\"").problem(412, "stale");
        assert_eq!(restore(server.read(&document).header("etag")).json(200)["version"], 5);
        let link = text(&server.post(&version(&document, "3/links"), json!({})).json(201)["url"]);
        assert_eq!(server.with("").get(&link).text(), "3");
        server.delete(&version(&document, "5")).says(422, "invalid_value", "current");
        server.delete(&version(&document, "3")).is(204);
        server.with("").get(&link).is(404);
        server.delete(&format!("{A}/bin")).is(204);
        assert_eq!(server.served_versions(&document), ["1", "4"]);
        let file = text(&server.versions(&document)[1]["file"]["id"]);
        server.delete(&version(&document, "4?permanent=true")).is(204);
        assert_eq!((d.place_of(&file), server.versions(&document).len()), (String::new(), 1));
        assert_eq!(server.replace(&document, "6").json(200)["version"], 6);
    }

    fn kept_versions_follow_their_document(d: Deployment) {
        let server = d.serve();
        server.set("files.versions_kept", 1000);
        let (folder, mut follower) = (server.folder("", "f"), follower::Follower::default());
        let document = with_versions(&server, "", "a.txt", 3);
        server.move_to(&document, &folder).is(200);
        server.bin(&document);
        assert_eq!(server.get(&format!("{A}/bin?parent={document}")).json(200)["items"], json!([]));
        server.get(&version(&document, "1/content")).is(404);
        server.restore(&document).is(200);
        server.delete(&version(&document, "1")).is(204);
        assert_eq!(
            (server.served_versions(&document), server.binned()),
            (vec!["3".into(), "2".into()], vec!["f/a.txt".into()])
        );
        server.assert_told(&mut follower, &["areas/p1"]);

        let (visitor, kept) = (
            server.visitor("areas/p1", &["read", "add"]),
            text(&server.versions(&document)[1]["file"]["id"]),
        );
        visitor.send_bytes(&format!("{A}/documents?copy={kept}"), "").is(404);
        server
            .get(&format!(
                "{A}/entries/{}",
                d.sql(&format!("SELECT id FROM entries WHERE file_id = '{kept}'"))[0][0]
            ))
            .is(404);
        with_versions(&server, &folder, "more than a batch", 260);
        server.bin(&folder);
        server.delete(&format!("{A}/bin/{folder}")).is(204);
        assert_eq!((server.bytes_used(), server.binned()), (1, vec!["f/a.txt".into()]));
    }

    fn two_replaces_that_race_give_two_versions(d: Deployment) {
        let server = d.serve();
        server.set("files.versions_kept", 20);
        let document = with_versions(&server, "", "a", 1);
        let (late, early) = d.overtake(
            "write.before_commit",
            || server.replace(&document, "late"),
            || server.replace(&document, "early"),
        );
        assert_eq!([&early.json(200)["version"], &late.json(200)["version"]], [2, 3]);
        let race =
            |index: u8| match index % 2 {
                0 => server.replace(&document, [index]).json(200)["version"].as_u64(),
                _ => server
                    .send_bytes(&format!("{A}/documents?name=a&on_conflict=replace"), [index])
                    .json(201)["items"][0]["version"]
                    .as_u64(),
            };
        let mut numbers = std::thread::scope(|scope| {
            [0, 1, 2, 3, 4, 5].map(|index| scope.spawn(move || race(index))).map(|run| run.join().unwrap())
        });
        numbers.sort();
        assert_eq!((numbers, server.served_versions(&document).len()), ([4, 5, 6, 7, 8, 9].map(Some), 9));
    }

    fn erasing_a_document_leaves_none_of_its_versions(d: Deployment) {
        let server = d.serve();
        server.set("files.versions_kept", 1);
        let picture = |size| fixtures::picture(size, size, Png);
        let added = server.send_bytes(
            &format!("{A}/documents?name=salaries.png&metadata={}", encode(r#"{"a": "salaries"}"#)),
            picture(1),
        );
        let document = text(&added.json(201)["items"][0]["id"]);
        for size in 2..=5 {
            server.get(&format!("{A}/entries/{document}/thumbnail")).is(200);
            server.replace(&document, picture(size)).is(200);
        }
        let bin = each(&server.all(&format!("{A}/bin?"), 9), "id");
        server.delete(&format!("{A}/bin/{}", bin[1])).is(204);
        server.restore(&bin[2]).is(200);
        server
            .patch(&format!("{A}/entries/{}", bin[2]), json!({"name": "its own now", "metadata": null}))
            .is(200);
        server.cleanup();
        server.delete(&format!("{A}/entries/{document}?permanent=true")).is(204);
        let own = text(&server.entry(&bin[2])["file"]["id"]);
        assert!(d.stored().keys().all(|key| key.contains(&own)) && !d.keys_of(&own).is_empty());
        server.delete(&format!("{A}/entries/{}?permanent=true", bin[2])).is(204);
        assert!(!d.everything().contains("salaries"));
        assert_eq!((d.count("entries"), d.count("files WHERE terms IS NOT NULL")), (0, 0));
    }

    fn the_versions_of_a_purged_document_can_be_found_and_erased(d: Deployment) {
        let server = d.serve();
        server.set("files.versions_kept", 1);
        let document = server.document("", "salaries", "1");
        server.patch(&format!("{A}/entries/{document}"), json!({"metadata": {"a": 1}})).is(200);
        server.replace(&document, "2").is(200);
        let restore = || {
            server
                .request("POST", &version(&document, "1/restore"))
                .header("Idempotency-Key", "k")
                .send()
                .json(200)
        };
        let first = restore();
        assert_eq!(each(&server.all(&format!("{T}/files?metadata.a=1&"), 9), "id").len(), 1);
        server.delete(&format!("{A}/bin/{}", each(&server.all(&format!("{A}/bin?"), 9), "id")[0])).is(204);
        assert_eq!(restore(), first);
        server.bin(&document);
        server.delete(&format!("{A}/bin/{document}")).is(204);
        let files = server.all(&format!("{T}/files?"), 9);
        assert_eq!(
            files.as_array().unwrap().iter().map(|it| it["version_of"] == *document).collect::<Vec<_>>(),
            [true, true, false]
        );
        for file in each(&files, "id") {
            server.delete(&format!("{T}/files/{file}")).is(204);
        }
        assert!(d.stored().is_empty());
    }

    fn a_dry_run_says_what_lower_settings_would_take(d: Deployment) {
        let server = d.serve();
        server.set("files.versions_kept", 3);
        let (document, folder) = (with_versions(&server, "", "a", 4), server.folder("", "f"));
        server.document(&folder, "b", "12345");
        server.bin(&folder);
        d.advance(10 * DAY);
        server.bin(&server.document("", "recent", "1"));
        let lower = json!({"files.versions_kept": 1, "files.bin_retention_days": 7});
        let would_go = |url: &str| {
            server.patch(&format!("{url}/settings?dry_run=true"), lower.clone()).json(200)["would_go"].clone()
        };
        let expected = json!({"bin": {"files": 1, "bytes": 5}, "versions": {"files": 2, "bytes": 2}});
        assert_eq!([would_go(T), would_go("/v1")], [expected.clone(), expected]);
        assert_eq!(would_go("/v1/tenants/other")["bin"]["files"], 0);
        server.patch(&format!("{T}/settings?dry_run=true"), json!({"files.versions_kept": -1})).is(422);
        let purge = || server.post("/v1/admin/purge-bin", json!({})).json(200);
        assert_eq!(purge(), json!({"items": 0, "entries": 0, "files": 0, "versions_binned": 0}));

        server.patch(&format!("{T}/settings"), lower.clone()).is(200);
        assert_eq!(would_go("/v1")["versions"]["files"], 0, "the tenant has its own value now");
        assert_eq!(purge(), json!({"items": 1, "entries": 2, "files": 1, "versions_binned": 2}));
        assert_eq!(server.served_versions(&document), ["4", "3"]);
    }

    fn an_export_with_bin_and_versions_comes_back_the_same(d: Deployment) {
        let server = d.serve();
        server.set("files.versions_kept", 2);
        let annotate = |id: &str| {
            server
                .patch(&format!("{A}/entries/{id}"), json!({"metadata": {"id": id, "note": "=1;\n\"é\""}}))
                .is(200)
        };
        let a = server.folder("", "A");
        let b = server.folder(&a, "B");
        let [live, x, inside, gone] = [(&a, "live"), (&b, "x"), (&b, "inside"), (&a, "gone")]
            .map(|(parent, name)| with_versions(&server, parent, name, 4));
        for id in [&a, &b, &live, &inside, &server.folder(&b, "empty")] {
            annotate(id);
        }
        server.rename(&live, "renamed").is(200);
        for id in [&x, &b, &gone] {
            server.bin(id);
        }
        server.delete(&format!("{A}/bin/{gone}")).is(204);
        server.bin(&server.folder(&a, "B"));
        server.send_bytes(&format!("{R}/files?name=r&metadata={}", encode(r#"{"tags": [1]}"#)), "r").is(201);
        d.enter("export out --tenant acme --bin --versions --json").json(0);

        let (other, out) = (d.fresh(), d.path("out").to_string_lossy().into_owned());
        let copy = other.serve();
        copy.set("files.versions_kept", 2);
        let import = || {
            other
                .run(&[
                    "import",
                    &out,
                    "--tenant",
                    "acme",
                    "--manifest",
                    &format!("{out}/manifest.csv"),
                    "--json",
                ])
                .json(0)
        };
        assert_eq!([&import()["imported"], &import()["already_imported"]], [14, 14]);
        copy.assert_told(&mut follower::Follower::default(), &["areas/p1"]);
        let describe = |client: &Client| {
            let bin = client.all(&format!("{A}/bin?"), 9);
            let bin = bin.as_array().unwrap();
            let mut told: Vec<_> = bin
                .iter()
                .map(|it| {
                    format!("{} {} {} {}", it["path"], it["binned_at"], it["version"], it["file"]["blake3"])
                })
                .collect();
            told.sort();
            let wanted = bin
                .iter()
                .filter(|it| it["version"] == 4 || it["metadata"]["id"] == b && it["kind"] == "folder");
            client.batch("restore", &wanted.map(|it| text(&it["id"])).collect::<Vec<_>>(), None).is(200);
            for entry in client.all(&format!("{A}/entries?recursive=true"), 9).as_array().unwrap() {
                let versions = client.versions(&text(&entry["id"]));
                let versions: Vec<_> = versions
                    .iter()
                    .map(|it| [&it["number"], &it["file"]["name"], &it["file"]["blake3"], &it["binned_at"]])
                    .collect();
                told.push(format!("{} {} {versions:?}", entry["path"], entry["metadata"]));
            }
            (told, client.tree(), client.get(R).json(200)["fields"]["file"]["files"][0]["metadata"].clone())
        };
        let original = describe(&server);
        assert!(original.1.contains(&"A/B/x=4".to_owned()) && original.2 == json!({"tags": [1]}));
        assert_eq!(describe(&copy), original);
    }
);
