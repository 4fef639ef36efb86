//! Copying one file out of the store, checked against its hash.

use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use futures_util::TryStreamExt;
use tokio::task::spawn_blocking;

use super::directory::Spot;
use super::unwritable;
use crate::clock::Time;
use crate::error::Result;
use crate::files::{Files, Readable};

/// A copy that fails is removed, so that no file in the export is partial or damaged.
pub(super) async fn copy(files: &Files, file: &Readable, modified: Time, spot: &Spot) -> Result<()> {
    let mut bytes = files.read_verified(file).await?;
    let to_create = spot.clone();
    let mut target = spawn_blocking(move || to_create.create_file()).await?.map_err(unwritable)?;
    let fill = async {
        while let Some(chunk) = bytes.try_next().await? {
            target = spawn_blocking(move || target.write_all(&chunk).map(|()| target))
                .await?
                .map_err(unwritable)?;
        }
        // Some mounts refuse it, and the manifest has the time too.
        let _ = target.set_modified(UNIX_EPOCH + Duration::from_millis(modified.0.unsigned_abs()));
        Ok(())
    };
    let filled = fill.await;
    if filled.is_err() {
        spot.remove_file().map_err(unwritable)?;
    }
    filled
}
