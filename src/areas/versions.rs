//! A document's versions, as callers list, read, restore and delete them.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::edit::Edit;
use super::entry::{Entry, EntryView};
use super::scoped::Scoped;
use super::{Allowed, Area, Areas, BIN_RETENTION_DAYS};
use crate::access::{Needs, to};
use crate::clock::{DAY, Time};
use crate::db::{ReadTx, Tx};
use crate::error::{Code, Error, Result};
use crate::files::{FileView, IdempotencyKey, Readable, Written};
use crate::ingest::SourcedFile;
use crate::page::{Page, Paging};
use crate::precondition::Precondition;
use crate::settings::Settings;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Version {
    number: u64,
    /// It has no `content_url` while it is in the bin.
    file: FileView,
    created_at: Time,
    current: bool,
    /// Null unless it is in the bin.
    binned_at: Option<Time>,
    /// Null unless it is in the bin, and items are kept there for a limited time.
    purge_at: Option<Time>,
}

impl Area {
    fn permit_for_history<R: Needs>(&self) -> Result<Allowed<R>> {
        let allowed = self.permit()?;
        self.caller.refuse_visitor("a document's versions").map(|()| allowed)
    }
}

impl Areas {
    pub async fn versions(&self, area: Area, id: Uuid, paging: Paging) -> Result<Page<Version>> {
        let area = area.permit_for_history::<to::Read>()?;
        let list = move |tx: &ReadTx<'_>| {
            let (tree, days) = (
                Scoped::read(tx, &area)?,
                Settings::load(tx, area.permit.tenant())?.limit(&BIN_RETENTION_DAYS),
            );
            let versions =
                tree.versions(&tree.live(id)?.split()?.0, paging.after()?, paging.rows_to_fetch()?)?;
            paging.page(versions, |it| it.version)?.try_map(
                |Entry { id: row, version: number, file, binned, .. }| {
                    let (file, binned_at) =
                        (file.ok_or_else(Error::not_found)?, binned.map(|binned| binned.at));
                    let view = match binned_at {
                        Some(_) => file.view(),
                        None => file.served_at(&area.permit, format_args!("entries/{id}/versions/{number}")),
                    };
                    let purge_at = binned_at.zip(days).map(|(at, days)| at + DAY * days as u32);
                    Ok(Version {
                        number,
                        file: view.without_metadata(),
                        created_at: file.created_at,
                        current: row == id,
                        binned_at,
                        purge_at,
                    })
                },
            )
        };
        self.db.snapshot(list).await
    }

    pub async fn open_version(&self, area: Area, id: Uuid, number: u64) -> Result<Readable> {
        match self.find_version(area, id, number).await? {
            (file, false) => Ok(file),
            _ => Err(Code::NotFound
                .because(format!("Version {number} is in the bin. Restore it to read it."))
                .at("number")),
        }
    }

    /// Copies its content into the next version. It may be in the bin.
    pub async fn restore_version(
        &self,
        area: Area,
        id: Uuid,
        number: u64,
        precondition: Precondition,
        key: Option<IdempotencyKey>,
    ) -> Result<Written<EntryView>> {
        area.permit::<to::Write>()?;
        area.permit_for_history::<to::Read>()?;
        let found = self
            .find_version(area.clone(), id, number)
            .await
            .map(|(file, _)| vec![SourcedFile::copy_of(file, "number")]);
        let mut copy = self.ingest.copies(&area.caller, found, number.into());
        self.replace_content(area, id, precondition, None, &mut copy, key).await
    }

    pub async fn bin_version(&self, area: Area, id: Uuid, number: u64) -> Result<()> {
        let area = area.permit_for_history::<to::Delete>()?;
        let bin = move |tx: &Tx<'_>| {
            let tree = Edit::lock(tx, &area)?;
            let (document, _) = tree.live(id)?.split()?;
            let version = tree.earlier_version(&document, number)?;
            if version.binned.is_some() { Ok(()) } else { tree.binner().bin(version, &document) }
        };
        self.db.write(bin).await
    }

    /// With whether it is in the bin.
    async fn find_version(&self, area: Area, id: Uuid, number: u64) -> Result<(Readable, bool)> {
        let area = area.permit_for_history::<to::Read>()?;
        let find = move |tx: &ReadTx<'_>| {
            let tree = Scoped::read(tx, &area)?;
            let Entry { file, binned, .. } = tree.version(&tree.live(id)?.split()?.0, number)?;
            Ok((Readable::new(&area.permit, file.ok_or_else(Error::not_found)?)?, binned.is_some()))
        };
        self.db.snapshot(find).await
    }
}
