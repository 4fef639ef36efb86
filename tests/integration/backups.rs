//! `attache backup` and `attache restore`.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::application::Application;
use crate::support::*;

fn directory(d: &Deployment) -> String {
    d.path("backup").to_str().unwrap().to_owned()
}

fn back_up(d: &Deployment) -> Finished {
    d.run(&["backup", &directory(d), "--json"])
}

fn restore(from: &Deployment, into: &Deployment) -> Finished {
    into.run(&["restore", &directory(from), "--json"])
}

fn backed_up(d: &Deployment) -> BTreeMap<String, Vec<u8>> {
    let mut found = BTreeMap::new();
    walk(&d.path("backup"), "", &mut found);
    found
}

/// Restores, and checks that every file verifies and that rows and bytes agree.
fn restored(from: &Deployment, into: &Deployment) -> Server {
    let files = restore(from, into).json(0)["files"].clone();
    assert_eq!(into.sql("SELECT COUNT(*) FROM files")[0][0], files.to_string());
    assert_eq!(into.run(&["verify", "--json"]).json(0)["damaged"], 0);
    let report = into.run(&["reconcile", "--json"]).json(0);
    assert!(report.as_object().unwrap().values().all(|count| count == 0), "{report}");
    into.serve()
}

fn moves_everything(from: Deployment, into: Deployment) {
    let old = from.serve();
    let (key, token) = (old.key_for(T), old.token("u7", &["records"], &["read"]));
    old.declare("job", json!({ "cv": { "max_files": 1 }, "photos": {} }));
    old.set("quota.bytes", 1_000_000);
    let deleted = old.attach(R, "cv", "old.txt", "replaced");
    let kept = old.attach(R, "cv", "é.txt", "kept");
    old.attach(R, "photos", "empty", "");
    old.patch(R, json!({ "data": { "title": "Engineer" } })).is(200);
    let folder = old.folder("", "Plans");
    old.document(&folder, "site.txt", "site");
    let binned = old.document("", "draft.txt", "draft");
    old.bin(&binned);
    // More rows than are copied at once.
    let names: Vec<String> = (0..60).map(|number| format!("{number}.txt")).collect();
    for area in ["many", "more"] {
        let parts: Vec<_> = names.iter().map(|name| ("f", name.as_str(), name.as_bytes())).collect();
        old.send_form(&format!("{T}/areas/{area}/documents"), &parts).is(201);
    }
    let upload = old.stage("staged.txt", "staged");
    old.cleanup();
    assert_eq!(back_up(&from).json(0)["files"], 126);

    let new = restored(&from, &into);
    for url in
        [R, T, &format!("{T}/files?limit=1000"), &format!("{A}/bin"), &format!("{T}/areas/more/entries")]
    {
        assert_eq!(new.get(url).json(200), old.get(url).json(200), "{url}");
    }
    for credential in [key, token] {
        assert_eq!(new.with(&credential.secret).content(R, &kept), b"kept");
    }
    assert_eq!(into.place_of(&deleted), "deleted");
    new.restore(&binned).is(200);
    new.patch(R, json!({ "files": { "photos": [{ "upload": upload }, { "copy": deleted }] } })).is(200);
    let identity = "SELECT value FROM meta WHERE key = 'store_id'";
    assert_ne!(into.sql(identity), from.sql(identity));
}

