//! The triggers have to repeat some of the lifecycle's rules in SQL. This holds the two together.

use std::sync::Arc;

use postgres::{Client, NoTls};
use uuid::Uuid;

use crate::clock::SystemClock;
use crate::db::Db;
use crate::files::State;

fn tracked_table() -> Client {
    #[expect(deprecated, reason = "the provider that the server uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let (server, name) =
        (std::env::var("ATTACHE_TEST_POSTGRES").unwrap(), format!("t{}", Uuid::new_v4().simple()));
    Client::connect(&server, NoTls).unwrap().batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
    let url = format!("{server}/{name}");
    let db = Db::postgres(&url, Arc::new(SystemClock)).unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(db.migrate()).unwrap();
    let mut sql = Client::connect(&url, NoTls).unwrap();
    let table = "CREATE TABLE things (id serial PRIMARY KEY, file uuid); SELECT attache.track('things', 'file', tenant => 'acme');
                 INSERT INTO attache.tenants (id, name, created_at) VALUES (gen_random_uuid(), 'acme', 0)";
    sql.batch_execute(table).unwrap();
    sql
}

#[test]
#[ignore = "needs PostgreSQL: run scripts/test"]
fn the_triggers_take_the_lifecycles_steps_and_count_as_it_does() {
    let mut sql = tracked_table();
    let mut stepped = Vec::new();
    for &start in State::ALL {
        let (file, mut before) = (Uuid::new_v4(), start);
        let insert = "INSERT INTO attache.files (id, tenant_id, state, staged, size, holder, field, created_at, changed_at, history)
                      SELECT $1, id, $2, false, 1, 'records/things', 'file', 0, 0, '' FROM attache.tenants";
        sql.execute(insert, &[&file, &start.name()]).unwrap();
        for change in ["INSERT INTO things (file) VALUES ($1)", "DELETE FROM things WHERE file = $1"] {
            let _ = sql.execute(change, &[&file]);
            let look = "WITH counted AS (DELETE FROM attache.usage RETURNING bytes)
                        SELECT state, (SELECT coalesce(sum(bytes), 0)::bigint FROM counted) FROM attache.files WHERE id = $1";
            let row = sql.query_one(look, &[&file]).unwrap();
            let after = *State::ALL.iter().find(|state| state.name() == row.get::<_, &str>(0)).unwrap();
            let weight = |state| i64::from(State::IN_USE.contains(state));
            assert_eq!(row.get::<_, i64>(1), weight(after) - weight(before), "{before:?} to {after:?}");
            stepped.extend((after != before).then_some((before, after)));
            before = after;
        }
    }
    stepped.dedup();
    assert_eq!(stepped, [(State::Ready, State::Attached), (State::Attached, State::Detached)]);
    assert!(stepped.iter().all(|(from, to)| from.may_become(*to)));
}
