use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use base64::Engine;
use rustix::process::Signal;

use crate::support::fixtures::*;
use crate::support::*;

fn digest(bytes: &[u8]) -> String {
    format!(
        "sha-256=:{}:",
        base64::engine::general_purpose::STANDARD.encode(ring::digest::digest(&ring::digest::SHA256, bytes))
    )
}

fn routes_that_take_bytes() -> [String; 3] {
    [format!("{R}/files"), format!("{A}/documents"), format!("{T}/uploads")]
}

on_both!(
    fn forms_as_browsers_send_them(d: Deployment) {
        let server = d.serve();
        for url in routes_that_take_bytes() {
            server.send_form(&url, &[("a", "", b""), ("b", "b.txt", b"b"), ("c", "", b"")]).is(201);
            server.send_form(&url, &[("a", "", b"")]).problem(400, "no_file");
            server.send_form(&url, &[]).problem(400, "no_file");
            let (file, note) = (
                ("name=\"f\"; filename=\"a.txt\"".to_owned(), &b"a"[..]),
                ("name=\"note\"".to_owned(), &b"hi"[..]),
            );
            for parts in [[file.clone(), note.clone()], [note, file.clone()]] {
                assert_eq!(
                    server.request("POST", &url).raw_form(form_body(&parts)).send().problem(400, "malformed")
                        ["field"],
                    "note"
                );
            }
            let mut cut = form_body(&[file]);
            cut.truncate(cut.len() - 8);
            server.request("POST", &url).raw_form(cut).send().problem(400, "incomplete_body");
            server.request("POST", &url).raw_form(vec![b'x'; 2 << 20]).send().says(
                400,
                "malformed",
                "boundary",
            );
            server.send_form(&format!("{url}?name=a.txt"), &[("f", "a.txt", b"a")]).says(
                400,
                "malformed",
                "not both",
            );
            server.send_bytes(&url, "nameless").says(400, "no_file", "?name=");
        }
        assert_eq!(server.get(R).json(200)["revision"], 1);
    }

    fn a_content_digest_is_verified(d: Deployment) {
        let server = d.serve();
        let form = form_body(&[("name=\"f\"; filename=\"a.txt\"".to_owned(), b"a")]);
        for url in routes_that_take_bytes() {
            let raw = |digest: &str| {
                server
                    .request("POST", &format!("{url}?name=a.txt"))
                    .header("Content-Digest", digest)
                    .bytes("a")
                    .send()
            };
            let in_form = |digest: &str| {
                server.request("POST", &url).header("Content-Digest", digest).raw_form(form.clone()).send()
            };
            raw(&digest(b"b")).problem(400, "digest_mismatch");
            in_form(&digest(b"a")).problem(400, "digest_mismatch");
            raw("md5=:AAAA:").says(400, "malformed", "sha-256");
            raw(&format!("md5=:AAAA:, {}", digest(b"a"))).is(201);
            in_form(&digest(&form)).is(201);
        }
        assert_eq!(server.get(R).json(200)["revision"], 2);
    }

    fn a_file_past_the_limit_is_refused_and_the_client_sees_the_answer(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"file": {"max_bytes": 10 << 20}}));
        let (url, large) = (format!("{R}/files?name=a.bin"), noise(20 << 20, 1));
        let answer =
            read_to_end(server.begin("POST", &url, "Content-Length: 20971520\r\nExpect: 100-continue"));
        assert!(answer.starts_with("HTTP/1.1 413"), "before any byte of the body: {answer}");
        // Like Python's requests, this client writes everything before it reads.
        let mut socket = server.begin("POST", &url, "Content-Length: 20971520");
        socket.write_all(&large).unwrap();
        assert!(read_to_end(socket).contains("file_too_large"));
        let mut socket = server.begin("POST", &url, "Transfer-Encoding: chunked");
        socket.write_all(&[b"1400000\r\n", &large[..], b"\r\n0\r\n\r\n"].concat()).unwrap();
        assert!(read_to_end(socket).contains("file_too_large"));
        let by_default =
            read_to_end(server.begin("POST", &format!("{T}/uploads?name=a"), "Content-Length: 5368709121"));
        assert!(by_default.contains("5368709120 bytes"), "{by_default}");
        server.request("POST", &url).chunked(large[..10 << 20].to_vec()).send().is(201);
    }

    fn counts_of_files_are_limited(d: Deployment) {
        let server = d.serve();
        server
            .patch("/v1/settings", json!({"limits.files_per_request": 2, "limits.files_per_record": 3}))
            .is(200);
        let send = |count| server.send_form(&format!("{R}/files"), &vec![("f", "a.txt", &b"a"[..]); count]);
        send(3).says(422, "too_many_files", "at most 2");
        send(2).is(201);
        send(2).says(422, "too_many_files", "at most 3");
        send(1).is(201);
    }

    fn a_client_that_stops_or_leaves_attaches_nothing(d: Deployment) {
        let server = d.serve_with(&["--idle-timeout", "1", "--header-timeout", "1"]);
        let started = || {
            let mut socket =
                server.begin("POST", &format!("{R}/files?name=a.bin"), "Content-Length: 20000000");
            socket.write_all(&noise(9 << 20, 1)).unwrap();
            socket
        };
        assert!(read_to_end(started()).contains("client_stalled"));
        let ends_early = started();
        ends_early.shutdown(Shutdown::Write).unwrap();
        assert!(read_to_end(ends_early).contains("incomplete_body"));
        drop(started());
        eventually("all three are abandoned", || server.status()["files"]["abandoned"] == 3);
        eventually("nothing is left", || d.stored().is_empty() && d.open_multipart_uploads() == 0);
        assert_eq!(server.get(R).json(200)["revision"], 0);

        let mut silent = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        silent.write_all(b"GET /healthz HTTP/1.1\r\n").unwrap();
        assert!(!read_to_end(silent).contains("200"), "the connection is closed");
    }

    fn the_heartbeat_keeps_a_slow_upload_and_stops_an_erased_tenants(d: Deployment) {
        let server = d.serve();
        let [mut slow, doomed] = [R, "/v1/tenants/other/records/job/1"]
            .map(|record| server.begin("POST", &format!("{record}/files?name=a"), "Content-Length: 1"));
        eventually("both have begun", || server.status()["files"]["preparing"] == 2);
        server.delete("/v1/tenants/other").is(202);
        d.advance(3 * MINUTE);
        assert!(read_to_end(doomed).starts_with("HTTP/1.1 409"));
        // Its first lease has run out, so only the renewal keeps the sweep away.
        assert_eq!(server.cleanup()["swept"], 0);
        slow.write_all(b"a").unwrap();
        assert!(read_to_end(slow).starts_with("HTTP/1.1 201"));
    }

    fn a_misspelling_is_named(d: Deployment) {
        let server = d.serve();
        let file = server.attach(R, "file", "a.txt", "a");
        server.send_bytes(&format!("{R}/files?name=a&feild=b"), "x").says(400, "malformed", "`feild`");
        server.delete(&format!("{R}/files/{file}?permanant=true")).says(400, "malformed", "`permanant`");
        server.delete(&format!("{R}/files/{file}?permanent=yes")).says(400, "malformed", "`permanent`");
        server.patch(&format!("{R}/files/{file}"), json!({"nmae": "b"})).says(400, "malformed", "`nmae`");
        server.patch(R, json!({"files": {"file": [{"kep": file}]}})).says(400, "malformed", "`kep`");
        server
            .request("PUT", "/v1/record-types/job")
            .json(json!({"fields": {"a": {"maxBytes": 1}}}))
            .send()
            .says(400, "malformed", "`maxBytes`");
        server.get(&format!("{R}?_=123")).is(200);
        assert!(server.get(&format!("{T}/files?uploader=%00")).status < 500);
        assert_eq!(server.get(R).json(200)["revision"], 1);
    }

    fn a_full_disk_refuses_writes_until_there_is_room(d: Deployment) {
        let server = d.serve();
        let earlier = server.attach(R, "file", "earlier.txt", "earlier");
        d.arm("write.streamed", "full");
        server.try_attach(R, "file", "a.bin", noise(1 << 20, 1)).problem(507, "disk_full");
        assert_eq!(server.content(R, &earlier), b"earlier");
        d.disarm("write.streamed");
        server.attach(R, "file", "later.txt", "later");
    }
);

