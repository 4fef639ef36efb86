//! What an export of a legal hold does differently.

use super::directory::Directory;
use super::writer::Writer;
use crate::access::{BackEnd, Caller, Owner};
use crate::app::Attache;
use crate::error::Result;
use crate::files::{Files, holds};
use crate::page::Paging;
use crate::transfer::Place;
use crate::transfer::manifest::Notes;

pub(super) struct Held {
    caller: BackEnd,
    name: String,
    scope: Option<String>,
}

impl Held {
    pub async fn find(app: &Attache, caller: &Caller, name: String) -> Result<Self> {
        let caller = caller.back_end()?;
        app.db.read(move |tx| Ok(Self { scope: holds::find(tx, &caller, &name)?.scope, caller, name })).await
    }

    /// `path` is an area or a record type.
    pub fn reaches_into(&self, path: &str) -> bool {
        self.scope.as_ref().is_none_or(|scope| format!("{scope}/").starts_with(&format!("{path}/")))
    }

    pub fn only_record(&self) -> Option<String> {
        if let Owner::Record { id, .. } = Owner::parse(self.scope.as_ref()?)? { Some(id) } else { None }
    }

    /// Whatever it keeps that has not been written yet, each as `deleted/ID/NAME`.
    pub async fn write_deleted(
        &self,
        files: &Files,
        root: &mut Directory,
        writer: &mut Writer<'_>,
    ) -> Result<()> {
        let (mut deleted, mut next) = (writer.directory(root, "deleted")?, Some(Paging::default()));
        while let Some(paging) = next {
            let page = files.open_held(self.caller.clone(), &self.name, paging).await?;
            next = page.following();
            for file in page.items {
                let place = match file.holder.as_deref().and_then(Owner::parse) {
                    _ if writer.has_written(file.id) => continue,
                    Some(Owner::Record { kind, id }) => {
                        Place::Field { kind, record: id, field: file.field.clone().unwrap_or_default() }
                    }
                    Some(Owner::Area(area)) => Place::Folder { area, folder: String::new() },
                    None => Place::Folder { area: String::new(), folder: String::new() },
                };
                let mut directory = writer.directory(&mut deleted, &file.id.to_string())?;
                writer
                    .write(
                        &mut directory,
                        &file.name.clone(),
                        file.created_at,
                        file,
                        (&place, Notes::default()),
                    )
                    .await?;
            }
        }
        Ok(())
    }
}
