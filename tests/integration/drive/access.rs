//! Who gets what on a drive.

use crate::support::*;

const METHODS: [&str; 11] =
    ["GET", "HEAD", "PROPFIND", "PUT", "PROPPATCH", "LOCK", "UNLOCK", "MKCOL", "COPY", "MOVE", "DELETE"];

/// A request that is right in all but its credential. Only the last two take `a.txt` away.
fn attempt(drive: &Drive, method: &str, folder: &str) -> Reply {
    let path = format!("{folder}a.txt");
    match method {
        "PUT" => drive.put(&path, "changed"),
        "PROPPATCH" => drive.set(&path, "<Z:a>1</Z:a>").send(),
        "LOCK" => drive.try_lock(&path).header("Timeout", "Second-0").send(),
        "UNLOCK" => drive.unlock(&path, "<urn:uuid:01900000-0000-7000-8000-000000000000>"),
        "MKCOL" => drive.send(method, &format!("{folder}made")),
        "COPY" => drive.transfer(method, &path, &format!("{folder}copy.txt")).send(),
        "MOVE" => drive.rename(&path, &format!("{folder}A.txt")),
        _ => drive.send(method, &path),
    }
}

#[test]
fn each_method_meets_every_wrong_credential_and_the_right_one() {
    let deployment = Deployment::local();
    let server = deployment.serve();
    let (folder, elsewhere) = (server.folder("", "f"), server.folder("", "elsewhere"));
    server.document(&folder, "a.txt", "content");
    let all = ["read", "write", "delete"];
    let ended = server.share("areas/p1", &all, json!({}));
    server.delete(&format!("{T}/shares/{}", text(&ended["id"]))).is(204);
    let guarded = server.share("areas/p1", &all, json!({"password": "right"}));
    let wrong = [
        (server.drive_as("", ""), 401),
        (server.drive_as(&server.secret, "as the user name"), 401),
        (server.mount(&ended, ""), 401),
        (server.mount(&guarded, ""), 401),
        (server.key_for("/v1/tenants/other").drive(), 404),
        (server.token("ann", &["areas/p2", "records"], &all).drive(), 404),
    ];
    for method in METHODS {
        for (drive, status) in &wrong {
            let reply = attempt(drive, method, "f/").is(*status);
            assert_eq!(reply.header("www-authenticate").starts_with("Basic "), *status == 401);
        }
        // To one whose root is another folder, it is as if `f` were not there.
        let narrow = server.token("ann", &[&scope_of(&elsewhere)], &all).drive();
        let [there, absent] = ["f/", "absent/"].map(|folder| attempt(&narrow, method, folder));
        assert!(
            there.status >= 400 && (there.status, there.text()) == (absent.status, absent.text()),
            "{method}"
        );
        let reader = attempt(&server.token("ann", &["areas/p1"], &["read"]).drive(), method, "f/").status;
        assert_eq!(reader == 403, !METHODS[..3].contains(&method), "{method}: {reader}");
    }
    assert_eq!(server.tree(), ["elsewhere/", "f/", "f/a.txt=content"]);
    let right = server.mount(&guarded, "right");
    assert_eq!(
        METHODS.map(|it| attempt(&right, it, "f/").status),
        [200, 200, 207, 204, 207, 200, 409, 201, 201, 201, 204]
    );
    assert!(!deployment.log().contains("a.txt"));
}

