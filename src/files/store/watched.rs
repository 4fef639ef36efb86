//! Stands between Attaché and a store, and notes where a call has failed. In a debug build it also puts
//! a failpoint before each call: `store` for all of them, `store.<call>` for one.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use parking_lot::Mutex;
use uuid::Uuid;

use super::{ByteStream, Found, Key, Move, Place, Sink, Store};
use crate::error::{Code, Result};

const MOST_SUSPECTS: usize = 16;

/// The directories in which a call has failed, and no probe has passed since. The root is "".
#[derive(Clone, Default)]
pub(crate) struct Suspects(Arc<Mutex<BTreeSet<String>>>);

/// The name that a call is about. `None` for the store's own files.
type Subject = Option<(Key, Place)>;

impl Suspects {
    pub fn note<T>(&self, subject: Subject, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| {
            let mut suspects = self.0.lock();
            if matches!(error.code, Code::StoreUnavailable | Code::DiskFull | Code::UnsafePath)
                && suspects.len() < MOST_SUSPECTS
            {
                suspects.insert(subject.map(|(key, place)| key.directory(place)).unwrap_or_default());
            }
        })
    }

    pub fn all(&self) -> BTreeSet<String> {
        self.0.lock().clone()
    }

    pub fn acquit(&self, directory: &str) {
        self.0.lock().remove(directory);
    }
}

pub(super) struct Watched<S> {
    pub store: S,
    pub suspects: Suspects,
}

#[cfg(debug_assertions)]
async fn gate(point: &str, subject: Subject) -> Result<()> {
    let file = subject.map_or(Uuid::nil(), |(key, _)| key.file);
    crate::failpoint::hit_for("store", file).await?;
    crate::failpoint::hit_for(point, file).await
}

#[cfg(not(debug_assertions))]
fn gate(point: &str, _: Subject) -> impl Future<Output = Result<()>> {
    crate::failpoint::hit(point)
}

impl<S> Watched<S> {
    async fn watch<T>(
        &self,
        point: &str,
        subject: Subject,
        call: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        gate(point, subject).await?;
        self.suspects.note(subject, call.await)
    }
}

#[async_trait]
impl<S: Store> Store for Watched<S> {
    fn has_markers(&self) -> bool {
        self.store.has_markers()
    }

    async fn create(&self, key: Key, expected_size: Option<u64>) -> Result<Box<dyn Sink>> {
        let subject = Some((key, Place::Uploading));
        let sink = self.watch("store.create", subject, self.store.create(key, expected_size)).await?;
        Ok(Box::new(WatchedSink { sink, subject, suspects: self.suspects.clone() }))
    }

    async fn copy(&self, from: Key, place: Place, to: Key, size: u64) -> Result<bool> {
        let copy = self.watch("store.copy", Some((from, place)), async {
            self.suspects.note(Some((to, Place::Uploading)), self.store.copy(from, place, to, size).await)
        });
        copy.await
    }

    async fn size(&self, key: Key, place: Place) -> Result<Option<u64>> {
        self.watch("store.size", Some((key, place)), self.store.size(key, place)).await
    }

    async fn read(&self, key: Key, place: Place, range: Range<u64>) -> Result<Option<ByteStream>> {
        let (subject, suspects) = (Some((key, place)), self.suspects.clone());
        let bytes = self.watch("store.read", subject, self.store.read(key, place, range)).await?;
        Ok(bytes.map(|bytes| bytes.map(move |chunk| suspects.note(subject, chunk)).boxed()))
    }

    async fn signed_address(&self, key: Key, media_type: &str, disposition: &str) -> Result<Option<String>> {
        self.store.signed_address(key, media_type, disposition).await
    }

    async fn relocate(&self, key: Key, place: Place) -> Result<bool> {
        self.watch("store.relocate", Some((key, place)), self.store.relocate(key, place)).await
    }

    async fn remove(&self, key: Key, place: Place) -> Result<()> {
        self.watch("store.remove", Some((key, place)), self.store.remove(key, place)).await
    }

    async fn purge(&self, key: Key) -> Result<()> {
        self.watch("store.purge", Some((key, Place::Live)), self.store.purge(key)).await
    }

    async fn carry_out(&self, moves: Vec<Move>) -> Vec<Result<bool>> {
        let (mut gates, mut passed) = (Vec::new(), Vec::new());
        for one in moves {
            let subject = Some((one.key, one.to.unwrap_or(Place::Live)));
            let gate = gate(if one.to.is_some() { "store.relocate" } else { "store.purge" }, subject).await;
            passed.extend(gate.is_ok().then_some(one));
            gates.push(gate.map(|()| subject));
        }
        let mut outcomes = self.store.carry_out(passed).await.into_iter();
        let outcome = |gate| match gate {
            Ok(subject) => outcomes.next().map(|outcome| self.suspects.note(subject, outcome)),
            Err(error) => Some(Err(error)),
        };
        gates.into_iter().filter_map(outcome).collect()
    }

    async fn read_thumbnail(&self, key: Key, slot: u8) -> Result<Option<Bytes>> {
        self.watch("store.read_thumbnail", Some((key, Place::Live)), self.store.read_thumbnail(key, slot))
            .await
    }

    async fn write_thumbnail(&self, key: Key, slot: u8, bytes: Bytes) -> Result<()> {
        let write = self.store.write_thumbnail(key, slot, bytes);
        self.watch("store.write_thumbnail", Some((key, Place::Live)), write).await
    }

    async fn purge_thumbnails(&self, key: Key) -> Result<()> {
        self.watch("store.purge_thumbnails", Some((key, Place::Live)), self.store.purge_thumbnails(key)).await
    }

    async fn tidy(&self, tenant: Uuid) -> Result<()> {
        self.watch("store.tidy", None, self.store.tidy(tenant)).await
    }

    fn scan(&self) -> BoxStream<'static, Result<Vec<Found>>> {
        self.store.scan()
    }

    async fn identity(&self) -> Result<Option<String>> {
        self.watch("store.identity", None, self.store.identity()).await
    }

    async fn counter(&self) -> Result<u64> {
        self.watch("store.counter", None, self.store.counter()).await
    }

    async fn set_counter(&self, counter: u64) -> Result<()> {
        self.watch("store.set_counter", None, self.store.set_counter(counter)).await
    }

    async fn probe_in(&self, directory: &str) -> Result<()> {
        self.watch("store.probe", None, self.store.probe_in(directory)).await
    }

    async fn inspect(&self) -> Result<Vec<String>> {
        self.store.inspect().await
    }

    async fn adopt(&self, identity: &str) -> Result<()> {
        self.watch("store.adopt", None, self.store.adopt(identity)).await
    }

    async fn join(&self, alone: bool) -> Result<bool> {
        self.store.join(alone).await
    }
}

struct WatchedSink {
    sink: Box<dyn Sink>,
    subject: Subject,
    suspects: Suspects,
}

#[async_trait]
impl Sink for WatchedSink {
    async fn write(&mut self, chunk: Bytes) -> Result<()> {
        let written = self.sink.write(chunk).await;
        self.suspects.note(self.subject, written)
    }

    async fn finish(self: Box<Self>) -> Result<()> {
        let finished = self.sink.finish().await;
        self.suspects.note(self.subject, finished)
    }

    async fn cancel(self: Box<Self>) {
        self.sink.cancel().await;
    }
}
