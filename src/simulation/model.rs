//! What the callers were told exists. It knows nothing of states, leases or the store.

use std::collections::{BTreeMap, BTreeSet};

use super::operation::{Change, Holder, Number, Position, Source};

pub const BIN_DAYS: u32 = 90;

#[derive(Debug, Clone)]
pub struct Item {
    pub holder: Holder,
    pub position: Position,
    pub name: Number,
    /// `None` for a folder.
    pub content: Option<Number>,
    pub binned_on: Option<u32>,
    pub version: u64,
    /// For a replaced content, the document that had it. Until it is binned, it lies in that.
    pub version_of: Option<Number>,
}

impl Item {
    pub fn new(holder: Holder, position: Position, name: Number, content: Option<Number>) -> Self {
        Self { holder, position, name, content, binned_on: None, version: 1, version_of: None }
    }

    pub fn is_kept_version(&self) -> bool {
        self.version_of.is_some() && self.binned_on.is_none()
    }
}

pub fn bytes(content: Number) -> String {
    format!("content {content}\n").repeat(1 + content as usize % 7)
}

pub fn hash(content: Number) -> String {
    blake3::hash(bytes(content).as_bytes()).to_string()
}

/// One thing as a caller sees it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sight {
    /// A field, a folder, `root`, `bin`, `versions` or `data`.
    pub within: String,
    pub name: String,
    pub hash: Option<String>,
    pub version: Option<u64>,
}

#[derive(Debug, Clone, Default)]
pub struct Model {
    pub items: BTreeMap<Number, Item>,
    data: BTreeMap<Holder, Number>,
    pub day: u32,
    pub versions_kept: usize,
}

impl Model {
    pub fn sights(&self, holder: Holder) -> BTreeSet<Sight> {
        let data = self.data.get(&holder).map(|it| Sight {
            within: "data".into(),
            name: it.to_string(),
            hash: None,
            version: None,
        });
        let is_seen = |(number, item): &(&Number, &Item)| {
            item.holder == holder && (!item.is_kept_version() || self.is_live(**number))
        };
        self.items.iter().filter(is_seen).map(|(_, item)| sight(item)).chain(data).collect()
    }

    /// The item and the folders above it, up to the root or to what was binned.
    pub fn lineage(&self, number: Number) -> impl Iterator<Item = Number> {
        std::iter::successors(Some(number), |number| match self.items.get(number)? {
            Item { position: Position::In(parent), binned_on: None, .. } => Some(*parent),
            _ => None,
        })
    }

    pub fn is_live(&self, number: Number) -> bool {
        self.lineage(number).all(|it| self.items.get(&it).is_some_and(|item| item.binned_on.is_none()))
    }

    pub fn apply(&mut self, holder: Holder, change: &Change) {
        let day = self.day;
        match *change {
            Change::Add { position, ref files } => {
                self.items
                    .extend(files.iter().map(|&new| (new, Item::new(holder, position, new, Some(new)))));
            }
            Change::AddFrom { position, new, ref source } => self.add_from(holder, position, new, source),
            Change::AddFolder { position, new } => {
                self.items.insert(new, Item::new(holder, position, new, None));
            }
            Change::Save { data, field, ref keep, ref add } => {
                let position = Position::Field(field);
                self.remove(|number, item| {
                    (item.holder, item.position) == (holder, position) && !keep.contains(&number)
                });
                add.iter().for_each(|(new, source)| self.add_from(holder, position, *new, source));
                self.data.insert(holder, data);
            }
            Change::Rename { item, name } => self.edit(item, |item| item.name = name),
            Change::Move { item, position } => self.edit(item, |item| item.position = position),
            Change::Replace { item, new } => self.replace(item, new, new),
            Change::RestoreVersion { document, new, content, .. } => self.replace(document, new, content),
            Change::BinVersion { version, .. } => self.bin_version(version),
            Change::Bin { item } => self.edit(item, |item| item.binned_on = Some(day)),
            Change::Restore { item } => {
                let orphan = self
                    .items
                    .get(&item)
                    .is_some_and(|it| matches!(it.position, Position::In(parent) if !self.is_live(parent)));
                self.edit(item, |item| {
                    item.binned_on = None;
                    item.position = if orphan { Position::Root } else { item.position };
                });
            }
            Change::Batch(ref changes) => self.apply_batch(holder, changes),
            Change::Delete { item, permanent } | Change::Purge { item, permanent } => {
                let gone = self.remove_trees(|number, _| number == item);
                self.remove(|_, item| {
                    permanent && item.version_of.is_some_and(|document| gone.contains(&document))
                });
            }
            Change::DeleteHolder { .. } => self.clear(|other| other == holder),
            Change::EraseTenant => self.clear(|other| other.tenant == holder.tenant),
            Change::PurgeBins => {
                self.remove_trees(|_, item| item.binned_on.is_some_and(|binned| binned + BIN_DAYS <= day));
            }
            Change::Stage { .. }
            | Change::Read { .. }
            | Change::Trespass { .. }
            | Change::Mislabel { .. }
            | Change::Hold(_)
            | Change::Litter(_)
            | Change::Cleanup
            | Change::Reconcile => {}
        }
    }

