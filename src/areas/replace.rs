//! Giving a document new content.

use uuid::Uuid;

use super::edit::Edit;
use super::entry::{Binned, Entry, EntryView};
use super::scoped::{AsSent, Scoped};
use super::tree::Lineage;
use super::{Allowed, Area, Areas, rules};
use crate::access::to;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::events::{EventType, Previous};
use crate::files::{
    self, Destination, File, IdempotencyKey, Incoming, OneFile, Slot, Slots, Writer, Written, the_one,
};
use crate::media::FileName;
use crate::precondition::Precondition;
use crate::settings::Settings;

impl Areas {
    /// The document keeps its id and its name.
    pub async fn replace_content(
        &self,
        area: Area,
        id: Uuid,
        precondition: Precondition,
        incoming: &mut dyn Incoming,
        key: Option<IdempotencyKey>,
    ) -> Result<Written<EntryView>> {
        let area = area.permit::<to::Write>()?;
        let writer = Writer::to(&area.permit);
        let check = move |tx: &ReadTx<'_>, settings: &Settings, is_repeat| {
            let seen = if is_repeat { &Precondition::default() } else { &precondition };
            let tree = Scoped::read(tx, &area)?;
            let name = FileName::typed(&document(&tree, id, seen)?.0.name)?;
            let slot = OneFile::new(Slot { field: None, rules: rules(settings)? });
            Ok(Replacing { area: area.clone(), id, precondition: precondition.clone(), name, slot })
        };
        self.files.write(writer, incoming, key, check).await
    }
}

struct Replacing {
    area: Allowed<to::Write>,
    id: Uuid,
    precondition: Precondition,
    name: FileName,
    slot: OneFile,
}

impl Slots for Replacing {
    fn admit(&mut self, _: Option<&str>) -> Result<Slot> {
        self.slot.admit()
    }
}

impl Destination for Replacing {
    type Answer = EntryView;

    fn default_name(&self) -> Option<FileName> {
        Some(self.name.clone())
    }

    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<EntryView> {
        let (tree, permit) = (Edit::lock(tx, &self.area)?, &self.area.permit);
        let (entry, folder) = document(&tree, self.id, &self.precondition)?;
        files::attach(tx, permit, &files::ids(new), "uploaded")?;
        Ok(tree.answer(
            &replace(&tree, &folder, entry, the_one(new)?.clone())?,
            &folder.chain(),
            AsSent::default(),
        ))
    }
}

fn document(tree: &Scoped<'_>, id: Uuid, precondition: &Precondition) -> Result<(Entry, Lineage)> {
    let (entry, folder) = tree.live(id)?.split()?;
    let file = entry
        .file
        .as_ref()
        .ok_or_else(|| Code::InvalidValue.because("This is a folder. Only a document has content."))?;
    // A condition is a way to test a guess at the content.
    if !precondition.is_empty() && !tree.can_read(&entry, &folder.chain()) && !file.was_sent_by(tree.permit) {
        return Err(Code::Forbidden
            .because(r#"A condition on another user's document needs a token that can "read"."#));
    }
    precondition.check(&file.blake3, true)?;
    Ok((entry, folder))
}

/// The old content stays attached, as a document of its own in the bin.
pub(super) fn replace(tree: &Edit<'_>, folder: &Lineage, mut entry: Entry, file: File) -> Result<Entry> {
    let old = entry.file.replace(file);
    entry.updated_at = tree.tx.now;
    tree.update(&mut entry)?;
    let binned =
        Binned { at: tree.binning_time(), by: tree.permit.actor(), path: folder.path_to(&entry.name) };
    let version = tree.insert(folder, entry.name.clone(), old, Some(binned))?;
    tree.tx.execute("UPDATE entries SET version_of = ?2 WHERE id = ?1", params![version.id, entry.id])?;
    let previous = version.file.map(|old| Previous::Content { file: old.id, binned_as: version.id });
    tree.tell(EventType::EntryReplaced, entry.event(&folder.chain(), previous))?;
    Ok(entry)
}
