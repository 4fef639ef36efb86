//! Whether the store works. A call that fails only raises a suspicion: a probe beside its file then
//! tells one bad file from a bad store. While nothing fails, nothing is probed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use uuid::Uuid;

use super::Files;
use super::store::{Key, Place, Suspects};
use crate::error::{Code, Result};

const PATIENCE: Duration = Duration::from_secs(10);
/// No file has it, so asking for it tries the way to the files and nothing else.
const NO_FILE: Key = Key { tenant: Uuid::nil(), file: Uuid::nil(), staged: false };

#[derive(Clone, Default)]
pub(super) struct Health {
    pub suspects: Suspects,
    is_failing: Arc<AtomicBool>,
}

impl Files {
    /// Fails if no file can be read. It writes nothing, and costs a healthy bucket one call.
    pub async fn require_store(&self) -> Result<()> {
        self.in_time(self.try_reading(self.is_on_disk() || self.store_is_failing())).await
    }

    /// What `check_store` last found.
    pub fn store_is_failing(&self) -> bool {
        self.health.is_failing.load(Ordering::Relaxed)
    }

    /// Probes wherever a call has failed, and again each time until the probe passes.
    pub async fn check_store(&self) -> Result<()> {
        let outcome = self.probe_suspects().await;
        self.health.is_failing.store(outcome.is_err(), Ordering::Relaxed);
        outcome
    }

    /// A sentence for each thing that Attaché needs and the store does not allow.
    pub async fn inspect_store(&self) -> Result<Vec<String>> {
        self.store.inspect().await
    }

    async fn probe_suspects(&self) -> Result<()> {
        for directory in self.health.suspects.all() {
            self.in_time(self.try_reading(true)).await?;
            self.in_time(self.store.probe_in(&directory))
                .await
                .map_err(|error| error.code.because(format!("In {directory}/: {error}")))?;
            self.health.suspects.acquit(&directory);
        }
        Ok(())
    }

    async fn try_reading(&self, also_among_files: bool) -> Result<()> {
        let unavailable = |detail: &str| Err(Code::StoreUnavailable.because(detail));
        if self.store.identity().await?.is_none() {
            return self
                .health
                .suspects
                .note(None, unavailable("The store has lost its id. Is it still mounted?"));
        }
        if also_among_files && let Err(error) = self.store.size(NO_FILE, Place::Live).await {
            return unavailable(&format!("In live/: {error}"));
        }
        Ok(())
    }

    async fn in_time(&self, call: impl Future<Output = Result<()>>) -> Result<()> {
        let silent = || Err(Code::StoreUnavailable.because("The store did not answer: it is silent."));
        tokio::time::timeout(PATIENCE, call)
            .await
            .unwrap_or_else(|_| self.health.suspects.note(None, silent()))
    }
}
