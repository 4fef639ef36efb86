//! Records as the lifecycle sees them.

use uuid::Uuid;

use super::types::Schema;
use crate::access::Owner;
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;
use crate::files::{AskedReferences, BATCH, Holder, Reference, References};

pub(crate) struct RecordHolder;

impl Holder for RecordHolder {
    fn references<'a>(&self, tx: &Tx<'a>, files: &[Uuid]) -> Result<AskedReferences<'a>> {
        // Rows that mirror a tracked column are no evidence: the column itself is.
        let rows = tx.ask(
            "SELECT r.file_id, r.type, r.record_id, r.field FROM record_files r
             JOIN files f ON f.id = r.file_id AND f.tenant_id = r.tenant_id
             WHERE r.file_id IN rarray(?1) AND r.column_id IS NULL",
            params![files],
        )?;
        let reference = |(file, kind, id, field)| Reference {
            file,
            holder: Owner::Record { kind, id }.holder(),
            field: Some(field),
        };
        Ok(Box::new(move || {
            Ok(References { found: rows.all()?.into_iter().map(reference).collect(), unsure: Vec::new() })
        }))
    }

    fn has(&self, tx: &ReadTx<'_>, tenant: Uuid, scope: &str) -> Result<bool> {
        if let Some(Owner::Record { kind, id }) = Owner::parse(scope) {
            let sql = "SELECT 1 FROM records WHERE tenant_id = ?1 AND type = ?2 AND id = ?3";
            // A tracked row may be there without a file, and we may not read its table.
            return Ok(tx.exists(sql, params![tenant, kind, id])? || Schema::load(tx, &kind)?.tracked);
        }
        let Some(kind) = scope.strip_prefix("records/") else { return Ok(false) };
        let (schema, sql) =
            (Schema::load(tx, kind)?, "SELECT 1 FROM records WHERE tenant_id = ?1 AND type = ?2 LIMIT 1");
        Ok(schema.fields.is_some() || schema.tracked || tx.exists(sql, params![tenant, kind])?)
    }

    fn forget_tenant(&self, tx: &Tx<'_>, tenant: Uuid) -> Result<u64> {
        let references = tx.execute(
            "DELETE FROM record_files WHERE file_id IN (SELECT file_id FROM record_files WHERE tenant_id = ?1 AND column_id IS NULL LIMIT ?2)",
            params![tenant, BATCH],
        )?;
        let records = tx.execute(
            "DELETE FROM records WHERE tenant_id = ?1 AND (type, id) IN (SELECT type, id FROM records WHERE tenant_id = ?1 LIMIT ?2)",
            params![tenant, BATCH],
        )?;
        Ok(references + records)
    }
}
