//! A selection of entries, or a whole area, as the members of a ZIP.

use futures_util::{StreamExt, stream};
use uuid::Uuid;

use super::entry::Entry;
use super::list::{Position, Sort};
use super::tree::Tree;
use super::{Allowed, Area, Areas};
use crate::access::Right;
use crate::db::{Db, Tx};
use crate::error::{Code, Error, Result};
use crate::files::archive::{Archive, Member};
use crate::files::{BATCH, Readable};

const MAX_SELECTED: usize = 1000;

/// A folder that is being listed.
struct Level {
    /// The rest of the page at hand.
    page: std::vec::IntoIter<Entry>,
    /// The folder and the position to go on from, while it may have more.
    more: Option<(Option<Uuid>, Option<Position>)>,
}

impl Level {
    fn of(folder: Option<Uuid>) -> Self {
        Self { page: Vec::new().into_iter(), more: Some((folder, None)) }
    }
}

/// Depth first, with one page per level in memory and no transaction between the pages.
struct Walk {
    db: Db,
    area: Allowed,
    levels: Vec<Level>,
}

impl Walk {
    async fn next(&mut self) -> Result<Option<Member>> {
        while let Some(level) = self.levels.last_mut() {
            if let Some(Entry { id, name, updated_at, file, .. }) = level.page.next() {
                let depth = self.levels.len() - 1;
                self.levels.extend(file.is_none().then(|| Level::of(Some(id))));
                let content = file.map(|file| Readable::new(&self.area.permit, file)).transpose()?;
                return Ok(Some(Member { depth, name, modified: updated_at, content }));
            }
            let Some((folder, after)) = level.more.take() else {
                self.levels.pop();
                continue;
            };
            let area = self.area.clone();
            let list = move |tx: &Tx<'_>| {
                let tree = Tree::read(tx, &area)?;
                match tree.folder(folder) {
                    // It was binned while the ZIP was on its way.
                    Err(error) if error.code == Code::NotFound => Ok(Vec::new()),
                    live => tree.children(live?.id(), Sort::Name, after.as_ref(), BATCH),
                }
            };
            let page = self.db.snapshot(list).await?;
            level.more = page.last().filter(|_| page.len() == BATCH).map(|last| (folder, Some(last.into())));
            level.page = page.into_iter();
        }
        Ok(None)
    }
}

impl Areas {
    /// With no entries named, the whole area.
    pub async fn archive(&self, area: Area, mut selected: Vec<Uuid>) -> Result<Archive> {
        let area = area.permit(Right::Read)?;
        if selected.len() > MAX_SELECTED {
            return Err(Code::Malformed
                .because(format!("Name at most {MAX_SELECTED} entries, or their folder."))
                .at("entry"));
        }
        selected.sort_unstable();
        selected.dedup();
        let early = area.clone();
        let find = move |tx: &Tx<'_>| {
            let tree = Tree::read(tx, &early)?;
            selected.iter().map(|id| Ok(tree.live(*id)?.split()?.0)).collect::<Result<Vec<Entry>>>()
        };
        let entries = self.files.db.snapshot(find).await?;
        let name = if let [only] = &entries[..] { only.name.clone() } else { area.name.clone() };
        let top = if entries.is_empty() {
            Level::of(None)
        } else {
            Level { page: entries.into_iter(), more: None }
        };
        let walk = Walk { db: self.files.db.clone(), area, levels: vec![top] };
        let members = stream::try_unfold(walk, |mut walk| async move {
            Ok::<_, Error>(walk.next().await?.map(|member| (member, walk)))
        });
        Ok(Archive { name, members: members.boxed() })
    }
}
