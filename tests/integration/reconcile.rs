//! Each test starts from a state on disk, as a crash or a stranger left it.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use object_store::ObjectStoreExt;

use crate::support::*;

const NAME: &str = "confidential.txt";
const COUNTS: [&str; 8] =
    ["promoted", "staging_purged", "restored", "quarantine_purged", "unknown", "missing", "unsafe", "failed"];

/// A stopped deployment with one attached file.
struct Scene {
    d: Deployment,
    file: String,
    key: String,
}

impl Scene {
    fn new() -> Self {
        let d = Deployment::local();
        let server = d.serve();
        let file = server.attach(R, "file", NAME, "content");
        server.stop();
        Self { key: d.keys_of(&file).remove(0), d, file }
    }

    fn path(&self, suffix: &str) -> PathBuf {
        self.d.stored_path(&format!("{}{suffix}", self.key))
    }

    /// A key beside the file's that no row has.
    fn rowless(&self, suffix: &str) -> PathBuf {
        self.path("").with_file_name(format!("{}{}{suffix}", &self.file[..24], "0".repeat(12)))
    }

    /// A dry run must count the same and change nothing. Then the start of a server does the work.
    #[track_caller]
    fn finds(&self, expected: &[(&str, u64)]) -> Server {
        let count = |name| expected.iter().find(|(known, _)| *known == name).map_or(0, |(_, count)| *count);
        let counts =
            Value::Object(COUNTS.into_iter().map(|name| (name.to_owned(), count(name).into())).collect());
        let review = COUNTS[4..].iter().any(|name| count(name) > 0);
        let before = self.d.stored();
        assert_eq!(
            self.d.run(&["reconcile", "--dry-run", "--json"]).json(if review { 3 } else { 0 }),
            counts
        );
        assert_eq!(self.d.stored(), before);

        let server = self.d.serve();
        let status = server.status();
        assert_eq!(
            (&status["jobs"]["reconcile"]["report"], &status["needs_review"]),
            (&counts, &json!(review))
        );
        let log = self.d.log();
        for private in [NAME, &self.file[..24], "notes", "live/", &self.d.path("").to_string_lossy()] {
            assert!(!log.contains(private), "{private} is in the log: {log}");
        }
        if review { server.unaudited() } else { server }
    }

    #[track_caller]
    fn ends_whole(&self, finding: &str) {
        assert_eq!(self.finds(&[(finding, 1)]).content(R, &self.file), b"content");
        assert_eq!(self.d.stored().into_keys().collect::<Vec<_>>(), [self.key.as_str()]);
    }
}

#[test]
fn a_marker_of_a_committed_file_is_promoted() {
    let scene = Scene::new();
    fs::rename(scene.path(""), scene.path(".uploading")).unwrap();
    scene.ends_whole("promoted");
}

#[test]
fn a_marker_with_the_wrong_bytes_fails_and_is_kept() {
    for wrong in ["cont", "CONTENT"] {
        let scene = Scene::new();
        fs::remove_file(scene.path("")).unwrap();
        fs::write(scene.path(".uploading"), wrong).unwrap();
        drop(scene.finds(&[("failed", 1)]));
        assert_eq!(scene.d.place_of(&scene.file), "live.uploading");
        assert_eq!(scene.d.run(&["drain", "--json"]).json(3)["drained"], false);
    }
}

#[test]
fn an_action_that_fails_keeps_the_marker_for_the_next_run() {
    let scene = Scene::new();
    fs::rename(scene.path(""), scene.path(".deleting")).unwrap();
    scene.d.arm("store.relocate", "fail");
    assert_eq!(scene.d.run(&["reconcile", "--json"]).json(3)["failed"], 1);
    scene.d.disarm("store.relocate");
    scene.ends_whole("restored");
}

#[test]
fn a_marker_of_an_uncommitted_file_is_abandoned_and_purged() {
    let scene = Scene::new();
    fs::rename(scene.path(""), scene.path(".uploading")).unwrap();
    for statement in [
        "DELETE FROM record_files",
        "DELETE FROM usage",
        "UPDATE files SET state = 'preparing', due_at = 9000000000000",
    ] {
        scene.d.sql(statement);
    }
    let _server = scene.finds(&[("staging_purged", 1)]);
    assert_eq!((scene.d.state_of(&scene.file).as_str(), scene.d.stored().len()), ("abandoned", 0));
}

#[test]
fn a_marker_without_a_row_is_purged() {
    for (suffix, finding) in [(".uploading", "staging_purged"), (".deleting", "quarantine_purged")] {
        let scene = Scene::new();
        fs::write(scene.rowless(suffix), "left over").unwrap();
        scene.ends_whole(finding);
    }
}

#[test]
fn a_held_file_is_restored_from_quarantine_and_from_retirement() {
    let scene = Scene::new();
    let retired = scene.d.stored_path(&scene.key.replace("live/", "deleted/"));
    fs::create_dir_all(retired.parent().unwrap()).unwrap();
    for wrong_name in [scene.path(".deleting"), retired] {
        fs::rename(scene.path(""), wrong_name).unwrap();
        scene.ends_whole("restored");
    }
}

#[test]
fn the_quarantine_of_a_file_that_was_given_up_is_purged() {
    let scene = Scene::new();
    let server = scene.d.serve();
    server.delete(&format!("{R}/files/{}?permanent=true", scene.file)).is(204);
    server.stop();
    fs::write(scene.path(".deleting"), "content").unwrap();
    let _server = scene.finds(&[("quarantine_purged", 1)]);
    assert!(scene.d.stored().is_empty());
}