#[test]
fn a_restore_has_everything() {
    moves_everything(Deployment::local(), Deployment::local());
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_restore_moves_to_postgres_and_s3() {
    moves_everything(Deployment::local(), Deployment::scaled());
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_restore_moves_back_to_sqlite_and_a_directory() {
    moves_everything(Deployment::scaled(), Deployment::local());
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_tracked_columns_files_stay_attached_until_it_is_tracked_again() {
    let (mut app, into) = (Application::start(), Deployment::scaled());
    let [file] = app.pdfs();
    app.writer.run(&format!("INSERT INTO invoices VALUES (7, '{file}')"));
    back_up(&app.d).json(0);

    let server = restored(&app.d, &into);
    server.cleanup();
    assert_eq!(server.content(&format!("{T}/records/invoices/7"), &file), b"pdf");
    let track_and_delete = format!(
        "CREATE TABLE invoices (id bigint PRIMARY KEY, pdf uuid); INSERT INTO invoices VALUES (7, '{file}');
         SELECT attache.track('invoices', 'pdf', tenant => 'acme'); DELETE FROM invoices"
    );
    into.connect().batch_execute(&track_and_delete).unwrap();
    assert_eq!(into.state_of(&file), "detached");
}

/// Uploads, deletes, erases and cleans up until it is told to stop.
fn churn(server: &Client, worker: usize, stop: &AtomicBool) {
    for round in (0..).take_while(|_| !stop.load(Ordering::Relaxed)) {
        let record = format!("{T}/records/job/{worker}-{round}");
        let [_, deleted, erased] =
            ["a", "b", "c"].map(|name| server.attach(&record, "f", name, format!("{record}{name}")));
        let document = server.document("", "d.txt", record.clone());
        server.delete(&format!("{record}/files/{deleted}")).is(204);
        assert!(server.delete(&format!("{record}/files/{erased}?permanent=true")).status < 300);
        server.cleanup();
        assert!(server.delete(&format!("{A}/entries/{document}?permanent={}", round % 2 == 0)).status < 300);
    }
}

on_both! {
    fn a_backup_taken_under_load_restores_whole(d: Deployment) {
        let (server, stop) = (d.serve(), AtomicBool::new(false));
        let (client, stop) = (&*server, &stop);
        let before = server.attach(R, "cv", "cv.txt", "there before");
        let backups = std::thread::scope(|scope| {
            (0..2).for_each(|worker| drop(scope.spawn(move || churn(client, worker, stop))));
            let backups: Vec<_> = (0..4).map(|_| back_up(&d)).collect();
            stop.store(true, Ordering::Relaxed);
            backups
        });
        assert!(backups.iter().map(|backup| backup.json(0)["files"].as_u64()).any(|files| files > Some(1)));
        let into = if d.s3.is_some() { Deployment::local() } else { d.fresh() };
        assert_eq!(restored(&d, &into).content(R, &before), b"there before");
    }

    fn the_next_backup_copies_what_is_new_and_drops_what_was_erased(d: Deployment) {
        let server = d.serve();
        let [_, erased] = ["kept", "a secret"].map(|name| server.attach(R, "f", name, name));
        assert_eq!(back_up(&d).json(0)["new_files"], 2);
        let holds_secret = || backed_up(&d).values().any(|bytes| bytes.windows(8).any(|it| it == b"a secret"));
        assert!(holds_secret());

        server.attach(R, "f", "new", "12345");
        server.delete(&format!("{R}/files/{erased}?permanent=true")).is(204);
        let report = back_up(&d).json(0);
        assert_eq!(["files", "new_files", "new_bytes", "removed"].map(|count| &report[count]), [2, 1, 5, 1]);
        assert!(!holds_secret());
    }

    fn a_file_erased_meanwhile_is_left_out_with_its_row(d: Deployment) {
        let server = d.serve();
        let kept = server.attach(R, "f", "kept", "kept");
        for point in ["backup.rows_copied", "backup.bytes_copied"] {
            let [erased, deleted] = ["erased", "deleted"].map(|name| server.attach(R, point, name, name));
            let document = server.document("", "d.txt", "erased too");
            let (backup, ()) = d.overtake(point, || back_up(&d), || {
                server.delete(&format!("{R}/files/{erased}?permanent=true")).is(204);
                server.delete(&format!("{A}/entries/{document}?permanent=true")).is(204);
                server.delete(&format!("{R}/files/{deleted}")).is(204);
                server.cleanup();
            });
            assert_eq!(backup.json(0)["left_out"], 2);
            let new = restored(&d, &Deployment::local());
            assert_eq!((new.names(R, point), new.tree()), (vec!["deleted".to_owned()], vec![]));
            assert_eq!(new.content(R, &kept), b"kept");
        }
    }

    fn a_missing_or_damaged_file_fails_the_backup_and_leaves_the_earlier_one(d: Deployment) {
        let server = d.serve();
        server.attach(R, "f", "first", "first");
        back_up(&d).json(0);
        for damage in [None, Some("seconD")] {
            let file = server.attach(R, "f", "second", "second");
            d.tamper(&file, damage);
            let backup = back_up(&d);
            backup.refused(1, "No backup was made");
            assert!(backup.stdout.contains(&file));
            server.delete(&format!("{R}/files/{file}?permanent=true")).is(204);
        }
        assert_eq!(restored(&d, &Deployment::local()).names(R, "f"), ["first"]);
    }

    fn a_backup_or_restore_that_was_killed_is_run_again(d: Deployment) {
        let (server, into) = (d.serve(), d.fresh());
        for point in ["backup.rows_copied", "backup.bytes_copied", "backup.published"] {
            server.attach(R, "f", point, point);
            d.arm(point, "crash");
            assert_eq!(back_up(&d).code, -1);
            d.disarm(point);
        }
        back_up(&d).json(0);
        for point in ["pair.adopted", "restore.bytes_copied"] {
            into.arm(point, "crash");
            assert_eq!(restore(&d, &into).code, -1);
            into.disarm(point);
            into.run(&["serve"]).refused(1, "did not finish");
        }
        assert_eq!(restored(&d, &into).names(R, "f").len(), 3);
    }

    fn a_restore_refuses_a_target_that_is_not_empty(d: Deployment) {
        let server = d.serve();
        server.attach(R, "f", "a", "a");
        restore(&d, &d).refused(1, "holds no finished backup");
        back_up(&d).json(0);
        restore(&d, &d).refused(1, "database is not empty");
        let elsewhere = format!("sqlite://{}", d.path("other.db").display());
        d.run(&["restore", &directory(&d), "--database", &elsewhere]).refused(1, "store is not empty");

        let migrated = d.fresh();
        migrated.run(&["migrate", "--json"]).json(0);
        restore(&d, &migrated).json(0);
    }
}

#[test]
fn a_damaged_backup_restores_all_the_rest_and_serves_no_wrong_byte() {
    let (d, into) = (Deployment::local(), Deployment::local());
    let server = d.serve();
    let [whole, damaged] = ["whole", "damaged"].map(|name| server.attach(R, "f", name, name));
    back_up(&d).json(0);
    let path = backed_up(&d).into_keys().find(|path| path.contains(&damaged)).unwrap();
    fs::write(d.path("backup").join(path), "damageD").unwrap();

    let restore = restore(&d, &into);
    assert!(restore.json(3)["damaged"] == 1 && restore.stdout.contains(&damaged));
    let new = into.serve().unaudited();
    assert_eq!(new.content(R, &whole), b"whole");
    new.get(&format!("{R}/files/{damaged}/content")).problem(500, "bytes_missing");
}

#[test]
fn a_backup_goes_only_into_an_empty_directory_or_its_own() {
    let (d, other) = (Deployment::local(), Deployment::local());
    let _servers = (d.serve(), other.serve());
    d.run(&["backup", d.path("data").to_str().unwrap()]).refused(1, "neither empty nor a backup");
    fs::create_dir(d.path("backup")).unwrap();
    back_up(&d).json(0);
    other.run(&["backup", &directory(&d)]).refused(1, "another deployment");
}

#[test]
fn nothing_is_backed_up_or_exported_into_the_store() {
    let d = Deployment::local();
    d.serve().attach(R, "f", "a", "a");
    for command in [&["backup"][..], &["export", "--tenant", "acme"]] {
        let run = |path: &str| d.run(&[command, &[d.path(path).to_str().unwrap(), "--json"]].concat());
        run("data/files/new/copy").refused(1, "inside Attaché's own data");
        run(&format!("data/{}", command[0])).json(0);
    }
}

#[test]
fn a_backup_that_verifies_mends_its_own_damage() {
    let d = Deployment::local();
    let server = d.serve();
    let [_, damaged] = ["whole", "damaged"].map(|name| server.attach(R, "f", name, name));
    back_up(&d).json(0);
    let path = backed_up(&d).into_keys().find(|path| path.contains(&damaged)).unwrap();
    fs::write(d.path("backup").join(&path), "damageD").unwrap();
    d.tamper(&damaged, Some("DAMAGED"));
    d.run(&["backup", &directory(&d), "--verify"]).refused(1, "No backup was made");
    assert_eq!(backed_up(&d)[&path], b"damageD");

    d.tamper(&damaged, Some("damaged"));
    assert_eq!(d.run(&["backup", &directory(&d), "--verify", "--json"]).json(3)["mended"], 1);
    assert_eq!(d.run(&["backup", &directory(&d), "--verify", "--json"]).json(0)["mended"], 0);
    assert_eq!(restored(&d, &Deployment::local()).content(R, &damaged), b"damaged");
}

#[test]
fn a_machine_that_was_rolled_back_does_not_prune_its_newer_backup() {
    let d = Deployment::local();
    d.serve().stop();
    back_up(&d).json(0);
    let mut snapshot = std::process::Command::new("cp");
    assert!(snapshot.arg("-a").args([d.path("data"), d.path("snapshot")]).status().unwrap().success());
    let newer = d.serve().attach(R, "f", "newer", "newer");
    back_up(&d).json(0);

    let rolled_back = d.run(&["backup", &directory(&d), "--data", d.path("snapshot").to_str().unwrap()]);
    rolled_back.refused(1, "newer than this database");
    assert_eq!(restored(&d, &Deployment::local()).content(R, &newer), b"newer");
}

#[test]
fn a_restore_removes_only_what_it_made() {
    let (d, into) = (Deployment::local(), Deployment::local());
    d.serve().attach(R, "f", "a", "a");
    let backup = into.path("data/restoring");
    d.run(&["backup", backup.to_str().unwrap(), "--json"]).json(0);
    into.run(&["restore", backup.to_str().unwrap(), "--json"]).json(0);
    Deployment::local().run(&["restore", backup.to_str().unwrap(), "--json"]).json(0);
}

#[test]
fn a_restore_names_what_stands_in_its_way() {
    let (d, into) = (Deployment::local(), Deployment::local());
    d.serve().attach(R, "f", "a", "a");
    back_up(&d).json(0);
    into.arm("restore.bytes_copied", "crash");
    assert_eq!(restore(&d, &into).code, -1);
    back_up(&d).json(0);
    restore(&d, &into).refused(1, "before it was brought up to date");

    fs::write(d.path("backup/rows.db"), "cut short").unwrap();
    restore(&d, &into).refused(1, "backup/rows.db");
    assert!(!into.path("data/restoring").exists());
}
