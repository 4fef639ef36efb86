//! Renaming and removing what a record holds.

use uuid::Uuid;

use super::read::view_file;
use super::record::Record;
use super::{Records, Target};
use crate::access::{Permit, Right};
use crate::db::{Tx, params};
use crate::error::Result;
use crate::files::erase::held_now_or_earlier;
use crate::files::{self, Cause, Erased, FileView};
use crate::media::FileName;
use crate::tenants;

impl Records {
    pub async fn rename(&self, target: Target, id: Uuid, name: &str) -> Result<FileView> {
        let (permit, name) = (target.permit(Right::Write)?, FileName::typed(name)?);
        let rename = move |tx: &Tx<'_>| {
            tenants::keep_open(tx, permit.tenant())?;
            let (record, _) = Record::lock(tx, &target)?;
            let mut file = record.file(&permit, id)?.1.clone();
            files::rename(tx, &mut file, name)?;
            record.touch(tx)?;
            Ok(view_file(&permit, &file))
        };
        self.files.db.write(rename).await
    }

    /// Touches no bytes, so it works while the store is down.
    pub async fn detach(&self, target: Target, id: Uuid) -> Result<()> {
        let permit = target.permit(Right::Delete)?;
        let detach = move |tx: &Tx<'_>| {
            files::detach(tx, &unlink_file(tx, &target, &permit, id)?, Cause::new(&permit.actor(), "deleted"))
        };
        self.files.db.write(detach).await
    }

    pub async fn erase_file(&self, target: Target, id: Uuid) -> Result<Erased> {
        let permit = target.permit(Right::Delete)?;
        let (back_end, early) = (permit.back_end()?, (target.clone(), permit.clone()));
        let select = move |tx: &Tx<'_>| {
            let record = Record::lock_to_remove(tx, &early.0, id)?;
            record.file(&early.1, id).map(|_| vec![id])
        };
        self.files.erase(&back_end, select, move |tx| unlink_file(tx, &target, &permit, id)).await
    }

    pub async fn delete(&self, target: Target) -> Result<()> {
        let permit = target.permit(Right::Delete)?;
        permit.require_whole()?;
        let delete = move |tx: &Tx<'_>| {
            files::detach(tx, &drop_record(tx, &target)?, Cause::new(&permit.actor(), "record deleted"))
        };
        self.files.db.write(delete).await
    }

    /// Also erases the files that the record held earlier.
    pub async fn erase(&self, target: Target) -> Result<Erased> {
        let permit = target.permit(Right::Delete)?;
        permit.require_whole()?;
        let (back_end, early) = (permit.back_end()?, (target.clone(), permit.clone()));
        let select = move |tx: &Tx<'_>| {
            let (target, permit) = early;
            Record::lock(tx, &target)?;
            held_now_or_earlier(tx, permit.tenant(), permit.holder())
        };
        let release = move |tx: &Tx<'_>| {
            drop_record(tx, &target)?;
            held_now_or_earlier(tx, permit.tenant(), permit.holder())
        };
        self.files.erase(&back_end, select, release).await
    }
}

fn unlink_file(tx: &Tx<'_>, target: &Target, permit: &Permit, id: Uuid) -> Result<Vec<Uuid>> {
    let record = Record::lock_to_remove(tx, target, id)?;
    record.file(permit, id)?;
    tenants::keep_open(tx, permit.tenant())?;
    record.unlink(tx, &[id])?;
    record.touch(tx)?;
    Ok(vec![id])
}

/// Returns the files that it held.
fn drop_record(tx: &Tx<'_>, target: &Target) -> Result<Vec<Uuid>> {
    let (record, _) = Record::lock(tx, target)?;
    let held: Vec<Uuid> = record.files().map(|file| file.id).collect();
    record.unlink(tx, &held)?;
    tx.submit(
        "DELETE FROM records WHERE tenant_id = ?1 AND type = ?2 AND id = ?3",
        params![record.tenant, record.kind, record.id],
    )?;
    Ok(held)
}
