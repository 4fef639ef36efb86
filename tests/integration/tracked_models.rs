//! Tracked columns under an ORM: its migrations, its rules and its stale objects.

use crate::support::application::*;
use crate::support::*;

fn scans<const N: usize>(app: &Application) -> [String; N] {
    std::array::from_fn(|_| app.prepare_for("acme", "invoices", "scans"))
}

fn triggers(app: &mut Application) -> usize {
    app.owner.texts("SELECT tgname::text FROM pg_trigger WHERE tgname LIKE 'attache%'").len()
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn rules_set_in_sql_apply_to_uploads_and_to_the_length_of_an_array() {
    let mut app = Application::start();
    let [a, b, c, d, e] = scans(&app);
    app.writer.run(&format!("INSERT INTO invoices (id, scans) VALUES (1, '{{{a},{b},{c}}}')"));
    let set = |rules: &str| format!("SELECT attache.set_rules('invoices', {rules})");
    app.writer.refused(&set("'pdf'"), "42T01", "only the owner");
    app.owner.refused(&set("'note'"), "42T01", "does not name one tracked column");
    app.owner.refused(&set("'pdf', accept => '{pdf}'"), "42T01", "\"pdf\" is no media type");
    app.owner.refused(&set("'pdf', max_bytes => 0"), "42T01", "at least 1");

    app.owner.run(&set("'pdf', accept => '{\" .PDF, image/*\"}', max_bytes => 9000"));
    let prepare = |content: &[u8]| {
        app.server.send_bytes(&format!("{T}/prepared?type=invoices&field=pdf&name=a.pdf"), content)
    };
    prepare(b"text").problem(422, "media_type_refused");
    prepare(fixtures::PDF).is(201);
    app.prepare_for("acme", "invoices", "scans");
    app.owner.run(&set("'scans', max_files => 2"));
    let fields = app.server.get("/v1/record-types/invoices").json(200)["fields"].clone();
    assert_eq!(
        (&fields["pdf"]["accept"], &fields["scans"]["max_files"]),
        (&json!(["application/pdf", "image/*"]), &json!(2))
    );

    app.writer.refused(
        &format!("UPDATE invoices SET scans = '{d}'::uuid || scans"),
        "23T05",
        "at most 2 files",
    );
    app.writer.run(&format!("UPDATE invoices SET scans = '{{{c},{b},{d}}}'; UPDATE invoices SET id = 2"));
    app.writer.run(&format!(
        "UPDATE invoices SET scans = '{{{d}}}'; UPDATE invoices SET scans = scans || '{e}'::uuid"
    ));
    assert_eq!(app.shown("invoices/2", "scans"), [d, e]);
    app.server.declare("invoices", json!({"scans": {"max_files": 1}}));
    let [f, g] = scans(&app);
    app.writer.refused(
        &format!("INSERT INTO invoices (id, scans) VALUES (3, '{{{f},{g}}}')"),
        "23T05",
        "row 3",
    );
    app.writer.run(&format!("INSERT INTO invoices (id, scans) VALUES (3, '{{{f},NULL}}'), (4, '{{{g}}}')"));
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_merged_write_keeps_what_others_did_since_the_row_was_read() {
    let mut app = Application::start();
    let [kept, mine_removed, theirs_removed, theirs, mine] = scans(&app);
    let seen = format!("{kept},{mine_removed},{theirs_removed}");
    let merge = |seen: &str, wanted: &str| {
        format!("UPDATE invoices SET scans = attache.merge_files(scans, '{{{seen}}}', '{{{wanted}}}')")
    };
    app.writer.run(&format!("INSERT INTO invoices (id) VALUES (1); {}", merge("", &seen)));
    app.writer.run(&merge(&seen, &format!("{kept},{mine_removed},{theirs}")));
    let wanted = format!("{mine},{kept},{theirs_removed}");
    app.writer.run(&format!("BEGIN; {}; ROLLBACK", merge(&seen, &wanted)));
    app.writer.run(&merge(&format!("{seen},{mine}"), &wanted));
    assert_eq!(app.shown("invoices/1", "scans"), [mine, kept, theirs]);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn preparing_for_a_column_that_is_not_tracked_warns() {
    let app = Application::start();
    for (column, warns) in
        [("invoices&field=pdf", false), ("invoice&field=pdf", true), ("invoices&field=pfd", true)]
    {
        let answer = app.server.send_bytes(&format!("{T}/prepared?name=a&type={column}"), "a");
        assert_eq!(
            (answer.status, answer.header("attache-warning").contains("No tracked column")),
            (201, warns)
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_column_dropped_with_cascade_is_named_in_the_alarm_and_leaves_no_trigger() {
    let mut app = Application::start();
    let [pdf] = app.pdfs();
    app.writer.run(&format!("INSERT INTO invoices VALUES (1, '{pdf}')"));
    app.owner.refused("ALTER TABLE invoices DROP pdf", "2BP01", "depend");
    app.owner.run("ALTER TABLE invoices DROP pdf CASCADE; UPDATE invoices SET note = 'still works'");
    app.server.cleanup();
    assert_eq!(triggers(&mut app), 9, "Attaché's role may not drop them");
    app.root().run(&format!("GRANT {0}_owner TO {0}_attache", app.d.name));
    app.server.cleanup();
    let alarms = app.server.status()["alarms"].clone();
    assert_eq!(each(&alarms, "source"), ["column invoices.pdf"]);
    assert!(text(&alarms[0]["detail"]).contains("its column was dropped"), "{alarms}");
    assert_eq!((triggers(&mut app), app.d.state_of(&pdf)), (5, "attached".into()));

    app.owner.run("SELECT attache.untrack('invoices', 'pdf', delete_files => true)");
    assert_eq!(app.d.state_of(&pdf), "detached");
    app.server.cleanup();
    assert_eq!(app.server.status()["needs_review"], false);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_table_that_is_made_again_shows_none_of_the_old_files() {
    let mut app = Application::start();
    let up = "CREATE TABLE notes (id int PRIMARY KEY, pdf uuid);
              SELECT attache.track('notes', 'pdf', tenant => 'acme'), attache.set_rules('notes', 'pdf', max_bytes => 9)";
    app.owner.run(up);
    app.writer.refused("SELECT attache.untrack('notes', 'pdf', true)", "42T01", "only the owner");
    for down in
        ["SELECT attache.untrack('notes', 'pdf', delete_files => true); DROP TABLE notes", "DROP TABLE notes"]
    {
        let old = app.prepare_for("acme", "notes", "pdf");
        app.owner.run(&format!("INSERT INTO notes VALUES (1, '{old}')"));
        app.owner.run(down);
        app.owner.run(&format!("{up}; INSERT INTO notes VALUES (1)"));
        assert_eq!(
            (app.shown("notes/1", "pdf").len(), app.d.state_of(&old)),
            (0, "detached".into()),
            "{down}"
        );
        app.owner.run("DELETE FROM notes");
    }

    // While the rows may yet come back, nothing is deleted.
    let [first, second] = [0; 2].map(|_| app.prepare_for("acme", "notes", "pdf"));
    app.owner.run(&format!("INSERT INTO notes VALUES (1, '{first}'), (2, '{second}')"));
    let half = up.replace("uuid);", &format!("uuid); INSERT INTO notes VALUES (1, '{first}');"));
    for (down, up) in [
        ("ALTER TABLE notes RENAME TO old; ALTER INDEX notes_pkey RENAME TO old_pkey", up),
        ("SELECT attache.untrack('notes', 'pdf'); DROP TABLE notes", up),
        ("DROP TABLE notes", &half),
    ] {
        app.owner.refused(&format!("{down}; {up}"), "42T01", "are not in this column");
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn names_survive_renames_and_retyping_and_are_never_taken_over() {
    let mut app = Application::start();
    let [pdf] = app.pdfs();
    let track = |table: &str, column: &str| {
        format!("SELECT attache.track('{table}', '{column}', tenant_column => 'org')")
    };
    app.writer.refused("SELECT attache.pause('invoices')", "42T01", "only the owner");
    app.owner.run(&format!(
        "INSERT INTO invoices VALUES (1, '{pdf}'); ALTER TABLE invoices RENAME pdf TO draft; ALTER TABLE invoices ADD pdf uuid; {};
         ALTER TABLE invoices RENAME TO bills; SELECT attache.pause('bills'); ALTER TABLE bills ALTER id TYPE int; {}; {}; {};
         CREATE TABLE invoices (id int PRIMARY KEY, org text, pdf uuid); {}",
        track("invoices", "pdf"), track("bills", "draft"), track("bills", "scans"), track("bills", "pdf"), track("invoices", "pdf"),
    ));
    let mut names = |table: &str| {
        app.writer.texts(&format!(
            "SELECT concat(column_name, ' ', record_type, '.', field) FROM attache.names('{table}')"
        ))
    };
    assert_eq!(names("bills"), ["draft invoices.pdf", "scans invoices.scans", "pdf invoices.pdf_2"]);
    assert_eq!(names("invoices"), ["pdf invoices_2.pdf"]);
    app.owner.run("SELECT attache.untrack('bills', 'pdf', true)");
    app.server.cleanup();
    assert_eq!(
        (app.shown("invoices/1", "pdf"), app.server.status()["needs_review"].clone()),
        (vec![pdf], json!(false))
    );
}
