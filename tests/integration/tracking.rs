//! Tracked columns through plain SQL, as a role with no rights on Attaché's tables.

use crate::support::application::*;
use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_commit_attaches_and_a_rollback_does_not() {
    let mut app = Application::start();
    let [first, rolled_back, second] = app.pdfs();
    app.writer.refused("SELECT * FROM attache.files", "42501", "permission denied");
    app.writer.run(&format!(
        "BEGIN; SET LOCAL attache.subject = 'u7'; INSERT INTO invoices VALUES (7, '{first}'); COMMIT"
    ));
    app.writer.run(&format!("BEGIN; UPDATE invoices SET pdf = '{rolled_back}'; ROLLBACK"));
    app.writer.run(&format!(
        "BEGIN; SAVEPOINT s; UPDATE invoices SET pdf = '{rolled_back}'; ROLLBACK TO s; COMMIT"
    ));
    app.writer.run("UPDATE invoices SET pdf = pdf, note = 'the same value'");
    assert_eq!(app.states(&[&first, &rolled_back]), "attached ready");
    assert_eq!(app.shown("invoices/7", "pdf"), [first.as_str()]);
    assert_eq!(
        each(&app.server.get(&format!("{T}/records/invoices?has=pdf")).json(200)["items"], "id"),
        ["7"]
    );

    app.writer.run(&format!(
        "INSERT INTO invoices VALUES (7, '{second}') ON CONFLICT (id) DO UPDATE SET pdf = excluded.pdf"
    ));
    assert_eq!(app.states(&[&first, &second]), "detached attached");
    let history = app.server.get(&format!("{T}/files/{first}")).json(200)["history"].clone();
    assert_eq!(
        (each(&history, "state").join(" "), text(&history[2]["actor"])),
        ("preparing ready attached detached".into(), "u7".into())
    );

    let row = format!("{T}/records/invoices/7");
    app.server.try_attach(&row, "pdf", "a", "a").problem(409, "tracked_record");
    app.server.patch(&row, json!({"files": {"pdf": null}})).problem(409, "tracked_record");
    app.server.delete(&format!("{row}/files/{second}?permanent=true")).problem(409, "tracked_record");
    app.server.delete(T).says(409, "file_held", "invoices.pdf");
    assert_eq!(app.d.state_of(&rolled_back), "ready", "the refused erasure changed nothing");
    app.root().run(&format!("GRANT SELECT ON attache.attachments TO {}_writer", app.d.name));
    assert_eq!(
        app.writer.texts("SELECT a.name FROM invoices i JOIN attache.attachments a ON a.id = i.pdf"),
        ["a.txt"]
    );
    app.writer.run("DELETE FROM invoices");
    app.server.delete(T).is(202);
    assert_eq!(app.server.cleanup()["tenants_erased"], 1);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn every_way_to_lose_a_row_detaches_exactly_its_files() {
    let mut app = Application::start();
    let [a, b, c, d, e, f] = app.pdfs();
    let [front, back] = [0, 1].map(|_| app.prepare_for("acme", "invoices", "scans"));
    app.writer.run(&format!(
        "INSERT INTO invoices (id, pdf, customer, scans) VALUES (1, '{a}', 2, '{{{back},NULL,{front}}}'), (2, '{b}', 1, NULL),
         (3, '{c}', 1, '{{}}'), (4, '{d}', 1, NULL)"
    ));
    app.root().run(&format!("COPY invoices (id, pdf) FROM PROGRAM 'echo 5,{e}' CSV"));
    assert_eq!(app.shown("invoices/1", "scans"), [back.as_str(), &front]);
    let all = [&a, &back, &b, &c, &d, &e, &f];
    let steps = [
        (
            "DELETE FROM customers WHERE id = 2".to_owned(),
            "detached detached attached attached attached attached ready",
        ),
        (
            "DELETE FROM invoices WHERE id < 4".to_owned(),
            "detached detached detached detached attached attached ready",
        ),
        (
            format!(
                "MERGE INTO invoices USING (VALUES (4), (6)) v (n) ON id = n WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (n, '{f}')"
            ),
            "detached detached detached detached detached attached attached",
        ),
        ("TRUNCATE invoices".to_owned(), "detached detached detached detached detached detached detached"),
    ];
    let neighbour = app.server.attach(R, "pdf", "a", "a");
    for (statement, expected) in steps {
        app.writer.run(&statement);
        assert_eq!(app.states(&all), expected, "{statement}");
    }
    assert_eq!(
        (app.server.cleanup()["retired"].clone(), app.d.state_of(&neighbour)),
        (json!(8), "attached".into())
    );
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn an_id_that_is_not_this_rows_to_take_is_refused() {
    let mut app = Application::start();
    let [retired, replaced, used, good] = app.pdfs();
    for statement in [
        format!("INSERT INTO invoices VALUES (1, '{retired}')"),
        format!("UPDATE invoices SET pdf = '{replaced}'"),
    ] {
        app.writer.run(&statement);
    }
    app.server.cleanup();
    app.writer.run(&format!("UPDATE invoices SET pdf = '{used}'"));
    let refusals = [
        (uuid::Uuid::new_v4().to_string(), "23T01", "no file"),
        (retired, "23T01", "is retired"),
        (replaced, "23T01", "is detached"),
        (app.prepare_for("other", "invoices", "pdf"), "23T02", "tenant"),
        (app.prepare_for("acme", "invoices", "scans"), "23T03", "invoices.pdf"),
        (app.prepare_for("acme", "invoices2", "pdf"), "23T03", "invoices.pdf"),
        (app.server.stage("a", "a"), "23T03", "not prepared"),
        (app.server.attach(R, "pdf", "a", "a"), "23T03", "not prepared"),
        (used.clone(), "23T04", "more than one place"),
    ];
    for (file, state, words) in refusals {
        app.writer.refused(&format!("INSERT INTO invoices VALUES (2, '{file}')"), state, words);
    }
    app.writer.refused(&format!("INSERT INTO invoices VALUES (2, '{good}'), (3, '{good}')"), "23T04", "");
    app.writer.refused("UPDATE invoices SET org = 'other'", "23T02", "tenant");
    app.writer.run(&format!(
        "INSERT INTO invoices VALUES (2, '{good}'), (3, NULL); UPDATE invoices SET org = 'other' WHERE id = 3"
    ));
    assert_eq!([app.shown("invoices/1", "pdf"), app.shown("invoices/2", "pdf")], [[used], [good]]);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn ids_move_between_rows_in_any_order() {
    let mut app = Application::start();
    let [a, b, fleeting] = app.pdfs();
    app.writer.run(&format!("INSERT INTO invoices VALUES (1, '{a}'), (2, '{b}')"));
    let set = |row, file: &str| {
        format!(
            "UPDATE invoices SET pdf = {} WHERE id = {row}",
            if file.is_empty() { "NULL".into() } else { format!("'{file}'") }
        )
    };
    let moves = [
        (vec![set(1, &b), set(2, &a)], [2, 1]),
        (
            vec![
                set(2, ""),
                "SAVEPOINT s".into(),
                format!("INSERT INTO invoices VALUES (3, '{a}')"),
                "RELEASE s".into(),
            ],
            [3, 1],
        ),
        (vec![set(2, &a), "DELETE FROM invoices WHERE id = 3".into()], [2, 1]),
        (vec!["UPDATE invoices SET id = id + 10".into()], [12, 11]),
        (
            vec![
                format!("INSERT INTO invoices VALUES (4, '{a}'), (5, '{fleeting}')"),
                "DELETE FROM invoices WHERE id < 10".into(),
            ],
            [12, 11],
        ),
    ];
    for (statements, rows) in moves {
        app.writer.run(&format!("BEGIN; {}; COMMIT", statements.join("; ")));
        assert_eq!(
            rows.map(|row| app.shown(&format!("invoices/{row}"), "pdf")),
            [[a.as_str()], [&b]],
            "{statements:?}"
        );
    }
    assert_eq!(
        each(&app.server.get(&format!("{T}/files/{a}")).json(200)["history"], "state"),
        ["preparing", "ready", "attached"]
    );
    assert_eq!(app.d.state_of(&fleeting), "detached");
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn transactions_wait_for_each_other_only_over_one_file() {
    let mut app = Application::start();
    app.server.set("quota.bytes", 1000);
    let [contested, old, mine, yours, swept] = app.pdfs();
    let mut rival = connect_as(&app.d, "writer");
    app.writer.run(&format!("INSERT INTO invoices VALUES (1, '{old}')"));
    app.writer.run(&format!(
        "BEGIN; UPDATE invoices SET pdf = '{mine}'; INSERT INTO invoices VALUES (2, '{contested}')"
    ));
    // Any wait would be an error here.
    rival.run(&format!("BEGIN; SET LOCAL lock_timeout = 1; INSERT INTO invoices VALUES (3, '{yours}'); DELETE FROM invoices WHERE id = 3; COMMIT"));
    app.server.attach(R, "file", "a", "a");

    let (mut root, claim) = (app.root(), format!("INSERT INTO invoices VALUES (4, '{contested}')"));
    let loser = std::thread::spawn(move || rival.attempt(&claim));
    eventually("the rival waits", || {
        !root.texts("SELECT query FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()").is_empty()
    });
    // The prepared files expire while the transaction is open, and the sweep passes over those that it holds.
    app.d.advance(2 * DAY);
    app.server.cleanup();
    app.writer.run("COMMIT");
    assert!(loser.join().unwrap().unwrap_err().starts_with("23T04"));
    assert_eq!(app.states(&[&contested, &mine, &swept]), "attached attached abandoned");
    app.writer.refused(&format!("INSERT INTO invoices VALUES (5, '{swept}')"), "23T01", "abandoned");
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn track_adopts_what_is_there_and_refuses_what_is_unsafe() {
    let mut app = Application::start();
    let tables = [
        ("(a int, b int, f uuid, PRIMARY KEY (a, b))", "composite"),
        ("(id int, f uuid)", "primary key"),
        ("(id date PRIMARY KEY, f uuid)", "text, an integer or a uuid"),
        ("(id int PRIMARY KEY, f text)", "uuid or uuid[]"),
        ("(id int PRIMARY KEY)", "no column"),
        ("(id int PRIMARY KEY, f uuid); CREATE TABLE child () INHERITS (t)", "inheritance"),
        ("(id int PRIMARY KEY, f uuid); ALTER TABLE t ENABLE ROW LEVEL SECURITY", "BYPASSRLS"),
    ];
    for (table, words) in tables {
        app.owner.refused(
            &format!("CREATE TABLE t {table}; SELECT attache.track('t', 'f', tenant => 'acme')"),
            "42T01",
            words,
        );
    }
    app.writer.refused("SELECT attache.track('invoices', 'pdf', tenant => 'acme')", "42T01", "owner");
    app.writer.refused("SELECT attache.untrack('invoices', 'pdf')", "42T01", "owner");

    // A table of tenants, with an integer for a name and awkward identifiers.
    let logo = app.prepare_for("17", "org", "Lo go");
    let track = r#"SELECT attache.track('"Or''gs"', 'Lo go', tenant_column => 'id', record_type => 'org')"#;
    app.owner.run(&format!(r#"CREATE TABLE "Or'gs" (id int PRIMARY KEY, "Lo go" uuid); INSERT INTO "Or'gs" VALUES (17, '{logo}'), (18, gen_random_uuid())"#));
    app.owner.refused(track, "23T01", "no file");
    app.owner.refused(&track.replace("'org'", "'invoices'"), "42T01", "another table");
    app.owner.run(r#"DELETE FROM "Or'gs" WHERE id = 18"#);
    let served =
        |app: &Application| app.server.get("/v1/tenants/17/records/org/17/fields/Lo%20go/content").status;
    for statement in [
        track,
        track,
        r#"SELECT attache.untrack('"Or''gs"', 'Lo go')"#,
        track,
        r#"ALTER TABLE "Or'gs" RENAME "Lo go" TO logo"#,
    ] {
        app.owner.run(statement);
        app.server.cleanup();
        assert_eq!(
            (served(&app), app.server.status()["needs_review"].clone()),
            (200, json!(false)),
            "{statement}"
        );
    }
    app.writer.run(r#"UPDATE "Or'gs" SET logo = NULL"#);
    assert_eq!((served(&app), app.d.state_of(&logo)), (404, "detached".into()));
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_file_is_prepared_from_an_upload_under_the_types_rules() {
    let app = Application::start();
    app.server.declare("invoices", json!({"pdf": {"accept": [".pdf"]}}));
    let prepare = |upload: &str| {
        app.server.request("POST", &format!("{T}/prepared?type=invoices&field=pdf&upload={upload}"))
    };
    prepare(&app.server.stage("a.pdf", "text")).send().problem(422, "media_type_refused");
    let upload = app.server.stage("a.pdf", fixtures::PDF);
    prepare(&upload).bytes("and a body").send().says(400, "malformed", "not both");
    let [first, again] = [0, 1].map(|_| prepare(&upload).header("Idempotency-Key", "k").send().json(201));
    assert_eq!((&first, app.d.state_of(&text(&first["id"]))), (&again, "ready".into()));
    prepare(&upload).send().is(404);
}

#[test]
#[ignore = "needs PostgreSQL, S3 and Python: run scripts/test"]
fn the_example_application_runs() {
    let d = Deployment::scaled();
    let server = d.serve();
    let mut python = std::process::Command::new("python");
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/invoices/app.py"));
    python.envs([
        ("ATTACHE_URL", &*server.url),
        ("ATTACHE_KEY", ADMIN_KEY),
        ("DATABASE_URL", d.postgres.as_ref().unwrap()),
        ("no_proxy", "*"),
    ]);
    let run = Finished::of(&mut python);
    let expected = "committed: March, April\nrolled back: March, April\nswapped: April, March\n\
        two writers: back.txt, front.txt\ncascaded: nothing, nothing\n";
    assert_eq!(run.stdout, expected, "{}", run.stderr);
}
