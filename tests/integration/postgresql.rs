//! Connecting to PostgreSQL as deployments do.

mod cluster;
mod pooler;
mod switchover;
mod tls;

use crate::support::proxy::{Cut, Proxy};
use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_commit_whose_reply_is_lost_costs_no_bytes() {
    let postgres = service("ATTACHE_TEST_POSTGRES");
    for d in [Deployment::scaled(), Deployment::local().with_postgres(&postgres)] {
        let url = d.for_attache(d.postgres.as_ref().unwrap());
        let proxy = Proxy::start(address_in(&url));
        let url = url.replace(address_in(&url), &proxy.address) + "?sslmode=disable";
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

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_failure_that_comes_with_a_later_answer_keeps_its_cause() {
    let deployment = Deployment::scaled();
    let server = deployment.serve();
    let url = format!("{R}/files/{}", server.attach(R, "file", "a.txt", "a"));
    let mut other = deployment.connect();
    other.batch_execute("BEGIN; LOCK attache.records").unwrap();
    std::thread::scope(|scope| {
        let delete = scope.spawn(|| server.delete(&url));
        let cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("it waits", || !deployment.sql(cancel).is_empty());
        other.batch_execute("ROLLBACK").unwrap();
        delete.join().unwrap().says(503, "database_unavailable", "cancel");
    });
    server.delete(&url).is(204);
}
