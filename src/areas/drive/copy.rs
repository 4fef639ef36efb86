//! Copying to a path. The copies and what they replace change in one transaction.

use serde_json::Value;

use super::Outcome;
use super::moves::Transfer;
use crate::access::to;
use crate::areas::copy::Originals;
use crate::areas::edit::Edit;
use crate::areas::scoped::Scoped;
use crate::areas::tree::Lineage;
use crate::areas::{Allowed, Areas, rules};
use crate::db::{Coming, ReadTx, Tx};
use crate::error::Result;
use crate::files::{self, Destination, File, Rules, Slot, Slots, Writer};
use crate::settings::Settings;

impl Areas {
    /// Unless `is_deep`, a folder's copy is empty.
    pub async fn copy_at(&self, transfer: Transfer, is_deep: bool) -> Result<Outcome> {
        let (area, reader) = (transfer.from.permit::<to::Add>()?, transfer.from.permit::<to::Read>()?);
        let asked = transfer.clone();
        let read = move |tx: &ReadTx<'_>| {
            let tree = Scoped::read(tx, &reader)?;
            let (mut top, folder) = asked.from.found_in(&tree)?.beneath_root()?;
            let source = folder.with(top.clone());
            reader.permit.require_entry(&source.chain())?;
            top.name = asked.landing(&tree, &source, false)?.name.into();
            let mut originals = Originals::default();
            if is_deep {
                originals.add(&tree, 0, top)?
            } else {
                originals.0.push((0, top))
            }
            Ok((originals.files(0, &reader.permit, "Destination")?, originals, source))
        };
        let (files, originals, source) = self.db.snapshot(read).await?;
        let (writer, mut copies) =
            (Writer::to(&area.permit), self.ingest.sources(&area.permit, files, Value::Null));
        let check = move |_: &ReadTx<'_>, settings: &Coming<'_, Settings>, _| {
            let (area, transfer, source, originals) =
                (area.clone(), transfer.clone(), source.clone(), originals.clone());
            Ok(Copying { area, transfer, source, originals, rules: rules(settings.get()?)? })
        };
        self.files.write(writer, &mut copies, None, check).await?.new_answer()
    }
}

struct Copying {
    area: Allowed<to::Add>,
    transfer: Transfer,
    source: Lineage,
    originals: Originals,
    rules: Rules,
}

impl Slots for Copying {
    fn admit(&mut self, _: Option<&str>) -> Result<Slot> {
        Ok(Slot { field: None, rules: self.rules.clone() })
    }
}

impl Destination for Copying {
    type Answer = Outcome;

    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<Outcome> {
        let tree = Edit::lock(tx, &self.area)?;
        self.transfer.from.found_in(&tree)?;
        let landing = self.transfer.landing(&tree, &self.source, false)?;
        let outcome = self.transfer.clear(&tree, &landing)?;
        self.originals.insert(&tree, landing.folder, new)?;
        files::attach(tx, &self.area.permit, &files::ids(new), "copied").map(|()| outcome)
    }
}
