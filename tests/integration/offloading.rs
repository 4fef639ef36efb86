//! Taking bytes off the servers: redirects to the bucket, and links that a CDN may keep.

use crate::support::*;

fn unfollowed(client: &Client, path: &str) -> String {
    read_to_end(client.begin("GET", path, "Accept: */*"))
}

on_both! {
    fn a_download_redirects_to_a_bucket_after_the_usual_check(deployment: Deployment) {
        let server = deployment.serve();
        server.set("audit.downloads", true);
        let id = server.document("", "Bericht ü & \"co\".html", "<html><script>1</script>");
        let url = format!("{A}/entries/{id}/content?redirect=true&inline=true");
        server.token("ann", &["areas/p2"], &["read"]).get(&url).is(404);
        assert!(unfollowed(&server.visitor("areas/p1", &["read"]), &url).starts_with("HTTP/1.1 200"));

        let (before, answer) = (server.now(), unfollowed(&server.token("ann", &["areas/p1"], &["read"]), &url));
        read_to_end(server.token("ann", &["areas/p1"], &["read"]).begin("GET", &url, "Range: bytes=3-"));
        assert_eq!(server.story(&format!("&after={before}")).len(), 1);
        let address = answer.lines().find_map(|line| line.strip_prefix("location: "));
        assert_eq!((address.is_some(), answer.starts_with("HTTP/1.1 307")), (deployment.s3.is_some(), deployment.s3.is_some()));
        let Some(address) = address else { return assert!(answer.ends_with("</script>")) };
        assert!(address.contains("X-Amz-Expires=60&") && answer.contains("cache-control: no-store"), "{answer}");
        let (direct, served) = (Client::new(address, "").get("").is(200), server.read(&id));
        assert_eq!(direct.body, served.body);
        assert_eq!(direct.header("content-disposition"), served.header("content-disposition"));
        assert!(direct.header("content-type").starts_with("text/html") && direct.header("content-disposition").starts_with("attachment"));
        Client::new(&address.replace("attachment", "inline"), "").get("").is(403);

        for (name, content, shown) in [("a.txt", "text", "inline"), ("a.pdf", "%PDF-1.4", "attachment")] {
            let links = format!("{A}/entries/{}/links", server.document("", name, content));
            let link = text(&server.post(&links, json!({"redirect": true, "inline": true})).json(201)["url"]);
            let followed = server.with("").get(&link).is(200);
            assert!(followed.header("content-disposition").starts_with(shown) && !followed.header("x-amz-request-id").is_empty());
        }
    }
}

#[test]
fn a_key_marks_one_link_for_caches_and_never_past_its_end() {
    let deployment = Deployment::local();
    let server = deployment.serve();
    let file = server.attach(R, "avatar", "a.png", fixtures::picture(8, 8, image::ImageFormat::Png));
    let links = format!("{R}/files/{file}/links");
    let caching = |url: &Value| server.with("").get(&text(url)).is(200).header("cache-control").to_owned();
    let link = server.post(&links, json!({"cache_seconds": 600, "ttl_seconds": 1000})).json(201);
    assert_eq!(caching(&link["url"]), "public, max-age=600");
    let many = json!({"files": [file], "thumbnail": true, "cache_seconds": 60});
    assert_eq!(
        caching(&server.post(&format!("{T}/links"), many).json(201)["items"][0]["url"]),
        "public, max-age=60"
    );
    assert_eq!(caching(&server.post(&links, json!({})).json(201)["url"]), "private, no-cache");
    let for_a_day = server.post(&links, json!({"cache_seconds": 86400})).json(201);
    let age = |url: &Value| caching(url).strip_prefix("public, max-age=").unwrap().parse::<u64>().unwrap();
    assert!(age(&for_a_day["url"]) > 86000);
    server.with("").get(&format!("{}&v=2", text(&link["url"]))).says(401, "unauthorized", "was changed");

    server.token("ann", &["records"], &["read"]).post(&links, json!({"cache_seconds": 60})).says(
        403,
        "forbidden",
        "key",
    );
    server.post(&links, json!({"cache_seconds": 0})).says(422, "invalid_value", "cache_seconds");
    server.post(&links, json!({"cache_seconds": 60, "redirect": true})).says(
        422,
        "invalid_value",
        "redirect",
    );
    deployment.advance(900);
    assert!(age(&link["url"]) <= 100);
    server.delete(&format!("{R}/files/{file}")).is(204);
    assert_eq!(server.with("").get(&text(&link["url"])).is(404).header("cache-control"), "no-store");
}
