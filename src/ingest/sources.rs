//! Files made from an upload, from another file or from a URL. Each is stored afresh, outside any
//! transaction, and only the commit uses up the uploads.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use ipnet::IpNet;
use serde_json::Value;
use url::Url;
use uuid::Uuid;

use super::url_import::Importer;
use crate::access::{BackEnd, Caller, Owner, Right};
use crate::blocking::side_by_side;
use crate::db::{Db, ReadTx};
use crate::error::{Code, Error, Result};
use crate::files::settings::{SAVE_CONCURRENCY, SAVE_DEADLINE_SECONDS};
use crate::files::{self, Batch, File, Files, Incoming, Readable, Slot, Slots};
use crate::media::FileName;
use crate::uploads;

#[derive(Clone)]
pub(crate) enum Source {
    Upload(Uuid),
    /// Without an owner, from whichever holds the file or held it.
    Copy(Uuid, Option<Owner>),
    Url(BackEnd, Url),
    /// One that its holder has found for the caller, and of which that limits the number.
    Opened(Box<Readable>),
}

#[derive(Clone)]
pub(crate) struct SourcedFile {
    pub source: Source,
    /// By default the source's own.
    pub name: Option<FileName>,
    /// The field that it is for, or the parameter that names it.
    pub part: String,
    /// A patch to the source's own.
    pub metadata: Option<Value>,
}

impl SourcedFile {
    pub fn copy_of(file: Readable, part: &str) -> Self {
        Self { source: Source::Opened(file.into()), name: None, part: part.to_owned(), metadata: None }
    }
}

#[derive(Clone)]
pub(crate) struct Ingest {
    db: Db,
    files: Files,
    importer: Arc<Importer>,
}

impl Ingest {
    pub fn new(db: Db, files: Files, import_allow: &[IpNet]) -> Self {
        Self { db, files, importer: Importer::new(import_allow).into() }
    }

    /// `summary` is the request, as `Incoming::summary` gives it.
    pub fn sources(&self, caller: &Caller, wanted: Vec<SourcedFile>, summary: Value) -> Sources {
        Sources { ingest: self.clone(), caller: caller.clone(), wanted, summary, refusal: None }
    }

    /// A failed search refuses only a first attempt: a repeat is answered although the originals are gone.
    pub fn copies(&self, caller: &Caller, found: Result<Vec<SourcedFile>>, summary: Value) -> Sources {
        match found {
            Ok(wanted) => self.sources(caller, wanted, summary),
            Err(error) => Sources { refusal: Some(error), ..self.sources(caller, Vec::new(), summary) },
        }
    }

    fn find(&self, tx: &ReadTx<'_>, caller: &Caller, source: Source) -> Result<Found> {
        Ok(match source {
            Source::Upload(id) => Found::Here(uploads::find(tx, caller, id)?.into()),
            Source::Copy(id, Some(owner)) => {
                Found::Here(self.files.copyable(tx, &caller.permit(owner)?, id)?.into())
            }
            Source::Copy(id, None) => {
                caller.require_somewhere(Right::Read)?;
                let owner =
                    files::find(tx, caller.tenant(), id)?.and_then(|file| Owner::parse(&file.holder?));
                // A 403 would tell where the file is.
                let permit =
                    owner.and_then(|owner| caller.permit(owner).ok()).ok_or_else(Error::not_found)?;
                Found::Here(self.files.copyable(tx, &permit, id)?.into())
            }
            Source::Url(proof, url) => Found::At(proof, url),
            Source::Opened(file) => Found::Here(file),
        })
    }

    async fn store(&self, batch: &Batch, source: Found, name: Option<FileName>, slot: &Slot) -> Result<File> {
        match source {
            Found::Here(file) => batch.copy(&file, name, slot).await,
            Found::At(proof, url) => {
                let mut download = self.importer.fetch(&proof, &url).await?;
                let name = name.map_or_else(|| download.name(), Ok)?;
                batch.receive(name, download.size(), slot, &mut download).await
            }
        }
    }
}

/// A source, with the proof that the caller may use it.
enum Found {
    Here(Box<Readable>),
    At(BackEnd, Url),
}

pub(crate) struct Sources {
    ingest: Ingest,
    caller: Caller,
    wanted: Vec<SourcedFile>,
    summary: Value,
    refusal: Option<Error>,
}

impl Sources {
    async fn find_all(&self) -> Result<Vec<Found>> {
        if self.wanted.is_empty() {
            return Ok(Vec::new());
        }
        let (ingest, caller, wanted) = (self.ingest.clone(), self.caller.clone(), self.wanted.clone());
        let find = move |tx: &ReadTx<'_>| {
            let one = |file: SourcedFile| {
                ingest.find(tx, &caller, file.source).map_err(|error| error.at(file.part))
            };
            wanted.into_iter().map(one).collect()
        };
        self.ingest.db.read(find).await
    }
}

#[async_trait]
impl Incoming for Sources {
    async fn receive(&mut self, batch: &Batch, slots: &mut dyn Slots) -> Result<Vec<File>> {
        self.refusal.take().map_or(Ok(()), Err)?;
        let (found, ingest) = (self.find_all().await?, &self.ingest);
        let opened = self.wanted.iter().filter(|it| matches!(it.source, Source::Opened(_))).count();
        batch.check_count(found.len() - opened)?;
        let (mut work, mut to_copy) = (Vec::new(), 0);
        for (index, (source, SourcedFile { name, part, metadata, .. })) in
            found.into_iter().zip(self.wanted.clone()).enumerate()
        {
            let slot = slots.admit(Some(&part))?;
            if let Found::Here(file) = &source {
                batch
                    .allow_copy(file, &slot)
                    .map_err(|error| if opened > 0 { error.at(&part) } else { slot.add_field_to(error) })?;
                to_copy += file.size;
            }
            work.push(async move {
                let file = ingest.store(batch, source, name, &slot).await;
                let file = file.and_then(|file| {
                    Ok(File { metadata: file.metadata.patched(metadata.as_ref())?, ..file })
                });
                file.map(|file| (index, file)).map_err(|error| slot.add_field_to(error))
            });
        }

        // It grows with the work, so that a large upload can always be saved and a large folder copied.
        let seconds = batch.settings().integer(&SAVE_DEADLINE_SECONDS)
            + files::time_to_copy(to_copy).as_secs()
            + opened as u64 / 4;
        let at_once = batch.settings().integer(&SAVE_CONCURRENCY) as usize;
        let stored = side_by_side(stream::iter(work).buffer_unordered(at_once).try_collect::<Vec<_>>());
        let mut stored = tokio::time::timeout(Duration::from_secs(seconds), stored).await.map_err(|_| {
            Code::SaveDeadline.because(format!(
                "The files were not ready within {seconds} seconds, and nothing was saved. Try again, or save fewer at once."
            ))
        })??;
        stored.sort_by_key(|(index, _)| *index);
        Ok(stored.into_iter().map(|(_, file)| file).collect())
    }

    async fn summary(&mut self, _: &Batch) -> Result<Value> {
        Ok(self.summary.clone())
    }

    fn is_known_in_advance(&self) -> bool {
        true
    }
}
