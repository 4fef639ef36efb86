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
    /// For a replaced content, the document that had it.
    pub version_of: Option<Number>,
}

impl Item {
    pub fn new(holder: Holder, position: Position, name: Number, content: Option<Number>) -> Self {
        Self { holder, position, name, content, binned_on: None, version_of: None }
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
    /// A field, a folder, `root`, `bin` or `data`.
    pub within: String,
    pub name: String,
    pub hash: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Model {
    pub items: BTreeMap<Number, Item>,
    data: BTreeMap<Holder, Number>,
    pub day: u32,
}

impl Model {
    pub fn sights(&self, holder: Holder) -> BTreeSet<Sight> {
        let data = self.data.get(&holder).map(|it| Sight {
            within: "data".into(),
            name: it.to_string(),
            hash: None,
        });
        self.items.values().filter(|item| item.holder == holder).map(sight).chain(data).collect()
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
            Change::Replace { item, new } => {
                let old = self.items.get(&item).cloned();
                self.items.extend(
                    old.map(|old| (new, Item { binned_on: Some(day), version_of: Some(item), ..old })),
                );
                self.edit(item, |item| item.content = Some(new));
            }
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
            | Change::Cleanup
            | Change::Reconcile => {}
        }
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
        Position::Field(field) => field.into(),
        Position::Root => "root".into(),
        Position::In(folder) => folder.to_string(),
    };
    Sight { within, name: item.name.to_string(), hash: item.content.map(hash) }
}
