//! The events of the application's own SQL.

use crate::support::application::{Application, connect_as};
use crate::support::follower::Follower;
use crate::support::*;

/// What `sql` adds to the feed: each event's type, row and position.
fn told(app: &mut Application, sql: &str) -> Vec<String> {
    let cursor = app.server.now();
    app.writer.run(sql);
    let tell = |it: &Value| {
        format!(
            "{} {} {}",
            text(&it["type"]),
            text(&it["holder"]).replace("records/invoices/", ""),
            it["position"]
        )
    };
    app.server.events(&format!("after={cursor}")).iter().map(tell).collect()
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_transaction_tells_what_its_statements_come_to() {
    let mut app = Application::start();
    let [pdf, fleeting] = app.pdfs();
    let [a, b, c] = [(); 3].map(|()| app.prepare_for("acme", "invoices", "scans"));
    let insert = format!(
        "INSERT INTO invoices (id, pdf, scans) VALUES (1, '{pdf}', '{{{a},{b},{c}}}'), (2, NULL, NULL)"
    );
    let scans = |ids: &[&str]| format!("UPDATE invoices SET scans = '{{{}}}' WHERE id = 1;", ids.join(","));
    let mut follower = Follower::default();
    for (sql, events) in [
        (format!("BEGIN; {insert}; ROLLBACK"), ""),
        (format!("BEGIN; SAVEPOINT s; {insert}; ROLLBACK TO s; COMMIT"), ""),
        (
            format!("BEGIN; SET LOCAL attache.subject = 'u7'; {insert}; COMMIT"),
            "file.attached 1 1, file.attached 1 1, file.attached 1 2, file.attached 1 3",
        ),
        ("UPDATE invoices SET note = 'n'".into(), ""),
        (
            format!(
                "UPDATE invoices SET pdf = '{fleeting}' WHERE id = 2; UPDATE invoices SET pdf = NULL WHERE id = 2"
            ),
            "",
        ),
        (scans(&[]) + &scans(&[&a, &b, &c]), ""),
        (scans(&[&a, &c, &b]), "file.updated 1 3, file.updated 1 2"),
        (scans(&[&a, &c, &b, &b]) + &scans(&[&a, &c, "NULL", &b]), "file.updated 1 4"),
        (
            format!("UPDATE invoices SET pdf = CASE id WHEN 2 THEN '{pdf}'::uuid END"),
            "file.detached 1 1, file.attached 2 1",
        ),
        (
            "DELETE FROM customers WHERE id = 1".into(),
            "file.detached 2 1, file.detached 1 1, file.detached 1 2, file.detached 1 4",
        ),
    ] {
        assert_eq!(told(&mut app, &sql).join(", "), events, "{sql}");
        app.server.assert_told(&mut follower, &["records/invoices/1", "records/invoices/2"]);
    }
    let events = app.server.events(&format!("file={pdf}"));
    assert_eq!(
        [&events[0]["actor"], &events[0]["file"]["name"], &events[0]["file"]["field"]],
        ["u7", "a.txt", "pdf"]
    );
    assert_eq!(events[1]["actor"], format!("{}_writer", app.d.name));
    app.server.delete(&format!("{T}/files/{pdf}")).is(204);
    assert_eq!(
        app.server.story(&format!("file={pdf}")).join(" "),
        "file.attached file.detached file.attached file.detached file.erased"
    );
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn an_open_transaction_delays_no_other_event_and_loses_none_of_its_own() {
    let mut app = Application::start();
    let [slow, quick] = app.pdfs();
    let mut open = connect_as(&app.d, "writer");
    open.run(&format!("BEGIN; INSERT INTO invoices (id, pdf) VALUES (1, '{slow}')"));
    assert_eq!(
        told(&mut app, &format!("INSERT INTO invoices (id, pdf) VALUES (2, '{quick}')")),
        ["file.attached 2 1"]
    );
    app.d.advance(HOUR);
    app.server.document("", "meanwhile", "a");
    app.server.cleanup();
    assert_eq!(app.server.events("").len(), 2);

    let waiting =
        app.server.begin("GET", &format!("{T}/events?wait=30&after={}", app.server.now()), "Accept: */*");
    open.run("COMMIT");
    assert!(read_to_end(waiting).contains(&slow));
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn what_the_triggers_missed_is_told_once_it_is_mended() {
    let mut app = Application::start();
    let [gone, unseen] = app.pdfs();
    app.writer.run(&format!("INSERT INTO invoices (id, pdf) VALUES (1, '{gone}')"));
    app.without_triggers(&format!("UPDATE invoices SET pdf = '{unseen}'"));
    app.server.post("/v1/admin/reconcile", json!({})).is(200);
    assert_eq!(app.shown("invoices/1", "pdf"), [unseen]);
    app.server.assert_told(&mut Follower::default(), &["records/invoices/1"]);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_subject_of_any_length_stops_no_feed() {
    let mut app = Application::start();
    let ([pdf], mut random) = (app.pdfs(), fastrand::Rng::with_seed(1));
    let subject: String = std::iter::repeat_with(|| random.alphanumeric()).take(9000).collect();
    app.writer.run(&format!("BEGIN; SET LOCAL attache.subject = '{subject}'; INSERT INTO invoices (id, pdf) VALUES (1, '{pdf}'); COMMIT"));
    assert_eq!(app.server.events("type=file.attached")[0]["actor"], subject[..255]);
}
