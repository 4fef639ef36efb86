//! Exporting a tenant: `areas/AREA/…`, `records/TYPE/ID/FIELD/…`, the records' data, and a manifest.

mod copy;
mod directory;
mod held;
mod writer;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;

use self::directory::Directory;
use self::held::Held;
use self::writer::Writer;
use super::{Advance, Place, Remark, beneath, manifest};
use crate::access::{Caller, Intent};
use crate::app::{Attache, OwnData};
use crate::areas::{Area, Extent};
use crate::error::{Code, Error, Result};
use crate::files::usage::{self, Usage};
use crate::page::{Page, Paging};
use crate::precondition::Precondition;
use crate::records::{RecordFilter, Target};

#[derive(Debug, Default, Serialize)]
pub(crate) struct Report {
    pub exported: u64,
    pub bytes: u64,
    pub areas: u64,
    pub records: u64,
    pub renamed: Vec<Remark>,
    pub skipped: Vec<Remark>,
}

pub(crate) struct Export {
    app: Attache,
    caller: Caller,
    hold: Option<Held>,
    /// An upper bound, since it counts the bins and the uploads too.
    pub usage: Usage,
}

impl Export {
    /// With `hold`, only what that covers, and with the deleted files.
    pub async fn of(app: &Attache, name: &str, hold: Option<String>) -> Result<Self> {
        let caller = Caller::operator(&app.db, name, Intent::Read).await?;
        let tenant = caller.tenant();
        if tenant.is_max() {
            return Err(
                Code::NotFound.because(format!("There is no tenant {name:?}, or it is being erased."))
            );
        }
        let hold = match hold {
            Some(name) => Some(Held::find(app, &caller, name).await?),
            None => None,
        };
        Ok(Self {
            app: app.clone(),
            caller,
            hold,
            usage: app.db.read(move |tx| usage::of(tx, tenant)).await?,
        })
    }

    /// The manifest gets its name last, so a directory that has one holds a whole export.
    pub async fn write(&self, path: &Path, extent: Extent, advance: Advance<'_>) -> Result<Report> {
        OwnData::of(&self.app.config).refuse_as_target(path)?;
        let mut root = Directory::create_root(path)?;
        let draft = root.reserve("manifest.unfinished", true);
        let manifest = draft.create_file().and_then(manifest::Writer::new).map_err(unwritable)?;
        let mut writer = Writer::new(&self.app.files, manifest, advance);
        self.write_areas(&mut root, extent, &mut writer).await?;
        self.write_records(&mut root, &mut writer).await?;
        if let Some(hold) = &self.hold {
            hold.write_deleted(&self.app.files, &mut root, &mut writer).await?;
        }
        let report = writer.finish().await?;
        // An erasure that began meanwhile makes the rest of the tenant read as empty.
        let tenant = self.caller.tenant();
        self.app.db.write_unsynced(move |tx| crate::tenants::hold_off_erasure(tx, tenant)).await?;
        root.sync_file_system()
            .and_then(|()| draft.move_to(&root.reserve("manifest.csv", true)))
            .map_err(unwritable)?;
        Ok(report)
    }

    fn wants(&self, path: &str) -> bool {
        self.hold.as_ref().is_none_or(|hold| hold.reaches_into(path))
    }

    async fn write_areas(&self, root: &mut Directory, extent: Extent, writer: &mut Writer<'_>) -> Result<()> {
        let (areas, mut all) = (&self.app.areas, writer.directory(root, "areas")?);
        let mut bins = extent.bin.then(|| writer.directory(root, "bin")).transpose()?;
        writer.versions =
            (extent.bin || extent.versions).then(|| writer.directory(root, "versions")).transpose()?;
        for area in every(async |paging| areas.names(self.caller.clone(), paging).await).await? {
            if !self.wants(&format!("areas/{}", area.name)) {
                continue;
            }
            let named = || Area { caller: self.caller.clone(), name: area.name.clone() };
            let place = |folder| Place::Folder { area: area.name.clone(), folder };
            let (archive, directory) = (
                areas.archive_with(named(), Vec::new(), extent).await?,
                writer.directory(&mut all, &area.name)?,
            );
            writer.unpack(archive, directory, None, place).await?;
            if let Some(bins) = &mut bins {
                let mut bin = writer.directory(bins, &area.name)?;
                for (number, (home, at, item)) in (1..).zip(areas.bin_archives(named(), extent).await?) {
                    let (directory, binned) =
                        (writer.directory(&mut bin, &format!("{number}"))?, (beneath(&home, &item.name), at));
                    writer
                        .unpack(item, directory, Some(binned), |folder| {
                            place(beneath(&home, &folder).trim_end_matches('/').to_owned())
                        })
                        .await?;
                }
            }
            writer.report.areas += 1;
        }
        Ok(())
    }

    async fn write_records(&self, root: &mut Directory, writer: &mut Writer<'_>) -> Result<()> {
        let (records, mut all) = (&self.app.records, writer.directory(root, "records")?);
        let mut data = BufWriter::new(root.reserve("records.jsonl", true).create_file().map_err(unwritable)?);
        for kind in every(async |paging| records.types_in_use(self.caller.clone(), paging).await).await? {
            let (kind, mut next) = (kind.r#type, Some(Paging::default()));
            if !self.wants(&format!("records/{kind}")) {
                continue;
            }
            let mut of_type = writer.directory(&mut all, &kind)?;
            while let Some(paging) = next {
                let filter = RecordFilter::only(self.hold.as_ref().and_then(Held::only_record));
                let page = records.list(self.caller.clone(), kind.clone(), filter, paging).await?;
                next = page.following();
                for record in page.items {
                    let line = RecordData { r#type: &kind, id: &record.id, data: record.data.as_deref() };
                    writeln!(data, "{}", serde_json::to_string(&line)?).map_err(unwritable)?;
                    self.write_record(&kind, &record.id, &mut of_type, writer).await?;
                }
            }
        }
        data.flush().map_err(unwritable)
    }

    async fn write_record(
        &self,
        kind: &str,
        id: &str,
        of_type: &mut Directory,
        writer: &mut Writer<'_>,
    ) -> Result<()> {
        let (caller, precondition) = (self.caller.clone(), Precondition::default());
        let target = Target { caller, kind: kind.to_owned(), id: id.to_owned(), precondition };
        let (archive, directory) = (self.app.records.archive(target).await?, writer.directory(of_type, id)?);
        writer.report.records += 1;
        let place = |field| Place::Field { kind: kind.to_owned(), record: id.to_owned(), field };
        writer.unpack(archive, directory, None, place).await
    }
}

#[derive(Serialize)]
struct RecordData<'a> {
    r#type: &'a str,
    id: &'a str,
    data: Option<&'a serde_json::value::RawValue>,
}

async fn every<T>(list: impl AsyncFn(Paging) -> Result<Page<T>>) -> Result<Vec<T>> {
    let (mut items, mut next) = (Vec::new(), Some(Paging::default()));
    while let Some(paging) = next {
        let page = list(paging).await?;
        next = page.following();
        items.extend(page.items);
    }
    Ok(items)
}

fn unwritable(error: io::Error) -> Error {
    Code::Misconfigured
        .because(format!("Cannot write the export: {error}. Remove what it has left, and start again."))
}
