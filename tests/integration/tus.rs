use std::io::Write;
use std::net::TcpStream;

use crate::support::fixtures::*;
use crate::support::*;

const CHECKPOINT: usize = 8 << 20;

fn try_save(client: &Client, url: &str) -> Reply {
    client.patch(R, json!({"files": {"file": [{"upload": url.rsplit('/').next()}]}}))
}

/// Saves the upload, and returns the file's content.
#[track_caller]
fn saved(client: &Client, url: &str) -> Vec<u8> {
    try_save(client, url).is(200);
    client.get(&format!("{R}/fields/file/content")).is(200).body
}

/// A request that promises all the rest, and has sent `sent`.
fn stalled(client: &Client, url: &str, offset: usize, promised: usize, sent: &[u8]) -> TcpStream {
    let headers = format!(
        "Tus-Resumable: 1.0.0\r\nUpload-Offset: {offset}\r\nContent-Type: application/offset+octet-stream\r\nContent-Length: {promised}"
    );
    let mut socket = client.begin("PATCH", url, &headers);
    socket.write_all(sent).unwrap();
    socket
}

on_both!(
    fn an_upload_comes_in_parts_and_is_usable_when_it_is_whole(d: Deployment) {
        let server = d.serve();
        let options = server.with("").request("OPTIONS", &format!("{T}/uploads")).send().is(204);
        assert_eq!(
            options.header("tus-extension"),
            "creation,creation-with-upload,creation-defer-length,expiration,termination,concatenation"
        );
        let book = xlsx();
        let created = server
            .tus_creation("", "Büdget.xlsx", book.len())
            .header("Content-Type", "application/offset+octet-stream")
            .bytes(&book[..10])
            .send()
            .is(201);
        assert_eq!((created.header("upload-offset"), created.header("tus-resumable")), ("10", "1.0.0"));
        assert!(created.header("upload-expires").ends_with(" GMT"));
        let url = created.header("location");
        try_save(&server, url).says(404, "not_found", "incomplete");
        server.acting_for("another").tus("HEAD", url).send().is(404);
        server.acting_for("another").tus_patch(url, 10, b"x").is(404);
        assert_eq!(server.tus_patch(url, 9, b"x").is(409).header("tus-resumable"), "1.0.0");
        server.tus_patch(url, 10, &book).problem(413, "file_too_large");
        server.request("HEAD", url).header("Tus-Resumable", "0.2.2").send().is(412);
        server.tus_patch(url, 10, &book[10..1000]).is(204);
        assert_eq!(
            server.tus_patch(url, 1000, &book[1000..]).is(204).header("upload-offset"),
            book.len().to_string()
        );
        let upload = server.get(url).json(200);
        assert_eq!(
            [&upload["name"], &upload["media_type"], &upload["id"]],
            ["Büdget.xlsx", XLSX, url.rsplit('/').next().unwrap()]
        );
        assert_eq!((server.tus_offset(url), d.stored().len()), (book.len(), 1));
        assert_eq!(server.get(T).json(200)["usage"], json!({"files": 1, "bytes": book.len()}));
        assert!(saved(&server, url) == book);
        assert_eq!(saved(&server, &server.begin_tus("notes.txt", 0)), b"");
    }

    fn one_request_is_checkpointed_and_resumes_after_a_cut_a_crash_and_a_stall(d: Deployment) {
        let (server, bytes) = (d.serve(), noise(2 * CHECKPOINT + 5000, 1));
        let url = server.begin_tus("a.bin", bytes.len());
        drop(stalled(&server, &url, 0, bytes.len(), &bytes[..1000]));
        eventually("what came before the cut is kept", || server.tus_offset(&url) == 1000);

        let _open = stalled(&server, &url, 1000, bytes.len() - 1000, &bytes[1000..CHECKPOINT + 3000]);
        eventually("a checkpoint inside the request", || server.tus_offset(&url) == CHECKPOINT + 1000);
        server.signal(rustix::process::Signal::KILL);
        server.wait();

        let (server, replica, at) = (d.serve(), d.serve().unaudited(), CHECKPOINT + 1000);
        assert_eq!(server.tus_offset(&url), at);
        d.arm("write.recorded", "pass");
        let slow = stalled(&server, &url, at, bytes.len() - at, b"not the right bytes");
        d.await_hits("write.recorded", 1);
        replica.tus_patch(&url, at, &bytes[at..at + 1]).is(204);
        slow.shutdown(std::net::Shutdown::Write).unwrap();
        assert!(read_to_end(slow).starts_with("HTTP/1.1 409"), "it was taken over");
        replica.tus_patch(&url, at + 1, &bytes[at + 1..]).is(204);
        assert!(saved(&server, &url) == bytes);
    }

    fn the_offset_reaches_the_length_only_with_the_join(d: Deployment) {
        let mut server = d.serve();
        for point in ["resumable.before_join", "write.before_commit"] {
            let url = server.begin_tus("a.txt", 4);
            server.tus_patch(&url, 0, b"ab").is(204);
            d.arm(point, "crash");
            assert!(server.tus_append(&url, 2, b"cd").try_send().is_none());
            server.wait();
            d.disarm(point);
            server = d.serve();
            assert_eq!(server.tus_offset(&url), 2);
            let finish = || server.tus_patch(&url, 2, b"cd").status;
            assert_eq!(d.overtake(point, finish, finish), (204, 204), "a retry may overtake a slow join");
            assert_eq!(saved(&server, &url), b"abcd");
        }
    }

    fn rules_apply_as_early_as_they_can(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"file": {"accept": ["image/*"], "max_bytes": 40}}));
        server.set("quota.bytes", PNG.len());
        let create = |length| server.tus_creation("?type=job&field=file", "a.png", length).send();
        create(41).problem(413, "file_too_large");
        create(PNG.len() + 1).problem(507, "quota_exceeded");
        server.tus("POST", &format!("{T}/uploads")).send().says(400, "malformed", "Upload-Length");
        let text = create(4).is(201);
        server.tus_patch(text.header("location"), 0, b"text").problem(422, "media_type_refused");
        server.tus("HEAD", text.header("location")).send().is(404);
        let url = create(PNG.len()).is(201).header("location").to_owned();
        server.tus_patch(&url, 0, &PNG[..20]).is(204);
        server.tus_patch(&url, 20, &PNG[20..]).is(204);
        assert_eq!(saved(&server, &url), PNG, "an upload that fills the quota exactly");
    }

    fn a_bad_request_costs_no_more_than_it_must(d: Deployment) {
        let server = d.serve();
        let url = server.begin_tus("a", 9);
        server.tus_patch(&url, 0, b"abc").is(204);
        let digest = format!("sha-256=:{}=:", "A".repeat(43));
        server
            .tus_append(&url, 3, b"def")
            .header("Content-Digest", &digest)
            .send()
            .problem(400, "digest_mismatch");
        assert_eq!(server.tus_offset(&url), 3);

        let piece = each(&server.get(&format!("{T}/files?state=ready")).json(200)["items"], "id").concat();
        server.delete(&format!("{T}/files/{piece}")).is(204);
        server.tus_patch(&url, 3, b"defghi").is(404);
        server.tus("HEAD", &url).send().is(404);

        let headers = "Tus-Resumable: 1.0.0\r\nUpload-Length: 9\r\nContent-Type: application/offset+octet-stream\r\nContent-Length: 9";
        let mut cut = server.begin("POST", &format!("{T}/uploads"), headers);
        cut.write_all(b"abc").and_then(|()| cut.shutdown(std::net::Shutdown::Write)).unwrap();
        assert!(read_to_end(cut).contains("incomplete_body"));
        assert_eq!(server.get(T).json(200)["usage"]["bytes"], 0, "nobody could have resumed it");
    }

    fn a_length_may_come_with_any_request_or_after_the_last_byte(d: Deployment) {
        let server = d.serve();
        let with_length = |url: &str, offset, bytes: &[u8], length| {
            server.tus_append(url, offset, bytes).header("Upload-Length", length).send()
        };
        let lengths = |url: &str| {
            let head = server.tus("HEAD", url).send().is(200);
            ["upload-defer-length", "upload-length"].map(|name| head.header(name).to_owned())
        };
        server.tus("POST", &format!("{T}/uploads")).header("Upload-Defer-Length", "2").send().is(400);
        let url = server.begin_deferred("");
        server.tus_patch(&url, 0, b"ab").is(204);
        assert_eq!(lengths(&url), ["1", ""]);
        with_length(&url, 2, b"", "1").says(400, "malformed", "Upload-Length");
        with_length(&url, 2, b"cd", "3").problem(413, "file_too_large");
        with_length(&url, 2, b"cd", "6").is(204);
        assert_eq!(lengths(&url), ["", "6"]);
        with_length(&url, 4, b"e", "5").says(400, "malformed", "cannot change");
        server.tus_append(&url, 4, b"").chunked(b"efg".into()).send().says(
            413,
            "file_too_large",
            "Upload-Length",
        );
        try_save(&server, &url).is(404);
        server.tus_patch(&url, 4, b"ef").is(204);
        assert_eq!(saved(&server, &url), b"abcdef");

        let url = server.begin_deferred("");
        server.tus_patch(&url, 0, b"all").is(204);
        d.arm("resumable.before_join", "fail");
        assert!(with_length(&url, 3, b"", "3").status >= 500);
        d.disarm("resumable.before_join");
        assert_eq!(lengths(&url), ["1", ""], "it would pass for complete");
        assert_eq!(with_length(&url, 3, b"", "3").is(204).header("upload-length"), "3");
        assert_eq!(saved(&server, &url), b"all");

        let url = server.begin_deferred("");
        with_length(&url, 0, b"", "0").is(204);
        assert_eq!(saved(&server, &url), b"");
    }

    fn an_upload_without_a_length_is_held_to_the_limits_as_it_grows(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"file": {"max_bytes": 4}}));
        let begun = || {
            let url = server.begin_deferred("?type=job&field=file");
            server.tus_patch(&url, 0, b"abc").is(204);
            url
        };
        let ways: [fn(Request) -> Request; 3] = [
            |it| it.bytes("de"),
            |it| it.chunked(b"de".into()),
            |it| it.bytes("d").header("Upload-Length", "5"),
        ];
        for too_much in ways {
            let url = begun();
            assert_eq!(
                too_much(server.tus_append(&url, 3, b"")).send().problem(413, "file_too_large")["field"],
                "file"
            );
            server.tus("HEAD", &url).send().is(404);
            assert_eq!(server.bytes_used(), 0);
        }
        server.set("quota.bytes", 3);
        let url = begun();
        let finish = || server.tus_append(&url, 3, b"d").header("Upload-Length", "4").send();
        finish().problem(507, "quota_exceeded");
        server.set("quota.bytes", 4);
        finish().is(204);
        assert_eq!(saved(&server, &url), b"abcd");
    }

    fn partial_uploads_are_of_use_only_to_their_uploaders_concatenation(d: Deployment) {
        let server = d.serve();
        let (first, empty) = (server.tus_part(b"ab"), server.tus_part(b""));
        let creation = server.tus("POST", &format!("{T}/uploads")).header("Upload-Concat", "partial");
        let last = creation.header("Upload-Defer-Length", "1").send().is(201).header("location").to_owned();
        server.tus_patch(&last, 0, b"c").is(204);
        server.tus_patch(&last, 1, b"d").is(204);
        let absolute = format!("{}{first}", server.url);
        let parts = [&*last, &empty, &absolute, &last];
        server.tus_final("", &parts).send().says(400, "malformed", "not finished");
        server.tus_append(&last, 2, b"").header("Upload-Length", "2").send().is(204);
        let head = server.tus("HEAD", &last).send().is(200);
        assert_eq!(
            ["upload-concat", "upload-offset", "upload-length"].map(|it| head.header(it)),
            ["partial", "2", "2"]
        );

        try_save(&server, &first).is(404);
        server.get(&first).is(404);
        server.acting_for("another").tus_final("", &parts).send().is(404);
        let elsewhere = server.tus("POST", "/v1/tenants/other/uploads");
        elsewhere.header("Upload-Concat", &format!("final;{first}")).send().is(404);
        server.tus_final("", &[&first, &server.begin_tus("a", 0)]).send().says(
            404,
            "not_found",
            "no partial upload",
        );
        for parts in [&[][..], &["nonsense"]] {
            server.tus_final("", parts).send().says(400, "malformed", "Upload-Concat");
        }
        server.tus_final("", &parts).header("Upload-Length", "6").send().is(400);
        server.tus_final("", &parts).bytes("more").send().is(400);
        server.set("quota.bytes", 5);
        server.tus_final("", &parts).send().problem(507, "quota_exceeded");
        server.set("quota.bytes", 6);

        let url = server.tus_final("?name=whole.txt", &parts).send().is(201).header("location").to_owned();
        let head = server.tus("HEAD", &url).send().is(200);
        assert_eq!(["upload-offset", "upload-length"].map(|it| head.header(it)), ["6", "6"]);
        assert_eq!(head.header("upload-concat"), format!("final;{}", parts.join(" ")));
        server.tus_patch(&url, 6, b"").problem(403, "forbidden");
        server.tus("HEAD", &first).send().is(404);
        assert_eq!((server.bytes_used(), &server.get(&url).json(200)["name"]), (6, &json!("whole.txt")));
        assert_eq!(saved(&server, &url), b"cdabcd");
    }

    fn a_concatenation_passes_the_rules_as_a_whole_and_happens_once(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"file": {"accept": ["image/*"], "max_bytes": PNG.len()}}));
        let parts = |bytes: &[u8]| [&bytes[..3], &bytes[3..]].map(|part| server.tus_part(part));
        let join =
            |[head, tail]: &[String; 2]| server.tus_final("?type=job&field=file", &[head, tail]).send();
        join(&parts(b"some text")).problem(422, "media_type_refused");
        join(&parts(&[PNG, b"!"].concat())).problem(413, "file_too_large");
        assert_eq!(server.bytes_used(), 0);

        let picture = parts(PNG);
        let (second, first) = d.overtake("write.before_commit", || join(&picture), || join(&picture));
        second.is(404);
        assert_eq!(server.bytes_used(), PNG.len() as u64);
        assert_eq!(saved(&server, first.is(201).header("location")), PNG);
    }

    fn an_upload_that_is_cancelled_or_expired_is_gone(d: Deployment) {
        let server = d.serve();
        let [cancelled, expired] = [0, 1].map(|_| server.begin_tus("a", 9));
        for url in [&cancelled, &expired] {
            server.tus_patch(url, 0, b"abc").is(204);
        }
        server.tus("DELETE", &cancelled).send().is(204);
        let piece = each(&server.get(&format!("{T}/files?state=ready")).json(200)["items"], "id").concat();
        try_save(&server, &piece).is(404);
        assert_eq!((d.stored().len(), server.tus_offset(&expired)), (1, 3));
        d.advance(DAY + 1);
        for url in [&cancelled, &expired] {
            server.tus("HEAD", url).send().is(404);
            server.tus_patch(url, 3, b"d").is(404);
        }
    }
);

