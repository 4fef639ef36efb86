//! Tracked columns: the application's own tables as holders. The triggers and the look into those
//! tables are SQL, in `migrations/postgres/`: `0002_tracking/`, and `0010_models/` for later changes.

mod annotate;
mod mend;
mod prepare;
#[cfg(test)]
mod tests;

use uuid::Uuid;

pub(crate) use self::annotate::annotate;
pub(crate) use self::prepare::{Tracking, is_tracked};
use crate::alarms;
use crate::db::{Tx, params};
use crate::error::{Code, Result};
use crate::files::{AskedReferences, Holder, Mending, Reference, References};

const ALARM_PREFIX: &str = "column ";

pub(crate) struct ColumnHolder;

impl Holder for ColumnHolder {
    fn references<'a>(&self, tx: &Tx<'a>, files: &[Uuid]) -> Result<AskedReferences<'a>> {
        let rows = tx.ask("SELECT file, holder, field FROM find_references(?1)", params![files])?;
        Ok(Box::new(|| {
            let mut references = References::default();
            for (file, holder, field) in rows.all()? {
                match holder {
                    Some(holder) => references.found.push(Reference { file, holder, field }),
                    None => references.unsure.push(file),
                }
            }
            Ok(references)
        }))
    }

    fn inspect(&self, tx: &Tx<'_>) -> Result<()> {
        tx.submit("SELECT drop_orphan_triggers()", params![])?;
        let faults: Vec<(String, String)> = tx.all(
            "SELECT * FROM (SELECT ?1 || record_type || '.' || field, fault_of(c) AS fault FROM tracked_columns c OFFSET 0) checked
             WHERE fault IS NOT NULL",
            params![ALARM_PREFIX],
        )?;
        let raised = alarms::list(tx)?;
        for alarm in raised.iter().filter(|alarm| alarm.source.starts_with(ALARM_PREFIX)) {
            if faults.iter().all(|(source, _)| *source != alarm.source) {
                alarms::set(tx, &alarm.source, None)?;
            }
        }
        for (source, fault) in &faults {
            if raised.iter().all(|alarm| alarm.source != *source) {
                tracing::error!(
                    source,
                    fault,
                    "a tracked column cannot be checked, so none of its files is cleaned up"
                );
            }
            let detail = format!(
                "None of its files is cleaned up: {fault}. Mend that and run attache.track again, or end its \
                 tracking with attache.untrack, which takes `delete_files => true`."
            );
            alarms::set(tx, source, Some(&detail))?;
        }
        Ok(())
    }

    fn mend(&self, tx: &Tx<'_>, cursor: Option<&str>, dry_run: bool) -> Result<Mending> {
        tx.give_way()?;
        mend::next_page(tx, cursor, dry_run)
    }

    fn allow_erasing(&self, tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
        let sql = "SELECT type || '.' || field FROM record_files WHERE tenant_id = ?1 AND column_id IS NOT NULL LIMIT 1";
        tx.first::<String>(sql, params![tenant])?.map_or(Ok(()), |column| {
            Err(Code::FileHeld.because(format!(
                "The tracked column {column} holds files of this tenant. Delete those rows first."
            )))
        })
    }

    /// The rows are the application's.
    fn forget_tenant(&self, _tx: &Tx<'_>, _tenant: Uuid) -> Result<u64> {
        Ok(0)
    }
}
