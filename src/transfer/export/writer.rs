//! Unpacking an area or a record into a directory, with a line in the manifest for each file.

use std::collections::{HashSet, VecDeque};

use futures_util::TryStreamExt;
use tokio::task::JoinHandle;
use uuid::Uuid;

use super::copy::copy;
use super::directory::{Directory, Spot};
use super::{Report, unwritable};
use crate::clock::Time;
use crate::delivery::{Archive, Details, Member};
use crate::error::{Code, Error, Result};
use crate::files::{Files, Readable};
use crate::transfer::manifest::{self, Notes, line_of};
use crate::transfer::{Advance, Place, Remark, beneath};

const AT_ONCE: usize = 16;

struct Copying {
    task: JoinHandle<Result<()>>,
    path: String,
    size: u64,
    line: Vec<String>,
}

pub(super) struct Writer<'a> {
    files: &'a Files,
    manifest: manifest::Writer,
    advance: Advance<'a>,
    /// Oldest first, so that the manifest keeps the order of the files in a field.
    copying: VecDeque<Copying>,
    written: HashSet<Uuid>,
    /// Where earlier versions go, if any are exported.
    pub versions: Option<Directory>,
    pub report: Report,
}

impl<'a> Writer<'a> {
    pub fn new(files: &'a Files, manifest: manifest::Writer, advance: Advance<'a>) -> Self {
        Self {
            files,
            manifest,
            advance,
            copying: VecDeque::new(),
            written: HashSet::new(),
            versions: None,
            report: Report::default(),
        }
    }

    pub fn directory(&mut self, parent: &mut Directory, name: &str) -> Result<Directory> {
        self.reserve(parent, name, false).create_directory().map_err(unwritable)
    }

    /// `place` is given the path of a folder within the archive. `binned` is for an item in the bin.
    pub async fn unpack(
        &mut self,
        mut archive: Archive,
        top: Directory,
        binned: Option<(String, Time)>,
        place: impl Fn(String) -> Place,
    ) -> Result<()> {
        let (mut open, mut document) = (vec![(top, String::new())], String::new());
        let notes = |details| Notes { details, binned: binned.clone(), ..Notes::default() };
        // A folder needs a line of its own only if nothing else would bring it back.
        let mut unlisted = false;
        loop {
            let member = archive.members.try_next().await?;
            let levels = member.as_ref().map_or(1, |member| member.depth + 1);
            if let Some((_, folder)) = open.last().filter(|_| unlisted && levels < open.len()) {
                self.manifest
                    .add(&line_of(&place(folder.clone()), None, notes(Details::default())))
                    .map_err(unwritable)?;
            }
            open.truncate(levels);
            let (Some(Member { name, modified, content, details, .. }), Some((directory, folder))) =
                (member, open.last_mut())
            else {
                return Ok(());
            };
            unlisted = content.is_none() && details.metadata.0.is_none();
            match content {
                Some(file) if details.is_earlier => {
                    let binned = details.binned_at.map(|at| (String::new(), at));
                    let (notes, mut versions) = (
                        Notes { details, version_of: document.clone(), binned },
                        self.versions.take().ok_or_else(|| Error::internal("versions have no directory"))?,
                    );
                    let mut own = self.directory(&mut versions, &file.id.to_string())?;
                    self.versions = Some(versions);
                    self.write(&mut own, &name, modified, file, (&place(folder.clone()), notes)).await?;
                }
                Some(file) => {
                    document = self
                        .write(directory, &name, modified, file, (&place(folder.clone()), notes(details)))
                        .await?
                }
                None => {
                    let inner = (self.directory(directory, &name)?, beneath(folder, &name));
                    if !unlisted {
                        self.manifest
                            .add(&line_of(&place(inner.1.clone()), None, notes(details)))
                            .map_err(unwritable)?;
                    }
                    open.push(inner);
                }
            }
        }
    }

    /// Returns its path.
    pub async fn write(
        &mut self,
        directory: &mut Directory,
        name: &str,
        modified: Time,
        file: Readable,
        (place, notes): (&Place, Notes),
    ) -> Result<String> {
        let (spot, files) = (self.reserve(directory, name, true), self.files.clone());
        let (path, size) = (spot.path.clone(), file.size);
        let line = line_of(place, Some((&path, &file)), notes);
        self.written.insert(file.id);
        let task = tokio::spawn(async move { copy(&files, &file, modified, &spot).await });
        self.copying.push_back(Copying { task, path: path.clone(), size, line });
        self.await_copies(AT_ONCE).await.map(|()| path)
    }

    pub fn has_written(&self, file: Uuid) -> bool {
        self.written.contains(&file)
    }

    pub async fn finish(mut self) -> Result<Report> {
        self.await_copies(0).await?;
        self.manifest.finish().map_err(unwritable)?;
        Ok(self.report)
    }

    fn reserve(&mut self, directory: &mut Directory, name: &str, is_file: bool) -> Spot {
        let spot = directory.reserve(name, is_file);
        if spot.name != name {
            let asked = format!("{}{name}", spot.path.strip_suffix(&spot.name).unwrap_or_default());
            let reason = "Its name clashes with another, is too long, or is not allowed on every system.";
            self.report.renamed.push(Remark::about(asked, None, reason).now_called(&spot.name));
        }
        spot
    }

    async fn await_copies(&mut self, may_go_on: usize) -> Result<()> {
        while self.copying.len() > may_go_on
            && let Some(Copying { task, path, size, line }) = self.copying.pop_front()
        {
            match task.await? {
                Ok(()) => {
                    self.manifest.add(&line).map_err(unwritable)?;
                    self.report.exported += 1;
                    self.report.bytes += size;
                }
                Err(error) => self.report.skipped.push(Remark::about(path, None, reason_to_skip(error)?)),
            }
            (self.advance)(1, size);
        }
        Ok(())
    }
}

/// A fault of the one file. Any other ends the export.
fn reason_to_skip(error: Error) -> Result<String> {
    match error.code {
        Code::NotFound => Ok("It was erased during the export.".to_owned()),
        Code::BytesMissing | Code::BytesDamaged | Code::UnsafePath => Ok(error.detail),
        _ => Err(error),
    }
}