#[test]
fn a_post_stands_for_any_method_of_an_upload_and_of_nothing_else() {
    let server = Deployment::local().serve();
    let meaning =
        |client: &Client, method, url: &str| client.tus("POST", url).header("X-HTTP-Method-Override", method);
    let [url, unwanted] = [0, 1].map(|_| server.begin_tus("a.txt", 4));
    let append = |client: &Client| {
        let request =
            meaning(client, "PATCH", &url).header("Content-Type", "application/offset+octet-stream");
        request.header("Upload-Offset", "0").chunked(b"abcd".into()).send()
    };
    append(&server.with("")).is(401);
    append(&server.acting_for("another")).is(404);
    assert_eq!(append(&server).is(204).header("tus-resumable"), "1.0.0");
    assert_eq!(meaning(&server, "HEAD", &url).send().is(200).header("upload-offset"), "4");
    meaning(&server, "DELETE", &unwanted).send().is(204);
    meaning(&server, "HEAD", &unwanted).send().is(404);
    meaning(&server, "no method", &url).send().says(400, "malformed", "X-HTTP-Method-Override");
    assert_eq!(saved(&server, &url), b"abcd");
    meaning(&server, "DELETE", R).send().is(405);
}

#[test]
fn the_location_starts_at_the_public_url() {
    let server = Deployment::local().serve_with(&["--public-url", "https://files.example/attache"]);
    assert!(server.begin_tus("a", 1).starts_with("https://files.example/attache/v1/tenants/acme/uploads/"));
}

