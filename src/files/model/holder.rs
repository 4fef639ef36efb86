//! What the lifecycle asks of anything that refers to files.

use std::collections::HashMap;
use std::sync::Arc;

use uuid::Uuid;

use crate::access::InScope;
use crate::db::{ReadTx, Tx};
use crate::error::Result;
use crate::events::EntryFacts;

#[derive(Debug)]
pub(crate) struct Reference {
    pub file: Uuid,
    pub holder: String,
    pub field: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct References {
    pub found: Vec<Reference>,
    /// Files that it may hold without being able to look. Their bytes are left alone.
    pub unsure: Vec<Uuid>,
}

/// All holders are asked before any is waited for.
pub(crate) type AskedReferences<'a> = Box<dyn FnOnce() -> Result<References> + 'a>;

/// One page of what a holder found when it compared its references with its source of truth.
#[derive(Debug, Default)]
pub(crate) struct Mending {
    /// Places where the two differed, and now agree or will after cleanup.
    pub mended: Vec<String>,
    /// Places that refer to a file which cannot be had.
    pub dangling: Vec<String>,
    /// The cursor of the next page.
    pub next: Option<String>,
}

pub(crate) trait Holder: Send + Sync {
    /// Which of these files it refers to, each within the file's own tenant, whatever their state says.
    fn references<'a>(&self, tx: &Tx<'a>, files: &[Uuid]) -> Result<AskedReferences<'a>>;

    /// Whether it holds the file without serving it, as the bin does, or beyond the reach of a permit.
    fn hides(&self, _tx: &ReadTx<'_>, _file: Uuid, _from: Option<&InScope>) -> Result<bool> {
        Ok(false)
    }

    /// The entries of a tree that hold any of these files.
    fn entries_of(&self, _tx: &ReadTx<'_>, _files: &[Uuid]) -> Result<Vec<(Uuid, EntryFacts)>> {
        Ok(Vec::new())
    }

    /// Whether it has the area, the record type or the record that a legal hold's scope names.
    fn has(&self, _tx: &ReadTx<'_>, _tenant: Uuid, _scope: &str) -> Result<bool> {
        Ok(false)
    }

    /// Raises or clears its own alarms. Every round of cleanup calls it.
    fn inspect(&self, _tx: &Tx<'_>) -> Result<()> {
        Ok(())
    }

    /// Its part in reconciliation, for a holder whose references can change unseen.
    fn mend(&self, _tx: &Tx<'_>, _cursor: Option<&str>, _dry_run: bool) -> Result<Mending> {
        Ok(Mending::default())
    }

    /// Refuses if it holds files of the tenant that only the application may let go.
    fn allow_erasing(&self, _tx: &Tx<'_>, _tenant: Uuid) -> Result<()> {
        Ok(())
    }

    /// Deletes a batch of the tenant's rows, and returns how many. 0 means that none is left.
    fn forget_tenant(&self, tx: &Tx<'_>, tenant: Uuid) -> Result<u64>;
}

/// Every holder of a deployment.
#[derive(Clone, Default)]
pub(crate) struct Holders(Arc<Vec<Arc<dyn Holder>>>);

impl Holders {
    pub fn new(all: Vec<Arc<dyn Holder>>) -> Self {
        Self(Arc::new(all))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Holder>> {
        self.0.iter()
    }

    pub fn references<'a>(&self, tx: &Tx<'a>, files: &[Uuid]) -> Result<AskedReferences<'a>> {
        let asked = self.iter().filter(|_| !files.is_empty()).map(|holder| holder.references(tx, files));
        let asked: Vec<_> = asked.collect::<Result<_>>()?;
        Ok(Box::new(|| {
            let mut all = References::default();
            for answer in asked {
                let References { found, unsure } = answer()?;
                all.found.extend(found);
                all.unsure.extend(unsure);
            }
            Ok(all)
        }))
    }

    pub fn hide(&self, tx: &ReadTx<'_>, file: Uuid, from: Option<&InScope>) -> Result<bool> {
        self.iter().try_fold(false, |hidden, holder| Ok(hidden || holder.hides(tx, file, from)?))
    }

    pub fn entries_of(&self, tx: &ReadTx<'_>, files: &[Uuid]) -> Result<HashMap<Uuid, EntryFacts>> {
        let found = self.iter().map(|holder| holder.entries_of(tx, files)).collect::<Result<Vec<_>>>()?;
        Ok(found.into_iter().flatten().collect())
    }

    pub fn allow_erasing(&self, tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
        self.iter().try_for_each(|holder| holder.allow_erasing(tx, tenant))
    }
}
