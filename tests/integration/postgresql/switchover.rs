//! The primary changes, or is read-only for a while.

use std::net::TcpListener;

use super::cluster::Cluster;
use crate::support::*;

impl Cluster {
    /// Its sessions stay open.
    fn set_read_only(&self, value: &str) {
        self.ask(&format!("ALTER SYSTEM SET default_transaction_read_only = {value}"));
        self.ask("SELECT pg_reload_conf()");
        eventually("the reload", || self.ask("SHOW transaction_read_only") == value);
    }

    fn catch_up_with(&self, primary: &Self) {
        let position = primary.ask("SELECT pg_current_wal_lsn()");
        eventually("the replay", || {
            self.ask(&format!("SELECT pg_last_wal_replay_lsn() >= '{position}'")) == "t"
        });
    }
}

fn url_of(d: &Deployment, ports: &[u16]) -> String {
    let hosts: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
    format!("postgres://postgres@{}/{}", hosts.join(","), d.name)
}

/// The deployment's own SQL, and so its audit, goes to the standby. The server is told of it first.
fn replicated() -> (Cluster, Cluster, Deployment, Server) {
    let primary = Cluster::primary();
    let mut d = Deployment::local().with_postgres(&primary.url());
    let standby = primary.standby();
    d.postgres = Some(url_of(&d, &[standby.port]));
    let server = d.serve_with(&["--database", &url_of(&d, &[standby.port, primary.port])]);
    (primary, standby, d, server)
}

/// At once, so that the pool holds several connections.
fn upload_eight(server: &Server) {
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| server.attach(R, "file", "a", "a"));
        }
    });
}

#[test]
#[ignore = "needs PostgreSQL: run scripts/test"]
fn a_switchover_costs_one_write_at_most() {
    let (primary, standby, _d, server) = replicated();
    upload_eight(&server);
    primary.set_read_only("on");
    standby.catch_up_with(&primary);
    standby.shell("pg_ctl -D data promote");

    let first = server.try_attach(R, "first", "a", "a");
    assert!(first.status == 201 || (first.status == 503 && first.text().contains("read-only")), "{first:?}");
    upload_eight(&server);
    server.get("/readyz").is(200);

    // The old primary is not asked first, should it take writes again.
    primary.set_read_only("off");
    upload_eight(&server);
    assert_eq!(server.names(R, "file").len(), 24);
}

#[test]
#[ignore = "needs PostgreSQL: run scripts/test"]
fn a_standby_answers_commands_and_takes_over_once_it_is_promoted() {
    let (primary, standby, d, server) = replicated();
    let file = server.attach(R, "file", "a", "a");
    standby.catch_up_with(&primary);
    primary.shell("pg_ctl -D data -m fast stop");

    // It has written to the primary, so it does not go by a server that may lag.
    eventually("the refusal", || server.get("/readyz").text().contains("read-only"));
    server.get(R).says(503, "database_unavailable", "read-only");

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let hosts = url_of(&d, &[silent.local_addr().unwrap().port(), primary.port, standby.port]);
    d.run(&["status", "--json", "--database", &hosts]).json(0);
    let insisting = url_of(&d, &[standby.port]) + "?target_session_attrs=read-write";
    d.run(&["status", "--database", &insisting]).refused(1, "does not allow writes");

    standby.shell("pg_ctl -D data promote");
    server.get("/readyz").is(200);
    assert_eq!(server.content(R, &file), b"a");
    upload_eight(&server);
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer: run scripts/test"]
fn an_idle_server_is_not_ready_while_its_only_database_is_read_only() {
    let primary = Cluster::primary();
    let pooler = primary.pooler(&[]);
    for pooler in ["", &pooler.url] {
        let d = Deployment::local().with_postgres(&primary.url()).behind(pooler);
        let server = d.serve();
        let file = server.attach(R, "file", "a", "a");
        server.get("/readyz").is(200);

        primary.set_read_only("on");
        for _ in 0..3 {
            server.get("/readyz").says(503, "database_unavailable", "read-only");
            assert_eq!(server.content(R, &file), b"a");
        }
        server.try_attach(R, "file", "a", "a").says(503, "database_unavailable", "read-only");

        primary.set_read_only("off");
        server.get("/readyz").is(200);
        upload_eight(&server);
    }
}
