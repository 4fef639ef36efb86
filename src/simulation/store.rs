//! A store in memory that acts as a disk or as a bucket, and can drop what was not synced.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use fastrand::Rng;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use uuid::Uuid;

use super::gate::{Gate, Part};
use crate::error::Result;
use crate::files::store::{ByteStream, Found, Key, Place, Sink, Store};

#[derive(Default)]
pub struct Medium {
    /// On a bucket, `Uploading` is an open multipart upload, which no read or scan sees.
    pub objects: BTreeMap<(Key, Place), Bytes>,
    unsynced_writes: Vec<Key>,
    unsynced_promotions: Vec<Key>,
    identity: Option<String>,
    counter: u64,
}

impl Medium {
    pub fn cut_power(&mut self, rng: &mut Rng) {
        for key in std::mem::take(&mut self.unsynced_writes) {
            if let Some(bytes) = self.objects.remove(&(key, Place::Uploading)).filter(|_| rng.bool()) {
                self.objects.insert((key, Place::Uploading), bytes.slice(..rng.usize(..=bytes.len())));
            }
        }
        for key in std::mem::take(&mut self.unsynced_promotions) {
            if rng.bool() {
                self.rename(key, Place::Live, Place::Uploading);
            }
        }
    }

    fn rename(&mut self, key: Key, from: Place, to: Place) {
        if !self.objects.contains_key(&(key, to))
            && let Some(bytes) = self.objects.remove(&(key, from))
        {
            self.objects.insert((key, to), bytes);
        }
    }

    fn get(&self, key: Key, place: Place) -> Option<Bytes> {
        self.objects.get(&(key, place)).cloned()
    }
}

#[derive(Clone)]
pub struct Memory {
    pub medium: Arc<Mutex<Medium>>,
    pub gate: Gate,
    pub is_disk: bool,
}

impl Memory {
    async fn call<T>(&self, call: impl FnOnce(&mut Medium) -> T) -> Result<T> {
        self.gate.pass(Part::Store, || Ok(call(&mut self.medium.lock()))).await
    }

    fn name_of(&self, place: Place) -> Place {
        if place.is_marker() && !self.is_disk { Place::Live } else { place }
    }

    async fn rename(&self, key: Key, to: Place) -> Result<bool> {
        self.call(|medium| {
            let from = Place::ALL.into_iter().find(|place| medium.get(key, *place).is_some());
            medium.unsynced_promotions.retain(|other| *other != key);
            if (from, to) == (Some(Place::Uploading), Place::Live) {
                medium.unsynced_promotions.push(key);
            }
            from.map(|from| medium.rename(key, from, to)).is_some()
        })
        .await
    }

    /// A bucket has no rename, so a fault can come between the copy and the delete.
    async fn copy_and_delete(&self, key: Key, to: Place) -> Result<bool> {
        let from = if to == Place::Live { Place::Retired } else { Place::Live };
        let copy = |medium: &mut Medium| {
            let bytes = medium.get(key, to).or(medium.get(key, from));
            bytes.map(|bytes| medium.objects.insert((key, to), bytes)).is_some()
        };
        let arrived = self.call(copy).await?;
        if arrived && to == Place::Retired {
            self.remove(key, from).await?;
        }
        Ok(arrived)
    }
}

struct Writing {
    store: Memory,
    key: Key,
    bytes: Vec<u8>,
}

#[async_trait]
impl Sink for Writing {
    async fn write(&mut self, chunk: Bytes) -> Result<()> {
        let Self { store, key, bytes } = self;
        let first = bytes.is_empty();
        bytes.extend_from_slice(&chunk);
        store
            .call(|medium| {
                // Writes to a file that was removed meanwhile go nowhere.
                if first || medium.get(*key, Place::Uploading).is_some() {
                    medium.objects.insert((*key, Place::Uploading), bytes.clone().into());
                    medium.unsynced_writes.extend(store.is_disk.then_some(*key));
                }
            })
            .await
    }

