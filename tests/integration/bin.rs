use crate::support::*;

/// The folder `A` with the documents `x` and `y`.
fn folder_with_two(server: &Client) -> (String, String) {
    let folder = server.folder("", "A");
    server.document(&folder, "y", "y");
    (server.document(&folder, "x", "x"), folder)
}

fn purge_bin(server: &Client) -> Value {
    server.post("/v1/admin/purge-bin", json!({})).json(200)
}

on_both!(
    fn a_restore_never_overwrites(d: Deployment) {
        let server = d.serve();
        let binned = ["1", "2"].map(|content| {
            let (folder, document) = (server.folder("", "docs.old"), server.document("", "a.pdf", content));
            server.document(&folder, "f", content);
            server.bin(&folder);
            server.bin(&document);
            [folder, document]
        });
        binned
            .concat()
            .iter()
            .for_each(|entry| assert_eq!(server.restore(entry).json(200)["restored_to_root"], false));
        assert_eq!(
            server.tree(),
            ["docs.old/", "docs.old/f=1", "docs.old (2)/", "docs.old (2)/f=2", "a (2).pdf=2", "a.pdf=1"]
        );
    }

    fn a_restore_follows_its_folder_and_a_folder_brings_back_only_its_own(d: Deployment) {
        let server = d.serve();
        let (x, folder) = folder_with_two(&server);
        server.bin(&x);
        server.rename(&folder, "B").is(200);
        server.bin(&folder);
        server.restore(&folder).is(200);
        assert_eq!((server.tree(), server.binned()), (vec!["B/".into(), "B/y=y".into()], vec!["A/x".into()]));
        server.restore(&x).is(200);
        server.restore(&x).is(404);
        assert_eq!(server.tree(), ["B/", "B/x=x", "B/y=y"]);
    }

    fn with_its_folder_binned_an_item_returns_to_the_root(d: Deployment) {
        let server = d.serve();
        let (x, folder) = folder_with_two(&server);
        server.bin(&x);
        d.advance(1);
        server.acting_for("u7").bin(&folder);
        assert_eq!(server.binned(), ["A", "A/x"]);
        let inside = server.all(&format!("{A}/bin?parent={folder}"), 1);
        assert_eq!(
            (each(&inside, "path"), each(&inside, "binned_by")),
            (vec!["A/y".into()], vec!["u7".into()])
        );
        let y = text(&inside[0]["id"]);
        for hidden in [
            format!("entries/{y}"),
            format!("entries/{y}/content"),
            format!("entries?parent={folder}"),
            format!("archive?entry={y}"),
        ] {
            server.get(&format!("{A}/{hidden}")).is(404);
        }
        server.try_folder(&folder, "new").is(404);
        server.move_to(&y, "").is(404);
        for item in [&x, &y] {
            assert_eq!(server.restore(item).json(200)["restored_to_root"], true);
        }
        server.restore(&folder).is(200);
        assert_eq!(server.tree(), ["A/", "x=x", "y=y"]);
    }

    fn an_item_keeps_its_own_date_when_its_folder_is_purged(d: Deployment) {
        let server = d.serve();
        let (x, folder) = folder_with_two(&server);
        server.bin(&x);
        let before = server.all(&format!("{A}/bin?"), 9);
        server.bin(&folder);
        server.delete(&format!("{A}/bin/{folder}")).is(204);
        assert_eq!(server.all(&format!("{A}/bin?"), 9), before);
        assert_eq!(server.restore(&x).json(200)["restored_to_root"], true);
        server.delete(&format!("{A}/bin/{x}")).is(404);
        server.delete(&format!("{A}/bin")).is(204);
        assert_eq!((server.tree(), server.cleanup()["retired"].clone()), (vec!["x=x".into()], json!(1)));
    }

    fn the_purge_follows_the_current_retention(d: Deployment) {
        let server = d.serve();
        let days_kept = || {
            let item = server.all(&format!("{A}/bin?"), 9)[0].clone();
            let time = |member: &str| {
                item[member].as_str().map(|time| time.parse::<jiff::Timestamp>().unwrap().as_second())
            };
            time("purge_at").zip(time("binned_at")).map(|(purge, binned)| (purge - binned) / DAY as i64)
        };
        server.bin(&folder_with_two(&server).1);
        assert_eq!(
            (days_kept(), server.get(T).json(200)["usage"]["bytes"].clone()),
            (Some(90), json!(2)),
            "binned bytes count"
        );
        server.set("files.bin_retention_days", 30);
        d.advance(29 * DAY);
        assert_eq!((days_kept(), purge_bin(&server)["items"].clone()), (Some(30), json!(0)));
        d.advance(2 * DAY);
        assert_eq!(
            d.run(&["purge-bin", "--json"]).json(0),
            json!({"items": 1, "entries": 3, "files": 2, "versions_binned": 0})
        );

        server.patch(&format!("{T}/settings"), json!({"files.bin_retention_days": 0})).is(200);
        server.bin(&folder_with_two(&server).1);
        d.advance(3650 * DAY);
        assert_eq!(
            (purge_bin(&server)["items"].clone(), days_kept(), server.binned().len()),
            (json!(0), None, 1)
        );
    }

    fn the_daily_purge_reports_every_run_and_makes_up_a_missed_one(d: Deployment) {
        let last_run = |server: &Client| server.status()["jobs"]["purge-bin"].clone();
        let server = d.serve_with(&["--job-interval", "1"]);
        eventually("the first run", || last_run(&server)["report"]["items"] == 0);
        assert!(
            d.log().contains("purged the bins")
                && server.get("/metrics").text().contains("timestamp_seconds{name=\"purge-bin\"}")
        );
        server.bin(&server.document("", "a", "a"));
        server.stop();
        d.advance(91 * DAY);
        let server = d.serve_with(&["--job-interval", "1"]).unaudited();
        eventually("the missed run", || last_run(&server)["report"]["items"] == 1);
        assert_eq!(d.log().matches("purged the bins").count(), 2);
    }

    fn nothing_but_bytes_needs_the_store(d: Deployment) {
        let server = d.serve();
        let (x, folder) = folder_with_two(&server);
        d.arm("store", "fail");
        server.bin(&folder);
        server.restore(&folder).is(200);
        server.move_to(&x, "").is(200);
        server.rename(&x, "z").is(200);
        server.bin(&folder);
        d.advance(91 * DAY);
        assert_eq!(d.hits("store"), 0);
        // The purge asks whether the database has gone back in time, and goes on without an answer.
        assert_eq!((purge_bin(&server)["files"].clone(), d.hits("store")), (json!(1), 1));
        server.get(&format!("{A}/archive")).problem(503, "store_unavailable");
        d.disarm("store");
        assert_eq!(server.tree(), ["z=x"]);
    }

    fn a_restore_and_a_purge_in_each_order(d: Deployment) {
        let server = d.serve();
        for daily in [false, true] {
            let (_, folder) = folder_with_two(&server);
            let purge = || {
                if daily {
                    purge_bin(&server)["items"] == 1
                } else {
                    server.delete(&format!("{A}/bin/{folder}")).status == 204
                }
            };
            let restore = || server.restore(&folder).status;
            server.bin(&folder);
            d.advance(91 * DAY);
            assert_eq!(d.overtake("area.before_purge", purge, restore), (false, 200));
            server.cleanup();
            assert_eq!(server.tree(), ["A/", "A/x=x", "A/y=y"]);

            server.bin(&folder);
            d.advance(91 * DAY);
            assert_eq!(d.overtake("area.before_restore", restore, purge), (404, true));
            assert_eq!((server.tree().len(), server.cleanup()["retired"].clone()), (0, json!(2)));
        }
    }

    fn a_binned_document_is_a_reference(d: Deployment) {
        let server = d.serve();
        let document = server.document("", "a", "a");
        server.bin(&document);
        d.sql("UPDATE files SET state = 'detached', due_at = 0");
        d.sql("DELETE FROM usage");
        assert_eq!(server.cleanup()["repaired"], 1);
        server.restore(&document).is(200);
        assert_eq!(server.tree(), ["a=a"]);
    }
);