#[test]
fn the_frameworks_own_errors_are_problems_too() {
    let server = Deployment::local().serve();
    let nested = |depth| format!("{{\"data\":{}1{}}}", "{\"a\":".repeat(depth), "}".repeat(depth));
    let patch = |body: String| server.request("PATCH", R).bytes(body).send();
    server.get("/nowhere").problem(404, "not_found");
    server.get(&format!("{R}/")).problem(404, "not_found");
    server.get(&format!("{R}/files/not-an-id")).problem(404, "not_found");
    server.request("PUT", R).send().problem(405, "method_not_allowed");
    server.get(&format!("{T}/records/job/%FF")).problem(400, "malformed");
    server.get(&format!("{T}/records/job/%00")).problem(422, "invalid_name");
    server
        .request("GET", R)
        .header("X-Padding", &"x".repeat(70_000))
        .send()
        .problem(431, "headers_too_large");
    patch("{\"data\": ".into()).says(400, "malformed", "not valid JSON");
    patch(nested(32)).says(400, "malformed", "32 levels");
    patch(nested(100_000)).problem(400, "malformed");
    patch(json!({"data": {"a": "x".repeat(1 << 20)}}).to_string()).problem(413, "body_too_large");
    patch(json!({"data": {"a": vec![0; 30_000]}}).to_string()).says(413, "body_too_large", "30000 values");
    patch(json!({"data": {"b": vec![0; 20_000], "text": "[{,\"".repeat(40_000)}}).to_string()).is(200);
    patch(json!({"data": {"c": vec![0; 20_000]}}).to_string()).says(413, "body_too_large", "30000 values");
    patch(nested(31)).is(200);
}

#[test]
fn a_burst_of_connections_waits_for_a_busy_server() {
    let server = Deployment::local().serve();
    let address = server.url.trim_start_matches("http://").parse().unwrap();
    server.get("/healthz").is(200);
    server.signal(Signal::STOP);
    let connect = |_| TcpStream::connect_timeout(&address, Duration::from_secs(2)).ok();
    let waiting: Vec<_> = (0..200).map_while(connect).collect();
    server.signal(Signal::CONT);
    assert_eq!(waiting.len(), 200);
}

#[test]
fn a_digest_behind_many_others_is_not_passed_over() {
    let server = Deployment::local().serve();
    let send = |others: usize| {
        let header = format!("{}, {}{}", digest(b"sent"), "md5=:AA==:, ".repeat(others), digest(b"other"));
        let request = server.request("POST", &format!("{R}/files?name=a.txt"));
        request.header("Content-Digest", &header).bytes("sent").send()
    };
    send(6).problem(400, "digest_mismatch");
    send(7).problem(400, "malformed");
}
