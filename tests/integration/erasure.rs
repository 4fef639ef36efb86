//! Erasing leaves no name behind, and never costs the application its transaction.

use crate::support::application::{Application, connect_as};
use crate::support::*;

on_both!(
    fn a_remembered_answer_goes_with_its_file_and_a_retry_brings_nothing_back(d: Deployment) {
        let server = d.serve();
        let send = |method, url: &str, body: Value| {
            server.request(method, url).header("Idempotency-Key", "k").json(body).send()
        };
        let attach =
            |record: &str, name: &str| send("POST", &format!("{record}/files?name={name}"), json!("bytes"));
        let other = format!("{T}/records/job/other");
        let kept = attach(&other, "kept").json(201);
        let attached = text(&attach(R, "secret-1").json(201)["items"][0]["id"]);
        let upload =
            send("POST", &format!("{T}/uploads?name=secret-2"), json!("bytes")).json(201)["id"].clone();
        let saved = send("PATCH", R, json!({"files": {"saved": [{"upload": upload}]}})).json(200);
        let data_only = format!("{T}/records/job/data");
        send("PATCH", &data_only, json!({"data": {"secret-3": 1}})).is(200);

        for file in [attached, text(&saved["fields"]["saved"]["files"][0]["id"])] {
            server.delete(&format!("{R}/files/{file}?permanent=true")).is(204);
        }
        server.delete(&format!("{data_only}?permanent=true")).is(204);
        assert!(!d.everything().contains("secret-"), "{}", d.everything());
        attach(R, "secret-1").says(410, "erased", "took effect");
        assert_eq!((server.names(R, "file").len(), attach(&other, "kept").json(201)), (0, kept));
    }

    fn what_was_binned_from_an_erased_folder_does_not_tell_its_name(d: Deployment) {
        let server = d.serve();
        let top = server.folder("", "secret-old");
        let [live, binned, purged] =
            ["secret-live", "binned", "purged"].map(|name| server.folder(&top, name));
        server.bin(&server.document(&top, "before-rename", "a"));
        server.rename(&top, "secret-new").is(200);
        let moved = server.folder(&top, "moved");
        server.bin(&server.document(&moved, "in-moved", "a"));
        server.move_to(&moved, "").is(200);
        let inner = server.folder(&binned, "inner");
        for (folder, name) in [(&live, "in-live"), (&inner, "in-inner"), (&purged, "in-purged")] {
            server.bin(&server.document(folder, name, "a"));
        }
        [&binned, &purged].into_iter().for_each(|folder| server.bin(folder));
        server.delete(&format!("{A}/bin/{purged}")).is(204);
        server.bin(&server.document(&server.folder("", "other"), "elsewhere", "a"));

        server.delete(&format!("{A}/entries/{top}?permanent=true")).is(204);
        assert!(!d.everything().contains("secret-"), "{:?}", server.binned());
        let mut paths = server.binned();
        paths.sort();
        assert_eq!(
            paths,
            ["before-rename", "binned", "in-inner", "in-live", "in-moved", "in-purged", "other/elsewhere"]
        );
    }
);

#[test]
fn an_erased_name_is_in_neither_of_sqlites_files() {
    let d = Deployment::local();
    let server = d.serve();
    let is_on_disk = || {
        let files =
            ["data/attache.db", "data/attache.db-wal"].map(|file| std::fs::read(d.path(file)).unwrap());
        String::from_utf8_lossy(&files.concat()).contains("secret-name")
    };
    for reader_is_in_the_way in [false, true] {
        let document = server.document("", "secret-name", "a");
        assert!(is_on_disk());
        let reader = rusqlite::Connection::open(d.path("data/attache.db")).unwrap();
        reader_is_in_the_way.then(|| reader.execute_batch("BEGIN; SELECT * FROM files").unwrap());
        server.delete(&format!("{A}/entries/{document}?permanent=true")).is(204);
        assert_eq!(is_on_disk(), reader_is_in_the_way);
        reader_is_in_the_way.then(|| reader.execute_batch("COMMIT").unwrap());
        server.cleanup();
        assert!(!is_on_disk());
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_publication_of_all_tables_stops_no_change() {
    let mut app = Application::start();
    app.root().run("CREATE PUBLICATION everything FOR ALL TABLES");
    let [pdf] = app.pdfs();
    app.writer.run(&format!("INSERT INTO invoices VALUES (1, '{pdf}'); DELETE FROM invoices"));
    assert_eq!(app.server.cleanup()["retired"], 1);
    let without_identity = "SELECT relname::text FROM pg_class c WHERE relnamespace = 'attache'::regnamespace AND relkind = 'r'
        AND relpersistence = 'p' AND relreplident <> 'f' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)";
    assert_eq!(app.root().texts(without_identity), [""; 0]);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn erasing_a_tenant_gives_way_to_the_applications_transaction() {
    for (end, status) in [("COMMIT", 409), ("ROLLBACK", 202)] {
        let mut app = Application::start();
        let [a, b] = app.pdfs();
        app.writer.run(&format!("BEGIN; INSERT INTO invoices VALUES (2, '{b}')"));
        let (server, d) = (&app.server, &app.d);
        std::thread::scope(|scope| {
            d.arm("db.gave_way", "pass");
            let erase = scope.spawn(|| server.delete(T));
            d.await_hits("db.gave_way", 1);
            // It holds nothing while it waits.
            server.attach(R, "file", "a", "a");
            app.writer.run(&format!("INSERT INTO invoices VALUES (1, '{a}'); {end}"));
            erase.join().unwrap().is(status);
        });
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn reconciliation_gives_way_too() {
    let mut app = Application::start();
    let [a, b] = app.pdfs();
    app.without_triggers(&format!("INSERT INTO invoices VALUES (1, '{a}'), (2, '{b}')"));
    let mut other = connect_as(&app.d, "writer");
    other.run(&format!("BEGIN; INSERT INTO invoices VALUES (4, '{b}')"));
    std::thread::scope(|scope| {
        app.d.arm("db.gave_way", "pass");
        let reconcile = scope.spawn(|| app.server.post("/v1/admin/reconcile", json!({})));
        app.d.await_hits("db.gave_way", 1);
        other.run(&format!("INSERT INTO invoices VALUES (3, '{a}'); ROLLBACK"));
        assert_eq!(reconcile.join().unwrap().json(200)["restored"], 2);
    });
}
