//! The sender's side of a write.

use async_trait::async_trait;
use serde_json::Value;

use super::batch::Batch;
use super::destination::Slots;
use super::intake::{Announced, Intake};
use super::rules::{Rules, check_size};
use crate::error::{Code, Result};
use crate::files::model::File;
use crate::media::FileName;
use crate::metadata::Metadata;

#[async_trait]
pub(crate) trait Incoming: Send {
    /// Stores each file in the slot that it is admitted to.
    async fn receive(&mut self, batch: &Batch, slots: &mut dyn Slots) -> Result<Vec<File>>;

    /// What must be equal for a repeat to be the same request. It stores nothing. Its hash is kept from
    /// one release to the next, so its form cannot change.
    async fn summary(&mut self, batch: &Batch) -> Result<Value>;

    /// Whether the summary needs no bytes, and so can still be had after a refusal.
    fn is_known_in_advance(&self) -> bool {
        false
    }

    fn name_by_default(&mut self, _name: FileName) {}
}

/// Files whose bytes come with the request.
pub(crate) struct Sent {
    intake: Box<dyn Intake>,
    /// Each file's part, name and hash.
    seen: Vec<(Option<String>, String, String)>,
    metadata: Vec<Metadata>,
}

impl Sent {
    pub fn new(intake: impl Intake + 'static) -> Self {
        Self { intake: Box::new(intake), seen: Vec::new(), metadata: Vec::new() }
    }

    /// One for each file. The last goes on for any more.
    pub fn with_metadata(self, metadata: Vec<Metadata>) -> Self {
        Self { metadata, ..self }
    }

    async fn next_file(&mut self, batch: &Batch) -> Result<Option<Announced>> {
        let next = self.intake.next_file().await?;
        next.map(|file| batch.check_count(self.seen.len() + 1).map(|()| file)).transpose()
    }
}

#[async_trait]
impl Incoming for Sent {
    async fn receive(&mut self, batch: &Batch, slots: &mut dyn Slots) -> Result<Vec<File>> {
        let mut files = Vec::new();
        while let Some(Announced { name, part, size }) = self.next_file(batch).await? {
            let slot = slots.admit(part.as_deref())?;
            batch.check_name(slots.name_check(&name)).await?;
            let file = batch.receive(name, size, &slot, &mut *self.intake).await;
            let file = file.map_err(|error| slot.add_field_to(error))?;
            self.seen.push((part, file.name.clone(), file.blake3.clone()));
            let metadata =
                self.metadata.get(files.len()).or(self.metadata.last()).cloned().unwrap_or_default();
            files.push(File { metadata, ..file });
        }
        if files.is_empty() {
            return Err(Code::NoFile.because("The form holds no file. Add a part that has a `filename`."));
        }
        Ok(files)
    }

    async fn summary(&mut self, batch: &Batch) -> Result<Value> {
        // A repeat is only hashed, and meets no holder's rule: the first attempt may have filled the field.
        let is_repeat = self.seen.is_empty();
        while is_repeat && let Some(Announced { name, part, .. }) = self.next_file(batch).await? {
            let mut hasher = blake3::Hasher::new();
            while let Some(chunk) = self.intake.chunk().await? {
                check_size(hasher.update(&chunk).count(), batch.size_limit(&Rules::default()))?;
            }
            self.seen.push((part, name.into(), hasher.finalize().to_string()));
        }
        Ok(serde_json::to_value(&self.seen)?)
    }

    fn name_by_default(&mut self, name: FileName) {
        self.intake.name_by_default(name);
    }
}
