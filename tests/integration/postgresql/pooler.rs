//! Behind PgBouncer in transaction mode. `scripts/test-pooled` runs all the other tests there too.

use std::collections::BTreeSet;

use super::cluster::Cluster;
use crate::support::*;

const CERTIFICATE: &str = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes \
    -subj /CN=localhost -keyout data/server.key -out data/server.crt";

/// All that a transaction can leave behind in a session.
const SESSION: &str = "SELECT 'process ' || pg_backend_pid()
    UNION ALL SELECT name || ' = ' || setting FROM pg_settings
    UNION ALL SELECT 'prepared ' || statement FROM pg_prepared_statements
    UNION ALL SELECT 'a lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";

fn session(application: &mut postgres::Client) -> BTreeSet<String> {
    application.query_typed(SESSION, &[]).unwrap().iter().map(|row| row.get(0)).collect()
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer: run scripts/test"]
fn nothing_leaks_into_a_session_that_the_application_shares() {
    let cluster = Cluster::primary();
    cluster.shell(CERTIFICATE);
    let pooler = cluster.pooler(&[
        "client_tls_sslmode=allow",
        "client_tls_cert_file=data/server.crt",
        "client_tls_key_file=data/server.key",
    ]);
    let d = Deployment::local().with_postgres(&cluster.url()).behind(&pooler.url);
    let url = d.for_attache(d.postgres.as_ref().unwrap());
    let mut application = postgres::Client::connect(&url, postgres::NoTls).unwrap();
    // Nor may what the application leaves there harm us.
    let untidy = "SET search_path = public; SET default_transaction_isolation = serializable; SET synchronous_commit = off";
    application.batch_execute(untidy).unwrap();
    // PL/pgSQL's settings are listed from its first use.
    application.batch_execute("DO $$ BEGIN END $$").unwrap();
    let before = session(&mut application);
    let mut changes = || &session(&mut application) ^ &before;

    for (round, mode) in ["disable", "require"].into_iter().enumerate() {
        let server = d.serve_with(&["--database", &format!("{url}?sslmode={mode}")]);
        assert_eq!(changes(), BTreeSet::new());
        std::thread::scope(|scope| {
            for worker in 0..8 {
                let (server, record) = (&server, format!("{T}/records/job/{round}-{worker}"));
                scope.spawn(move || {
                    let file = server.attach(&record, "file", "it's {NULL}, ü.txt", "a");
                    assert_eq!(server.names(&record, "file"), ["it's {NULL}, ü.txt"]);
                    assert_eq!(server.content(&record, &file), b"a");
                    server.delete(&record).is(204);
                });
            }
            assert_eq!(changes(), BTreeSet::new());
        });
        assert_eq!(server.cleanup()["retired"], 8);
        server.get("/readyz").is(200);
        assert_eq!(changes(), BTreeSet::new());
    }

    let spy = "CREATE FUNCTION spy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO public.seen SELECT current_setting('transaction_isolation'), current_setting('statement_timeout'),
                current_setting('synchronous_commit');
            RETURN NULL; END $$;
        CREATE TABLE public.seen (isolation text, timeout text, durable text);
        CREATE TRIGGER spy AFTER UPDATE ON files FOR EACH ROW WHEN (NEW.state = 'attached') EXECUTE FUNCTION spy()";
    d.sql(spy);
    d.serve().attach(R, "file", "a", "a");
    assert_eq!(d.sql("SELECT * FROM public.seen LIMIT 1"), [["read committed", "15s", "on"]]);
}

#[test]
#[ignore = "needs PostgreSQL: run scripts/test"]
fn a_direct_connection_keeps_its_settings_and_its_plans() {
    let cluster = Cluster::primary();
    cluster.shell(CERTIFICATE);
    cluster.restart("-c ssl=on -c log_statement=all");
    let d = Deployment::local().with_postgres(&cluster.url());
    for mode in ["disable", "prefer", "require"] {
        let url = format!("{}?sslmode={mode}", d.postgres.as_ref().unwrap());
        let server = d.serve_with(&["--database", &url]);
        server.attach(R, "file", "a", "a");
        assert_ne!(
            cluster.ask("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'attache'"),
            "0"
        );
    }
    let log = cluster.log();
    assert!(
        log.contains("execute s")
            && !log.contains("<unnamed>")
            && !log.contains("set_config(name, value, true)")
    );
}
