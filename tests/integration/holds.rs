//! Legal holds. The simulation plays them against every kind of delete.

use crate::support::application::Application;
use crate::support::*;

const YEARS: u64 = 1000 * DAY;

fn place(client: &Client, name: &str, hold: Value) -> Reply {
    client.request("PUT", &format!("{T}/holds/{name}")).json(hold).send()
}

fn wait_years(d: &Deployment, server: &Client) {
    for _ in 0..3 {
        d.advance(YEARS);
        server.post("/v1/admin/purge-bin", json!({})).is(200);
        server.cleanup();
    }
}

fn kept_by(server: &Client, hold: &str) -> Vec<String> {
    let mut names = each(&server.all(&format!("{T}/files?hold={hold}"), 2), "name");
    names.sort();
    names
}

on_both!(
    fn a_hold_keeps_bytes_and_events_until_it_is_lifted(d: Deployment) {
        let server = d.serve();
        let [earlier, binned, live] =
            ["earlier", "binned", "live"].map(|name| server.document("", name, name));
        let files = [&earlier, &binned].map(|entry| text(&server.entry(entry)["file"]["id"]));
        let free = server.attach(R, "file", "free", "free");
        server.bin(&earlier);
        server.delete(&format!("{A}/bin")).is(204);
        let key = server.key_for(T);
        place(&key, "case", json!({"scope": "areas/p1", "reason": "A dispute"})).is(201);
        server.bin(&binned);
        server.delete(R).is(204);
        for erasure in [format!("{A}/entries/{live}"), A.to_owned(), format!("{T}/files/{}", files[0])] {
            server.delete(&format!("{erasure}?permanent=true")).says(409, "held", "case");
        }
        server.delete(T).says(409, "held", "case");
        wait_years(&d, &server);
        assert_eq!([&files[0], &files[1], &free].map(|file| d.place_of(file)), ["deleted", "deleted", ""]);
        assert_eq!((server.tree(), server.binned()), (vec!["live=live".to_owned()], vec![]));
        assert_eq!(kept_by(&server, "case"), ["binned", "earlier", "live"]);
        let story = server.story("");
        assert!(
            story.contains(&"entry.binned earlier".into())
                && !story.iter().any(|told| told.starts_with("file.")),
            "{story:?}"
        );

        d.enter("export out --tenant acme --hold case --json").json(0);
        let mut exported = d.files_under("out");
        exported.retain(|path, _| path.starts_with("areas") || path.starts_with("deleted"));
        let wanted = [
            ("areas/p1/live".to_owned(), "live"),
            (format!("deleted/{}/earlier", files[0]), "earlier"),
            (format!("deleted/{}/binned", files[1]), "binned"),
        ];
        assert_eq!(exported, wanted.map(|(path, bytes)| (path, bytes.into())).into());
        d.enter("export other --tenant acme --hold cas").refused(1, "no hold called");

        key.delete(&format!("{T}/holds/case")).is(403);
        server.delete(&format!("{T}/holds/case")).is(204);
        server.cleanup();
        assert_eq!(files.map(|file| d.place_of(&file)), ["", ""]);
        assert_eq!(server.story(""), ["hold.lifted"]);
        server.delete(&format!("{A}/entries/{live}?permanent=true")).is(204);
    }

    fn only_the_admin_key_shortens_or_narrows_a_hold(d: Deployment) {
        let server = d.serve();
        let (key, file) = (server.key_for(T), server.attach(R, "file", "a", "a"));
        let until =
            |days: i64| (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days)).to_string();
        for (hold, field) in [
            (json!({"scope": "records/jbo"}), "scope"),
            (json!({"scope": "areas"}), "scope"),
            (json!({"scope": "records/job/43"}), "scope"),
            (json!({"until": until(-1)}), "until"),
        ] {
            assert_eq!(place(&key, "case", hold).problem(422, "invalid_value")["field"], field);
        }
        server.get(&format!("{T}/files?hold=case")).says(404, "not_found", "no hold called");
        place(&key, "case", json!({"scope": "records/job/42", "until": until(50)})).is(201);
        place(&key, "case", json!({"scope": "records/job", "until": until(200)})).is(200);
        place(&key, "case", json!({"scope": "records/job", "until": until(100)})).says(
            403,
            "forbidden",
            "admin key",
        );
        place(&key, "case", json!({"scope": "records/job/42"})).says(403, "forbidden", "admin key");
        place(&key, "case", json!({"until": until(300)})).says(422, "invalid_value", "`scope` again");
        place(&server, "case", json!({"scope": "records/job", "until": until(100)})).is(200);
        server.delete(R).is(204);
        for (days, place, holds) in [(0, "deleted", 1), (99, "deleted", 1), (2, "", 0)] {
            d.advance(days * DAY);
            server.cleanup();
            assert_eq!(
                (&*d.place_of(&file), each(&server.all(&format!("{T}/holds?"), 9), "name").len()),
                (place, holds)
            );
        }
    }

    fn a_hold_that_overtakes_an_erasure_stops_it(d: Deployment) {
        let server = d.serve();
        let file = server.attach(R, "file", "a", "a");
        let erase = || server.delete(&format!("{R}/files/{file}?permanent=true"));
        d.overtake("erase.quarantined", erase, || place(&server, "case", json!({})).is(201))
            .0
            .problem(409, "held");
        assert_eq!((server.content(R, &file), d.place_of(&file)), (b"a".to_vec(), "live".to_owned()));

        server.delete(&format!("{T}/holds/case")).is(204);
        server.delete(T).is(202);
        place(&server, "late", json!({})).is(409);
    }

    fn a_restore_reminds_of_later_holds(d: Deployment) {
        let server = d.serve();
        server.attach(R, "file", "a", "a");
        place(&server, "case", json!({})).is(201);
        let (backup, target) = (d.path("backup").to_string_lossy().into_owned(), d.fresh());
        d.run(&["backup", &backup, "--json"]).json(0);
        assert!(target.run(&["restore", &backup]).stdout.contains("Legal holds"));
        let restored = target.serve();
        assert!(text(&restored.status()["alarms"][0]["detail"]).contains("legal hold"));
        assert_eq!(kept_by(&restored, "case"), ["a"]);
        target.run(&["accept-rewind", "--json"]).json(0);
        assert_eq!(restored.status()["needs_review"], false);
    }
);

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_tracked_file_stays_covered_through_a_move_and_a_cascade() {
    let mut app = Application::start();
    let [moved, cascaded, free] = app.pdfs();
    app.writer.run(&format!(
        "INSERT INTO invoices (id, pdf) VALUES (1, '{moved}'), (2, '{cascaded}'), (3, '{free}'), (4, NULL)"
    ));
    for (name, row) in [("one", 1), ("two", 2), ("without-a-file", 5)] {
        place(&app.server, name, json!({"scope": format!("records/invoices/{row}")})).is(201);
    }
    app.writer.run(&format!(
        "UPDATE invoices SET pdf = CASE id WHEN 4 THEN '{moved}'::uuid END WHERE id IN (1, 4)"
    ));
    assert_eq!(app.shown("invoices/4", "pdf"), [&*moved]);
    app.writer.run("DELETE FROM customers");
    wait_years(&app.d, &app.server);
    assert_eq!([&moved, &cascaded, &free].map(|file| app.d.place_of(file)), ["deleted", "deleted", ""]);
    assert_eq!(each(&app.server.all(&format!("{T}/files?hold=one"), 9), "id"), [&*moved]);
    app.server.delete(&format!("{T}/holds/one")).is(204);
    app.server.cleanup();
    assert_eq!([&moved, &cascaded].map(|file| app.d.place_of(file)), ["", "deleted"]);
}
