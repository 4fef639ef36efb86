use crate::support::fixtures::*;
use crate::support::*;

on_both!(
    fn a_batch_is_attached_in_order_and_comes_back_byte_for_byte(d: Deployment) {
        let server = d.serve();
        let large = noise(17 << 20, 1);
        let parts = [
            ("resume", "cv.pdf", PDF),
            ("photos[]", "b.png", PNG),
            ("photos[]", "a.bin", &large),
            ("file", "notes.txt", b""),
        ];
        let items =
            server.acting_for("u7").send_form(&format!("{R}/files"), &parts).json(201)["items"].clone();
        assert_eq!(each(&items, "field"), ["resume", "photos", "photos", "file"]);
        for (item, (_, name, bytes)) in items.as_array().unwrap().iter().zip(parts) {
            assert_eq!(
                [&item["name"], &item["size"], &item["uploader"]],
                [&json!(name), &json!(bytes.len()), &json!("u7")]
            );
            assert_eq!(item["blake3"], blake3::hash(bytes).to_string());
            assert!(server.get(&text(&item["content_url"])).is(200).body == bytes);
            assert_eq!(server.get(&format!("{R}/files/{}", text(&item["id"]))).json(200), *item);
        }
        let record = server.get(R).json(200);
        assert_eq!(record["revision"], 1);
        assert_eq!(server.names(R, "photos"), ["b.png", "a.bin"]);
        let photos = &record["fields"]["photos"];
        assert_eq!(
            [&photos["present"], &photos["count"], &photos["bytes"]],
            [&json!(true), &json!(2), &json!(PNG.len() + large.len())]
        );
        assert_eq!(server.get(&format!("{R}/fields/photos/content")).is(200).body, PNG);
        server.get(&format!("{R}/fields/other/content")).is(404);
    }

    fn a_record_that_was_never_written_reads_as_empty(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"resume": {"max_files": 1}}));
        let record = server.get(R).json(200);
        assert_eq!(
            [&record["revision"], &record["data"], &record["fields"]["resume"]["present"]],
            [&json!(0), &Value::Null, &json!(false)]
        );
        assert_eq!(record["fields"]["resume"]["rules"]["max_files"], 1);
        server.delete(R).is(204);
        assert_eq!(server.get("/v1/tenants").json(200)["items"], json!([]), "reading creates no tenant");
    }

    fn one_refused_part_leaves_nothing_of_its_batch(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"resume": {"accept": [".pdf"], "max_files": 1}, "photos": {"accept": ["image/*"], "max_bytes": 100, "max_files": 2}}));
        let old = server.attach(R, "resume", "old.pdf", PDF);
        let (before, large) = (server.get(R).json(200), [PNG, &[0; 100]].concat());
        let refusals = [
            (vec![("photos", "a.png", PDF)], 422, "media_type_refused", "photos"),
            (vec![("photos", "a.png", &large[..])], 413, "file_too_large", "photos"),
            (vec![("photos", "a.png", PNG); 3], 422, "too_many_files", "photos"),
            (vec![("resume", "second.pdf", PDF)], 422, "too_many_files", "resume"),
            (vec![("fotos", "a.png", PNG)], 422, "unknown_field", "fotos"),
        ];
        for (bad, status, code, field) in refusals {
            let parts = [vec![("resume", "new.pdf", PDF)], bad].concat();
            assert_eq!(server.send_form(&format!("{R}/files"), &parts).problem(status, code)["field"], field);
            assert_eq!(server.get(R).json(200), before);
            eventually("only the old file is stored", || d.stored().len() == 1);
        }
        server
            .send_form(
                &format!("{R}/files"),
                &[("resume", "new.pdf", PDF), ("photos", "a.png", PNG), ("photos", "b.jpg", JPEG)],
            )
            .is(201);
        assert_eq!(server.names(R, "resume"), ["new.pdf"]);
        assert_eq!(d.state_of(&old), "detached");
        server.try_attach(R, "photos", "c.png", PNG).problem(422, "too_many_files");
        server.delete("/v1/record-types/job").is(204);
        server.attach(R, "fotos", "anything.txt", "at all");
    }

    fn lists_filter_on_the_derived_flags_and_come_in_pages(d: Deployment) {
        let server = d.serve();
        let job = |id: &str| format!("{T}/records/job/{id}");
        for (id, field) in
            [("a", "resume"), ("b", "resume"), ("b", "photo"), ("c", "photo"), ("Z%2F1", "resume")]
        {
            server.attach(&job(id), field, "x.txt", "x");
        }
        server.patch(&job("d"), json!({"data": {"title": "no files"}})).is(200);
        server.attach(&format!("{T}/records/invoice/1"), "resume", "x.txt", "x");
        server.attach("/v1/tenants/other/records/job/e", "resume", "x.txt", "x");
        let ids = |query: &str| {
            each(&server.get(&format!("{T}/records/job?{query}")).json(200)["items"], "id").join(" ")
        };
        assert_eq!(ids(""), "Z/1 a b c d");
        assert_eq!(ids("has=resume"), "Z/1 a b");
        assert_eq!(ids("has=resume&has=photo"), "b");
        assert_eq!(ids("lacks=resume"), "c d");
        assert_eq!(ids("has=photo&lacks=resume"), "c");
        assert_eq!(ids("id=c&id=a&id=new"), "a c new");
        let next = text(&server.get(&format!("{T}/records/job?limit=2&has=resume")).json(200)["next"]);
        assert_eq!(ids(&format!("limit=2&has=resume&cursor={next}")), "b");
        assert_eq!(each(&server.get(&format!("{T}/records")).json(200)["items"], "type"), ["invoice", "job"]);
        server.get(&format!("{T}/records/job?cursor=nonsense")).problem(400, "malformed");
        server.get(&format!("{T}/records/job?limit=0")).says(400, "malformed", "1 to 1000");
    }

    fn a_page_of_large_records_ends_early_and_loses_none(d: Deployment) {
        let server = d.serve();
        for id in 10..22 {
            server
                .patch(&format!("{T}/records/job/{id}"), json!({"data": {"text": "x".repeat(500_000)}}))
                .is(200);
        }
        assert_eq!(each(&server.get(&format!("{T}/records/job")).json(200)["items"], "id").len(), 10);
        assert_eq!(each(&server.all(&format!("{T}/records/job?"), 100), "id").len(), 12);
    }

    fn an_ordinary_delete_touches_no_bytes(d: Deployment) {
        let server = d.serve();
        let (one, two) = (server.attach(R, "file", "1.txt", "one"), server.attach(R, "file", "2.txt", "two"));
        d.arm("store", "fail");
        server.delete(&format!("{R}/files/{one}")).is(204);
        server.delete(&format!("{R}/files/{one}")).is(404);
        assert_eq!(server.names(R, "file"), ["2.txt"]);
        server.delete(R).is(204);
        assert_eq!(d.hits("store"), 0);
        d.disarm("store");
        assert_eq!(server.get(R).json(200)["revision"], 0);
        server.get(&format!("{R}/files/{two}/content")).is(404);
        assert_eq!([d.place_of(&one), d.place_of(&two)], ["live", "live"]);
    }

    fn a_permanent_delete_erases_what_the_record_holds_and_held(d: Deployment) {
        let server = d.serve();
        let [retired, detached, held, alone] =
            ["a", "b", "c", "d"].map(|name| server.attach(R, "file", name, name));
        let neighbour = server.attach(&format!("{T}/records/job/4"), "file", "e", "e");
        server.delete(&format!("{R}/files/{retired}")).is(204);
        server.cleanup();
        server.delete(&format!("{R}/files/{detached}")).is(204);
        server.delete(&format!("{R}/files/{alone}?permanent=true")).is(204);
        assert_eq!([d.place_of(&alone), d.place_of(&retired), d.place_of(&held)], ["", "deleted", "live"]);
        server.delete(&format!("{R}?permanent=true")).is(204);
        assert_eq!(d.stored().into_keys().collect::<Vec<_>>(), d.keys_of(&neighbour));
        assert_eq!(d.sql("SELECT DISTINCT name FROM files WHERE state = 'discarded'"), [[""]]);
    }

    fn a_purge_that_fails_answers_202_and_cleanup_finishes_it(d: Deployment) {
        let server = d.serve();
        let file = server.attach(R, "file", "a.txt", "a");
        d.arm("store.purge", "fail");
        server.delete(&format!("{R}/files/{file}?permanent=true")).is(202);
        server.get(&format!("{R}/files/{file}/content")).is(404);
        server.patch(R, json!({"files": {"file": [{"copy": file}]}})).is(404);
        d.disarm("store.purge");
        d.advance(2 * MINUTE);
        assert_eq!(server.cleanup()["discarded"], 1);
        assert!(d.stored().is_empty());
    }

    fn an_erasure_that_does_not_commit_puts_the_name_back(d: Deployment) {
        let server = d.serve();
        let file = server.attach(R, "file", "a.txt", "a");
        let (url, point) = (format!("{R}/files/{file}?permanent=true"), "erase.quarantined");
        d.arm(point, "fail");
        server.delete(&url).is(503);
        assert_eq!(d.place_of(&file), "live");
        let (erased, served_meanwhile) =
            d.overtake(point, || server.delete(&url), || server.content(R, &file));
        assert_eq!((erased.status, served_meanwhile), (204, b"a".to_vec()));
    }

    fn a_commit_that_only_reports_an_error_keeps_its_bytes(d: Deployment) {
        let server = d.serve();
        d.arm("write.before_commit", "fail");
        server.try_attach(R, "file", "lost.txt", "lost").is(503);
        d.disarm("write.before_commit");
        d.arm("write.committed", "fail");
        server.try_attach(R, "file", "kept.txt", "kept").is(503);
        assert_eq!(server.names(R, "file"), ["kept.txt"]);
        assert_eq!(server.get(&format!("{R}/fields/file/content")).is(200).body, b"kept");
    }
);

#[test]
fn a_promotion_that_fails_answers_202_and_is_retried() {
    let d = Deployment::local();
    let server = d.serve();
    d.arm("store.relocate", "fail");
    let file = text(&server.try_attach(R, "file", "a.txt", "a").json(202)["items"][0]["id"]);
    assert_eq!((d.place_of(&file).as_str(), server.content(R, &file)), ("live.uploading", b"a".to_vec()));
    assert_eq!(server.cleanup()["settled"], 0);
    d.disarm("store.relocate");
    assert_eq!(server.cleanup()["settled"], 1);
    assert_eq!(d.place_of(&file), "live");
}
