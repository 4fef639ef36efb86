use tokio::io::AsyncRead;
use uuid::Uuid;

use super::transfer::{Upload, the_item};
use super::{Download, Error, File, Tenant};
use crate::access::Intent;
use crate::app::Attache;
use crate::error::Result as Inner;
use crate::records::Target;

/// One of your application's objects, with files in named fields.
#[derive(Clone)]
pub struct Record {
    pub(super) tenant: Tenant,
    pub(super) kind: String,
    pub(super) id: String,
}

impl Record {
    /// Adds a file to a field. When this returns, the file survives a power cut.
    pub async fn attach(
        &self,
        field: &str,
        name: &str,
        content: impl AsyncRead + Send + 'static,
    ) -> Result<File, Error> {
        let (field, mut upload) = (Some(field.to_owned()), Upload::send(name, content));
        self.run(Intent::Write, |app, target| async move {
            the_item(app.records.attach(target, field, &mut upload, None).await?).map(File::of)
        })
        .await
    }

    /// Its files, field by field.
    pub async fn files(&self) -> Result<Vec<File>, Error> {
        self.run(Intent::Read, |app, target| async move {
            Ok(app.records.get(target).await?.files().cloned().map(File::of).collect())
        })
        .await
    }

    /// Opens one of its files. Any other file is `not_found`.
    pub async fn read(&self, file: Uuid) -> Result<Download, Error> {
        self.run(Intent::Read, move |app, target| async move {
            Download::of(&app.files, app.records.open(target, file).await?).await
        })
        .await
    }

    /// Lets a file go. Its bytes are kept for 30 more days.
    pub async fn detach(&self, file: Uuid) -> Result<(), Error> {
        self.run(Intent::Remove, move |app, target| async move { app.records.detach(target, file).await })
            .await
    }

    /// Lets a file go, and removes its bytes for good.
    pub async fn erase(&self, file: Uuid) -> Result<(), Error> {
        self.run(Intent::Remove, move |app, target| async move {
            app.records.erase_file(target, file).await.map(drop)
        })
        .await
    }

    /// Drops the record, and detaches all of its files.
    pub async fn delete(&self) -> Result<(), Error> {
        self.run(Intent::Remove, |app, target| async move { app.records.delete(target).await }).await
    }

    async fn run<T: Send + 'static, F: Future<Output = Inner<T>> + Send>(
        &self,
        intent: Intent,
        call: impl FnOnce(Attache, Target) -> F + Send + 'static,
    ) -> Result<T, Error> {
        let (kind, id, precondition) = (self.kind.clone(), self.id.clone(), Default::default());
        self.tenant.run(intent, |app, caller| call(app, Target { caller, kind, id, precondition })).await
    }
}
