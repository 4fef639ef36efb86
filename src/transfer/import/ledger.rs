//! Which source each imported file came from. A row commits with its file, and goes when that does.

use std::collections::HashMap;

use uuid::Uuid;

use super::plan::Item;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::files::{COLUMNS, File, State};

/// An imported file that is still in use, in the bin, or waiting for its column.
pub(super) struct Imported {
    pub stamp: String,
    pub entry: Option<Uuid>,
    pub file: File,
}

/// By identity. A source that changed between two imports has one for each content.
pub(super) fn find(
    tx: &ReadTx<'_>,
    tenant: Uuid,
    identities: &[String],
) -> Result<HashMap<String, Vec<Imported>>> {
    let sql = format!(
        "SELECT i.identity, i.stamp, (SELECT COALESCE(e.version_of, e.id) FROM entries e WHERE e.file_id = f.id AND e.file_id IS NOT NULL), {COLUMNS}
         FROM imported i JOIN files f ON f.id = i.file_id
         WHERE i.tenant_id = ?1 AND i.identity IN rarray(?2) AND f.state IN {}", State::IN_USE
    );
    let mut found = HashMap::<String, Vec<Imported>>::new();
    for (identity, stamp, entry, file) in tx.all(&sql, params![tenant, identities])? {
        found.entry(identity).or_default().push(Imported { stamp, entry, file });
    }
    Ok(found)
}

/// What to write for one batch, in its own transaction.
pub(super) struct Receipt {
    tenant: Uuid,
    identities: Vec<String>,
    stamps: Vec<String>,
}

impl Receipt {
    pub fn new(tenant: Uuid, items: &[&Item]) -> Self {
        let (identities, stamps) =
            items.iter().map(|item| (item.identity.clone(), item.source.stamp.clone())).unzip();
        Self { tenant, identities, stamps }
    }

    /// `new` is in the order of the items.
    pub fn write(&self, tx: &Tx<'_>, new: &[File]) -> Result<()> {
        // Of two imports that race, the second to commit must see the first. A folder or a record is
        // locked already. This is for a tracked column, whose batches are single files.
        self.identities.first().map(|first| tx.lock(&format!("import/{first}"))).transpose()?;
        let earlier = find(tx, self.tenant, &self.identities)?;
        for ((identity, stamp), file) in self.identities.iter().zip(&self.stamps).zip(new) {
            if earlier.get(identity).into_iter().flatten().any(|it| it.file.blake3 == file.blake3) {
                return Err(Code::Conflict.because("Another import is bringing in the same files."));
            }
            tx.execute(
                "INSERT INTO imported (file_id, tenant_id, identity, stamp) VALUES (?1, ?2, ?3, ?4)",
                params![file.id, self.tenant, identity, stamp],
            )?;
        }
        Ok(())
    }
}
