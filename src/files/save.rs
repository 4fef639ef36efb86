//! A save prepares, then commits: each source becomes a fresh file outside any transaction.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use url::Url;

use super::idempotency::Attempt;
use super::intake::check_size;
use super::settings::{self, SAVE_CONCURRENCY, SAVE_DEADLINE_SECONDS};
use super::uploads::{self, OwnUpload};
use super::{Announced, Batch, Cause, File, Files, Readable, Slot, Written, load};
use crate::access::BackEnd;
use crate::db::Tx;
use crate::error::{Code, Result};
use crate::failpoint;
use crate::media::FileName;

/// Added to the deadline for each full GiB to be copied, so that a large upload can always be saved.
const SECONDS_PER_GIB: u64 = 20;

/// Where a new file's bytes come from. Each carries the proof that the caller may use it.
pub(crate) enum Source {
    Upload(OwnUpload),
    Copy(Readable),
    Url(BackEnd, Url),
}

pub(crate) struct Wanted {
    pub source: Source,
    /// By default the source's own.
    pub name: Option<FileName>,
    pub slot: Slot,
}

impl Source {
    pub(super) fn stored(&self) -> Option<&File> {
        match self {
            Self::Upload(upload) => Some(upload),
            Self::Copy(file) => Some(file),
            Self::Url(..) => None,
        }
    }
}

impl Files {
    /// Runs `save` unless this attempt has already taken effect.
    pub async fn once(
        &self,
        attempt: Option<Attempt>,
        save: impl Future<Output = Result<Written>>,
    ) -> Result<Written> {
        let Some(attempt) = attempt else { return save.await };
        let earlier = || {
            let attempt = attempt.clone();
            self.db.read(move |tx| {
                Ok(attempt.earlier_answer(tx)?.map(|answer| Written { answer, settled: true }))
            })
        };
        if let Some(written) = earlier().await? {
            return Ok(written);
        }
        match save.await {
            // A twin that committed meanwhile has used up the uploads, or moved the revision on.
            Err(error) if error.code.status() < 500 => earlier().await?.ok_or(error),
            outcome => outcome,
        }
    }
}

impl Batch {
    /// Makes a file of each source, in order, and commits them with `body`. Only success uses up the uploads.
    pub async fn save<T: Serialize>(
        self,
        wanted: Vec<Wanted>,
        attempt: Option<Attempt>,
        body: impl FnOnce(&Tx<'_>, &[File]) -> Result<T> + Send + 'static,
    ) -> Result<Written> {
        // By id, since one upload may stand in several places.
        let mut staged = BTreeMap::new();
        for Wanted { source, slot, .. } in &wanted {
            if let Source::Upload(upload) = source {
                staged.insert(upload.id, (upload.clone(), slot.clone()));
            }
        }
        let used: Vec<_> = staged.keys().copied().collect();
        let (files, actor, grace) =
            (self.files.clone(), self.caller.actor(), settings::grace(&self.settings));
        let outcome = async {
            let prepared = self.prepare_all(wanted).await?;
            self.commit(prepared, attempt, move |tx, files| {
                for (upload, slot) in staged.values() {
                    slot.blame(uploads::give_up(tx, upload, grace, Cause::new(&actor, "saved")))?;
                }
                body(tx, files)
            })
            .await
        };
        let outcome = outcome.await;
        let written = self.conclude(outcome).await?;
        // Cleanup would come to them after the grace period. This only frees the room sooner.
        if !used.is_empty()
            && let Ok(rows) = files.db.read(move |tx| load(tx, &used)).await
        {
            files.settle_unless_store_is_down(&rows).await;
        }
        Ok(written)
    }

    async fn prepare_all(&self, wanted: Vec<Wanted>) -> Result<Vec<File>> {
        self.check_count(wanted.len())?;
        let mut to_copy = 0;
        for Wanted { source, slot, .. } in &wanted {
            slot.blame(self.check_early(source, slot))?;
            to_copy += source.stored().map_or(0, |file| file.size);
        }
        let seconds = self.settings.integer(&SAVE_DEADLINE_SECONDS) + (to_copy >> 30) * SECONDS_PER_GIB;
        let work = wanted.into_iter().enumerate().map(|(index, Wanted { source, name, slot })| async move {
            slot.blame(self.prepare(source, name, &slot).await).map(|file| (index, file))
        });
        let at_once = self.settings.integer(&SAVE_CONCURRENCY) as usize;
        let prepared = stream::iter(work).buffer_unordered(at_once).try_collect::<Vec<_>>();
        let mut prepared = tokio::time::timeout(Duration::from_secs(seconds), prepared).await.map_err(|_| {
            Code::SaveDeadline.because(format!(
                "The files were not ready within {seconds} seconds, and nothing was saved. Try again, or save fewer at once."
            ))
        })??;
        prepared.sort_by_key(|(index, _)| *index);
        Ok(prepared.into_iter().map(|(_, file)| file).collect())
    }

    fn check_early(&self, source: &Source, slot: &Slot) -> Result<()> {
        let Some(file) = source.stored() else { return Ok(()) };
        check_size(file.size, self.size_limit(&slot.rules))?;
        slot.rules.check(file)?;
        // An upload hands its own share of the quota on.
        if file.staged { Ok(()) } else { self.spend(file.size) }
    }

    async fn prepare(&self, source: Source, name: Option<FileName>, slot: &Slot) -> Result<File> {
        match &source {
            Source::Upload(upload) => self.copy(upload, name, slot).await,
            Source::Copy(file) => self.copy(file, name, slot).await,
            Source::Url(proof, url) => {
                let mut download = self.files.importer.fetch(proof, url).await?;
                let name = name.map_or_else(|| download.name(), Ok)?;
                self.receive(Announced { name, part: None, size: download.size() }, slot, &mut download).await
            }
        }
    }

    async fn copy(&self, original: &File, name: Option<FileName>, slot: &Slot) -> Result<File> {
        let file = self.start(name.map_or_else(|| original.name.clone(), String::from), slot).await?;
        for place in self.files.places_to_try(original) {
            if self.files.store.copy(original.key(), place, file.key(), original.size).await? {
                failpoint::hit("write.copied").await?;
                let File { media_type, size, blake3, .. } = original.clone();
                // The original may be older than the scanner, or than its signatures.
                return self.scan(File { media_type, size, blake3, ..file }).await;
            }
        }
        Err(self.files.explain_absence(original).await)
    }
}
