//! A file by its id alone, and links to it.

use image::ImageFormat::Png;

use crate::support::*;

fn link(server: &Client, file: &str) -> String {
    text(&server.post(&format!("{T}/files/{file}/links"), json!({})).json(201)["url"])
}

on_both! {
    fn an_event_is_enough_to_fetch_its_file_but_no_upload_is_served(d: Deployment) {
        let server = d.serve();
        let (key, file) = (server.key_for(T), server.attach(R, "f", "a.txt", "hello"));
        let url = text(&key.events("type=file.attached")[0]["file"]["content_url"]);
        assert_eq!(key.get(&url).is(200).text(), "hello");
        let staged = key.stage("s.txt", "staged");
        key.get(&format!("{T}/files/{staged}/content")).is(404);
        key.post(&format!("{T}/files/{staged}/links"), json!({})).is(404);
        if d.postgres.is_some() {
            let prepared = key.send_bytes(&format!("{T}/prepared?type=t&field=f&name=p"), "ready").json(201);
            assert_eq!(server.with("").get(&link(&key, &text(&prepared["id"]))).is(200).text(), "ready");
        }

        let (link, other) = (link(&key, &file), server.attach(R, "f", "b.txt", "other"));
        assert_eq!(server.with("").get(&link).is(200).text(), "hello");
        server.with("").get(&link.replace(&file, &other)).is(401);
        server.delete(&format!("{R}/files/{file}")).is(204);
        key.get(&url).is(404);
        server.with("").get(&link).is(404);
    }

    fn a_holders_files_are_listed_by_their_last_change(d: Deployment) {
        let server = d.serve();
        let [first, ..] = ["a", "b", "c"].map(|name| server.attach(R, "f", name, name));
        d.advance(1);
        server.delete(&format!("{R}/files/{first}")).is(204);
        let list = format!("{T}/files?holder=records/job/42");
        assert_eq!(each(&server.get(&list).json(200)["items"], "name"), ["a", "b", "c"]);
        let page = server.get(&format!("{list}&order=changed&limit=2")).json(200);
        assert_eq!(each(&page["items"], "name"), ["a", "c"]);
        let rest = server.get(&format!("{list}&order=changed&cursor={}", text(&page["next"]))).json(200);
        assert_eq!(each(&rest["items"], "name"), ["b"]);
        server.get(&format!("{T}/files?order=changed")).says(400, "malformed", "holder");
    }

    fn a_link_sleeps_in_the_bin_and_ends_on_a_replace(d: Deployment) {
        let server = d.serve();
        let folder = server.folder("", "x");
        let document = server.document(&folder, "a.txt", "first");
        let file = text(&server.entry(&document)["file"]["id"]);
        let (link, anyone) = (link(&server, &file), server.with(""));
        server.bin(&folder);
        anyone.get(&link).is(404);
        server.get(&format!("{T}/files/{file}/content")).is(200);
        server.restore(&folder).is(200);
        server.move_to(&document, "").is(200);
        assert_eq!(anyone.get(&link).is(200).text(), "first");

        server.request("PUT", &format!("{A}/entries/{document}/content")).bytes("second").send().is(200);
        anyone.get(&link).is(404);
        server.restore(&text(&server.events("type=version.binned")[0]["entry"]["id"])).is(200);
        anyone.get(&link).is(404);
    }

    fn many_links_come_in_their_order_and_one_bad_id_spoils_none(d: Deployment) {
        let server = d.serve();
        let [photo, note] = [fixtures::picture(40, 40, Png), b"note".to_vec()].map(|bytes| server.attach(R, "f", "a", bytes));
        let theirs = server.attach("/v1/tenants/other/records/job/42", "f", "a", "theirs");
        let links = |request: Value| server.post(&format!("{T}/links"), request);
        let made = links(json!({"files": [note, theirs, photo], "thumbnail": {"width": 8}, "ttl_seconds": 60})).json(201)["items"].clone();
        assert_eq!(each(&made, "file"), [&*note, &theirs, &photo]);
        assert_eq!([&made[0]["error"], &made[1]["error"], &made[1]["url"]], [&json!("no_thumbnail"), &json!("not_found"), &Value::Null]);
        assert!(server.with("").get(&text(&made[2]["url"])).is(200).header("content-type").starts_with("image/"));
        d.advance(61);
        server.with("").get(&text(&made[2]["url"])).is(401);

        let most = links(json!({"files": vec![&note; 1000]})).json(201)["items"][999].clone();
        assert_eq!(server.with("").get(&text(&most["url"])).is(200).text(), "note");
        links(json!({"files": vec![&note; 1001]})).says(422, "too_many_files", "1000");
    }
}
