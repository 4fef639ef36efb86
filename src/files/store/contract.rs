//! What every store must do. One suite, run on each.

use std::time::SystemTime;

use futures_util::TryStreamExt;

use super::*;
use crate::clock::{Clock, SystemClock};

fn new_key(staged: bool) -> Key {
    Key { tenant: Uuid::from_u128(7), file: SystemClock.new_id(), staged }
}

fn content(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    blake3::Hasher::new().finalize_xof().fill(&mut bytes);
    bytes
}

async fn started(store: &dyn Store, key: Key, bytes: &[u8]) -> Box<dyn Sink> {
    let mut sink = store.create(key, None).await.unwrap();
    for chunk in bytes.chunks(100_003) {
        sink.write(Bytes::copy_from_slice(chunk)).await.unwrap();
    }
    sink
}

async fn put(store: &dyn Store, key: Key, bytes: &[u8]) {
    started(store, key, bytes).await.finish().await.unwrap();
    assert_eq!(store.size(key, Place::Uploading).await.unwrap(), Some(bytes.len() as u64));
    assert!(store.relocate(key, Place::Live).await.unwrap());
}

async fn read(store: &dyn Store, key: Key, place: Place, range: Range<usize>) -> Option<Vec<u8>> {
    let stream = store.read(key, place, range.start as u64..range.end as u64).await.unwrap()?;
    Some(stream.try_collect::<Vec<_>>().await.unwrap().concat())
}

async fn names(store: &dyn Store) -> Vec<(Key, Place)> {
    let found = store.scan().try_concat().await.unwrap().into_iter();
    found
        .map(|found| if let Found::Bytes(key, place) = found { (key, place) } else { panic!("{found:?}") })
        .collect()
}

async fn keeps_the_first_identity(store: &dyn Store) {
    assert_eq!(store.identity().await.unwrap(), None);
    store.adopt("first").await.unwrap();
    store.adopt("second").await.unwrap();
    store.probe().await.unwrap();
    store.probe_in("live/not/there").await.unwrap();
    assert_eq!(store.inspect().await.unwrap(), [""; 0]);
    assert_eq!(store.identity().await.unwrap().as_deref(), Some("first"));
}

async fn keeps_the_last_counter(store: &dyn Store) {
    assert_eq!(store.counter().await.unwrap(), 0);
    for counter in [1000, 7] {
        store.set_counter(counter).await.unwrap();
        assert_eq!(store.counter().await.unwrap(), counter);
    }
    assert!(store.is_empty().await.unwrap());
}

async fn returns_what_it_was_given(store: &dyn Store) {
    // A bucket copies the last in parts.
    for size in [0, 1, 512 << 10, 8 << 20, (64 << 20) + 1] {
        let (original, copy, bytes) = (new_key(true), new_key(false), content(size));
        put(store, original, &bytes).await;
        assert!(
            read(store, original, Place::Live, size / 3..size / 2).await.unwrap()
                == bytes[size / 3..size / 2]
        );
        assert!(
            store.read(original, Place::Live, 0..size as u64 + 1).await.is_err(),
            "a short file is an error"
        );
        assert!(store.copy(original, Place::Live, copy, size as u64).await.unwrap());
        store.purge(original).await.unwrap();
        assert!(!store.copy(original, Place::Live, new_key(false), size as u64).await.unwrap());
        assert!(store.relocate(copy, Place::Retired).await.unwrap());
        assert!(read(store, copy, Place::Retired, 0..size).await.unwrap() == bytes);
        store.purge(copy).await.unwrap();
    }
}

async fn moves_and_purges_can_be_repeated(store: &dyn Store) {
    let key = new_key(false);
    put(store, key, b"abc").await;
    assert_eq!(names(store).await, [(key, Place::Live)]);
    for place in [
        Place::Quarantine,
        Place::Live,
        Place::Retired,
        Place::Retired,
        Place::Live,
        Place::Live,
        Place::Retired,
    ] {
        assert!(store.relocate(key, place).await.unwrap());
        assert_eq!(read(store, key, place, 0..3).await.unwrap(), b"abc");
    }
    assert_eq!(
        (names(store).await, read(store, key, Place::Live, 0..3).await),
        (vec![(key, Place::Retired)], None)
    );
    store.tidy(key.tenant).await.unwrap();
    store.remove(key, Place::Live).await.unwrap();
    assert_eq!(store.size(key, Place::Retired).await.unwrap(), Some(3), "neither touches another name");
    for _ in 0..2 {
        store.purge(key).await.unwrap();
    }
    assert!(!store.relocate(key, Place::Live).await.unwrap());
}

async fn a_purge_ends_an_unfinished_write(store: &dyn Store) {
    let key = new_key(false);
    let sink = started(store, key, &content(17 << 20)).await;
    assert_eq!(store.size(key, Place::Live).await.unwrap(), None);
    store.purge(key).await.unwrap();
    // Whether it reports an error or not, it must bring nothing back.
    let _ = sink.finish().await;
    assert_eq!(names(store).await, []);
}

async fn check(store: &dyn Store) {
    keeps_the_first_identity(store).await;
    keeps_the_last_counter(store).await;
    returns_what_it_was_given(store).await;
    moves_and_purges_can_be_repeated(store).await;
    a_purge_ends_an_unfinished_write(store).await;
}

#[tokio::test]
async fn on_a_disk() {
    let directory = tempfile::tempdir().unwrap();
    check(&Disk::new(&directory.path().join("store"))).await;
}

#[tokio::test]
#[ignore = "needs S3: run scripts/test"]
async fn on_s3() {
    #[expect(deprecated, reason = "the provider that the server uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let endpoint = std::env::var("ATTACHE_TEST_S3").unwrap();
    let variables = Variables::new([
        ("AWS_ENDPOINT_URL", endpoint.as_str()),
        ("AWS_ACCESS_KEY_ID", "attache"),
        ("AWS_SECRET_ACCESS_KEY", "attache-secret"),
    ]);
    let prefix = format!("contract/a b+é/{}", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos());
    let store =
        S3::connect(S3Options { bucket: "attache".into(), prefix, instance_credentials: false, variables });
    check(&store.await.unwrap()).await;
}
