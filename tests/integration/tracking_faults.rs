//! Tracked columns when the triggers did not see a change, or Attaché cannot see the rows.

use crate::support::application::*;
use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn the_consumer_finds_a_reference_that_no_trigger_saw() {
    let mut app = Application::start();
    let [detached, never_attached, foreign] = app.pdfs();
    app.writer.run(&format!(
        "INSERT INTO invoices VALUES (1, '{detached}'), (2, '{foreign}'); DELETE FROM invoices"
    ));
    app.without_triggers(&format!(
        "INSERT INTO invoices (id, pdf, org) VALUES (3, '{detached}', 'acme'), (4, '{never_attached}', 'acme'), (5, '{foreign}', 'other')"
    ));
    app.server.delete(&format!("{T}/files/{detached}")).problem(409, "file_held");
    for (span, repaired) in [(0, 1), (2 * DAY, 0), (2 * HOUR, 1)] {
        app.d.advance(span + 1);
        assert_eq!(app.server.cleanup()["repaired"], repaired);
    }
    assert_eq!(
        [app.shown("invoices/3", "pdf"), app.shown("invoices/4", "pdf")],
        [[detached], [never_attached]]
    );
    assert_eq!(app.d.state_of(&foreign), "retired", "another tenant's row is no reference");

    let [seen] = app.pdfs();
    app.root()
        .run(&format!("SET session_replication_role = replica; INSERT INTO invoices VALUES (6, '{seen}')"));
    assert_eq!(app.d.state_of(&seen), "attached");
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_column_that_cannot_be_checked_loses_no_file_and_raises_the_alarm() {
    let app = Application::start();
    let role = format!("{}_attache", app.d.name);
    let track = "SELECT attache.track('invoices', 'pdf', tenant_column => 'org'), attache.track('invoices', 'scans', tenant_column => 'org')";
    let faults = [
        (
            "ALTER TABLE invoices ENABLE ROW LEVEL SECURITY".into(),
            "row-level security",
            format!("ALTER ROLE {role} BYPASSRLS"),
        ),
        (format!("REVOKE SELECT ON invoices FROM {role}"), "permission denied", track.into()),
        ("ALTER TABLE invoices DISABLE TRIGGER attache_1_delete".into(), "triggers", track.into()),
        (
            "ALTER TABLE invoices RENAME TO bills".to_owned(),
            "renamed",
            "ALTER TABLE bills RENAME TO invoices".to_owned(),
        ),
        (
            "ALTER TABLE invoices RENAME TO old; CREATE TABLE invoices (LIKE old INCLUDING ALL)".into(),
            "replaced",
            format!("INSERT INTO invoices TABLE old; DROP TABLE old; {track}"),
        ),
        (
            "CREATE TABLE backup AS TABLE invoices; DROP TABLE invoices".into(),
            "dropped",
            format!(
                "ALTER TABLE backup RENAME TO invoices; ALTER TABLE invoices ADD PRIMARY KEY (id); {track}"
            ),
        ),
    ];
    for (row, (fault, words, mend)) in faults.into_iter().enumerate() {
        let [held, hidden, released] = app.pdfs();
        app.root().run(&format!(
            "INSERT INTO invoices VALUES ({row}, '{held}'), (-1, '{hidden}'), (-2, '{released}'); DELETE FROM invoices WHERE id < 0;
             SET session_replication_role = replica; ALTER TABLE invoices DISABLE TRIGGER attache_1_insert;
             INSERT INTO invoices VALUES ({row} + 100, '{hidden}'); ALTER TABLE invoices ENABLE ALWAYS TRIGGER attache_1_insert"
        ));
        app.root().run(&fault);
        let unrelated = app.server.attach(R, "file", "a", "a");
        app.server.delete(R).is(204);
        app.d.advance(1);
        assert_eq!(app.server.cleanup()["deferred"], 2, "{fault}");
        assert_eq!(app.d.run(&["reconcile", "--json"]).code, 0, "{fault}");
        let alarm = app.d.run(&["status", "--json"]).json(3)["alarms"][0].clone();
        assert!(
            alarm["source"] == "column invoices.pdf" && text(&alarm["detail"]).contains(words),
            "{fault}: {alarm}"
        );
        assert_eq!(
            [&held, &hidden, &released, &unrelated].map(|file| app.d.place_of(file)),
            ["live", "live", "live", "deleted"]
        );

        app.root().run(&mend);
        app.d.advance(11 * MINUTE);
        app.server.cleanup();
        assert_eq!(app.states(&[&held, &hidden, &released]), "attached attached retired", "{mend}");
        assert_eq!(app.server.status()["needs_review"], false, "{mend}");
    }
    app.root().run("DROP TABLE invoices; SELECT attache.untrack('invoices', 'pdf'), attache.untrack('invoices', 'scans')");
    app.server.cleanup();
    assert_eq!(
        (app.shown("invoices/0", "pdf").len(), app.server.status()["needs_review"].clone()),
        (1, json!(false))
    );
    app.server.delete(&format!("{T}/records/invoices/0")).is(204);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn reconciliation_mends_what_partitions_hide_from_the_triggers() {
    let mut app = Application::start();
    app.owner.run(
        "CREATE TABLE events (id int PRIMARY KEY, pdf uuid) PARTITION BY RANGE (id);
         CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10);
         CREATE TABLE late PARTITION OF events FOR VALUES FROM (10) TO (20);
         SELECT attache.track('events', 'pdf', tenant => 'acme')",
    );
    let [moved, dropped, arrived, retired] = [0; 4].map(|_| app.prepare_for("acme", "events", "pdf"));
    app.writer.run(&format!("INSERT INTO early VALUES (1, '{moved}'), (2, '{dropped}'), (3, '{retired}')"));
    app.writer.run("UPDATE events SET id = 11 WHERE id = 1; DELETE FROM early WHERE id = 3");
    app.d.advance(1);
    app.server.cleanup();
    app.owner.run(&format!(
        "DROP TABLE early; CREATE TABLE extra (LIKE events INCLUDING ALL);
         INSERT INTO extra VALUES (20, '{arrived}'), (21, '{retired}'), (22, gen_random_uuid());
         ALTER TABLE events ATTACH PARTITION extra FOR VALUES FROM (20) TO (30)"
    ));
    let all = [&moved, &dropped, &arrived, &retired];
    let rehearsal = app.d.run(&["reconcile", "--dry-run", "--json"]).json(3);
    assert_eq!(app.states(&all), "attached attached ready retired");
    let run = app.d.run(&["reconcile", "--list", "--json"]);
    assert_eq!(
        ([&rehearsal["restored"], &rehearsal["missing"]], run.json(3)),
        ([&json!(3), &json!(1)], rehearsal.clone())
    );
    assert!(run.stdout.contains("column events.pdf, row 22"), "{}", run.stdout);
    app.server.cleanup();
    assert_eq!(app.states(&all), "attached retired attached attached");
    assert_eq!(
        [11, 20, 21].map(|row| app.shown(&format!("events/{row}"), "pdf").concat()),
        [moved, arrived, retired]
    );

    app.writer.run("DELETE FROM events WHERE id = 22");
    app.d.advance(2 * HOUR);
    assert_eq!(app.d.run(&["reconcile", "--json"]).code, 0);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn tracking_survives_migrations_and_a_dump() {
    let mut app = Application::start();
    let ([pdf, later], scan) = (app.pdfs(), app.prepare_for("acme", "invoices", "scans"));
    let track = "SELECT attache.track('m', 'pdf', tenant_column => 'org', record_type => 'invoices')";
    app.owner.run(&format!(
        "INSERT INTO invoices VALUES (1, '{pdf}', '{{{scan}}}'); ALTER TABLE invoices RENAME TO m;
         SELECT attache.untrack('m', 'scans'); ALTER TABLE m DROP scans; {track}"
    ));
    app.server.delete(&format!("{T}/records/invoices/1/files/{pdf}")).problem(409, "tracked_record");
    app.server.delete(&format!("{T}/records/invoices/1/files/{scan}")).is(204);
    app.owner.run(&format!("SELECT attache.untrack('m', 'pdf'); ALTER TABLE m ALTER id TYPE int; {track}"));
    app.writer.refused("CREATE TEMP TABLE x (id int PRIMARY KEY, f uuid); SELECT attache.register_column('x', 'f', 'job', 'a')", "42T01", "logged");

    let (url, dump) = (app.d.postgres.clone().unwrap(), app.d.path("dump").to_string_lossy().into_owned());
    let script =
        format!("pg_dump -Fc -f {dump} {url} && pg_restore --clean --single-transaction -d {url} {dump}");
    let restored = Finished::of(std::process::Command::new("sh").args(["-c", &script]));
    assert_eq!(restored.code, 0, "{}", restored.stderr);
    app.writer.run(&format!("UPDATE m SET pdf = '{later}'"));
    app.d.advance(1);
    assert_eq!((app.d.run(&["reconcile"]).code, app.d.run(&["cleanup"]).code), (0, 0));
    assert_eq!(app.states(&[&pdf, &later, &scan]), "retired attached retired");

    let back = app
        .server
        .request("POST", &format!("{T}/prepared?type=invoices&field=pdf&copy={pdf}"))
        .send()
        .json(201);
    app.writer.run(&format!("UPDATE m SET pdf = '{}'", text(&back["id"])));
    assert_eq!(app.shown("invoices/1", "pdf"), [text(&back["id"])]);
}
