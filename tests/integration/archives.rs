use std::process::Command;

use crate::support::*;

/// The members as Python's zipfile reads them, which also checks each CRC.
fn members(d: &Deployment, reply: Reply) -> Vec<String> {
    const LIST: &str = "import sys, zipfile
z = zipfile.ZipFile(sys.argv[1])
for m in z.infolist():
    assert m.filename.isascii() or m.flag_bits & 0x800, 'no UTF-8 flag'
    assert m.extract_version < 45, 'ZIP64 without need'
    print(m.filename + ('' if m.is_dir() else '=' + z.read(m).decode()))";
    let reply = reply.is(200);
    assert_eq!(reply.header("content-type"), "application/zip");
    std::fs::write(d.path("archive.zip"), reply.body).unwrap();
    let listing =
        Finished::of(Command::new("python3").args(["-X", "utf8", "-c", LIST]).arg(d.path("archive.zip")));
    assert_eq!(listing.code, 0, "{}", listing.stderr);
    listing.stdout.lines().map(str::to_owned).collect()
}

on_both!(
    fn an_area_a_folder_and_a_selection(d: Deployment) {
        let server = d.serve();
        assert_eq!(members(&d, server.get(&format!("{A}/archive"))), [""; 0]);
        let folder = server.folder("", "Résumés");
        server.folder(&folder, "empty");
        let (inner, outer) =
            (server.document(&folder, "a.txt", "inner"), server.document("", "A.txt", "outer"));
        server.document(&folder, "nothing", "");
        server.bin(&server.document(&folder, "binned", "binned"));
        assert_eq!(members(&d, server.get(&format!("{A}/archive"))), server.tree());
        let one = server.get(&format!("{A}/archive?entry={folder}"));
        assert!(one.header("content-disposition").ends_with("R%C3%A9sum%C3%A9s.zip"));
        assert_eq!(members(&d, one), server.tree()[..4]);
        let selection = server.get(&format!("{A}/archive?entry={inner}&entry={outer}&entry={inner}"));
        assert_eq!(members(&d, selection), ["a.txt=inner", "A (2).txt=outer"]);
        let with_its_folder = server.get(&format!("{A}/archive?entry={inner}&entry={folder}"));
        assert_eq!(members(&d, with_its_folder), server.tree()[..4]);
    }

    fn a_records_names_are_made_distinct_and_short_enough(d: Deployment) {
        let server = d.serve();
        let long = |ending: &str| "界".repeat(90) + ending;
        for (name, content) in [
            ("a.txt", "1"),
            ("a.txt", "2"),
            ("a (2).txt", "3"),
            (&long("1.pdf"), "4"),
            (&long("2.pdf"), "5"),
            ("C:x", "6"),
        ] {
            server.attach(R, "file", name, content);
        }
        server.attach(R, "review", "secret", "7");
        let shortened =
            [format!("file/{}.pdf=4", "界".repeat(83)), format!("file/{} (2).pdf=5", "界".repeat(82))];
        let expected = [
            "file/",
            "file/a.txt=1",
            "file/a (2).txt=2",
            "file/a (2) (2).txt=3",
            &shortened[0],
            &shortened[1],
            "file/C_x=6",
        ];
        assert_eq!(
            members(&d, server.get(&format!("{R}/archive"))),
            [&expected[..], &["review/", "review/secret=7"]].concat()
        );
        let token = server.token("u1", &["records/job/42/fields/file"], &["read"]);
        assert_eq!(members(&d, token.get(&format!("{R}/archive"))), expected);
    }

    fn a_move_during_the_download_hides_nothing(d: Deployment) {
        let server = d.serve();
        let (first, last) = (server.folder("", "a"), server.folder("", "z"));
        server.document(&first, "1", "1");
        let (moving, before) = (server.document(&last, "2", "2"), server.tree());
        let (reply, _) = d.overtake(
            "store.read",
            || server.get(&format!("{A}/archive")),
            || server.move_to(&moving, &first).is(200),
        );
        assert_eq!(members(&d, reply), before);
    }

    fn an_archive_that_cannot_be_completed_is_cut(d: Deployment) {
        let server = d.serve();
        server.document("", "a", fixtures::noise(1 << 20, 1));
        let unreadable = server.entry(&server.document("", "b", "b"));
        d.arm("store.read", &format!("fail {}", text(&unreadable["file"]["id"])));
        assert!(server.request("GET", &format!("{A}/archive")).try_send().is_none());
    }
);

