use std::sync::Arc;
use std::thread;

use super::{Db, params};
use crate::clock::SystemClock;

/// `meta` has one value of 1 MiB and a thousand short ones.
async fn filled(directory: &tempfile::TempDir) -> Db {
    let db = Db::sqlite(&directory.path().join("db"), Arc::new(SystemClock)).unwrap();
    db.migrate().await.unwrap();
    db.write(|tx| {
        super::meta::set(tx, "long", &"x".repeat(1 << 20))?;
        (0..1000).try_for_each(|number| super::meta::set(tx, &format!("key {number}"), "short"))
    })
    .await
    .unwrap();
    db
}

#[tokio::test]
async fn only_a_short_lookup_stays_on_the_calling_thread() {
    let directory = tempfile::tempdir().unwrap();
    let (db, here) = (filled(&directory).await, thread::current().id());
    let look_up = async |condition: &str| {
        let sql = format!("SELECT key, value FROM meta WHERE {condition}");
        let read =
            db.lookup(move |tx| Ok((tx.all::<(String, String)>(&sql, params![])?, thread::current().id())));
        let (rows, thread) = read.await.unwrap();
        (rows.iter().map(|(_, value)| value.len()).sum::<usize>(), thread == here)
    };
    assert_eq!(look_up("key LIKE 'key %'").await, (5000, false));
    assert_eq!(look_up("key = 'long'").await, (1 << 20, false));
    // SQLite counts a statement's steps over all its runs.
    for _ in 0..1000 {
        assert_eq!(look_up("key = 'key 7'").await, (5, true));
    }
}

#[tokio::test]
async fn a_change_cannot_pass_for_a_query() {
    let directory = tempfile::tempdir().unwrap();
    let (db, sql) = (filled(&directory).await, "DELETE FROM meta WHERE key = 'key 7' RETURNING value");
    assert!(db.write(move |tx| tx.all::<String>(sql, params![])).await.is_err());
    assert_eq!(db.write(move |tx| tx.returning::<String>(sql, params![])).await.unwrap(), ["short"]);
}