#[test]
fn nothing_is_overwritten() {
    let scene = Scene::new();
    fs::rename(scene.path(""), scene.path(".deleting")).unwrap();
    fs::write(scene.path(""), "someone else's").unwrap();
    let before = scene.d.stored();
    assert_eq!(scene.d.run(&["reconcile", "--json"]).json(3)["failed"], 1);
    assert_eq!(scene.d.stored(), before);
}

#[test]
fn files_that_no_row_knows_are_reported_and_kept() {
    let scene = Scene::new();
    for path in [
        scene.rowless(""),
        scene.rowless(".uploading"),
        scene.path("").with_file_name("notes.deleting"),
        scene.d.stored_path("notes.txt"),
    ] {
        fs::write(path, "a stranger's").unwrap();
    }
    let server = scene.finds(&[("unknown", 3), ("staging_purged", 1)]);
    let list = scene.d.run(&["reconcile", "--list"]);
    assert!(list.code == 3 && list.stdout.contains("unknown\tnotes.txt"), "{}", list.stdout);
    assert_eq!(server.content(R, &scene.file), b"content");
    server.delete(T).is(202);
    scene.d.advance(400 * DAY);
    assert_eq!(server.cleanup()["tenants_erased"], 1);
    assert_eq!(scene.d.stored().into_values().collect::<Vec<_>>(), [b"a stranger's"; 3]);
}

#[test]
fn missing_bytes_are_reported_until_they_are_back() {
    let scene = Scene::new();
    fs::remove_file(scene.path("")).unwrap();
    let server = scene.finds(&[("missing", 1)]);
    server.get(&format!("{R}/files/{}/content", scene.file)).problem(500, "bytes_missing");
    assert_eq!(scene.d.run(&["status", "--json"]).json(3)["alarms"][0]["source"], "reconcile");
    fs::write(scene.path(""), "content").unwrap();
    scene.d.run(&["reconcile", "--json"]).json(0);
    assert_eq!(server.status()["needs_review"], false);
}

#[test]
fn a_link_is_never_followed_read_or_removed() {
    for (links_directory, inside) in [(false, false), (false, true), (true, false), (true, true)] {
        let scene = Scene::new();
        let link = if links_directory { scene.path("").parent().unwrap().to_owned() } else { scene.path("") };
        let target = if inside { scene.d.stored_path("notes") } else { scene.d.path("notes") };
        fs::rename(&link, &target).unwrap();
        // A relative link that stays beneath the root is the one that a sandbox alone would follow.
        let relative = format!("{}notes", "../".repeat(if links_directory { 3 } else { 4 }));
        symlink(if inside { relative.into() } else { target.clone() }, &link).unwrap();
        assert_eq!(fs::read(scene.path("")).unwrap(), b"content", "the link does lead to the bytes");

        let server = scene.finds(&[("unsafe", 1), ("missing", 1), ("unknown", inside.into())]);
        let url = format!("{R}/files/{}", scene.file);
        server.get(&format!("{url}/content")).problem(500, "unsafe_path");
        server.patch(R, json!({"files": {"copy": [{"copy": scene.file}]}})).problem(500, "unsafe_path");
        server.delete(&format!("{url}?permanent=true")).problem(500, "unsafe_path");
        server.delete(&url).is(204);
        assert_eq!(server.cleanup()["retrying"], 1);
        assert!(link.is_symlink() && fs::read(scene.path("")).unwrap() == b"content");
    }
}

#[test]
fn the_root_itself_may_be_a_link_and_a_pipe_is_unsafe() {
    let scene = Scene::new();
    fs::rename(scene.d.path("data/files"), scene.d.path("volume")).unwrap();
    symlink(scene.d.path("volume"), scene.d.path("data/files")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(scene.rowless(".uploading")).status().unwrap().success()
    );
    assert_eq!(scene.finds(&[("unsafe", 1)]).content(R, &scene.file), b"content");
}

#[test]
fn beside_a_live_writer_its_marker_is_left_alone() {
    let d = Deployment::local();
    let server = d.serve();
    let mut socket = server.begin("POST", &format!("{R}/files?name=a.bin"), "Content-Length: 2000001");
    socket.write_all(&vec![1; 2_000_000]).unwrap();
    eventually("the marker exists", || d.stored().len() == 1);
    assert_eq!(d.run(&["reconcile", "--json"]).json(0)["staging_purged"], 0);
    socket.write_all(&[1]).unwrap();
    assert!(read_to_end(socket).starts_with("HTTP/1.1 201"));
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn in_a_bucket_it_restores_and_reports_the_same_way() {
    let d = Deployment::scaled();
    let server = d.serve().unaudited();
    let [moved, lost] = ["moved", "lost"].map(|name| server.attach(R, "file", name, name));
    let path = |key: &str| object_store::path::Path::from(format!("{}/{key}", d.name));
    let (moved_key, lost_key) = (d.keys_of(&moved).remove(0), d.keys_of(&lost).remove(0));
    block_on(async {
        let bucket = d.bucket();
        bucket.rename(&path(&moved_key), &path(&moved_key.replace("live/", "deleted/"))).await.unwrap();
        bucket.rename(&path(&lost_key), &path("notes.txt")).await.unwrap();
    });
    assert_eq!(server.content(R, &moved), b"moved", "a reader tries every name");
    d.advance(2 * HOUR);
    let counts = d.run(&["reconcile", "--json"]).json(3);
    assert_eq!(
        [&counts["restored"], &counts["unknown"], &counts["missing"], &counts["failed"]],
        [1, 1, 1, 0]
    );
    assert_eq!(d.stored().into_keys().collect::<Vec<_>>(), [moved_key.as_str(), "notes.txt"]);
}
