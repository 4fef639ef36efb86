//! For an import: entries that start in the bin, or with a history.

use serde_json::Value;
use uuid::Uuid;

use super::edit::Edit;
use super::entry::{self, Binned, Entry};
use super::history::Binner;
use super::path::make_path;
use super::tree::Lineage;
use super::{Allowed, Area, Areas, rules};
use crate::access::to;
use crate::clock::Time;
use crate::db::{Coming, ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::events::EventType;
use crate::files::{self, Also, Destination, File, Rules, Sent, Slot, Slots, Writer};
use crate::media::FileName;
use crate::media::name::folded;
use crate::settings::Settings;

/// What an export said of a document or a folder, beyond its place.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Past {
    pub version: Option<u64>,
    /// How many folders lie above the item in the bin that it is or lies in, and when that was binned.
    pub binned: Option<(usize, Time)>,
}

impl Areas {
    /// Makes whichever folders of a path such as `a/b` are missing, and patches the last one's metadata.
    pub async fn make_folders(&self, area: Area, path: &str, past: Past, patch: Option<Value>) -> Result<()> {
        let (area, path) = (area.permit::<to::Add>()?, FileName::path(path)?);
        let make = move |tx: &Tx<'_>| {
            let tree = Edit::lock_to_add(tx, &area)?;
            let (mut entry, above) = tree.reach(&path, past.binned)?.split()?;
            let metadata = entry.metadata.patched(patch.as_ref())?;
            if std::mem::replace(&mut entry.metadata, metadata) == entry.metadata {
                return Ok(());
            }
            tree.store(&mut entry)?;
            if entry.binned.is_some() {
                Ok(())
            } else {
                tree.tell(EventType::EntryUpdated, entry.event(&above.chain(), None))
            }
        };
        self.db.write(make).await
    }

    /// With `document`, the files become its earlier versions.
    pub async fn reinstate(
        &self,
        area: Area,
        path: &str,
        (past, document): (Past, Option<Uuid>),
        sent: &mut Sent,
        also: Also,
    ) -> Result<()> {
        let (area, path) = (area.permit::<to::Add>()?, FileName::path(path)?);
        area.permit.back_end()?;
        let writer = Writer::to(&area.permit);
        let check = move |_: &ReadTx<'_>, settings: &Coming<'_, Settings>, _| {
            Ok(Reinstating {
                area: area.clone(),
                path: path.clone(),
                past: past.clone(),
                document,
                rules: rules(settings.get()?)?,
                also: also.clone(),
            })
        };
        self.files.write(writer, sent, None, check).await.map(drop)
    }
}

impl Edit<'_> {
    /// The folder at the end of `path`. Above an item in the bin, it makes nothing: that would be a live folder.
    fn reach(&self, path: &[FileName], binned: Option<(usize, Time)>) -> Result<Lineage> {
        let Some((depth, at)) = binned else { return make_path(self, Lineage::default(), path) };
        let (above, rest) = path.split_at(depth.min(path.len()));
        let mut folder = Lineage::default();
        for name in above {
            // Of several with that name, it was the one that was binned next, or else the live one.
            let live = self.named(folder.id(), name.as_str())?.filter(|it| it.file.is_none());
            let Some(next) = self.folder_binned_since(&folder, name, at)?.or(live) else {
                folder = Lineage::default();
                break;
            };
            folder.0.push(next);
        }
        let Some((top, inner)) = rest.split_first() else { return Ok(folder) };
        self.lock_names(folder.id())?;
        let top = match self
            .folder_binned_since(&folder, top, at)?
            .filter(|it| it.binned.as_ref().is_some_and(|it| it.at == at))
        {
            Some(made_earlier) => made_earlier,
            None => self.start_in_bin(
                &folder,
                Entry::new(self.tx, folder.id(), top.as_str().to_owned(), None),
                at,
            )?,
        };
        folder.0.push(top);
        make_path(self, folder, inner)
    }

    fn folder_binned_since(&self, parent: &Lineage, name: &FileName, at: Time) -> Result<Option<Entry>> {
        let sql = format!(
            "{} WHERE e.area_id = ?1 AND e.name_key = ?2 AND e.parent_id = ?3 AND e.kind = 'folder'
             AND e.binned_at >= ?4 ORDER BY e.binned_at LIMIT 1",
            entry::select()
        );
        self.tx.first(&sql, params![self.id, folded(name.as_str()), self.key(parent.id()), at])
    }

    fn start_in_bin(&self, folder: &Lineage, entry: Entry, at: Time) -> Result<Entry> {
        let above = folder.0.iter().map(|it| it.name.as_str());
        let path = above.chain([&*entry.name]).collect::<Vec<_>>().join("/");
        let entry = self
            .insert(folder, Entry { binned: Some(Binned { at, by: self.permit.actor(), path }), ..entry })?;
        self.tell(EventType::EntryBinned, entry.event(&folder.chain(), None)).map(|()| entry)
    }

    fn add_version(&self, document: Uuid, file: File, Past { version, binned }: &Past) -> Result<()> {
        let refuse = |detail: &str| Code::ImportRefused.because(detail);
        let (document, _) =
            self.lineage(document)?.ok_or_else(|| refuse("Its document is gone."))?.split()?;
        self.lock_names(document.parent)?;
        let is_free = |number: &u64| {
            *number < document.version
                && self.version(&document, *number).is_err_and(|it| it.code == Code::NotFound)
        };
        let number = version
            .filter(is_free)
            .ok_or_else(|| refuse("Its `version` is missing, taken, or not below its document's."))?;
        let mut earlier = Entry::new(self.tx, Some(document.id), file.name.clone(), Some(file));
        self.set_version_of(&mut earlier, Some(document.id), number)?;
        self.store(&mut earlier)?;
        binned.map_or(Ok(()), |(_, at)| Binner { at, ..self.binner() }.bin(earlier, &document))
    }
}

struct Reinstating {
    area: Allowed<to::Add>,
    path: Vec<FileName>,
    past: Past,
    document: Option<Uuid>,
    rules: Rules,
    also: Also,
}

impl Slots for Reinstating {
    fn admit(&mut self, _: Option<&str>) -> Result<Slot> {
        Ok(Slot { field: None, rules: self.rules.clone() })
    }
}

impl Destination for Reinstating {
    type Answer = ();

    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<()> {
        let tree = Edit::lock_to_add(tx, &self.area)?;
        for file in new.iter().cloned() {
            if let Some(document) = self.document {
                tree.add_version(document, file, &self.past)?;
                continue;
            }
            let folder = tree.reach(&self.path, self.past.binned)?;
            let entry = Entry {
                version: self.past.version.unwrap_or(1),
                ..Entry::new(tx, folder.id(), file.name.clone(), Some(file))
            };
            match self.past.binned {
                Some((depth, at)) if depth >= self.path.len() => tree.start_in_bin(&folder, entry, at),
                _ => tree.insert(
                    &folder,
                    Entry { name: tree.free_name(folder.id(), &entry.name, entry.kind)?, ..entry },
                ),
            }?;
        }
        files::attach(tx, &self.area.permit, &files::ids(new), "uploaded")?;
        (self.also)(tx, new)
    }
}
