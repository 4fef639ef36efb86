//! `attache import` from a tree.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use rustix::fs::{CWD, Mode, mkfifoat};

use crate::support::application::Application;
use crate::support::fixtures::*;
use crate::support::moving::assert_skipped;
use crate::support::*;

/// Each path in the source, and the one that it has in the area.
const RENAMED: [(&[u8], &str); 7] = [
    (b"Docs", "Docs"),
    (b"docs/a.txt", "docs (2)/a.txt"),
    (b"odd/caf\xc3\xa9", "odd/café (2)"),
    (b"odd/latin\xe9.txt", "odd/latin\u{fffd}.txt"),
    (b"odd/line\nbreak", "odd/line_break"),
    (b"odd/readme", "odd/readme (3)"),
    (b"odd/unit\\x2d.slice", "odd/unit_x2d.slice"),
];
const KEPT: [&str; 4] = ["README", "readme (2)", "cafe\u{301}", "=1+1.csv"];
/// Names that the area keeps, and what an export calls them so that Windows takes them.
const RENAMED_ON_EXPORT: [(&str, &str); 4] = [
    ("odd/Foo::Bar.3pm", "odd/Foo__Bar.3pm"),
    ("odd/dot.", "odd/dot_"),
    ("odd/ space ", "odd/ space_"),
    ("odd/a; \"b\", c", "odd/a; _b_, c"),
];

on_both!(
    fn a_tree_that_is_killed_half_way_comes_in_once_and_out_the_same(d: Deployment) {
        let server = d.serve();
        server.set("limits.files_per_request", 3);
        let plain = (0..30).map(|number| format!("deep/{}/{number}.bin", number % 15));
        for (seed, path) in plain.chain(KEPT.map(|name| format!("odd/{name}"))).enumerate() {
            d.put(path, noise(seed * 40, seed as u64));
        }
        d.put("large.bin", noise(600_000, 1));
        let mut expected = d.files_under("source");
        for (path, in_area) in RENAMED {
            d.put(OsStr::from_bytes(path), path);
            expected.insert(in_area.to_owned(), path.to_vec());
        }
        for (path, exported) in RENAMED_ON_EXPORT {
            d.put(path, path);
            expected.insert(exported.to_owned(), path.into());
        }
        fs::create_dir_all(d.path("source/empty/inside")).unwrap();
        symlink("/etc", d.path("source/link")).unwrap();
        mkfifoat(CWD, d.path("source/pipe"), Mode::RWXU).unwrap();
        let source = d.files_under("source");

        for point in ["write.synced", "write.committed"] {
            d.arm(point, "crash");
            assert_eq!(d.import("--area p1").code, -1);
            d.disarm(point);
        }
        d.arm("import.committed", "hold");
        let mut killed =
            d.typed("import source --tenant acme --area p1").stdout(Stdio::null()).spawn().unwrap();
        d.await_hits("import.committed", 6);
        killed.kill().and_then(|()| killed.wait()).unwrap();
        d.disarm("import.committed");

        let resumed = d.import("--area p1 --json").json(3);
        assert!(resumed["imported"] != 0 && resumed["already_imported"] != 0, "{resumed}");
        assert_skipped(&resumed, &[("link", "a link"), ("pipe", "special file")]);
        assert_eq!(resumed["renamed"].as_array().unwrap().len(), RENAMED.len() - 1);
        let again = d.import("--area p1 --json").json(3);
        assert_eq!((&again["imported"], &again["renamed"]), (&json!(0), &resumed["renamed"]));
        for member in ["id", "entry"] {
            assert_eq!(each(&again["files"], member), each(&resumed["files"], member));
        }

        assert_eq!(d.enter("export out --tenant acme --json").json(0)["exported"], expected.len());
        assert!(d.files_under("out/areas/p1") == expected, "{:?}", d.files_under("out/areas/p1").keys());
        assert!(d.path("out/areas/p1/empty/inside").is_dir() && d.files_under("source") == source);
        assert_eq!(d.run(&["reconcile"]).code, 0);
    }

    fn a_name_that_the_area_has_is_numbered_once_and_only_new_content_comes_again(d: Deployment) {
        let server = d.serve();
        server.document(&server.folder("", "old"), "a.txt", "theirs");
        d.put("a.txt", "one");
        let import = || d.import("--area p1 --folder /old/ --json").json(0);
        d.arm("write.committed", "crash");
        assert_eq!(d.import("--area p1 --folder old").code, -1);
        d.disarm("write.committed");
        let first = import();
        assert_eq!(each(&first["renamed"], "name"), ["a (2).txt"]);
        assert_eq!(server.entry(&text(&first["files"][0]["entry"]))["file"]["id"], first["files"][0]["id"]);

        fs::remove_dir_all(d.path("source")).unwrap();
        d.put("a.txt", "one");
        assert_eq!(import()["files"], first["files"]);
        d.put("a.txt", "two");
        assert_eq!(import()["imported"], 1);
        assert_eq!(server.tree(), ["old/", "old/a (2).txt=one", "old/a (3).txt=two", "old/a.txt=theirs"]);
        assert_eq!(d.run(&["reconcile"]).code, 0);
    }

    fn records_keep_their_rules_and_a_dry_run_foretells_them(d: Deployment) {
        let server = d.serve();
        server.declare(
            "job",
            json!({"file": {"accept": [".pdf"], "max_bytes": 500}, "photo": {"max_files": 1}}),
        );
        for path in ["42/a.pdf", "42/z.pdf", "43/other/a.pdf", "43/too/deep/a.pdf", "loose.pdf"] {
            d.put(path, PDF);
        }
        d.put("42/large.pdf", [PDF, &[b' '; 500]].concat());
        d.put("42/text.pdf", "text");
        d.put("42/photo/1.png", PNG);
        d.put("42/photo/2.png", PNG);

        let dry = d.import("--type job --dry-run --json").json(3);
        assert!(d.sql("SELECT id FROM tenants UNION SELECT id FROM files").is_empty());
        let real = d.import("--type job --json").json(3);
        let refusals = [
            ("42/large.pdf", "500 bytes"),
            ("42/photo/2.png", "at most 1"),
            ("42/text.pdf", "text/plain"),
            ("43/other/a.pdf", "no field `other`"),
            ("43/too/deep/a.pdf", "--field"),
            ("loose.pdf", "outside"),
        ];
        assert_skipped(&real, &refusals);
        assert_eq!((&dry["skipped"], &dry["imported"]), (&real["skipped"], &json!(3)));
        assert_eq!([server.names(R, "file"), server.names(R, "photo")].concat(), ["a.pdf", "z.pdf", "1.png"]);

        let printed = d.import("--type job");
        printed.refused(3, "An earlier run imported 3 files. 0 renamed, 6 skipped.");
        let row = format!("{},already_imported,42/a.pdf,job,42,file,,,a.pdf,", text(&real["files"][0]["id"]));
        assert_eq!(printed.stdout.lines().nth(1), Some(row.as_str()));
        assert_eq!(d.import("--type note --field scan --json").json(3)["imported"], 8);

        server.delete(T).is(202);
        assert_eq!(server.cleanup()["tenants_erased"], 1);
        assert!(d.sql("SELECT identity FROM imported").is_empty());
    }

    fn of_two_imports_at_once_one_brings_the_file(d: Deployment) {
        let server = d.serve();
        d.put("a.txt", "a");
        let (slow, quick) =
            d.overtake("write.before_commit", || d.import("--area p1"), || d.import("--area p1"));
        slow.refused(1, "Another import");
        quick.refused(0, "Imported 1 file (1 B).");
        assert_eq!(server.tree(), ["a.txt=a"]);
    }
);

