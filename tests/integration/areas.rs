use crate::support::fixtures::*;
use crate::support::*;

on_both!(
    fn a_batch_of_documents_and_its_folders_come_together_or_not_at_all(d: Deployment) {
        let server = d.serve();
        assert_eq!((server.tree().len(), server.get(A).json(200)["usage"]["files"].clone()), (0, json!(0)));
        server
            .patch(
                &format!("{T}/settings"),
                json!({"files.accept": ["text/*", ".PDF"], "files.max_bytes": 100}),
            )
            .is(200);
        let send = |second: &[u8]| {
            server.send_form(
                &format!("{A}/documents?path=plans/2026"),
                &[("f", "a.txt", b"a"), ("f", "b.txt", second)],
            )
        };
        send(PNG).says(422, "media_type_refused", "image/png");
        send(&[b'x'; 101]).problem(413, "file_too_large");
        assert_eq!(server.tree(), [""; 0]);
        assert_eq!(each(&send(b"b").json(201)["items"], "name"), ["a.txt", "b.txt"]);
        let upload = server.stage("staged.txt", "c");
        server.request("POST", &format!("{A}/documents?path=PLANS/&upload={upload}")).send().is(201);
        assert_eq!(
            server.tree(),
            ["plans/", "plans/2026/", "plans/2026/a.txt=a", "plans/2026/b.txt=b", "plans/staged.txt=c"]
        );
        server
            .send_bytes(&format!("{A}/documents?path=plans/staged.txt&name=x"), "x")
            .problem(409, "name_taken");
        server.send_bytes(&format!("{A}/documents?path=../up&name=x"), "x").problem(422, "invalid_name");
        server.patch("/v1/settings", json!({"files.accept": ["pdf"]})).problem(422, "invalid_value");
        let area = server.get(A).json(200);
        assert_eq!(
            (&area["usage"], &area["rules"]["max_bytes"]),
            (&json!({"files": 3, "bytes": 3}), &json!(100))
        );
        assert_eq!(each(&server.get(&format!("{T}/areas")).json(200)["items"], "name"), ["p1"]);
    }

    fn names_clash_after_normalising_and_folding(d: Deployment) {
        let server = d.serve();
        let (first, folder) = (server.document("", "café.tar.gz", "1"), server.folder("", "Straße"));
        let send = |name: &str, rule: &str| {
            server.send_bytes(&format!("{A}/documents?on_conflict={rule}&name={}", encode(name)), rule)
        };
        assert_eq!(send("CAFE\u{301}.tar.gz", "fail").problem(409, "name_taken")["existing_id"], first);
        assert_eq!(server.try_folder("", "STRASSE").problem(409, "name_taken")["existing_id"], folder);
        send("strasse", "replace").problem(409, "name_taken");
        server.rename(&first, "straße").problem(409, "name_taken");
        for number in 2..8 {
            let kept = send("café.tar.gz", "keep_both").json(201)["items"][0].clone();
            assert_eq!(
                [text(&kept["name"]), text(&kept["file"]["name"])],
                [0, 1].map(|_| format!("café ({number}).tar.gz"))
            );
        }
        let long = "x".repeat(251) + ".pdf";
        server.document("", &long, "1");
        assert_eq!(server.entry(&server.document("", &long, "2"))["name"], "x".repeat(247) + " (2).pdf");
        assert_eq!(server.rename(&first, "Café.tar.gz").json(200)["file"]["name"], "Café.tar.gz");
        server.rename(&first, "a/b").says(422, "invalid_name", "slash");
    }

    fn replaced_content_goes_to_the_bin(d: Deployment) {
        let server = d.serve();
        let folder = server.folder("", "docs");
        let document = server.document(&folder, "a.csv", "1");
        let replaced =
            server.request("PUT", &format!("{A}/entries/{document}/content")).bytes("2").send().json(200);
        assert_eq!([&replaced["id"], &replaced["file"]["media_type"]], [&document, "text/csv"]);
        let again = server
            .send_bytes(&format!("{A}/documents?path=docs&name=A.csv&on_conflict=replace"), "3")
            .json(201);
        assert_eq!(
            (text(&again["items"][0]["id"]), server.binned()),
            (document, vec!["docs/a.csv".to_owned(); 2])
        );
        server.restore(&each(&server.all(&format!("{A}/bin?"), 9), "id")[1]).is(200);
        assert_eq!(server.tree(), ["docs/", "docs/a (2).csv=1", "docs/a.csv=3"]);
        server.request("PUT", &format!("{A}/entries/{folder}/content")).bytes("x").send().says(
            422,
            "invalid_value",
            "folder",
        );
    }

    fn a_folder_is_listed_in_every_order_across_pages(d: Deployment) {
        let server = d.serve();
        let made = [("b", "22"), ("Y", ""), ("C", "1"), ("a", "22"), ("x", "")].map(|(name, content)| {
            d.advance(1);
            if content.is_empty() { server.folder("", name) } else { server.document("", name, content) }
        });
        d.advance(1);
        server.rename(&made[0], "B").is(200);
        let orders = [
            ("name", "xY", "aBC"),
            ("size", "Yx", "CBa"),
            ("created_at", "Yx", "BCa"),
            ("updated_at", "Yx", "CaB"),
        ];
        for ((sort, folders, documents), limit) in
            orders.into_iter().flat_map(|order| [(order, 1), (order, 2), (order, 5)])
        {
            let listed =
                |sort: &str| each(&server.all(&format!("{A}/entries?sort={sort}"), limit), "name").concat();
            assert_eq!(listed(sort), format!("{folders}{documents}"));
            assert_eq!(
                listed(&format!("-{sort}")),
                folders.chars().rev().chain(documents.chars().rev()).collect::<String>()
            );
        }
        server.get(&format!("{A}/entries?sort=colour")).says(400, "malformed", "`-size`");
    }

    fn a_search_takes_its_text_as_text(d: Deployment) {
        let server = d.serve();
        let (folder, binned) = (server.folder("", "Café"), server.folder("", "old"));
        for (parent, name) in
            [(&folder, "cafe\u{301} menu"), (&folder, "50%_off!"), (&folder, "500 offers"), (&binned, "café")]
        {
            server.document(parent, name, "x");
        }
        server.send_bytes(&format!("{T}/areas/p2/documents?name=caf%C3%A9"), "x").is(201);
        server.bin(&binned);
        let found = |text: &str| each(&server.all(&format!("{A}/entries?q={}", encode(text)), 1), "path");
        for spelling in ["CAFÉ", "cafe\u{301}"] {
            assert_eq!(found(spelling), ["Café", "Café/cafe\u{301} menu"]);
        }
        assert_eq!([found("50%_off"), found("%"), found("!")], [["Café/50%_off!"]; 3]);
        assert_eq!([found("old"), found("' OR 1=1 --"), found("\\")].concat(), [""; 0]);
    }

    fn a_folder_moves_anywhere_but_into_itself(d: Deployment) {
        let server = d.serve();
        let (top, sibling) = (server.folder("", "top"), server.folder("", "sibling"));
        let middle = server.folder(&top, "middle");
        let (bottom, document) = (server.folder(&middle, "bottom"), server.document(&middle, "a", "a"));
        for inside in [&top, &middle, &bottom] {
            server.move_to(&top, inside).problem(409, "move_into_descendant");
        }
        server.move_to(&bottom, &document).says(422, "invalid_value", "document");
        let foreign = server.post(&format!("{T}/areas/p2/folders"), json!({"name": "foreign"})).json(201);
        assert_eq!(server.move_to(&bottom, &text(&foreign["id"])).json(404)["field"], "parent");
        for (entry, parent) in [(&bottom, top.as_str()), (&top, &sibling), (&middle, "")] {
            server.move_to(entry, parent).is(200);
        }
        assert_eq!(server.rename(&bottom, "renamed").json(200)["parent"], top, "an absent parent stays");
        assert_eq!(
            server.tree(),
            ["middle/", "middle/a=a", "sibling/", "sibling/top/", "sibling/top/renamed/"]
        );
        assert_eq!(each(&server.entry(&bottom)["ancestors"], "name"), ["sibling", "top"]);
    }

    fn folders_nest_a_hundred_deep(d: Deployment) {
        let server = d.serve();
        let at_depth =
            |depth| server.send_bytes(&format!("{A}/documents?name=a&path={}", "d/".repeat(depth)), "a");
        at_depth(101).says(422, "too_deep", "100");
        let [deepest, above] = [100, 99].map(|depth| text(&at_depth(depth).json(201)["items"][0]["parent"]));
        server.try_folder(&deepest, "one more").problem(422, "too_deep");
        let outer = server.folder("", "outer");
        let inner = server.folder(&outer, "inner");
        server.move_to(&outer, &above).problem(422, "too_deep");
        server.bin(&inner);
        server.move_to(&outer, &above).is(200);
        assert_eq!(
            server.restore(&inner).json(200)["restored_to_root"],
            true,
            "it no longer fits where it was"
        );
    }

    fn racing_moves_never_make_a_cycle(d: Deployment) {
        let server = d.serve();
        let (a, b, client) = (server.folder("", "a"), server.folder("", "b"), &*server);
        for (slow, fast) in [(&a, &b), (&b, &a)] {
            assert_eq!(
                d.overtake(
                    "area.before_change",
                    || client.move_to(slow, fast).status,
                    || client.move_to(fast, slow).status
                ),
                (409, 200)
            );
            client.move_to(fast, "").is(200);
        }
        for _ in 0..15 {
            d.arm("area.before_change", "hold");
            let mut statuses = std::thread::scope(|scope| {
                let moves = [(&a, &b), (&b, &a)]
                    .map(|(entry, parent)| scope.spawn(move || client.move_to(entry, parent).status));
                d.await_hits("area.before_change", 2);
                d.disarm("area.before_change");
                moves.map(|running| running.join().unwrap())
            });
            statuses.sort();
            assert_eq!((statuses, client.tree().len()), ([200, 409], 2));
            [&a, &b].iter().for_each(|folder| drop(client.move_to(folder, "").is(200)));
        }
    }

    fn an_upload_that_races_its_folders_deletion_is_refused_or_binned_with_it(d: Deployment) {
        let server = d.serve();
        let top = server.folder("", "top");
        let folder = server.folder(&top, "inner");
        let (late, ()) = d.overtake(
            "write.before_commit",
            || server.try_document(&folder, "late", "late"),
            || server.bin(&top),
        );
        assert_eq!(late.json(404)["field"], "parent");
        server.restore(&top).is(200);
        let ((), early) =
            d.overtake("area.before_bin", || server.bin(&top), || server.document(&folder, "early", "early"));
        server.get(&format!("{A}/entries/{early}/content")).is(404);
        server.restore(&top).is(200);
        assert_eq!(server.tree(), ["top/", "top/inner/", "top/inner/early=early"]);
    }

    fn uploads_side_by_side_share_their_new_folders_and_keep_every_name(d: Deployment) {
        let server = d.serve();
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| server.send_bytes(&format!("{A}/documents?path=a/b&name=x"), "x").is(201));
            }
        });
        let tree = server.tree();
        assert_eq!((tree.len(), tree[9].as_str()), (10, "a/b/x (8)=x"));
    }

    fn uploads_that_race_the_removal_of_their_area_strand_nothing(d: Deployment) {
        let server = d.serve();
        for _ in 0..10 {
            server.folder("", "old");
            d.arm("write.before_commit", "hold");
            d.arm("area.before_purge", "hold");
            std::thread::scope(|scope| {
                for _ in 0..3 {
                    scope.spawn(|| server.send_bytes(&format!("{A}/documents?path=old&name=x"), "x").is(201));
                }
                scope.spawn(|| server.delete(A).is(204));
                d.await_hits("write.before_commit", 3);
                d.await_hits("area.before_purge", 1);
                d.disarm("write.before_commit");
                d.disarm("area.before_purge");
            });
            let visible = server.tree().iter().filter(|path| path.contains('=')).count();
            assert_eq!(server.get(T).json(200)["usage"]["files"], visible);
            server.delete(A).is(204);
        }
    }

    fn erasing_a_document_takes_its_replaced_contents_along(d: Deployment) {
        let server = d.serve();
        let folder = server.folder("", "secret");
        let url = format!("{A}/documents?parent={folder}&name=a&on_conflict=replace");
        let send = |content: &str| {
            server.request("POST", &url).header("Idempotency-Key", content).bytes(content).send().json(201)
        };
        let first = send("1");
        send("2");
        server.bin(&folder);
        assert_eq!(send("1"), first, "a repeat gets its answer although the folder is gone");
        server.delete(&format!("{A}/bin/{folder}?permanent=true")).is(204);
        assert_eq!((server.binned().len(), d.stored().len()), (0, 0));
    }

    fn a_key_copies_a_purged_file_back(d: Deployment) {
        let server = d.serve();
        let document = server.document("", "a", "a");
        let url = format!("{A}/documents?copy={}", text(&server.entry(&document)["file"]["id"]));
        let copy = |client: &Client, url: &str| client.request("POST", url).send().status;
        let token = server.token("u1", &["areas/p1"], &["read", "write"]);
        assert_eq!(
            copy(&server.token("u1", &["areas/p2"], &["read", "write"]), &url.replace("/p1/", "/p2/")),
            404
        );
        assert_eq!([copy(&server, &url.replace("acme", "other")), copy(&token, &url)], [404, 201]);
        server.delete(A).is(204);
        server.cleanup();
        assert_eq!(
            ([copy(&token, &url), copy(&server, &url)], server.tree()),
            ([404, 201], vec!["a=a".into()])
        );
    }

    fn removing_an_area_detaches_its_files_or_erases_them(d: Deployment) {
        let server = d.serve();
        let file_of = |entry: &str| text(&server.entry(entry)["file"]["id"]);
        let [live, binned] = ["live", "binned"].map(|name| server.document("", name, name));
        let files = [file_of(&live), file_of(&binned)];
        server.bin(&binned);
        let (token, copy) = (
            server.token("u1", &["records", "areas"], &["read", "write"]),
            |file| json!({"files": {"f": [{"copy": file, "from": "areas/p1"}]}}),
        );
        assert_eq!(
            files.each_ref().map(|file| token.patch(R, copy(file)).status),
            [200, 404],
            "a binned file is not served"
        );
        server.delete(A).is(204);
        server.cleanup();
        assert_eq!(
            (server.tree().len() + server.binned().len(), files.each_ref().map(|file| d.state_of(file))),
            (0, ["retired".into(), "retired".into()])
        );
        let later = file_of(&server.document("", "later", "later"));
        server.delete(&format!("{A}?permanent=true")).is(204);
        assert_eq!([&files[0], &files[1], &later].map(|file| d.place_of(file)), ["", "", ""]);
    }
);
