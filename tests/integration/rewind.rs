//! An old copy of the database under a newer store.

use crate::support::*;

/// Copies the database as it is now, and returns the flags that put the copy under the store.
fn copy_database(d: &Deployment) -> [String; 2] {
    let Some(url) = &d.postgres else {
        let path = d.path("old.db");
        d.sql(&format!("VACUUM INTO '{}'", path.display()));
        return ["--database".into(), format!("sqlite://{}", path.display())];
    };
    let (server, name) = url.rsplit_once('/').unwrap();
    let mut admin = postgres::Client::connect(server, postgres::NoTls).unwrap();
    eventually("the copy", || {
        admin
            .execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", &[&name])
            .unwrap();
        admin.batch_execute(&format!("CREATE DATABASE {name}_old TEMPLATE {name}")).is_ok()
    });
    ["--database".into(), d.for_attache(&format!("{url}_old"))]
}

on_both! {
    fn an_old_database_costs_no_byte(d: Deployment) {
        let server = d.serve().unaudited();
        let [retired, unwanted] = ["retired since", "unwanted"].map(|name| server.attach(R, "f", name, name));
        let (under_way, old) = d.overtake("write.before_commit", || server.attach(R, "f", "a", "under way"), || copy_database(&d));
        let newer = server.attach(R, "f", "b", "newer");
        server.delete(&format!("{R}/files/{retired}")).is(204);
        server.cleanup();
        assert_eq!(d.place_of(&retired), "deleted");
        server.stop();

        d.advance(HOUR);
        let run = |command: &[&str]| d.run(&[command, &[&old[0], &old[1], "--json"]].concat());
        assert_eq!(each(&run(&["status"]).json(3)["alarms"], "source"), ["rewound"]);
        let server = d.serve_with(&[&old[0], &old[1]]).unaudited();
        assert_eq!(server.content(R, &retired), b"retired since");
        let listed = run(&["reconcile", "--list"]);
        assert!(listed.json(3)["unknown"] == 2 && listed.stdout.contains(&newer) && listed.stdout.contains(&under_way));
        assert!(d.place_of(&retired).contains("live"));

        // It keeps serving, and deletes nothing.
        server.attach(R, "f", "c", "after");
        let cursor = server.now();
        let erase = || server.delete(&format!("{R}/files/{unwanted}?permanent=true"));
        erase().problem(409, "database_rewound");
        for command in [&["cleanup"][..], &["purge-bin"], &["backup", d.path("backup").to_str().unwrap()]] {
            run(command).refused(3, "older than the store");
        }
        assert_eq!(d.place_of(&unwanted), "live");

        assert_eq!(run(&["accept-rewind"]).json(0)["accepted"], true);
        assert_eq!(run(&["accept-rewind"]).json(0)["accepted"], false);
        server.get(&format!("{T}/events?after={cursor}")).problem(410, "cursor_expired");
        erase().is(204);
        for _ in 0..3 {
            d.advance(40 * DAY);
            server.cleanup();
            assert_eq!(run(&["reconcile"]).json(3)["unknown"], 2);
        }
        assert_eq!([&retired, &under_way, &newer, &unwanted].map(|file| d.place_of(file)), ["live", "live", "live", ""]);
        assert_eq!(each(&server.status()["alarms"], "source"), ["reconcile"]);
    }

    fn a_rewind_under_a_running_server_stops_its_cleanup(d: Deployment) {
        let server = d.serve();
        let file = server.attach(R, "f", "a", "a");
        server.cleanup();
        server.delete(&format!("{R}/files/{file}")).is(204);
        d.sql("UPDATE meta SET value = '0' WHERE key = 'counter'");
        server.post("/v1/admin/cleanup", json!({})).problem(409, "database_rewound");
        assert_eq!((d.place_of(&file), &server.status()["needs_review"]), ("live".into(), &json!(true)));
        d.run(&["accept-rewind", "--json"]).json(0);
        assert_eq!(server.cleanup()["retired"], 1);
    }
}

#[test]
fn newer_files_whose_promotion_a_power_cut_undid_are_kept_too() {
    let d = Deployment::local();
    let server = d.serve().unaudited();
    let (under_way, old) =
        d.overtake("write.before_commit", || server.attach(R, "f", "a", "a"), || copy_database(&d));
    let files = [under_way, server.attach(R, "f", "b", "b")];
    server.stop();
    for path in files.iter().map(|file| d.stored_path(&d.keys_of(file)[0])) {
        std::fs::rename(&path, path.with_extension("uploading")).unwrap();
    }
    d.advance(HOUR);
    let run = |command| d.run(&[command, &old[0], &old[1], "--json"]);
    run("accept-rewind").json(0);
    assert_eq!(run("reconcile").json(3)["unknown"], 2);
    assert_eq!(files.map(|file| d.place_of(&file)), ["live", "live"]);
}
