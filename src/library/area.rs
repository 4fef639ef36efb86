use serde::Deserialize;
use tokio::io::AsyncRead;
use uuid::Uuid;

use super::transfer::{Upload, the_item};
use super::{Download, Error, File, Tenant};
use crate::access::Intent;
use crate::app::Attache;
use crate::areas::{self, EntryView, Listing, NewFolder, Placement};
use crate::error::Result as Inner;

use crate::page::{Page, Paging};

/// A tree of folders and documents with a bin. A `parent` of `None` is its root.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let data = tempfile::tempdir()?;
/// # let attache = attache::Attache::builder(data.path()).open().await?;
/// let area = attache.area("acme", "project-1");
/// let plans = area.create_folder(None, "Plans").await?;
/// let site = area.add(Some(plans.id), "site.txt", &b"North is up"[..]).await?;
///
/// area.bin(plans.id).await?;
/// assert!(area.list(None, None).await?.items.is_empty());
///
/// area.restore(plans.id).await?;
/// assert_eq!(area.list(Some(plans.id), None).await?.items, [site]);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Area {
    pub(super) tenant: Tenant,
    pub(super) name: String,
}

/// A folder or a document.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// Stays the same through renames, moves and the bin.
    pub id: Uuid,
    /// No other in its folder has it, in any letter case.
    pub name: String,
    /// `None` at the root.
    pub parent: Option<Uuid>,
    /// A document's content. `None` for a folder.
    pub file: Option<File>,
}

impl Entry {
    fn of(EntryView { id, name, parent, file, .. }: EntryView) -> Self {
        Self { id, name, parent, file: file.map(File::of) }
    }
}

/// One page of a folder.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Entries {
    /// Folders first, and then by name.
    pub items: Vec<Entry>,
    /// The cursor of the following page. `None` on the last one.
    pub next: Option<String>,
}

impl Area {
    /// Makes a folder. A name that is taken is `name_taken`.
    pub async fn create_folder(&self, parent: Option<Uuid>, name: &str) -> Result<Entry, Error> {
        let folder = NewFolder { name: name.to_owned(), parent, metadata: None };
        self.run(Intent::Write, |app, area| async move {
            app.areas.create_folder(area, folder).await.map(Entry::of)
        })
        .await
    }

    /// Adds a document. If its name is taken, it becomes `name (2).ext`.
    pub async fn add(
        &self,
        parent: Option<Uuid>,
        name: &str,
        content: impl AsyncRead + Send + 'static,
    ) -> Result<Entry, Error> {
        let (placement, mut upload) = (Placement::under(parent), Upload::send(name, content));
        self.run(Intent::Write, |app, area| async move {
            the_item(app.areas.add_documents(area, placement, &mut upload, None, None).await?).map(Entry::of)
        })
        .await
    }

    /// The first page of a folder, or the one that `cursor` names.
    pub async fn list(&self, parent: Option<Uuid>, cursor: Option<String>) -> Result<Entries, Error> {
        let (listing, paging) = (Listing::of(parent), Paging { limit: None, cursor });
        self.run(Intent::Read, |app, area| async move {
            let Page { items, next } = app.areas.list(area, listing, paging).await?.map(Entry::of);
            Ok(Entries { items, next })
        })
        .await
    }

    /// Opens a document. One in the bin or in another area is `not_found`.
    pub async fn read(&self, entry: Uuid) -> Result<Download, Error> {
        self.run(Intent::Read, move |app, area| async move {
            Download::of(&app.files, app.areas.open(area, entry).await?).await
        })
        .await
    }

    /// Moves an entry to the bin, with all that is in it.
    pub async fn bin(&self, entry: Uuid) -> Result<(), Error> {
        self.run(Intent::Remove, move |app, area| async move { app.areas.bin(area, entry).await }).await
    }

    /// Brings an entry back to its folder, or to the root if that has gone.
    pub async fn restore(&self, entry: Uuid) -> Result<Entry, Error> {
        self.run(Intent::Write, move |app, area| async move {
            Ok(Entry::of(app.areas.restore(area, entry, None).await?.entry))
        })
        .await
    }

    async fn run<T: Send + 'static, F: Future<Output = Inner<T>> + Send>(
        &self,
        intent: Intent,
        call: impl FnOnce(Attache, areas::Area) -> F + Send + 'static,
    ) -> Result<T, Error> {
        let name = self.name.clone();
        self.tenant.run(intent, |app, caller| call(app, areas::Area { caller, name })).await
    }
}
