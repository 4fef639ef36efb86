//! Virus scanning, against a real clamd that knows one signature of the tests' own making.

use std::fs;
use std::process::{Child, Command, Stdio};

use crate::support::*;

const VIRUS: &str = "some text with the-virus-of-the-tests inside";

struct Clamd {
    process: Child,
    socket: String,
    port: u16,
}

impl Clamd {
    fn start(d: &Deployment, limits: &str) -> Self {
        let (directory, socket) = (d.path("clamd"), d.path("clamd.sock").to_str().unwrap().to_owned());
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let signature: String = "the-virus-of-the-tests".bytes().map(|byte| format!("{byte:02x}")).collect();
        fs::create_dir_all(&directory).unwrap();
        fs::write(directory.join("own.ndb"), format!("Test.Virus:0:*:{signature}\n")).unwrap();
        let configuration = format!(
            "Foreground yes\nDatabaseDirectory {}\nLocalSocket {socket}\nTCPAddr 127.0.0.1\nTCPSocket {port}\n{limits}\n",
            directory.display()
        );
        fs::write(d.path("clamd.conf"), configuration).unwrap();
        let process =
            Command::new("clamd").arg("-c").arg(d.path("clamd.conf")).stdout(Stdio::null()).spawn().unwrap();
        eventually("clamd", || std::os::unix::net::UnixStream::connect(&socket).is_ok());
        Self { process, socket, port }
    }
}

