//! Addresses, bodies, properties, listings and crashes.

use std::process::Command;

use crate::support::*;

fn depth(drive: &Drive, path: &str, depth: &str) -> Request {
    drive.request("PROPFIND", path).header("Depth", depth)
}

fn passes_litmus(deployment: &Deployment) {
    let server = deployment.serve();
    let mut litmus = Command::new("litmus");
    litmus
        .args([&format!("{}{DRIVE}", server.url), "anyone", &server.secret])
        .current_dir(deployment.path(""));
    let output = litmus.env("TESTS", "basic copymove props locks http").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert_eq!(report.matches(" 0 failed. 100.0%").count(), 5, "{report}");
    // The HTTP library drops a URL's fragment before any route sees it.
    let mut warnings = report.lines().filter(|line| line.contains("WARNING:") || line.contains("SKIPPED"));
    assert!(warnings.all(|line| line.contains("delete_fragment")), "{report}");
}

#[test]
#[ignore = "needs litmus: run scripts/test"]
fn litmus_passes_on_sqlite_and_a_disk() {
    passes_litmus(&Deployment::local());
}

#[test]
#[ignore = "needs litmus, PostgreSQL and S3: run scripts/test"]
fn litmus_passes_on_postgresql_and_s3() {
    passes_litmus(&Deployment::scaled());
}

#[test]
fn a_body_comes_whole_or_changes_nothing() {
    let deployment = Deployment::local();
    let server = deployment.serve();
    let drive = server.drive();
    let stored = drive.request("PUT", "a.txt").chunked(b"in chunks".into()).send().is(201);
    let put = |name, value| drive.request("PUT", "a.txt").header(name, value).bytes("new").send();
    put("Content-Range", "bytes 0-2/3").refuses(400, "Content-Range");
    put("X-Expected-Entity-Length", "9").refuses(400, "X-Expected-Entity-Length");
    put("X-OC-Mtime", "yesterday").refuses(400, "X-OC-Mtime");
    put("If-None-Match", "*").is(412);
    put("If-Match", "\"other\"").is(412);
    put("If", "(<unclosed").refuses(400, "If has");
    drive.put("a\\b.txt", "new").refuses(403, "backslash");
    drive.put(&"n".repeat(256), "new").refuses(403, "255");
    put("If-Unmodified-Since", "Sat, 01 Jan 2000 00:00:00 GMT").is(412);
    drive.put("b/", "new").is(405);
    drive.send("MKCOL", &"a/".repeat(8000)).refuses(403, "100 deep");
    drive.put("missing/a.txt", "new").refuses(409, "folder");
    server.set("files.max_bytes", 5);
    drive.put("a.txt", "too long").refuses(413, "5 bytes");
    assert_eq!(drive.request("GET", "a.txt").header("Range", "bytes=3-").send().is(206).text(), "chunks");
    put("If-Match", stored.header("etag")).is(204);
    assert_eq!(server.tree(), ["a.txt=new"]);
}

#[test]
fn bad_xml_is_refused_and_text_stays_text() {
    let deployment = Deployment::local();
    let server = deployment.serve();
    let drive = server.drive();
    let name = "<a href=\"x\"> & 'b' #1 100% \u{FFFF}?.html";
    drive.put(name, "<script>").is(201);
    assert_eq!(drive.list(""), [name]);
    assert_eq!(drive.properties(name)["displayname"], name.replace('\u{FFFF}', "\u{FFFD}"));
    assert!(drive.send("GET", name).header("content-disposition").starts_with("attachment"));

    let laughs =
        r#"<!DOCTYPE a [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">]><propfind xmlns="DAV:">&b;</propfind>"#;
    for method in ["PROPFIND", "PROPPATCH", "LOCK"] {
        let send = |body: String| drive.request(method, name).header("Depth", "0").bytes(body).send();
        send(laughs.into()).refuses(400, "DTD");
        send("<propfind xmlns='DAV:'><prop>".into()).refuses(400, "XML");
        send("<other/>".into()).refuses(400, "its root");
        send(format!("<a>{}</a>", " ".repeat(70_000))).refuses(413, "65536 bytes");
        send("<a>".repeat(20_000)).refuses(413, "512 nodes");
    }
    let deep = format!("{}x{}", "<a>".repeat(500), "</a>".repeat(500));
    drive.set(name, &deep).send().is(207);
    assert_eq!(drive.properties(name)["a"], "x");
    assert!(drive.set(name, &format!("<b>{}</b>", "b".repeat(17_000))).send().is(207).text().contains("507"));
    let refused = drive.set(name, "<b>1</b><D:getetag>x</D:getetag>").send().is(207).text();
    assert!(refused.contains("403") && refused.contains("424") && !drive.properties(name).contains_key("b"));
}

