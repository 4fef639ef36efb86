//! Reading entries: one, a folder's, or those that a search finds.

use serde::Deserialize;
use utoipa::IntoParams;
use uuid::Uuid;

use super::entry::{Ancestor, Entry};
use super::order::{Among, Position, Sort};
use super::scoped::{Scoped, Top};
use super::sieve::Sieve;
use super::tree::Lineage;
use super::{Area, Areas, EntryView, EntryWithAncestors};
use crate::access::to;
use crate::db::ReadTx;
use crate::error::{Code, Result};
use crate::metadata::MetadataFilter;
use crate::page::{Page, Paging};

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Listing {
    /// By default the root.
    parent: Option<Uuid>,
    /// A folder beneath `parent`, such as `plans/2026`.
    path: Option<String>,
    /// By default `name`. A leading `-` reverses it. Folders come first either way.
    #[param(inline)]
    sort: Option<Sort>,
    /// Instead of one folder, the entries of the whole area whose names hold this text, by name.
    q: Option<String>,
    /// Only names with each of these words, in any order and with or without accents. Without `parent` or
    /// `path`, it looks in the whole area.
    search: Option<String>,
    /// Look at any depth beneath the folder. The entries then come by name, each with its `path`.
    #[serde(default)]
    recursive: bool,
    #[serde(skip)]
    #[param(ignore)]
    pub metadata: MetadataFilter,
}

impl Listing {
    pub fn of(parent: Option<Uuid>) -> Self {
        Self { parent, ..Self::default() }
    }

    fn looks_deep(&self) -> Result<bool> {
        let (names_folder, is_sorted) =
            (self.parent.is_some() || self.path.is_some(), self.sort.is_some_and(|sort| sort != Sort::Name));
        if self.q.is_some() && (names_folder || is_sorted) {
            return Err(Code::Malformed.because("`q` searches the whole area by name. Leave out `parent`, `path` and `sort`, or use `search`.").at("q"));
        }
        let looks_deep = self.q.is_some() || self.recursive || self.search.is_some() && !names_folder;
        if looks_deep && is_sorted {
            return Err(Code::Malformed
                .because("Entries from many folders come by name. Leave out `sort`.")
                .at("sort"));
        }
        Ok(looks_deep)
    }

    fn start(&self, tree: &Scoped<'_>) -> Result<Top> {
        match self.path.as_deref().filter(|path| !path.trim_matches('/').is_empty()) {
            Some(path) => match tree.at_path(self.parent, path)? {
                found if found.is_document() => {
                    Err(Code::InvalidValue.because("`path` is a document. Name a folder.").at("path"))
                }
                folder => Ok(Top::Folder(folder)),
            },
            None if self.parent.is_some() => tree.folder(self.parent).map(Top::Folder),
            None => tree.top(),
        }
    }
}

impl Areas {
    pub async fn list(&self, area: Area, listing: Listing, paging: Paging) -> Result<Page<EntryView>> {
        let (area, looks_deep) = (area.permit::<to::Read>()?, listing.looks_deep()?);
        let sieve = Sieve::new(listing.q.as_deref(), listing.search.as_deref(), listing.metadata.clone())?;
        let list = move |tx: &ReadTx<'_>| {
            let (tree, after, limit) =
                (Scoped::read(tx, &area)?, paging.after::<Position>()?, paging.rows_to_fetch()?);
            let start = listing.start(&tree)?;
            if looks_deep {
                let beneath = if let Top::Folder(folder) = start { folder.id() } else { None };
                let hits = tree.search(beneath, &sieve, after, limit)?;
                return Ok(paging.page(hits, |(position, _)| position.clone())?.map(|(_, entry)| entry));
            }
            // The tops of a scope stand side by side, with no parent.
            let (among, above) = match start {
                Top::Folder(folder) => (Among::Folder(folder.id()), Some(folder.chain())),
                Top::Entries(tops) => (Among::These(tops.iter().filter_map(Lineage::id).collect()), None),
            };
            let entries =
                tree.children(among, &sieve, listing.sort.unwrap_or_default(), after.as_ref(), limit)?;
            Ok(paging.page(entries, |entry| Position::from(entry))?.map(|entry| match &above {
                Some(above) => entry.view(&area.permit, above),
                None => Entry { parent: None, ..entry }.view(&area.permit, &[]),
            }))
        };
        self.db.snapshot(list).await
    }

    pub async fn get(&self, area: Area, id: Uuid) -> Result<EntryWithAncestors> {
        self.describe_entry(area, move |tree| tree.live(id)).await
    }

    pub async fn get_by_path(&self, area: Area, path: String) -> Result<EntryWithAncestors> {
        self.describe_entry(area, move |tree| tree.at_path(None, &path)).await
    }

    async fn describe_entry(
        &self,
        area: Area,
        find: impl FnOnce(&Scoped<'_>) -> Result<Lineage> + Send + 'static,
    ) -> Result<EntryWithAncestors> {
        let area = area.permit::<to::Read>()?;
        let get = move |tx: &ReadTx<'_>| {
            let tree = Scoped::read(tx, &area)?;
            let (entry, folder) = find(&tree)?.split()?;
            let above = folder.chain();
            let shown = folder.0.into_iter().skip(tree.hidden_among(&above));
            let ancestors = shown.map(|Entry { id, name, .. }| Ancestor { id, name }).collect();
            Ok(EntryWithAncestors { entry: entry.view(&area.permit, &above), ancestors })
        };
        self.db.snapshot(get).await
    }
}