    async fn finish(self: Box<Self>) -> Result<()> {
        let Self { store, key, bytes } = *self;
        let name = store.name_of(Place::Uploading);
        let finish = |medium: &mut Medium| {
            if medium.objects.remove(&(key, Place::Uploading)).is_some() || bytes.is_empty() || !store.is_disk
            {
                medium.objects.insert((key, name), bytes.into());
            }
            medium.unsynced_writes.retain(|other| *other != key);
        };
        store.call(finish).await
    }

    async fn cancel(self: Box<Self>) {}
}

#[async_trait]
impl Store for Memory {
    fn has_markers(&self) -> bool {
        self.is_disk
    }

    async fn create(&self, key: Key, _expected_size: Option<u64>) -> Result<Box<dyn Sink>> {
        Ok(Box::new(Writing { store: self.clone(), key, bytes: Vec::new() }))
    }

    async fn copy(&self, from: Key, place: Place, to: Key, _size: u64) -> Result<bool> {
        let (source, target) = (self.name_of(place), self.name_of(Place::Uploading));
        self.call(|medium| {
            medium.get(from, source).map(|it| medium.objects.insert((to, target), it)).is_some()
        })
        .await
    }

    async fn size(&self, key: Key, place: Place) -> Result<Option<u64>> {
        self.call(|medium| medium.get(key, self.name_of(place)).map(|bytes| bytes.len() as u64)).await
    }

    async fn read(&self, key: Key, place: Place, range: Range<u64>) -> Result<Option<ByteStream>> {
        let bytes = self.call(|medium| medium.get(key, self.name_of(place))).await?;
        Ok(bytes
            .map(|bytes| stream::iter([Ok(bytes.slice(range.start as usize..range.end as usize))]).boxed()))
    }

    async fn relocate(&self, key: Key, place: Place) -> Result<bool> {
        match self.is_disk {
            true => self.rename(key, place).await,
            false => Ok(place.is_marker() || self.copy_and_delete(key, place).await?),
        }
    }

    async fn remove(&self, key: Key, place: Place) -> Result<()> {
        self.call(|medium| drop(medium.objects.remove(&(key, self.name_of(place))))).await
    }

    async fn purge(&self, key: Key) -> Result<()> {
        self.call(|medium| medium.objects.retain(|(other, _), _| *other != key)).await
    }

    // The simulated files are text, which has no thumbnail.
    async fn read_thumbnail(&self, _key: Key, _slot: u8) -> Result<Option<Bytes>> {
        unreachable!()
    }

    async fn write_thumbnail(&self, _key: Key, _slot: u8, _bytes: Bytes) -> Result<()> {
        unreachable!()
    }

    async fn purge_thumbnails(&self, _key: Key) -> Result<()> {
        unreachable!()
    }

    async fn tidy(&self, _tenant: Uuid) -> Result<()> {
        self.probe().await
    }

    fn scan(&self) -> BoxStream<'static, Result<Vec<Found>>> {
        let store = self.clone();
        let list = move |medium: &mut Medium| {
            let seen = medium.objects.keys().filter(|(_, place)| store.is_disk || !place.is_marker());
            seen.map(|(key, place)| Found::Bytes(*key, *place)).collect()
        };
        let store = self.clone();
        async move { store.call(list).await }.into_stream().boxed()
    }

    async fn identity(&self) -> Result<Option<String>> {
        self.call(|medium| medium.identity.clone()).await
    }

    async fn counter(&self) -> Result<u64> {
        self.call(|medium| medium.counter).await
    }

    async fn set_counter(&self, counter: u64) -> Result<()> {
        self.call(|medium| medium.counter = counter).await
    }

    async fn probe_in(&self, _directory: &str) -> Result<()> {
        self.call(|_| ()).await
    }

    async fn adopt(&self, identity: &str) -> Result<()> {
        self.call(|medium| {
            medium.identity.get_or_insert(identity.to_owned());
        })
        .await
    }

    async fn join(&self, alone: bool) -> Result<bool> {
        Ok(alone && self.is_disk)
    }
}
