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
        assert_eq!(options.header("tus-extension"), "creation,creation-with-upload,expiration,termination");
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
fn the_location_starts_at_the_public_url() {
    let server = Deployment::local().serve_with(&["--public-url", "https://files.example/attache"]);
    assert!(server.begin_tus("a", 1).starts_with("https://files.example/attache/v1/tenants/acme/uploads/"));
}
