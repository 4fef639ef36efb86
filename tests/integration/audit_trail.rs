//! Who downloaded what.

use image::ImageFormat::Png;

use crate::support::*;

fn downloads(server: &Client) -> Vec<String> {
    let tell = |it: &Value| {
        let through = [("link", it["link"].is_object()), ("zip", it["in_archive"] == true)]
            .map(|(word, is)| if is { word } else { "" });
        format!("{} {} {}", text(&it["actor"]), text(&it["file"]["name"]), through.concat())
            .trim_end()
            .to_owned()
    };
    server.events("type=file.downloaded").iter().map(tell).collect()
}

on_both! {
    fn each_way_to_the_bytes_is_recorded_while_the_setting_is_on(d: Deployment) {
        let (server, other) = (d.serve(), d.serve());
        let file = server.attach(R, "f", "contract", fixtures::picture(4, 4, Png));
        let (document, content) = (server.document(&server.folder("", "x"), "plan", "a"), format!("{R}/files/{file}/content"));
        let user = server.token("u7", &["records", "areas"], &["read"]);
        let etag = user.get(&content).is(200).header("etag").to_owned();
        other.set("audit.downloads", true);

        user.request("HEAD", &content).send().is(200);
        user.request("GET", &content).header("If-None-Match", &etag).send().is(304);
        user.get(&format!("{R}/files/{file}/thumbnail")).is(200);
        server.token("u8", &["areas"], &["read"]).get(&content).is(404);
        assert_eq!(downloads(&server), [""; 0]);

        user.get(&content).is(200);
        user.get(&format!("{R}/fields/f/content")).is(200);
        server.patch(&format!("{R}/files/{file}"), json!({"name": "renamed"})).is(200);
        server.acting_for("indexer").get(&format!("{T}/files/{file}/content")).is(200);
        for maker in [&user, &*server] {
            server.with("").get(&text(&maker.post(&format!("{A}/entries/{document}/links"), json!({})).json(201)["url"])).is(200);
        }
        user.get(&format!("{A}/archive")).is(200);
        user.get(&format!("{R}/archive")).is(200);
        let expected = ["u7 contract", "u7 contract", "indexer renamed", "u7 plan link", "admin plan link", "u7 plan zip", "u7 renamed zip"];
        assert_eq!(downloads(&server), expected);
        let by_link = &server.events("type=file.downloaded&holder=areas/p1")[0];
        assert_eq!([&by_link["link"]["made_by"], &by_link["entry"]["id"]], ["u7", &document]);

        other.patch(&format!("{T}/settings"), json!({"audit.downloads": false})).is(200);
        user.get(&content).is(200);
        assert_eq!(downloads(&server), expected);
    }

    fn one_viewers_ranges_are_one_event_on_any_replica(d: Deployment) {
        let servers = [d.serve(), d.serve()];
        servers[0].set("audit.downloads", true);
        let content = format!("{R}/files/{}/content", servers[0].attach(R, "f", "video", vec![7; 1000]));
        let watch = |viewer: &str| std::thread::scope(|scope| {
            for start in 0..8 {
                let request = servers[start % 2].acting_for(viewer).request("GET", &content);
                scope.spawn(move || request.header("Range", &format!("bytes={start}-")).send().is(206));
            }
        });
        ["u1", "u2", "u1"].into_iter().for_each(watch);
        d.advance(HOUR + MINUTE);
        watch("u1");
        assert_eq!(downloads(&servers[0]), ["u1 video", "u2 video", "u1 video"]);
    }
}

#[test]
fn a_download_that_cannot_be_recorded_gives_no_byte() {
    let d = Deployment::local();
    let server = d.serve();
    let file = server.attach(R, "f", "a", "confidential");
    server.set("audit.downloads", true);
    d.sql("CREATE TRIGGER broken BEFORE INSERT ON outbox BEGIN SELECT RAISE(FAIL, 'broken'); END");
    for url in [format!("{R}/files/{file}/content"), format!("{R}/archive")] {
        assert!(!server.get(&url).is(500).text().contains("confidential"));
    }
    d.sql("DROP TRIGGER broken");
    assert_eq!(server.content(R, &file), b"confidential");
}
