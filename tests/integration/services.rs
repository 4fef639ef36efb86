//! Connecting to PostgreSQL and S3, in each pairing, and what is said when that fails.

use crate::support::fixtures::*;
use crate::support::proxy::{Cut, Proxy};
use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn the_mixed_pairings_work() {
    for d in [
        Deployment::local().with_postgres(&service("ATTACHE_TEST_POSTGRES")),
        Deployment::local().with_s3(&service("ATTACHE_TEST_S3")),
    ] {
        let server = d.serve();
        let [deleted, erased] = ["a", "b"].map(|name| server.attach(R, "file", name, name));
        server.delete(&format!("{R}/files/{erased}?permanent=true")).is(204);
        server.patch(R, json!({"files": {"file": [{"upload": server.stage("c.pdf", PDF)}]}})).is(200);
        server.stop();
        let server = d.serve();
        server.cleanup();
        assert_eq!(server.get(&format!("{R}/fields/file/content")).body, PDF);
        assert_eq!([d.place_of(&deleted), d.place_of(&erased)], ["deleted", ""]);
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn start_up_names_what_is_wrong_with_the_bucket() {
    let d = Deployment::scaled();
    let answering = |body: &'static str| {
        origin::start("127.0.0.1", move |_, socket| origin::reply(socket, "301 Moved", body.as_bytes()))
    };
    let faults = [
        ("AWS_SECRET_ACCESS_KEY", "wrong".to_owned(), "credentials"),
        ("AWS_ACCESS_KEY_ID", "nobody".to_owned(), "credentials"),
        ("ATTACHE_STORE", "s3://no-such-bucket".to_owned(), "no bucket `no-such-bucket`"),
        ("AWS_ENDPOINT_URL", origin::start("127.0.0.1", |_, _| {}), "cannot be reached"),
        ("AWS_ENDPOINT_URL", answering("<html>hello</html>"), "does not answer as S3"),
        ("AWS_ENDPOINT_URL", answering("<Error><Code>PermanentRedirect</Code></Error>"), "AWS_REGION"),
    ];
    for (variable, value, words) in faults {
        Finished::of(d.command(&["serve"]).env(variable, value)).refused(1, words);
    }
    // If the guard failed, the question would go to this test's own server.
    let metadata = origin::start("127.0.0.1", |_, _| {});
    let mut keyless = d.command(&["serve"]);
    keyless
        .env_remove("AWS_ACCESS_KEY_ID")
        .env_remove("AWS_SECRET_ACCESS_KEY")
        .env("AWS_METADATA_ENDPOINT", metadata);
    Finished::of(&mut keyless).refused(1, "--s3-instance-credentials");

    d.serve().stop();
    d.run(&["serve", "--store", &format!("s3://attache/{}-typo", d.name)]).refused(1, "has no id");
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn sslmode_means_what_it_means_to_psql() {
    let d = Deployment::scaled();
    let (url, certificate) =
        (d.postgres.clone().unwrap(), service("ATTACHE_TEST_POSTGRES_DATA") + "/server.crt");
    let by_name = url.replace("127.0.0.1", "localhost");
    let verified = format!("?sslmode=verify-full&sslrootcert={certificate}");
    for (url, encrypted) in
        [(url.clone(), "t"), (format!("{url}?sslmode=disable"), "f"), (format!("{by_name}{verified}"), "t")]
    {
        let server = d.serve_with(&["--database", &url]);
        server.attach(R, "file", "a", "a");
        let in_use = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                      WHERE application_name = 'attache' AND datname = current_database()";
        eventually(&url, || d.sql(in_use) == [[encrypted]]);
    }
    for unproved in [format!("{by_name}?sslmode=verify-full"), format!("{url}{verified}")] {
        d.run(&["status", "--database", &unproved]).refused(1, "certificate");
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_commit_whose_reply_is_lost_costs_no_bytes() {
    let postgres = service("ATTACHE_TEST_POSTGRES");
    let upstream = postgres.rsplit('@').next().unwrap();
    for d in [Deployment::scaled(), Deployment::local().with_postgres(&postgres)] {
        let proxy = Proxy::start(upstream);
        let url = d.postgres.as_ref().unwrap().replace(upstream, &proxy.address) + "?sslmode=disable";
        let server = d.serve_with(&["--database", &url]);
        for (id, cut) in [Cut::BeforeReply, Cut::BeforeCommit].into_iter().enumerate() {
            let record = format!("{T}/records/job/{id}");
            let upload = || {
                server
                    .request("POST", &format!("{record}/files?name=a"))
                    .header("Idempotency-Key", "k")
                    .bytes("a")
                    .send()
            };
            let staged = server.stage("b", "b");
            proxy.cut_next(cut);
            upload().problem(503, "database_unavailable");
            proxy.cut_next(cut);
            server
                .patch(&record, json!({"files": {"saved": [{"upload": staged}]}}))
                .problem(503, "database_unavailable");

            d.advance(2 * HOUR);
            server.cleanup();
            for (field, content) in [("file", b"a"), ("saved", b"b")] {
                let reply = server.get(&format!("{record}/fields/{field}/content"));
                assert!(
                    if cut == Cut::BeforeReply { reply.body == content } else { reply.status == 404 },
                    "{cut:?}: {reply:?}"
                );
            }
            upload().is(201);
            assert_eq!(server.names(&record, "file"), ["a"], "the retry takes effect once");
        }
    }
}