#[test]
fn every_spelling_of_an_address_is_the_same_entry() {
    let deployment = Deployment::local();
    let flags =
        ["--public-url", "https://files.example.com/attache", "--cors-origin", "https://app.example.com"];
    let server = deployment.serve_with(&flags);
    let drive = server.drive();
    let options = server.with("").request("OPTIONS", "/dav/acme/p1").send().is(200);
    assert!(options.header("dav") == "1, 2" && options.header("allow").contains("LOCK"));
    assert_eq!(depth(&drive, "/dav/acme", "1").send().resources().len(), 1);

    drive.send("MKCOL", "Résumés/").is(201);
    drive.put("re\u{301}sume\u{301}s/Straße.txt", "one").is(201);
    drive.send("MKCOL", "RÉSUMÉS").is(405);
    for spelling in ["Résumés", "RÉSUMÉS/", "re\u{301}sume\u{301}s"] {
        let listed = depth(&drive, spelling, "1").send().resources();
        assert_eq!(listed[1].0, format!("/attache{DRIVE}{}/Straße.txt", spelling.trim_end_matches('/')));
    }
    assert_eq!(drive.list("/dav/acme/p1"), ["Résumés/"]);
    drive.put("résumés/STRASSE.TXT", "two").is(204);

    let public = "https://files.example.com:443/attache/dav/acme/p1/r%C3%A9sum%C3%A9s";
    drive.request("MOVE", "Résumés/").header("Destination", public).send().is(201);
    drive
        .request("COPY", "résumés/straße.txt")
        .header("Destination", "/attache/dav/acme/p1/a%20b.txt")
        .send()
        .is(201);
    drive.rename("résumés", "résumés/inside").refuses(409, "itself");
    drive.rename("résumés/straße.txt", "résumés").refuses(403, "lies in");
    drive.transfer("COPY", "a b.txt", "A B.txt").send().is(403);
    assert_eq!(server.binned(), ["Résumés/Straße.txt"]);
    assert_eq!(
        each(&server.all(&format!("{A}/entries?recursive=true"), 9), "path"),
        ["a b.txt", "résumés", "résumés/Straße.txt"]
    );
}