#[test]
fn a_large_upload_is_joined_on_its_way_and_needs_that_for_nothing() {
    const MIB: usize = 1024 * 1024;
    let deployment = Deployment::local();
    let mut server = deployment.serve();
    let bytes = fixtures::noise(33 * MIB + 5, 1);
    let joins = || deployment.count("files WHERE state = 'preparing'");
    let send = |server: &Server, url: &str, range: std::ops::Range<usize>| {
        server.tus_patch(url, range.start, &bytes[range]).is(204);
    };
    let is_whole = |url: &str| {
        let sql = format!(
            "SELECT blake3 FROM files JOIN resumables r ON file_id = files.id WHERE r.id = '{}'",
            url.rsplit('/').next().unwrap()
        );
        deployment.sql(&sql) == [[blake3::hash(&bytes).to_string()]]
    };

    // The pieces hand their share of the quota on, and the last request starts no join.
    server.set("quota.bytes", bytes.len());
    let url = server.begin_tus("a.bin", bytes.len());
    send(&server, &url, 0..9 * MIB);
    eventually("a join is under way", || joins() == 1);
    deployment.arm("resumable.before_join", "fail");
    send(&server, &url, 9 * MIB..bytes.len());
    assert!(is_whole(&url) && joins() == 0);
    deployment.disarm("resumable.before_join");
    server.tus("DELETE", &url).send().is(204);

    let url = server.begin_tus("cancelled.bin", bytes.len());
    send(&server, &url, 0..MIB);
    eventually("a join is under way", || joins() == 1);
    server.tus("DELETE", &url).send().is(204);
    eventually("the join has ended", || joins() == 0);

    let url = server.begin_tus("after a restart.bin", bytes.len());
    send(&server, &url, 0..30 * MIB);
    server.stop();
    server = deployment.serve();
    send(&server, &url, 30 * MIB..bytes.len());
    assert!(is_whole(&url));
}