#[test]
#[ignore = "needs Java and unzip: run scripts/test"]
fn a_reader_that_streams_gets_every_member_with_its_exact_time() {
    let d = Deployment::local();
    let server = d.serve();
    let folder = server.folder("", "f");
    let mut expected = vec![("f/".to_owned(), folder.clone(), Vec::new())];
    for (name, size) in [("a", 0), ("b", 65_535), ("c", 65_536), ("é", 3_000_000)] {
        d.advance(1);
        let bytes = fixtures::noise(size, 1);
        expected.push((format!("f/{name}"), server.document(&folder, name, bytes.clone()), bytes));
    }
    let line = |(path, id, bytes): &(String, String, Vec<u8>)| {
        let digest = ring::digest::digest(&ring::digest::SHA256, bytes);
        let hash: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{path} {:.19}Z {hash}\n", text(&server.entry(id)["updated_at"]))
    };
    std::fs::write(d.path("archive.zip"), server.get(&format!("{A}/archive")).is(200).body).unwrap();
    // Far from UTC, where a time without a zone would come out wrong.
    let java = Finished::of(
        Command::new("java")
            .args(["-Duser.timezone=Asia/Tokyo", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"])
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/support/StreamZip.java"))
            .stdin(std::fs::File::open(d.path("archive.zip")).unwrap()),
    );
    assert_eq!(java.stdout, expected.iter().map(line).collect::<String>(), "{}", java.stderr);
    let unzip = Finished::of(Command::new("unzip").arg("-tq").arg(d.path("archive.zip")));
    assert_eq!(unzip.code, 0, "{}", unzip.stdout);
}

#[test]
fn every_name_can_be_unpacked_on_windows_and_an_export_keeps_the_true_one() {
    let d = Deployment::local();
    let server = d.serve();
    let bared = format!("nul{}é", " ".repeat(251));
    let names = [
        ("a*.txt", "a_.txt"),
        ("a?.txt", "a_ (2).txt"),
        ("b|<\"c\">", "b___c__"),
        ("COM¹", "_COM¹"),
        ("CON.txt", "_CON.txt"),
        ("console.txt", "console.txt"),
        ("dot.", "dot_"),
        ("lpt1 .tar.gz", "_lpt1 .tar.gz"),
        ("lpt10", "lpt10"),
        (&bared, &format!("nul{}", "_".repeat(251))),
    ];
    let folder = server.folder("", "aux");
    server.folder(&folder, "? ");
    for (name, _) in names {
        server.document(&folder, name, name);
    }
    let unpacked = names.map(|(name, portable)| format!("_aux/{portable}={name}"));
    let archive = members(&d, server.get(&format!("{A}/archive")));
    assert_eq!(archive[..2], ["_aux/", "_aux/__/"]);
    assert_eq!(archive[2..], unpacked);

    d.enter("export out --tenant acme --json").json(0);
    let exported = d.files_under("out/areas/p1");
    assert_eq!(exported.len(), names.len());
    for (name, portable) in names {
        assert_eq!(exported[&format!("_aux/{portable}")], name.as_bytes());
    }
    let before = server.tree();
    server.bin(&folder);
    d.enter("import out --manifest out/manifest.csv --tenant acme --json").json(0);
    assert_eq!(server.tree(), before);
}

#[test]
fn a_folder_of_more_than_one_page_is_complete() {
    let d = Deployment::local();
    let server = d.serve();
    server.set("limits.files_per_request", 1000);
    let names: Vec<String> = (0..520).map(|number| format!("{number:03}")).collect();
    server
        .send_form(
            &format!("{A}/documents"),
            &names.iter().map(|name| ("f", name.as_str(), &b""[..])).collect::<Vec<_>>(),
        )
        .is(201);
    assert_eq!(
        members(&d, server.get(&format!("{A}/archive"))),
        names.iter().map(|name| format!("{name}=")).collect::<Vec<_>>()
    );
}
