use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::support::fixtures::*;
use crate::support::origin::{self, reply};
use crate::support::*;

const ALLOW_LOOPBACK: &[&str] = &["--import-allow", "127.0.0.1"];

fn import(client: &Client, url: &str) -> Reply {
    client.patch(R, json!({"files": {"file": [{"url": url}]}}))
}

/// A server that counts its visitors.
fn watched(address: &str) -> (String, Arc<AtomicUsize>) {
    let visits = Arc::new(AtomicUsize::new(0));
    let counter = visits.clone();
    let url = origin::start(address, move |_, socket| {
        counter.fetch_add(1, SeqCst);
        reply(socket, "200 OK", b"internal");
    });
    (url, visits)
}

on_both!(
    fn a_url_is_fetched_within_bounds(d: Deployment) {
        let server = d.serve_with(ALLOW_LOOPBACK);
        server.declare("job", json!({"file": {"accept": ["image/*"], "max_bytes": 1000}}));
        let origin = origin::start("127.0.0.1", |path, socket| match path {
            "/caf%C3%A9.png" => reply(socket, "200 OK\r\nContent-Type: text/html", PNG),
            "/named" => {
                reply(socket, "200 OK\r\nContent-Disposition: attachment; filename=\"../given.png\"", PNG)
            }
            "/moved" => reply(socket, "302 Found\r\nLocation: /caf%C3%A9.png", b""),
            "/circle" => reply(socket, "302 Found\r\nLocation: /circle", b""),
            "/page.png" => reply(socket, "200 OK\r\nContent-Type: image/png", b"<html>"),
            "/cut" => drop(socket.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\nshort")),
            "/endless" => while socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").is_ok() {},
            _ => reply(socket, "404 Not Found", b""),
        });
        for (path, name) in [("moved", "café.png"), ("named", "given.png")] {
            import(&server, &format!("{origin}/{path}")).is(200);
            assert_eq!(server.names(R, "file"), [name]);
        }
        let refusals = [
            ("circle", 422, "import_failed", "5 times"),
            ("gone", 422, "import_failed", "404"),
            ("cut", 422, "import_failed", "could not be fetched"),
            ("page.png", 422, "media_type_refused", "text/html"),
            ("endless", 413, "file_too_large", "1000"),
        ];
        for (path, status, code, words) in refusals {
            assert_eq!(
                import(&server, &format!("{origin}/{path}")).says(status, code, words)["field"],
                "file"
            );
        }
        import(&server.token("u1", &["records"], &["write"]), &format!("{origin}/named")).says(
            403,
            "forbidden",
            "key",
        );
        assert_eq!(server.get(&format!("{R}/fields/file/content")).body, PNG);
    }

    fn ten_slow_sources_run_three_at_a_time(d: Deployment) {
        let server = d.serve_with(ALLOW_LOOPBACK);
        let counters = Arc::new([0; 3].map(AtomicUsize::new));
        let shared = counters.clone();
        let origin = origin::start("127.0.0.1", move |path, socket| {
            let [arrived, answered, most] = &*shared;
            let turn = arrived.fetch_add(1, SeqCst);
            most.fetch_max(turn + 1 - answered.load(SeqCst), SeqCst);
            // Each waits for the two after it, so the save ends only if three really run together.
            eventually("three are running", || arrived.load(SeqCst) >= (turn + 3).min(10));
            std::thread::sleep(std::time::Duration::from_millis(30));
            answered.fetch_add(1, SeqCst);
            reply(socket, "200 OK", path.as_bytes());
        });
        let names: Vec<String> = (0..10).map(|number| number.to_string()).collect();
        let sources: Vec<Value> =
            names.iter().map(|name| json!({"url": format!("{origin}/{name}")})).collect();
        server.patch(R, json!({"files": {"file": sources}})).is(200);
        assert_eq!((counters[2].load(SeqCst), server.names(R, "file")), (3, names));
    }

    fn past_the_deadline_a_save_changes_nothing(d: Deployment) {
        let server = d.serve_with(ALLOW_LOOPBACK);
        let origin = origin::start("127.0.0.1", |_, socket| {
            let _ = socket
                .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nslow")
                .and_then(|()| socket.read(&mut [0]));
        });
        let (old, upload) = (server.attach(R, "file", "old", "old"), server.stage("new", "new"));
        let before = (server.get(R).json(200), d.stored());
        server.set("save.deadline_seconds", 2);
        let list = json!([{"upload": upload}, {"copy": old}, {"url": format!("{origin}/slow")}]);
        server.patch(R, json!({"data": {"a": 1}, "files": {"file": list}})).says(
            504,
            "save_deadline",
            "2 seconds",
        );
        eventually("its copies are abandoned", || {
            server.status()["files"]["abandoned"] == 3 && d.stored() == before.1
        });
        assert_eq!(server.get(R).json(200), before.0);
        server.set("save.deadline_seconds", Value::Null);
        server.patch(R, json!({"files": {"file": [{"upload": upload}]}})).is(200);
    }
);

#[test]
fn loopback_is_refused_in_every_spelling_unless_it_is_allowed() {
    let (url, visits) = watched("127.0.0.1");
    let server = Deployment::local().serve();
    for host in ["127.0.0.1", "localhost", "LOCALHOST", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        import(&server, &url.replace("127.0.0.1", host)).says(422, "import_refused", "not public");
    }
    import(&server, "file:///nothing").says(422, "import_refused", "http");
    assert_eq!(visits.load(SeqCst), 0);
    import(&Deployment::local().serve_with(ALLOW_LOOPBACK), &url.replace("127.0.0.1", "localhost")).is(200);
    assert_eq!(visits.load(SeqCst), 1);
}

#[test]
fn neither_a_redirect_nor_a_proxy_leads_past_the_rule() {
    let (forbidden, visits) = watched("127.0.0.1");
    let target = forbidden.clone();
    let allowed = origin::start("127.0.0.2", move |path, socket| match path {
        "/literal" => reply(socket, &format!("302 Found\r\nLocation: {target}/"), b""),
        "/by-name" => reply(
            socket,
            &format!("307 Moved\r\nLocation: {}/", target.replace("127.0.0.1", "localhost")),
            b"",
        ),
        _ => reply(socket, "200 OK", b"public"),
    });
    let d = Deployment::local();
    let server = d
        .start(d.command(&["serve", "--import-allow", "127.0.0.2/32"]).env("http_proxy", &forbidden))
        .unwrap();
    import(&server, &format!("{allowed}/literal")).problem(422, "import_refused");
    import(&server, &format!("{allowed}/by-name")).problem(422, "import_refused");
    import(&server, &format!("{allowed}/file")).is(200);
    assert_eq!(visits.load(SeqCst), 0);
}
