//! How Finder, Explorer and Office save, and what they leave lying about.

use crate::support::follower::Follower;
use crate::support::*;

const PDF: &str = "%PDF-1.4 content";
const WINDOWS_TIMES: &str = "<Z:Win32CreationTime>Wed, 04 Mar 2026 09:00:00 GMT</Z:Win32CreationTime>\
    <Z:Win32LastModifiedTime>Thu, 05 Mar 2026 10:11:12 GMT</Z:Win32LastModifiedTime><Z:Win32FileAttributes>00000020</Z:Win32FileAttributes>";

fn id_at(server: &Client, path: &str) -> String {
    text(&server.get(&format!("{A}/paths/{path}")).json(200)["id"])
}

fn finder_copies(drive: &Drive, name: &str, content: &str) -> u16 {
    let sidecar = format!("._{name}");
    drive.request("PROPFIND", name).header("Depth", "0").send().is(404);
    drive.put(name, "").is(201);
    drive.put(&sidecar, "").is(201);
    let (lock, sidecar_lock) = (drive.lock(name), drive.lock(&sidecar));
    drive.request("PUT", &sidecar).header("If", &sidecar_lock).bytes("\0\x05\x16\x07").send().is(204);
    let length = content.len().to_string();
    let put = drive.request("PUT", name).header("If", &lock).header("X-Expected-Entity-Length", &length);
    let status = put.chunked(content.into()).send().status;
    drive.unlock(name, &lock).is(204);
    drive.unlock(&sidecar, &sidecar_lock).is(204);
    status
}

fn explorer_copies(drive: &Drive, name: &str, content: &str) {
    drive.put(name, "").is(201);
    let lock = drive.lock(name);
    drive.set(name, WINDOWS_TIMES).header("If", &lock).send().is(207);
    drive.send("HEAD", name).is(200);
    drive.request("PUT", name).header("If", &lock).bytes(content).send().is(204);
    assert_eq!(drive.set(name, WINDOWS_TIMES).header("If", &lock).send().resources()[0].1.len(), 3);
    drive.unlock(name, &lock).is(204);
}

fn office_saves(drive: &Drive, name: &str, [new, old]: [&str; 2], content: &str) {
    let before = drive.read(name);
    drive.put(new, "").is(201);
    drive.put(new, content).is(204);
    drive.rename(name, old).is(201);
    drive.send("GET", name).is(404);
    drive.rename(new, name).is(201);
    assert_eq!([drive.read(name), drive.read(old)], [content, &before]);
    drive.send("GET", new).is(404);
    drive.send("DELETE", old).is(204);
}

