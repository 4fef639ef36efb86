//! Puts a failpoint before each call to a store: `store` for all of them, `store.<call>` for one.

use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use uuid::Uuid;

use super::{ByteStream, Found, Key, Move, Place, Sink, Store};
use crate::error::Result;
use crate::failpoint;

pub(super) struct Faulty<S>(pub S);

async fn gate(point: &str, file: Uuid) -> Result<()> {
    failpoint::hit_for("store", file).await?;
    failpoint::hit_for(point, file).await
}

#[async_trait]
impl<S: Store> Store for Faulty<S> {
    fn has_markers(&self) -> bool {
        self.0.has_markers()
    }

    async fn create(&self, key: Key, expected_size: Option<u64>) -> Result<Box<dyn Sink>> {
        gate("store.create", key.file).await?;
        self.0.create(key, expected_size).await
    }

    async fn copy(&self, from: Key, place: Place, to: Key, size: u64) -> Result<bool> {
        gate("store.copy", from.file).await?;
        self.0.copy(from, place, to, size).await
    }

    async fn size(&self, key: Key, place: Place) -> Result<Option<u64>> {
        gate("store.size", key.file).await?;
        self.0.size(key, place).await
    }

    async fn read(&self, key: Key, place: Place, range: Range<u64>) -> Result<Option<ByteStream>> {
        gate("store.read", key.file).await?;
        self.0.read(key, place, range).await
    }

    async fn relocate(&self, key: Key, place: Place) -> Result<bool> {
        gate("store.relocate", key.file).await?;
        self.0.relocate(key, place).await
    }

    async fn remove(&self, key: Key, place: Place) -> Result<()> {
        gate("store.remove", key.file).await?;
        self.0.remove(key, place).await
    }

    async fn purge(&self, key: Key) -> Result<()> {
        gate("store.purge", key.file).await?;
        self.0.purge(key).await
    }

    async fn carry_out(&self, moves: Vec<Move>) -> Vec<Result<bool>> {
        let (mut gates, mut passed) = (Vec::new(), Vec::new());
        for one in moves {
            let gate =
                gate(if one.to.is_some() { "store.relocate" } else { "store.purge" }, one.key.file).await;
            passed.extend(gate.is_ok().then_some(one));
            gates.push(gate);
        }
        let mut outcomes = self.0.carry_out(passed).await.into_iter();
        gates
            .into_iter()
            .filter_map(|gate| gate.map_or_else(|error| Some(Err(error)), |()| outcomes.next()))
            .collect()
    }

    async fn read_thumbnail(&self, key: Key, slot: u8) -> Result<Option<Bytes>> {
        gate("store.read_thumbnail", key.file).await?;
        self.0.read_thumbnail(key, slot).await
    }

    async fn write_thumbnail(&self, key: Key, slot: u8, bytes: Bytes) -> Result<()> {
        gate("store.write_thumbnail", key.file).await?;
        self.0.write_thumbnail(key, slot, bytes).await
    }

    async fn purge_thumbnails(&self, key: Key) -> Result<()> {
        gate("store.purge_thumbnails", key.file).await?;
        self.0.purge_thumbnails(key).await
    }

    async fn tidy(&self, tenant: Uuid) -> Result<()> {
        gate("store.tidy", Uuid::nil()).await?;
        self.0.tidy(tenant).await
    }

    fn scan(&self) -> BoxStream<'static, Result<Vec<Found>>> {
        self.0.scan()
    }

    async fn identity(&self) -> Result<Option<String>> {
        gate("store.identity", Uuid::nil()).await?;
        self.0.identity().await
    }

    async fn counter(&self) -> Result<u64> {
        gate("store.counter", Uuid::nil()).await?;
        self.0.counter().await
    }

    async fn set_counter(&self, counter: u64) -> Result<()> {
        gate("store.set_counter", Uuid::nil()).await?;
        self.0.set_counter(counter).await
    }

    async fn probe(&self) -> Result<()> {
        gate("store.probe", Uuid::nil()).await?;
        self.0.probe().await
    }

    async fn adopt(&self, identity: &str) -> Result<()> {
        gate("store.adopt", Uuid::nil()).await?;
        self.0.adopt(identity).await
    }

    async fn join(&self, alone: bool) -> Result<bool> {
        self.0.join(alone).await
    }
}