on_both! {
    fn times_and_properties_are_kept_and_a_delete_can_be_undone(deployment: Deployment) {
        let server = deployment.serve();
        let drive = server.drive();
        let (first, second) = ("Sun, 09 Sep 2001 01:46:40 GMT", "Thu, 05 Mar 2026 10:11:12 GMT");
        drive.send("MKCOL", "f").is(201);
        let put = drive.request("PUT", "f/a.txt").header("X-OC-Mtime", "1000000000").bytes("one").send().is(201);
        assert_eq!([put.header("x-oc-mtime"), drive.send("HEAD", "f/a.txt").header("last-modified")], ["accepted", first]);
        drive.set("f/a.txt", r#"<tag xmlns="urn:mine" xml:lang="de">grün &amp; <b>fett</b></tag>"#).send().is(207);
        drive.transfer("COPY", "f", "copy").send().is(201);
        drive.rename("f", "g").is(201);
        drive.send("DELETE", "g").is(204);
        assert_eq!((drive.list(""), server.binned()), (vec!["copy/".to_owned()], vec!["g".to_owned()]));
        server.restore(&text(&server.get(&format!("{A}/bin")).json(200)["items"][0]["id"])).is(200);
        for path in ["g/a.txt", "copy/a.txt"] {
            let kept = drive.properties(path);
            assert_eq!([&kept["getlastmodified"], &kept["tag"], &kept["getetag"]], [first, "grün & fett", put.header("etag")]);
        }

        drive.set("copy/a.txt", "<D:lastmodified>1772705472</D:lastmodified>").send().is(207);
        drive.set("g/a.txt", &format!("<Z:Win32LastModifiedTime>{second}</Z:Win32LastModifiedTime>")).send().is(207);
        assert_eq!(["g/a.txt", "copy/a.txt"].map(|path| drive.properties(path)["getlastmodified"].clone()), [second; 2]);
        // An edit of equal size that comes another way.
        server.send_bytes(&format!("{A}/documents?path=g&name=a.txt&on_conflict=replace"), "two").is(201);
        let edited = drive.properties("g/a.txt");
        assert!(edited["getlastmodified"] != second && edited["Win32LastModifiedTime"] == edited["getlastmodified"]);
    }

    fn a_large_folder_is_streamed_while_others_write(deployment: Deployment) {
        let server = deployment.serve();
        let drive = server.drive();
        server.folder("", "f");
        // Whole pages, and each kind of row on the edge of one.
        let copies = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1499)
            INSERT INTO entries (id, area_id, parent_id, kind, name, name_key, size, created_at, updated_at)
            SELECT ID, area_id, id, 'folder', 'n' || i, 'n' || i, 0, 0, 0 FROM n, entries";
        deployment.sql(&copies.replace("ID", if deployment.postgres.is_some() { "gen_random_uuid()" } else { "randomblob(16)" }));
        drive.put("f/a.txt", "one").is(201);
        drive.put("f/.DS_Store", "own").is(201);
        let listed = depth(&drive, "f", "1").send();
        assert_eq!((listed.header("transfer-encoding"), listed.header("content-length")), ("chunked", ""));
        let mut names = drive.list("f");
        assert_eq!(names.split_off(1499), ["a.txt", ".DS_Store"]);
        assert!(names.is_sorted_by(|a, b| a.trim_end_matches('/') < b.trim_end_matches('/')));
        depth(&drive, "f", "infinity").send().refuses(403, "<D:propfind-finite-depth/>");
        drive.send("PROPFIND", "").refuses(403, "<D:propfind-finite-depth/>");

        let mut writer = deployment.postgres.is_some().then(|| deployment.connect());
        let sqlite = writer.is_none().then(|| rusqlite::Connection::open(deployment.path("data/attache.db")).unwrap());
        writer.iter_mut().for_each(|it| it.batch_execute("BEGIN; LOCK attache.entries IN EXCLUSIVE MODE").unwrap());
        sqlite.iter().for_each(|it| it.execute_batch("BEGIN IMMEDIATE").unwrap());
        assert_eq!(drive.list("f").len(), 1501);
    }

    fn a_kill_leaves_the_old_state_or_the_new(deployment: Deployment) {
        let mut server = deployment.serve();
        let put = |drive: &Drive| drive.request("PUT", "to/b.txt").bytes("new");
        let [copy, moving] = ["COPY", "MOVE"].map(|method| move |drive: &Drive| drive.transfer(method, "from", "to"));
        let old = "from/ from/in/ from/in/c.txt=c from/a.txt=a to/ to/b.txt=b";
        let (replaced, moved) = (old.replace("=b", "=new"), "to/ to/in/ to/in/c.txt=c to/a.txt=a");
        let copied = old.replace("to/ to/b.txt=b", moved);
        type Start<'a> = &'a dyn Fn(&Drive) -> Request;
        let cases: [(Start, &str, &str); 8] = [
            (&put, "write.streamed", old),
            (&put, "write.before_commit", old),
            (&copy, "write.copied", old),
            (&copy, "write.before_commit", old),
            (&moving, "area.before_change", old),
            (&put, "write.committed", &replaced),
            (&copy, "write.committed", &copied),
            (&moving, "area.moved", moved),
        ];
        for (path, content) in [("from/in", "c"), ("from", "a"), ("to", "b")] {
            server.send_bytes(&format!("{A}/documents?path={path}&name={content}.txt"), content).is(201);
        }
        for (start, point, expected) in cases {
            deployment.arm(point, "crash");
            assert!(start(&server.drive()).try_send().is_none(), "{point}");
            server.wait();
            deployment.disarm(point);
            server = deployment.serve();
            assert_eq!(server.tree().join(" "), expected, "{point}");
        }
        assert_eq!(server.binned(), ["to", "to", "to/b.txt"]);
    }
}
