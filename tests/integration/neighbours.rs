//! One tenant does not hurt another: turns at the database, and the operator's limits.

use std::io::{Read, Write};

use crate::support::fixtures::noise;
use crate::support::*;

const OTHER: &str = "/v1/tenants/other/records/job/1";

/// Asks until it is refused, which has to come long before the thousandth time.
#[track_caller]
fn meets_limit(client: &Client, key: &str) {
    let refusal = (0..1000).map(|_| client.get(R)).find(|reply| reply.status != 200).unwrap();
    assert_eq!(refusal.header("retry-after"), "1");
    refusal.says(429, "too_many_requests", &format!("`{key}`"));
}

on_both!(
    fn requests_a_second_are_limited_per_tenant_and_per_token(d: Deployment) {
        let server = d.serve();
        let (key, [token, second]) =
            (server.key_for(T), ["u7", "u8"].map(|user| server.token(user, &["records"], &["read"])));
        (0..30).for_each(|_| drop(token.get(R).is(200)));

        server.set("limits.token_requests_per_second", 2);
        meets_limit(&token, "limits.token_requests_per_second");
        second.get(R).is(200);
        (0..30).for_each(|_| drop(key.get(R).is(200)));

        let set = |value: Value| {
            server.patch(&format!("{T}/settings"), json!({"limits.requests_per_second": value})).is(200)
        };
        set(json!(2));
        let stranger = server.key_for("/v1/tenants/other");
        (0..30).for_each(|_| drop((stranger.get(OTHER).is(200), stranger.get(R).is(404))));
        key.get(R).is(200);
        meets_limit(&key, "limits.requests_per_second");
        d.advance(1);
        token.get(R).is(200);
        meets_limit(&server, "limits.requests_per_second");
        set(Value::Null);
        (0..30).for_each(|_| drop(key.get(R).is(200)));
    }

    fn transfers_at_once_are_limited_until_their_last_byte(d: Deployment) {
        let server = d.serve();
        let large = format!("{R}/files/{}/content", server.attach(R, "file", "large", noise(24 << 20, 1)));
        let token = server.token("u7", &["records"], &["read", "write"]);
        server.set("limits.transfers", 2);
        server.set("limits.token_transfers", 1);

        let mut upload = token.begin("POST", &format!("{R}/files?name=a"), "Content-Length: 1");
        eventually("it has begun", || server.status()["files"]["preparing"] == 1);
        token.get(&large).says(429, "too_many_requests", "`limits.token_transfers`");
        let mut download = server.begin("GET", &large, "Accept: */*");
        download.read_exact(&mut [0; 100]).unwrap();
        server.try_attach(R, "file", "b", "b").says(429, "too_many_requests", "`limits.transfers`");
        token.get(R).is(200);
        server.attach(OTHER, "file", "c", "c");

        upload.write_all(b"a").unwrap();
        assert!(read_to_end(upload).starts_with("HTTP/1.1 201"));
        assert_eq!(token.get(&large).is(200).body.len(), 24 << 20);
        drop(download);
        server.set("limits.transfers", 1);
        eventually("the download that was dropped has ended", || server.get(&large).status == 200);
    }
);

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_tenant_whose_requests_are_all_stuck_leaves_connections_for_others() {
    let d = Deployment::scaled();
    let server = d.serve();
    server.attach(R, "file", "a", "a");
    let mut blocker = d.connect();
    blocker.batch_execute("BEGIN; SELECT FROM attache.tenants FOR UPDATE").unwrap();
    std::thread::scope(|scope| {
        let stuck: Vec<_> =
            (0..30).map(|_| scope.spawn(|| server.try_attach(R, "file", "b", "b").status)).collect();
        let waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("it has all that it may", || d.count(waiting) >= 12);
        server.get("/readyz").is(200);
        assert_eq!(server.content(OTHER, &server.attach(OTHER, "file", "c", "c")), b"c");
        assert_eq!(d.count(waiting), 12);
        blocker.batch_execute("COMMIT").unwrap();
        assert!(stuck.into_iter().all(|upload| upload.join().unwrap() == 201));
    });
}
