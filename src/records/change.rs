//! Changing and removing what a record holds.

use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::edit::Edit;
use super::read::{as_known_to, view_file};
use super::{Records, Target};
use crate::access::{Permit, to};
use crate::db::Tx;
use crate::error::{Code, Result};

use crate::files::{self, Earlier, Erased, FileView, Released};
use crate::media::FileName;
use crate::metadata::Metadata;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Rename)]
pub(crate) struct FileChange {
    pub name: Option<String>,
    /// A JSON Merge Patch. `null` empties it.
    #[serde(default, deserialize_with = "crate::json::even_if_null")]
    #[schema(value_type = Option<Metadata>)]
    pub metadata: Option<serde_json::Value>,
}

impl Records {
    pub async fn change_file(
        &self,
        target: Target,
        id: Uuid,
        FileChange { name, metadata }: FileChange,
    ) -> Result<FileView> {
        let (permit, name) =
            (target.permit::<to::Write>()?, name.as_deref().map(FileName::typed).transpose()?);
        if name.is_none() && metadata.is_none() {
            return Err(Code::Malformed.because("Send `name`, `metadata` or both."));
        }
        let change = move |tx: &Tx<'_>| {
            permit.write_in(tx)?;
            let (record, _) = Edit::lock(tx, &permit, &target)?;
            let file = record.update(id, name.clone(), metadata.as_ref(), None)?;
            record.touch()?;
            Ok(view_file(&permit, &as_known_to(&permit, file, name.as_ref().map(FileName::as_str), tx.now)))
        };
        self.db.write(change).await
    }

    /// Touches no bytes, so it works while the store is down.
    pub async fn detach(&self, target: Target, id: Uuid) -> Result<()> {
        let permit = target.permit::<to::Delete>()?;
        let detach =
            move |tx: &Tx<'_>| files::detach(tx, &permit, &unlink_file(tx, &target, &permit, id)?, "deleted");
        self.db.write(detach).await
    }

    pub async fn erase_file(&self, target: Target, id: Uuid) -> Result<Erased> {
        let permit = target.permit::<to::Delete>()?;
        let (back_end, early) = (permit.back_end()?, (target.clone(), permit.clone()));
        let holder = Some(permit.holder().to_owned());
        let select = move |tx: &Tx<'_>| {
            let record = Edit::lock_to_remove(tx, &early.1, &early.0, id)?;
            record.file(&early.1, id).map(|_| vec![id])
        };
        self.files
            .erase(&back_end, holder, select, move |tx| {
                unlink_file(tx, &target, &permit, id).map(Released::from)
            })
            .await
    }

    pub async fn delete(&self, target: Target) -> Result<()> {
        let permit = target.permit::<to::Delete>()?;
        permit.require_whole().and_then(|()| permit.refuse_visitor("a record's data"))?;
        let delete = move |tx: &Tx<'_>| {
            files::detach(tx, &permit, &Edit::lock(tx, &permit, &target)?.0.delete()?, "record deleted")
        };
        self.db.write(delete).await
    }

    /// Also erases the files that the record held earlier.
    pub async fn erase(&self, target: Target) -> Result<Erased> {
        let permit = target.permit::<to::Delete>()?;
        permit.require_whole()?;
        let (back_end, early) = (permit.back_end()?, (target.clone(), permit.clone()));
        let holder = Some(permit.holder().to_owned());
        let select = move |tx: &Tx<'_>| {
            let (target, permit) = early;
            let held = Edit::lock(tx, &permit, &target)?.0.files().map(|file| file.id).collect();
            Ok([held, Earlier::of(tx, &permit)?.files].concat())
        };
        let release = move |tx: &Tx<'_>| {
            let (held, earlier) = (Edit::lock(tx, &permit, &target)?.0.delete()?, Earlier::of(tx, &permit)?);
            Ok(Released {
                is_all: earlier.leave_rest_to_cleanup(tx, &permit)?,
                files: [held, earlier.files].concat(),
            })
        };
        self.files.erase(&back_end, holder, select, release).await
    }
}

fn unlink_file(tx: &Tx<'_>, target: &Target, permit: &Permit<to::Delete>, id: Uuid) -> Result<Vec<Uuid>> {
    let record = Edit::lock_to_remove(tx, permit, target, id)?;
    record.file(permit, id)?;
    permit.write_in(tx)?;
    record.unlink(&[id])?;
    record.touch()?;
    Ok(vec![id])
}