on_both! {
    fn an_empty_file_and_then_its_content_are_one_version(deployment: Deployment) {
        let server = deployment.serve();
        server.set("files.versions_kept", 5);
        let adder = server.token("ann", &["areas/p1"], &["read", "add"]).drive();
        assert_eq!(finder_copies(&adder, "a.pdf", PDF), 204);
        explorer_copies(&adder, "b.pdf", PDF);
        adder.put("a.pdf", "again").refuses(403, "write");

        // No type of file is empty.
        server.set("files.accept", json!(["application/pdf"]));
        assert_eq!(finder_copies(&adder, "c.pdf", PDF), 204);
        explorer_copies(&adder, "d.pdf", PDF);
        assert_eq!(finder_copies(&adder, "e.txt", "text"), 415);
        // Some clients start with the lock.
        let lock = adder.try_lock("f.pdf").send().is(201).header("lock-token").to_owned();
        adder.request("PUT", "f.pdf").header("If", &format!("({lock})")).bytes(PDF).send().is(204);

        let names = ["a.pdf", "b.pdf", "c.pdf", "d.pdf", "f.pdf"];
        assert_eq!(server.tree(), names.map(|name| format!("{name}={PDF}")));
        for id in names.map(|name| id_at(&server, name)) {
            assert_eq!((server.versions(&id).len(), &server.entry(&id)["version"]), (1, &json!(1)));
        }
        assert_eq!(server.binned(), [""; 0]);
        server.assert_told(&mut Follower::default(), &["areas/p1"]);
        deployment.advance(11 * MINUTE);
        server.cleanup();
        adder.send("GET", "e.txt").is(404);
    }

    fn a_save_through_temporary_names_is_the_documents_next_version(deployment: Deployment) {
        let server = deployment.serve();
        server.set("files.versions_kept", 9);
        server.set("files.accept", json!(["text/csv"]));
        let id = server.document("", "a.csv", "v,1");
        server.patch(&format!("{A}/entries/{id}"), json!({"metadata": {"status": "draft"}})).is(200);
        let visitor = server.visitor(&scope_of(&id), &["read"]);
        let drive = server.token("ann", &["areas/p1"], &["read", "write"]).drive();

        office_saves(&drive, "a.csv", ["~tmp1", "~tmp2"], "v,2");
        office_saves(&drive, "a.csv", ["~WRD0000.tmp", "~WRL0001.tmp"], "v,3");
        office_saves(&drive, "a.csv", ["4F2A1000", "9C1B33D0.tmp"], "v,4");
        // macOS writes into a folder of its own.
        drive.send("MKCOL", "a.csv.sb-1f3a9c2e-Xy12Zq").is(201);
        office_saves(&drive, "a.csv", ["a.csv.sb-1f3a9c2e-Xy12Zq/a.csv", "a.csv.sb-1f3a9c2e-Xy12Zq/old"], "v,5");
        drive.send("DELETE", "a.csv.sb-1f3a9c2e-Xy12Zq/").is(204);
        // GNOME moves the new file over the old, and Vim writes where the old one was.
        drive.put(".goutputstream-A1B2C3", "v,6").is(201);
        drive.rename(".goutputstream-A1B2C3", "A.CSV").is(204);
        drive.rename("a.csv", "a.csv~").is(201);
        drive.put("a.csv", "v,7").is(201);

        assert_eq!(server.served_versions(&id), ["v,7", "v,6", "v,5", "v,4", "v,3", "v,2", "v,1"]);
        let entry = server.entry(&id);
        assert_eq!([&entry["metadata"]["status"], &entry["file"]["media_type"]], ["draft", "text/csv"]);
        assert_eq!((server.tree(), server.binned()), (vec!["a.csv=v,7".to_owned()], vec![]));
        assert_eq!(visitor.read(&id).is(200).text(), "v,7");
        server.assert_told(&mut Follower::default(), &["areas/p1"]);
        assert!(!server.story("").concat().contains("~WRD"));

        // What the area refuses stays under its temporary name, and the old content stays.
        drive.put("~tmp1", PDF).is(201);
        drive.rename("~tmp1", "a.csv").refuses(415, "text/csv");
        drive.rename("~tmp1", "b.csv").refuses(415, "text/csv");
        drive.put("a.csv", PDF).refuses(415, "text/csv");
        assert_eq!([drive.read("a.csv"), drive.read("~tmp1")], ["v,7", PDF]);
        assert_eq!(drive.list(""), ["a.csv", "a.csv~", "~tmp1"]);
    }

    fn no_other_rename_hands_a_documents_shares_on(deployment: Deployment) {
        let server = deployment.serve();
        let token = |subject| server.token(subject, &["areas/p1"], &["read", "write", "delete"]).drive();
        let (ann, bob) = (token("ann"), token("bob"));
        type Way<'a> = &'a dyn Fn(&str);
        let ways: [(&str, Way); 6] = [
            ("through a real name", &|name| {
                ann.rename(name, "kept.txt").is(201);
                ann.put(name, "secret").is(201);
            }),
            ("a document moved over it", &|name| {
                ann.put("other.txt", "secret").is(201);
                ann.rename("other.txt", name).is(204);
            }),
            ("another's draft over it", &|name| {
                bob.put("~tmp1", "secret").is(201);
                ann.rename("~tmp1", name).is(204);
            }),
            ("another's draft in its place", &|name| {
                ann.rename(name, "~tmp2").is(201);
                bob.put("~tmp1", "secret").is(201);
                bob.rename("~tmp1", name).is(201);
            }),
            ("late in its place", &|name| {
                ann.rename(name, "~tmp3").is(201);
                deployment.advance(61);
                ann.put("~tmp1", "secret").is(201);
                ann.rename("~tmp1", name).is(201);
            }),
            ("late over it", &|name| {
                ann.put("~tmp1", "secret").is(201);
                deployment.advance(61);
                ann.rename("~tmp1", name).is(204);
            }),
        ];
        for (name, way) in ways {
            let id = server.document("", name, "public");
            let visitor = server.visitor(&scope_of(&id), &["read"]);
            way(name);
            assert_eq!(ann.read(name), "secret");
            assert_ne!(id_at(&server, &encode(name)), id, "{name}");
            assert_ne!(visitor.read(&id).text(), "secret", "{name}");
        }
        assert_eq!(server.binned(), ["late over it", "another's draft over it", "a document moved over it"]);
    }

    fn a_clients_own_files_are_hidden_counted_and_expire(deployment: Deployment) {
        let server = deployment.serve();
        let (drive, folder) = (server.drive(), server.folder("", "f"));
        server.document(&folder, "Thumbs.db", "through the API");
        server.set("files.accept", json!(["text/plain"]));
        let clutter = [".DS_Store", "._a.pdf", "Thumbs.db", "~$a.docx"];
        for name in clutter {
            drive.put(name, "\0\x01").is(201);
            drive.put(name, "\0\x01\x02").is(204);
            assert_eq!(drive.read(name), "\0\x01\x02");
        }
        drive.put("f/.DS_Store", "\0").is(201);
        drive.put("f/thumbs.db", "saved again").is(204);
        drive.put("notes.tmp", "my only copy").is(201);
        assert_eq!(drive.list(""), ["f/", "._a.pdf", ".DS_Store", "notes.tmp", "Thumbs.db", "~$a.docx"]);
        drive.send("DELETE", "~$a.docx").is(204);

        assert_eq!(server.tree(), ["f/", "f/Thumbs.db=saved again"]);
        assert_eq!(server.binned(), ["f/Thumbs.db"]);
        assert_eq!(each(&server.all(&format!("{A}/entries?q=s"), 9), "name"), ["Thumbs.db"]);
        server.get(&format!("{A}/paths/.DS_Store")).is(404);
        assert!(!server.get(&format!("{A}/archive")).is(200).text().contains("DS_Store"));
        server.assert_told(&mut Follower::default(), &["areas/p1"]);
        let used = 3 * 3 + 1 + 12 + 11 + 15;
        assert_eq!(server.get(T).json(200)["usage"]["bytes"], used);
        server.set("quota.bytes", used + 2);
        drive.put("._b.pdf", "123").refuses(507, "quota-not-exceeded");
        let asked = r#"<propfind xmlns="DAV:"><prop><quota-used-bytes/><quota-available-bytes/></prop></propfind>"#;
        let space = drive.request("PROPFIND", "").header("Depth", "0").bytes(asked).send().resources().remove(0).1;
        assert_eq!([&space["quota-used-bytes"], &space["quota-available-bytes"]], [&used.to_string(), "2"]);

        // A temporary file that nothing came of may be somebody's work.
        deployment.advance(11 * MINUTE);
        server.cleanup();
        assert_eq!(server.tree(), ["f/", "f/Thumbs.db=saved again", "notes.tmp=my only copy"]);
        assert_eq!(server.story("").last().unwrap(), "entry.created notes.tmp");
        assert_eq!(drive.list("").len(), 5);
        deployment.advance(30 * DAY);
        server.cleanup();
        assert_eq!([drive.list(""), drive.list("f")].concat(), ["f/", "notes.tmp", "Thumbs.db"]);
    }

    fn a_real_file_with_a_temporary_name_is_not_lost(deployment: Deployment) {
        let server = deployment.serve();
        let drive = server.drive();
        drive.send("MKCOL", "f").is(201);
        for name in ["f/20240101", "f/chapter.part", "f/.DS_Store"] {
            drive.put(name, "text").is(201);
        }
        drive.transfer("COPY", "f", "g").send().is(201);
        assert_eq!(server.tree(), ["f/", "f/20240101=text", "g/", "g/20240101=text", "g/chapter.part=text"]);
        // The API can take a hidden file's name.
        server.send_bytes(&format!("{A}/documents?path=f&name=chapter.part"), "by the API").is(201);
        assert_eq!(drive.read("f/chapter.part"), "by the API");
        drive.rename("f/.DS_Store", "f/chapter.part").is(204);

        server.set("files.accept", json!(["text/plain"]));
        drive.send("MKCOL", ".TemporaryItems").is(201);
        drive.put(".TemporaryItems/a.pdf", PDF).is(201);
        drive.rename(".TemporaryItems", "smuggled").refuses(403, "files.accept");
        drive.rename("g", "h").is(201);
    }

    fn erasing_takes_what_a_drive_stored(deployment: Deployment) {
        let server = deployment.serve();
        let drive = server.drive();
        drive.send("MKCOL", "f").is(201);
        for name in ["salary.pdf", "f/dismissal.pdf"] {
            drive.put(name, "").is(201);
            drive.put(name, PDF).is(204);
            drive.set(name, "<Z:Note>confidential</Z:Note>").send().is(207);
        }
        drive.put("._salary.pdf", "\0").is(201);
        drive.put("f/._dismissal.pdf", "\0").is(201);
        let traces = || ["salary", "dismissal", "confidential"].map(|word| deployment.everything().contains(word));
        assert_eq!(traces(), [true; 3]);
        for path in ["salary.pdf", "f"] {
            server.delete(&format!("{A}/entries/{}?permanent=true", id_at(&server, path))).is(204);
        }
        assert_eq!((traces(), deployment.stored().len()), ([false; 3], 0));

        drive.put("._left", "\0").is(201);
        drive.lock("");
        server.delete(T).is(202);
        server.cleanup();
        assert_eq!(deployment.count("entries") + deployment.count("locks"), 0);
    }
}
