//! Making a new file from one that is already here.

use super::batch::Batch;
use super::rules::{Slot, check_size};
use crate::error::Result;
use crate::failpoint;
use crate::files::model::File;
use crate::files::read::Readable;
use crate::media::FileName;

impl Batch {
    /// Call it for every copy before making the first.
    pub fn allow_copy(&self, original: &File, slot: &Slot) -> Result<()> {
        check_size(original.size, self.size_limit(&slot.rules))?;
        slot.rules.check(original)?;
        // An upload hands its own share of the quota on.
        if original.staged { Ok(()) } else { self.spend(original.size) }
    }

    /// If the original is staged, the commit uses it up.
    pub async fn copy(&self, original: &Readable, name: Option<FileName>, slot: &Slot) -> Result<File> {
        self.files.check_scannable(original.size).await?;
        let file = self.start(name.map_or_else(|| original.name.clone(), String::from), slot).await?;
        if original.staged {
            self.copied_uploads.lock().push((original.id, file.id, slot.clone()));
        }
        for place in self.files.places_to_try(original) {
            if self.files.store.copy(original.key(), place, file.key(), original.size).await? {
                failpoint::hit("write.copied").await?;
                let File { media_type, size, blake3, metadata, traits, .. } = File::clone(original);
                // The original may be older than the scanner, or than its signatures.
                return self.scan(File { media_type, size, blake3, metadata, traits, ..file }).await;
            }
        }
        Err(self.files.explain_absence(original).await)
    }
}