#[test]
fn a_full_quota_or_a_store_that_is_down_stops_an_import_until_it_is_run_again() {
    let d = Deployment::local();
    let server = d.serve();
    server.set("quota.bytes", 5);
    d.put("a/1.txt", "four");
    d.put("b/2.txt", "four");
    d.import("--area p1 --dry-run").refused(1, "needs 8 bytes");
    d.import("--area p1").refused(1, "quota of 5 bytes");
    server.set("quota.bytes", 8);
    d.arm("write.synced", "fail");
    d.import("--area p1").refused(1, "The same command resumes it");
    d.disarm("write.synced");
    assert_eq!(d.import("--area p1 --dry-run").code, 0);
    // A commit that happened but reported an error.
    d.arm("write.committed", "fail");
    assert_eq!(d.import("--area p1").code, 0);
    d.disarm("write.committed");
    assert_eq!(server.tree(), ["a/", "a/1.txt=four", "b/", "b/2.txt=four"]);
}

#[test]
fn a_file_that_changes_while_it_is_read_waits_for_the_next_run() {
    let d = Deployment::local();
    let server = d.serve();
    d.put("a.txt", "begun");
    let import = || d.import("--area p1 --json");
    let (first, ()) = d.overtake("write.recorded", import, || d.put("a.txt", "begun and finished"));
    assert_skipped(&first.json(3), &[("a.txt", "changed during")]);
    import().json(0);
    assert_eq!(server.tree(), ["a.txt=begun and finished"]);
}

#[test]
fn the_deployments_own_data_is_never_imported() {
    let d = Deployment::local();
    let server = d.serve();
    server.attach("/v1/tenants/other/records/job/1", "file", "secret.txt", "secret");
    fs::write(d.path("data/admin.key"), "secret").unwrap();
    fs::write(d.path("data/notes.txt"), "notes").unwrap();
    d.enter("import data --tenant acme --area p1").refused(3, "\"admin.key\": It is Attaché's own data");
    fs::write(d.path("list.csv"), "path\nadmin.key").unwrap();
    d.enter("import data --tenant acme --area p1 --manifest list.csv").refused(3, "own data");
    assert_eq!(server.tree(), ["notes.txt=notes"]);
}

#[test]
fn wrong_usage_is_named() {
    let d = Deployment::local();
    d.import("--area p1").refused(1, "attache serve");
    let _server = d.serve();
    d.import("").refused(2, "--area");
    d.import("--area p1 --type job").refused(2, "cannot be used with");
    d.import("--area a/b").refused(2, "slash");
    d.import("--area p1 --folder ../up").refused(2, "`..`");
    d.import("--area p1").refused(1, "Cannot use source");
    d.enter("completions cmd").refused(2, "bash");
    for shell in ["bash", "zsh", "fish"] {
        assert!(d.run(&["completions", shell]).stdout.contains("ignore-column"));
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn the_printed_ids_fill_a_tracked_column() {
    let mut app = Application::start();
    app.writer.run("INSERT INTO invoices (id) VALUES (7)");
    app.d.put("7/a.txt", "pdf");
    let import = || app.d.import("--type invoices --field pdf --json").json(0);
    let (first, second) = (import(), import());
    let id = text(&first["files"][0]["id"]);
    assert_eq!((&second["awaiting_column"], each(&second["files"], "id")), (&json!(1), vec![id.clone()]));
    app.writer.run(&format!("UPDATE invoices SET pdf = '{id}' WHERE id = 7"));
    assert_eq!(app.shown("invoices/7", "pdf"), [id]);
    assert_eq!(import()["awaiting_column"], 0);
    app.d.enter("export out --tenant acme --json").json(0);
    assert_eq!(app.d.files_under("out")["records/invoices/7/pdf/a.txt"], b"pdf");
}
