//! Giving a document new content.

use serde_json::Value;
use uuid::Uuid;

use super::edit::Edit;
use super::entry::{Entry, EntryView};
use super::scoped::{AsSent, Scoped};
use super::tree::Lineage;
use super::{Allowed, Area, Areas, rules};
use crate::access::to;
use crate::db::{Coming, ReadTx, Tx};
use crate::error::{Code, Result};
use crate::events::{EventType, Previous};
use crate::files::{
    self, Destination, File, IdempotencyKey, Incoming, OneFile, Slot, Slots, Writer, Written, the_one,
};
use crate::media::FileName;
use crate::metadata::Metadata;
use crate::precondition::Precondition;
use crate::settings::Settings;

impl Areas {
    /// The document keeps its id and its name.
    pub async fn replace_content(
        &self,
        area: Area,
        id: Uuid,
        precondition: Precondition,
        metadata: Option<Value>,
        incoming: &mut dyn Incoming,
        key: Option<IdempotencyKey>,
    ) -> Result<Written<EntryView>> {
        let area = area.permit::<to::Write>()?;
        let writer = Writer::to(&area.permit);
        let check = move |tx: &ReadTx<'_>, settings: &Coming<'_, Settings>, is_repeat| {
            let seen = if is_repeat { &Precondition::default() } else { &precondition };
            let tree = Scoped::read(tx, &area)?;
            let name = FileName::typed(&document(&tree, id, seen)?.0.name)?;
            let slot = OneFile::new(Slot { field: None, rules: rules(settings.get()?)? });
            Ok(Replacing {
                area: area.clone(),
                id,
                precondition: precondition.clone(),
                metadata: metadata.clone(),
                name,
                slot,
            })
        };
        self.files.write(writer, incoming, key, check).await
    }
}

struct Replacing {
    area: Allowed<to::Write>,
    id: Uuid,
    precondition: Precondition,
    metadata: Option<Value>,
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
            &replace(&tree, &folder, entry, the_one(new)?.clone(), self.metadata.as_ref())?,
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
    tree.require_unlocked(&[folder.chain(), vec![id]].concat())?;
    Ok((entry, folder))
}

/// The entry keeps its own metadata, with `patch`, and not the new file's. The earlier version has none.
pub(super) fn replace(
    tree: &Edit<'_>,
    folder: &Lineage,
    mut entry: Entry,
    file: File,
    patch: Option<&Value>,
) -> Result<Entry> {
    (entry.drive.modified, entry.drive.mark) = (None, None);
    entry.metadata = entry.metadata.patched(patch)?;
    add_version(tree, folder, entry, file)
}

/// The entry stays as it is given, but for its content.
pub(super) fn add_version(tree: &Edit<'_>, folder: &Lineage, mut entry: Entry, file: File) -> Result<Entry> {
    tree.require_unlocked(&[folder.chain(), vec![entry.id]].concat())?;
    let mut earlier = Entry::new(tree.tx, Some(entry.id), entry.name.clone(), entry.file.replace(file));
    earlier.metadata = Metadata::default();
    tree.set_version_of(&mut earlier, Some(entry.id), entry.version)?;
    (entry.version, entry.updated_at) = (entry.version + 1, tree.tx.now);
    tree.store(&mut entry)?;
    tree.store(&mut earlier)?;
    let previous = earlier.file.map(|old| Previous::Content { file: old.id });
    tree.tell(EventType::EntryReplaced, entry.event(&folder.chain(), previous))?;
    tree.binner().bin_surplus(&entry).map(|_| entry)
}
