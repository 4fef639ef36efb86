//! Connecting to PostgreSQL as deployments do.

use crate::support::proxy::{Cut, Proxy};
use crate::support::*;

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