    /// The old content gets the number `new`.
    fn replace(&mut self, document: Number, new: Number, content: Number) {
        let Some(old) = self.items.get(&document).cloned() else { return };
        self.items.insert(new, Item { position: Position::In(document), version_of: Some(document), ..old });
        self.edit(document, |item| (item.content, item.version) = (Some(content), item.version + 1));
        let kept =
            self.items.iter().filter(|(_, item)| item.is_kept_version() && item.version_of == Some(document));
        let kept: BTreeMap<_, _> = kept.map(|(number, item)| (item.version, *number)).collect();
        kept.into_values().rev().skip(self.versions_kept).for_each(|version| self.bin_version(version));
    }

    fn bin_version(&mut self, version: Number) {
        let document = self
            .items
            .get(&version)
            .filter(|it| it.is_kept_version())
            .and_then(|it| self.items.get(&it.version_of?));
        let Some((position, day)) = document.map(|it| (it.position, self.day)) else { return };
        self.edit(version, |item| (item.position, item.binned_on) = (position, Some(day)));
    }

    /// What lies in a folder that is named too goes with that, and folders come back from the top down.
    fn apply_batch(&mut self, holder: Holder, changes: &[Change]) {
        let named: Vec<_> = changes.iter().map(Change::batched_item).collect();
        let depth = |item| {
            let up = |it: &Number| {
                if let Position::In(up) = self.items.get(it)?.position { Some(up) } else { None }
            };
            std::iter::successors(Some(item), up).count()
        };
        let mut tops: Vec<_> = changes
            .iter()
            .filter(|it| !self.lineage(it.batched_item()).skip(1).any(|up| named.contains(&up)))
            .collect();
        tops.sort_by_key(|change| depth(change.batched_item()));
        tops.into_iter().for_each(|change| self.apply(holder, change));
    }

    fn add_from(&mut self, holder: Holder, position: Position, new: Number, source: &Source) {
        self.items.insert(new, Item::new(holder, position, new, Some(source.content)));
    }

    fn edit(&mut self, item: Number, edit: impl FnOnce(&mut Item)) {
        self.items.get_mut(&item).map(edit);
    }

    fn remove(&mut self, goes: impl Fn(Number, &Item) -> bool) {
        self.items.retain(|number, item| !goes(*number, item));
    }

    fn remove_trees(&mut self, is_top: impl Fn(Number, &Item) -> bool) -> Vec<Number> {
        let goes = |number: &Number| {
            self.lineage(*number).any(|it| self.items.get(&it).is_some_and(|item| is_top(it, item)))
        };
        let gone: Vec<Number> = self.items.keys().copied().filter(goes).collect();
        self.remove(|number, _| gone.contains(&number));
        gone
    }

    fn clear(&mut self, goes: impl Fn(Holder) -> bool) {
        self.remove(|_, item| goes(item.holder));
        self.data.retain(|holder, _| !goes(*holder));
    }
}

pub fn sight(item: &Item) -> Sight {
    let within = match item.position {
        _ if item.binned_on.is_some() => "bin".into(),
        _ if item.is_kept_version() => "versions".into(),
        Position::Field(field) => field.into(),
        Position::Root => "root".into(),
        Position::In(folder) => folder.to_string(),
    };
    Sight {
        within,
        name: item.name.to_string(),
        hash: item.content.map(hash),
        version: (item.holder.is_area() && item.content.is_some()).then_some(item.version),
    }
}