on_both! {
    fn a_share_is_a_drive_whose_root_is_its_folder(deployment: Deployment) {
        let server = deployment.serve();
        let folder = server.folder(&server.folder("", "private"), "shared");
        let document = server.document(&folder, "a.txt", "one");
        let share = server.share(&scope_of(&folder), &["read", "write"], json!({"password": "sesame"}));
        let (drive, url) = (server.mount(&share, "sesame"), format!("{T}/shares/{}", text(&share["id"])));
        drive.put("b.txt", "two").is(201);
        assert_eq!(drive.list(""), ["a.txt", "b.txt"]);
        assert!(!drive.request("PROPFIND", "").header("Depth", "1").send().text().contains("private"));
        drive.send("DELETE", "a.txt").refuses(403, "delete");
        drive.rename("b.txt", "a.txt").refuses(403, "delete");
        drive.rename("", "inside").refuses(403, "scope starts");
        drive.rename("b.txt", "/dav/acme/p1/%2E%2E%2Fb.txt").refuses(403, "slash");
        let answers = ["/dav/acme/p2/b.txt", "/dav/other/p1/b.txt", "/dav/acme/", "/v1/x"].map(|to| drive.rename("b.txt", to).is(403).text());
        assert!(answers.iter().all(|it| *it == answers[0]));
        assert_eq!(server.tree()[2..], ["private/shared/a.txt=one", "private/shared/b.txt=two"]);
        let counted = server.get(&url).json(200);
        assert_eq!([&counted["visits"], &counted["uploads"]], [1, 1]);
        assert_eq!(server.events("").last().unwrap()["share"]["id"], share["id"]);

        // Wrong passwords count as on its page, and then not even the right one passes.
        for _ in 0..10 {
            server.mount(&share, "wrong").send("GET", "a.txt").is(401);
        }
        server.knock(&share, "sesame").is(429);
        drive.send("GET", "a.txt").is(429);
        deployment.advance(2 * MINUTE);
        assert_eq!(drive.read("a.txt"), "one");
        server.patch(&url, json!({"password": "changed"})).is(200);
        drive.send("GET", "a.txt").is(401);
        assert_eq!(server.patch(&url, json!({"max_downloads": 5})).json(200)["drive"], Value::Null);
        server.mount(&share, "changed").send("GET", "a.txt").refuses(403, "max_downloads");

        let one = server.mount(&server.share(&scope_of(&document), &["read", "write"], json!({})), "anything");
        assert_eq!(one.list(""), ["a.txt"]);
        one.request("PUT", "a.txt").header("If", &one.lock("a.txt")).bytes("three").send().is(204);
        one.put("b.txt", "beside it").is(403);
        assert_eq!(server.read(&document).text(), "three");
    }

    fn a_drive_shows_what_each_grant_allows(deployment: Deployment) {
        let server = deployment.serve();
        let top = server.folder("", "top");
        let (plans, inbox) = (server.folder(&top, "plans"), server.folder(&top, "inbox"));
        server.document(&plans, "p.txt", "plan");
        server.document(&inbox, "scan.txt", "earlier");

        // A scanner hands files in, and learns of no other.
        let scanner = server.mount(&server.share(&scope_of(&inbox), &["add"], json!({})), "");
        assert_eq!(scanner.list(""), [""; 0]);
        for _ in 0..2 {
            scanner.send("MKCOL", "2026").is(201);
        }
        scanner.put("2026/scan.txt", "in a folder").is(201);
        scanner.request("PUT", "scan.txt").header("If-None-Match", "*").bytes("later").send().is(201);
        scanner.request("PROPFIND", "scan.txt").header("Depth", "0").send().is(404);
        assert_eq!(server.drive().list("top/inbox"), ["2026/", "scan (2).txt", "scan.txt"]);

        let both = server.granted("ann", &[(&scope_of(&plans), "read write"), (&scope_of(&inbox), "add")]).drive();
        assert_eq!([both.list(""), both.list("plans"), both.list("inbox")].concat(), ["plans/", "inbox/", "p.txt"]);
        both.put("inbox/note.txt", "note").is(201);
        both.send("GET", "inbox/scan.txt").is(404);
        assert_eq!(both.rename("plans/p.txt", "inbox/scan.txt").is(403).text(), both.rename("plans/p.txt", "inbox/free.txt").text());

        // The paths are the same for reading and for writing.
        let editor = server.granted("bob", &[("areas/p1", "read"), (&scope_of(&plans), "write")]).drive();
        editor.put("top/plans/p.txt", "edited").is(204);
        editor.put("top/new.txt", "new").is(403);
        editor.put("top/.DS_Store", "new").is(403);
        editor.put("top/plans/~tmp1", "a draft").is(201);
        let adder = server.token("eve", &["areas/p1"], &["read", "add"]).drive();
        adder.put("top/plans/~tmp1", "planted").is(403);
        server.token("joe", &["areas/p1"], &["read", "write"]).drive().send("DELETE", "top/plans/~tmp1").is(403);
        adder.put("top/plans/~tmp2", "own").is(201);
        adder.rename("top/plans/~tmp2", "top/plans/p.txt").is(403);
        adder.rename("top/plans/~tmp2", "top/plans/own.txt").is(201);
    }
}
