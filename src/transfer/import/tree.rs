//! Planning from a directory tree. No link in it is followed.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use super::plan::{Folder, Item, Notes, Plan, Request, folder_path, identity};
use super::source::{Source, unreadable};
use crate::access::Owner;
use crate::app::OwnData;
use crate::error::{Code, Result};
use crate::media::FileName;
use crate::media::name::Taken;
use crate::media::name::numbered;
use crate::records::DEFAULT_FIELD;
use crate::transfer::names::{CLASH, acceptable};
use crate::transfer::{Place, Remark, beneath};

/// A file or a directory, under the name that it will have.
struct Child {
    path: PathBuf,
    /// `None` for a directory.
    source: Option<Source>,
    name: FileName,
    renamed_because: Option<String>,
}

struct Walk<'a> {
    root: &'a Path,
    own: &'a OwnData,
    plan: Plan,
}

pub(super) fn plan(root: &Path, request: &Request, own: &OwnData) -> Result<Plan> {
    let mut walk = Walk { root, own, plan: Plan::default() };
    match (&request.area, &request.kind) {
        (Some(area), _) => walk.fill_area(area, folder_path(request.folder.as_deref().unwrap_or_default())?),
        (None, kind) => walk.fill_records(kind.as_deref().unwrap_or_default(), request.field.as_deref()),
    }?;
    Ok(walk.plan)
}

impl Walk<'_> {
    fn fill_area(&mut self, area: &str, top: String) -> Result<()> {
        let asked = Place::Folder { area: area.to_owned(), folder: top.clone() };
        let mut waiting = vec![(PathBuf::new(), top)];
        while let Some((directory, folder)) = waiting.pop() {
            let Some(mut children) = self.children(&directory) else { continue };
            if children.is_empty() && !folder.is_empty() {
                let (area, folder) = (area.to_owned(), folder.clone());
                self.plan.folders.push(Folder { line: None, area, folder, notes: Notes::default() });
            }
            settle_clashes(&mut children)?;
            for child in children {
                if child.source.is_some() {
                    self.add(child, Place::Folder { area: area.to_owned(), folder: folder.clone() }, &asked)?;
                    continue;
                }
                let remark =
                    |reason| Remark::about(&child.path, None, reason).now_called(child.name.as_str());
                self.plan.renamed.extend(child.renamed_because.as_ref().map(remark));
                waiting.push((child.path, beneath(&folder, child.name.as_str())));
            }
        }
        Ok(())
    }

    fn fill_records(&mut self, kind: &str, field: Option<&str>) -> Result<()> {
        let mut waiting = vec![PathBuf::new()];
        while let Some(directory) = waiting.pop() {
            let place = place_in_record(&directory, kind, field);
            for child in self.children(&directory).unwrap_or_default() {
                match &place {
                    _ if child.source.is_none() => waiting.push(child.path),
                    Ok(place) => self.add(child, place.clone(), place)?,
                    Err(refusal) => self.plan.skipped.push(Remark::about(&child.path, None, refusal)),
                }
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        Child { path, source, name, renamed_because }: Child,
        place: Place,
        asked: &Place,
    ) -> Result<()> {
        let identity = identity(&path, asked, "")?;
        let item = |source| Item {
            path,
            line: None,
            source,
            place,
            name,
            renamed_because,
            identity,
            blake3: None,
            notes: Notes::default(),
        };
        self.plan.items.extend(source.map(item));
        Ok(())
    }

    /// In the order of their names. What cannot be imported is noted as skipped.
    fn children(&mut self, directory: &Path) -> Option<Vec<Child>> {
        let listing = self.root.join(directory).read_dir().and_then(|entries| {
            entries
                .map(|entry| entry.map(|it| (it.file_name(), it.metadata())))
                .collect::<Result<Vec<_>, _>>()
        });
        let skip = |error| self.plan.skipped.push(Remark::about(directory, None, unreadable(error)));
        let mut listing = listing.map_err(skip).ok()?;
        listing.sort_by(|a, b| a.0.cmp(&b.0));
        let mut children = Vec::new();
        for (name, metadata) in listing {
            let path = directory.join(&name);
            match metadata.map_err(unreadable).and_then(|metadata| self.child(&path, &name, &metadata)) {
                Ok(child) => children.push(child),
                Err(refusal) => self.plan.skipped.push(Remark::about(&path, None, refusal)),
            }
        }
        Some(children)
    }

    fn child(&self, path: &Path, name: &OsStr, metadata: &Metadata) -> Result<Child> {
        let absolute = self.root.join(path);
        self.own.refuse_as_source(&absolute)?;
        let source = (!metadata.is_dir()).then(|| Source::new(absolute, metadata)).transpose()?;
        let (name, renamed_because) = acceptable(name)?;
        Ok(Child { path: path.to_owned(), source, name, renamed_because })
    }
}

/// Whatever can keep its name does, so a numbered one never takes the name of a later file.
fn settle_clashes(children: &mut [Child]) -> Result<()> {
    let (mut taken, mut displaced) = (Taken::default(), Vec::new());
    for child in children {
        if child.renamed_because.is_some() || !taken.claim(child.name.as_str()) {
            displaced.push(child);
        }
    }
    for child in displaced {
        let name =
            taken.claim_first_free(|number| numbered(child.name.as_str(), number, child.source.is_some()));
        child.name = FileName::typed(&name)?;
        child.renamed_because.get_or_insert_with(|| CLASH.to_owned());
    }
    Ok(())
}

/// Where the files of one directory go. An id or a field is never mended: it would be another one.
fn place_in_record(directory: &Path, kind: &str, field: Option<&str>) -> Result<Place> {
    let refuse = |reason| Code::ImportRefused.because(reason);
    let directory = directory.to_str().ok_or_else(|| refuse("The name of its directory is not UTF-8."))?;
    let (record, field) = match (directory.split_terminator('/').collect::<Vec<_>>().as_slice(), field) {
        ([], _) => return Err(refuse("It lies outside the directory of any record.")),
        (&[record, ..], Some(field)) | (&[record, field], None) => (record, field),
        (&[record], None) => (record, DEFAULT_FIELD),
        _ => return Err(refuse("It lies deeper than RECORD/FIELD/FILE. With --field, any depth is taken.")),
    };
    Owner::record(kind, record)?;
    Ok(Place::Field { kind: kind.to_owned(), record: record.to_owned(), field: field.to_owned() })
}
