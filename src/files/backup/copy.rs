//! Copying files from one store to another, each checked against its hash.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use uuid::Uuid;

use crate::db::Db;
use crate::error::{Code, Result};
use crate::files::model::{File, inventory, load};
use crate::files::read::{Damage, Watcher, is_intact};
use crate::files::store::{Place, Store};
use crate::files::{BATCH, Files};

const FILES_AT_ONCE: usize = 8;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Copied {
    pub files: u64,
    pub bytes: u64,
    /// Those of them that were not there from an earlier run.
    pub new_files: u64,
    pub new_bytes: u64,
    /// Those that an earlier run had copied, and whose copy had become damaged.
    pub mended: u64,
    pub damaged: u64,
}

/// What is done about bytes that an earlier run has copied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Earlier {
    /// They got their name only after their hash was right.
    Trust,
    Rehash,
}

enum Transfer {
    Needless,
    New,
    Mended,
}

/// Gives `to` the bytes of every file in `rows` that it lacks, and checks each against its hash.
pub(super) async fn copy_bytes(
    (rows, from): (&Db, &Files),
    (to, earlier): (&dyn Store, Earlier),
    place: impl Fn(&File) -> Place + Sync,
    watcher: &dyn Watcher,
) -> Result<(Copied, Vec<Damage>)> {
    let (mut copied, mut damaged, mut after) = (Copied::default(), Vec::new(), Uuid::nil());
    while let Some(page) = next_page(rows, &mut after).await? {
        let place = &place;
        let copies = page.into_iter().map(|file| async move {
            (copy_one(from, (to, earlier), &file, place(&file), watcher).await, file)
        });
        let mut copies = stream::iter(copies).buffer_unordered(FILES_AT_ONCE);
        while let Some((outcome, file)) = copies.next().await {
            match outcome? {
                Ok(Transfer::New) => {
                    (copied.new_files, copied.new_bytes) =
                        (copied.new_files + 1, copied.new_bytes + file.size)
                }
                Ok(Transfer::Mended) => copied.mended += 1,
                Ok(Transfer::Needless) => watcher.advance(0, file.size),
                // Erased since its row was read.
                Err(error) if error.code == Code::NotFound => {}
                Err(error) => damaged.push(from.damage(&file, error).await?),
            }
            watcher.advance(1, 0);
        }
    }
    Ok((copied, damaged))
}

/// The outer error is the target's, and the inner one the source's.
async fn copy_one(
    from: &Files,
    (to, earlier): (&dyn Store, Earlier),
    file: &File,
    place: Place,
    watcher: &dyn Watcher,
) -> Result<Result<Transfer>> {
    let key = file.key();
    let is_there = to.size(key, place).await? == Some(file.size);
    if is_there && (earlier == Earlier::Trust || is_intact(to, file, place).await? == Some(true)) {
        return Ok(Ok(Transfer::Needless));
    }
    let mut bytes = match from.stream_verified(file).await {
        Ok(bytes) => bytes,
        Err(error) => return Ok(Err(error)),
    };
    // A run that was killed may have left a part of it. A damaged copy stays until there is a better one.
    let clear = async || if is_there { to.remove(key, Place::Uploading).await } else { to.purge(key).await };
    clear().await?;
    let mut sink = to.create(key, Some(file.size)).await?;
    loop {
        match bytes.try_next().await {
            Ok(Some(chunk)) => {
                watcher.advance(0, chunk.len() as u64);
                sink.write(chunk).await?;
            }
            Ok(None) => break,
            Err(error) => {
                sink.cancel().await;
                return clear().await.map(|()| Err(error));
            }
        }
    }
    sink.finish().await?;
    if is_there {
        to.remove(key, place).await?;
    }
    to.relocate(key, place).await?;
    Ok(Ok(if is_there { Transfer::Mended } else { Transfer::New }))
}

pub(crate) async fn next_page(rows: &Db, after: &mut Uuid) -> Result<Option<Vec<File>>> {
    let from = *after;
    let page = rows.read(move |tx| load(tx, &inventory::every_id(tx, from, BATCH)?)).await?;
    Ok(page.iter().map(|file| file.id).max().map(|last| *after = last).map(|()| page))
}
