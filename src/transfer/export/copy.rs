//! Copying one file out of the store, checked against its hash.

use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use futures_util::TryStreamExt;
use tokio::task::spawn_blocking;

use super::directory::Spot;
use super::unwritable;
use crate::clock::Time;
use crate::error::{Code, Result};
use crate::files::{Files, Readable};

/// A copy that fails is removed, so that no file in the export is partial or damaged.
pub(super) async fn copy(files: &Files, file: &Readable, modified: Time, spot: &Spot) -> Result<()> {
    let mut bytes = files.read(file, 0..file.size).await?;
    let to_create = spot.clone();
    let mut target = spawn_blocking(move || to_create.create_file()).await?.map_err(unwritable)?;
    let fill = async {
        let mut hasher = blake3::Hasher::new();
        while let Some(chunk) = bytes.try_next().await? {
            hasher.update(&chunk);
            target = spawn_blocking(move || target.write_all(&chunk).map(|()| target))
                .await?
                .map_err(unwritable)?;
        }
        if hasher.finalize().to_string() != file.blake3 {
            return Err(
                Code::DigestMismatch.because("The stored bytes are damaged: their hash is not the file's.")
            );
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