impl Drop for Clamd {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Sends `content` by every route that makes a file. `stored` is a file and an upload that have it already.
fn every_way_in(d: &Deployment, server: &Client, content: &'static str, stored: &[String; 2]) -> Vec<Reply> {
    let origin = origin::start("127.0.0.1", |_, socket| origin::reply(socket, "200 OK", content.as_bytes()));
    let save = |source: Value| server.patch(R, json!({ "files": { "saved": [source] } }));
    let document = text(&server.get(&format!("{A}/entries")).json(200)["items"][0]["id"]);
    let tus = server.begin_tus("a.txt", content.len());
    // Neither piece holds the whole signature.
    let (head, tail) = content.as_bytes().split_at(content.len() / 2);
    server.tus_patch(&tus, 0, head).is(204);
    let deferred = server.begin_deferred("");
    server.tus_patch(&deferred, 0, content.as_bytes()).is(204);
    let mut replies = vec![
        server.try_attach(R, "f", "a.txt", content),
        server.send_form(
            &format!("{R}/files"),
            &[("f", "clean.txt", b"clean"), ("f", "a.txt", content.as_bytes())],
        ),
        server.send_bytes(&format!("{T}/uploads?name=a.txt"), content),
        server.tus_patch(&tus, head.len(), tail),
        server
            .tus_append(&deferred, content.len(), b"")
            .header("Upload-Length", &content.len().to_string())
            .send(),
        server.tus_final("", &[&server.tus_part(head), &server.tus_part(tail)]).send(),
        save(json!({ "url": format!("{origin}/a.txt") })),
        save(json!({ "copy": stored[0] })),
        save(json!({ "upload": stored[1] })),
        server.try_document("", "a.txt", content),
        server.request("PUT", &format!("{A}/entries/{document}/content")).bytes(content).send(),
        server.send_bytes(&format!("{A}/documents?copy={}", stored[0]), ""),
    ];
    replies.extend(
        d.postgres
            .is_some()
            .then(|| server.send_bytes(&format!("{T}/prepared?type=t&field=f&name=a.txt"), content)),
    );
    replies
}

fn scans_every_way_in(d: Deployment) {
    let earlier = d.serve().unaudited();
    let [clean, infected] =
        ["clean text", VIRUS].map(|it| [earlier.attach(R, "old", "a", it), earlier.stage("a", it)]);
    earlier.document("", "a.txt", "a");
    earlier.stop();

    let clamd = Clamd::start(&d, "StreamMaxLength 1M");
    let address =
        if d.postgres.is_some() { format!("127.0.0.1:{}", clamd.port) } else { clamd.socket.clone() };
    let server = d.serve_with(&["--clamd", &address, "--import-allow", "127.0.0.1"]);
    let before = (server.get(R).json(200), server.tree());
    for reply in every_way_in(&d, &server, VIRUS, &infected) {
        reply.says(422, "infected", "Test.Virus");
    }
    server.try_attach(R, "f", "large", vec![b'a'; 8 << 20]).says(413, "file_too_large", "StreamMaxLength");
    assert_eq!((server.get(R).json(200), server.tree()), before);

    assert!(every_way_in(&d, &server, "clean text", &clean).iter().all(|reply| reply.status < 300));
    server.attach(R, "f", "empty", "");

    fs::create_dir(d.path("tree")).unwrap();
    for (name, content) in [("clean.txt", "clean"), ("bad.txt", VIRUS)] {
        fs::write(d.path("tree").join(name), content).unwrap();
    }
    let tree = d.path("tree");
    let import = d.run(&[
        "import",
        tree.to_str().unwrap(),
        "--tenant",
        "acme",
        "--area",
        "moved",
        "--clamd",
        &address,
        "--json",
    ]);
    assert_eq!(each(&import.json(3)["skipped"], "path"), ["bad.txt"]);

    let clean = [clean[0].clone(), server.stage("a", "clean text")];
    drop(clamd);
    for reply in every_way_in(&d, &server, "clean text", &clean) {
        reply.problem(503, "scanner_unavailable");
    }
}

#[test]
#[ignore = "needs clamd: run scripts/test"]
fn every_way_in_is_scanned() {
    scans_every_way_in(Deployment::local());
}

#[test]
#[ignore = "needs clamd, PostgreSQL and S3: run scripts/test"]
fn every_way_in_is_scanned_at_scale() {
    scans_every_way_in(Deployment::scaled());
}

/// The answer to a request that announces `size` bytes and sends none.
fn announce(server: &Client, size: usize) -> String {
    read_to_end(server.begin("POST", &format!("{R}/files?name=a"), &format!("Content-Length: {size}")))
}

#[test]
#[ignore = "needs clamd: run scripts/test"]
fn what_the_scanner_cannot_take_is_refused_early_and_holds_no_quota() {
    const LIMIT: usize = 2 << 20;
    let d = Deployment::local();
    let clamd = Clamd::start(&d, "StreamMaxLength 2M");
    let server = d.serve_with(&["--clamd", &format!("127.0.0.1:{}", clamd.port)]);
    // A refused write makes no tenant, whose usage is read below.
    server.key_for(T);
    let refused = |reply: Reply| {
        reply.says(413, "file_too_large", "StreamMaxLength");
        assert_eq!(server.bytes_used(), 0);
    };
    let most = fixtures::noise(LIMIT, 1);
    refused(server.tus_creation("", "a", LIMIT + 1).send());
    assert!(announce(&server, LIMIT + 1).contains("StreamMaxLength"));
    refused(server.send_form(&format!("{R}/files"), &[("f", "a", &[&most[..], b"!"].concat())]));
    let growing = server.begin_deferred("");
    server.tus_patch(&growing, 0, &most).is(204);
    refused(server.tus_patch(&growing, LIMIT, b"!"));
    refused(server.tus_final("", &[&server.tus_part(&most), &server.tus_part(b"!")]).send());

    let url = server.begin_tus("a", LIMIT);
    server.tus_patch(&url, 0, &most).is(204);
    assert_eq!(server.get(&url).json(200)["size"], LIMIT);
}

#[test]
#[ignore = "needs clamd: run scripts/test"]
fn a_limit_of_the_scanner_is_no_virus() {
    const CEILING: usize = 2_147_483_645;
    let d = Deployment::local();
    let clamd =
        Clamd::start(&d, "StreamMaxLength 4000M\nMaxFileSize 100K\nMaxRecursion 3\nAlertExceedsMax yes");
    let server = d.serve_with(&["--clamd", &clamd.socket]);
    server.tus_creation("", "a", CEILING + 1).send().says(413, "file_too_large", &CEILING.to_string());
    assert!(announce(&server, CEILING + 1).contains("file_too_large"));
    server.begin_tus("a", CEILING);

    let (url, large) = (server.begin_tus("a", 200_000), fixtures::noise(100_000, 1));
    server.tus_patch(&url, 0, &large).is(204);
    server.tus_patch(&url, large.len(), &large).says(413, "file_too_large", "MaxFileSize");
    assert_eq!(server.bytes_used(), 0);
    let nested = (0..5).fold(b"the innermost text".to_vec(), |inner, _| fixtures::zip(&[("a", &inner)]));
    server.try_attach(R, "f", "a.zip", nested).says(413, "file_too_large", "MaxRecursion");
    server.try_attach(R, "f", "a.txt", VIRUS).problem(422, "infected");
    server.attach(R, "f", "a", large);
}

#[test]
fn what_is_not_clamd_lets_nothing_in() {
    let (d, other) = (Deployment::local(), Deployment::local());
    d.run(&["serve", "--clamd", "localhost"]).refused(2, "HOST:PORT");
    let web_server = other.serve();
    let server = d.serve_with(&["--clamd", web_server.url.trim_start_matches("http://")]);
    server.try_attach(R, "f", "a", "a").problem(503, "scanner_unavailable");
}
