//! Choosing an operation that should succeed.

use fastrand::Rng;

use super::model::Item;
use super::operation::{Change, Holder, Number, Operation, Position, Source};
use super::world::World;

pub const KINDS: u8 = 32;
/// A holder that has this many items only loses some, so that looking at it stays cheap.
const CROWDED: usize = 8;

impl World {
    pub fn choose(&mut self, rng: &mut Rng, near: Option<Holder>) -> Operation {
        loop {
            let holder = near.unwrap_or_else(|| rng.choice(Holder::ALL).unwrap());
            let kind = if rng.u8(..6) == 0 { 0 } else { rng.u8(..KINDS) };
            let Some(operation) = self.operation(rng, holder, kind) else { continue };
            let sweeping = matches!(operation.change, Change::DeleteHolder { .. } | Change::EraseTenant);
            if !sweeping || rng.u8(..4) == 0 {
                return operation;
            }
        }
    }

    /// `None` if there is nothing to do this to.
    pub fn operation(&mut self, rng: &mut Rng, holder: Holder, kind: u8) -> Option<Operation> {
        self.numbers += 3;
        let change = self.change(rng, holder, kind, self.numbers)?;
        let repeatable = matches!(change, Change::Add { .. } | Change::AddFrom { .. } | Change::Save { .. });
        let key = (repeatable && rng.bool()).then_some(self.numbers);
        Some(Operation { holder, change, key, by_drive: holder.is_area() && key.is_none() && rng.bool() })
    }

    /// `new` and the two numbers after it are unused.
    fn change(&self, rng: &mut Rng, holder: Holder, kind: u8, new: Number) -> Option<Change> {
        let (model, area) = (&self.model, holder.is_area());
        let those = |wanted: &dyn Fn(Number, &Item) -> bool| -> Vec<Number> {
            model
                .items
                .iter()
                .filter(|(number, item)| wanted(**number, item))
                .map(|(number, _)| *number)
                .collect()
        };
        let live = |wanted: &dyn Fn(&Item) -> bool| {
            those(&|number, item| model.is_live(number) && !item.is_kept_version() && wanted(item))
        };
        let item = rng.choice(live(&|item| item.holder == holder));
        let file = rng.choice(live(&|item| item.holder == holder && item.content.is_some()));
        let binned = rng.choice(those(&|_, item| item.holder == holder && item.binned_on.is_some()));
        let version = rng.choice(those(&|_, item| {
            item.holder == holder && item.version_of.is_some_and(|it| model.is_live(it))
        }));
        let field = rng.choice(["photos", "resume"])?;
        let position = match rng.choice(live(&|item| item.holder == holder && item.content.is_none())) {
            _ if !area => Position::Field(field),
            Some(folder) if rng.bool() => Position::In(folder),
            _ => Position::Root,
        };
        let room = those(&|_, item| item.holder == holder).len() < CROWDED;
        let copyable = live(&|item| item.holder.tenant == holder.tenant && item.content.is_some());
        let copy = rng.choice(copyable).map(|number| self.source(number));
        let unheld = rng
            .choice(self.unheld.iter().filter(|it| it.tenant == holder.tenant).collect::<Vec<_>>())
            .cloned();

        Some(match kind {
            0 if room => Change::Add { position, files: (new..=new + rng.u32(..3)).collect() },
            1 if room && area => Change::AddFrom { position, new, source: copy? },
            2 if room && area => Change::AddFrom { position, new, source: unheld? },
            3 if room && area => Change::AddFolder { position, new },
            4 | 5 => Change::Stage { content: new, resumable: kind == 5 },
            6 if room && !area => {
                let mut keep = live(&|item| (item.holder, item.position) == (holder, position));
                keep.retain(|_| rng.bool());
                Change::Save {
                    data: new,
                    field,
                    keep,
                    add: (new..).zip(unheld.into_iter().chain(copy)).collect(),
                }
            }
            7 => Change::Rename { item: file?, name: new },
            8 if area => {
                let outside = |item: &Number| !matches!(position, Position::In(to) if model.lineage(to).any(|it| it == *item));
                Change::Move { item: item.filter(outside)?, position }
            }
            9 | 30 if room && area => Change::Replace { item: file?, new },
            10 if area => Change::Bin { item: item? },
            // A replaced content would come back under another name, which is the areas' own test's concern.
            11 => Change::Restore { item: binned.filter(|it| model.items[it].version_of.is_none())? },
            12 if !area => Change::Delete { item: item?, permanent: false },
            13 => Change::Delete { item: item?, permanent: true },
            14 | 15 => Change::Purge { item: binned?, permanent: kind == 15 },
            16 if item.is_some() => Change::DeleteHolder { permanent: rng.bool() },
            17 if item.is_some() => Change::EraseTenant,
            18 => Change::Read { item: file? },
            19 => {
                let item = rng.choice(live(&|item| item.holder != holder && item.content.is_some()))?;
                Change::Trespass { item, by_copy: !area && rng.bool() }
            }
            20 => Change::Mislabel { item: file? },
            21 => Change::Cleanup,
            22 => Change::PurgeBins,
            23 => Change::Reconcile,
            24 if item.is_some() && rng.bool() => Change::Hold(true),
            25 if self.holds.contains_key(&holder) => Change::Hold(false),
            26 if room => {
                let Item { version: number, content, version_of, .. } = model.items[&version?];
                Change::RestoreVersion { document: version_of?, number, content: content?, new }
            }
            27 => Change::BinVersion { document: model.items[&version?].version_of?, version: version? },
            28 | 29 if area => {
                let kind = rng.choice([8, 10, 11, 14])?;
                let mut changes: Vec<_> =
                    (0..4).filter_map(|_| self.change(rng, holder, kind, new)).collect();
                let place = |change: &Change| {
                    if let Change::Move { position, .. } = change { Some(*position) } else { None }
                };
                let first = place(changes.first()?);
                changes.retain(|change| place(change) == first);
                Change::Batch(changes)
            }
            31 if area => Change::Litter(position),
            _ => return None,
        })
    }

    pub fn source(&self, number: Number) -> Source {
        let Item { holder, content, .. } = self.model.items[&number];
        let id = self.ids[&number].file.clone();
        Source {
            id,
            content: content.unwrap(),
            tenant: holder.tenant,
            from: Some(holder),
            day: self.model.day,
        }
    }
}
