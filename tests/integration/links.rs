use image::ImageFormat::Png;

use crate::support::fixtures::*;
use crate::support::*;

#[track_caller]
fn link(client: &Client, route: &str, options: Value) -> String {
    text(&client.post(&format!("{route}/links"), options).json(201)["url"])
}

on_both!(
    fn a_link_serves_its_own_url_and_nothing_else(d: Deployment) {
        let server = d.serve();
        let (record, nobody) = (format!("{T}/records/job/a%2Fb%20%C3%A9"), server.with(""));
        let [file, other] = ["a.txt", "b.txt"].map(|name| server.attach(&record, "file", name, name));
        let url = link(&server, &format!("{record}/files/{file}"), json!({"inline": true}));
        let reply = nobody.request("GET", &url).header("Range", "bytes=0-0").send().is(206);
        assert!(reply.body == b"a" && reply.header("content-disposition").starts_with("inline"));
        nobody.get(&url.replace("%C3%A9", "%c3%a9")).is(200);
        let proof = url.split_once("link=").unwrap().1;
        let altered = [
            url.replace(&file, &other),
            url.replace("inline=true&", ""),
            format!("{url}&links=true"),
            format!("{record}?link={proof}"),
        ];
        for url in altered {
            nobody.get(&url).is(401);
        }
        nobody.request("DELETE", &url.replace("/content", "")).send().is(401);
        server.with(&format!("att_{proof}")).get(&record).is(401);
        let token = server.token("u1", &["records"], &["read"]);
        nobody.get(&format!("{record}?link={}", token.secret.trim_start_matches("att_"))).is(401);
        assert!(!d.log().contains(proof));
    }

    fn a_link_ends_with_its_time_its_file_and_its_maker(d: Deployment) {
        let server = d.serve();
        let (nobody, token) =
            (server.with(""), server.token("u1", &["areas/p1", "records/job/42"], &["read"]));
        let (folder, file) = (server.folder("", "f"), server.attach(R, "file", "a", "a"));
        let [binned, replaced, kept] =
            [(&*folder, "a"), ("", "b"), ("", "c")].map(|(parent, name)| server.document(parent, name, name));
        let of =
            |client: &Client, entry: &str, options| link(client, &format!("{A}/entries/{entry}"), options);
        let urls = [
            of(&server, &binned, json!({})),
            of(&server, &replaced, json!({})),
            link(&token, &format!("{R}/fields/file"), json!({})),
            of(&server, &kept, json!({"ttl_seconds": 60})),
            of(&token, &kept, json!({})),
            of(&server, &kept, json!({})),
        ];
        let statuses = || urls.each_ref().map(|url| nobody.get(url).status);
        assert_eq!(statuses(), [200; 6]);
        server.bin(&folder);
        server.request("PUT", &format!("{A}/entries/{replaced}/content")).bytes("new").send().is(200);
        server.patch(R, json!({"files": {"file": [{"copy": file}]}})).is(200);
        d.advance(61);
        assert_eq!(statuses(), [404, 404, 404, 401, 200, 200]);
        token
            .post(&format!("{A}/entries/{kept}/links"), json!({"ttl_seconds": DAY + 1}))
            .problem(422, "invalid_value");
        server.delete(&format!("{T}/tokens?subject=u1")).is(204);
        assert_eq!(statuses()[4..], [401, 200]);
        server.delete(&format!("{T}/tokens")).is(204);
        assert_eq!(statuses()[5], 401);
    }

    fn a_list_comes_with_links_that_can_be_cached(d: Deployment) {
        let server = d.serve();
        // To the start of an hour, so that the test does not straddle two.
        d.advance(HOUR - jiff::Timestamp::now().as_second() as u64 % HOUR + 1);
        server.attach(R, "file", "a.png", picture(600, 300, Png));
        server.document("", "a.txt", "a");
        server.bin(&server.document("", "binned.txt", "b"));
        let (nobody, read) =
            (server.with(""), |url: &str| server.get(&format!("{url}?links=true")).json(200));
        let (record, entries) = (read(R), read(&format!("{A}/entries")));
        let (image, note) = (&record["fields"]["file"]["files"][0], &entries["items"][0]["file"]);
        assert_eq!(
            image::load_from_memory(&nobody.get(&text(&image["thumbnail_url"])).is(200).body)
                .unwrap()
                .width(),
            256
        );
        assert!(nobody.get(&text(&image["inline_url"])).header("content-disposition").starts_with("inline"));
        assert_eq!(
            (nobody.get(&text(&note["url"])).body, &note["thumbnail_url"]),
            (b"a".to_vec(), &Value::Null)
        );
        assert!(
            read(&format!("{A}/bin"))["items"][0]["file"].get("url").is_none()
                && !server.get(R).text().contains("link=")
        );
        d.advance(50 * MINUTE);
        assert_eq!(read(R), record);
        d.advance(65 * MINUTE);
        nobody.get(&text(&note["url"])).is(200);
        assert_eq!(server.get("/v1/tenants/new/records/job/1?links=true").json(200)["revision"], 0);
    }

    fn a_link_to_an_archive_keeps_its_makers_scope(d: Deployment) {
        let server = d.serve();
        server.attach(R, "resume", "visible", "a");
        server.attach(R, "review", "secret", "b");
        let (chosen, _) = (server.document("", "visible", "a"), server.document("", "secret", "b"));
        let token = server.token("u1", &["records/job/42/fields/resume", "areas/p1"], &["read"]);
        let selection = token.post(&format!("{A}/archive/links?entry={chosen}"), json!({})).json(201);
        for url in [link(&token, &format!("{R}/archive"), json!({})), text(&selection["url"])] {
            let zip = server.with("").get(&url).is(200).text();
            assert!(zip.contains("visible") && !zip.contains("secret"));
        }
    }
);
