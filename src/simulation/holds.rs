//! What a legal hold promises: while it stands, no file that its holder has or had loses its bytes.

use super::operation::{Change, Holder, Operation};
use super::step::Step;
use super::world::World;

impl World {
    pub fn is_refused_by_hold(&self, Operation { holder, change, .. }: &Operation) -> bool {
        match *change {
            Change::Delete { permanent, .. }
            | Change::Purge { permanent, .. }
            | Change::DeleteHolder { permanent } => permanent && self.holds.contains_key(holder),
            Change::EraseTenant => self.holds.keys().any(|held| held.tenant == holder.tenant),
            _ => false,
        }
    }

    pub async fn check_holds(&mut self, step: &Step) {
        for Operation { holder, .. } in
            step.operations.iter().filter(|it| matches!(it.change, Change::Hold(_)))
        {
            match self.process.get(&holder.hold_url()).await.status {
                // It came after what ran beside it, or before: it covers what the next step finds.
                200 => drop(self.holds.entry(*holder).or_default()),
                _ => drop(self.holds.remove(holder)),
            }
        }
        for file in self.holds.values().flatten() {
            assert!(self.has_bytes_of(file), "{file} was destroyed under a hold");
        }
    }

    pub fn note_what_is_held(&mut self) {
        for (holder, files) in &mut self.holds {
            let present =
                self.model.items.iter().filter(|(_, item)| item.holder == *holder && item.content.is_some());
            files.extend(present.filter_map(|(number, _)| Some(self.ids.get(number)?.file.clone())));
            files.extend(self.unheld.iter().filter(|it| it.from == Some(*holder)).map(|it| it.id.clone()));
        }
    }

    pub async fn outlast_and_lift_holds(&mut self) {
        let step = |holder, change| Step {
            operations: vec![Operation { holder, change, key: None, by_drive: false }],
            ..Step::default()
        };
        for holder in Vec::<Holder>::from_iter(self.holds.keys().copied()) {
            self.step(&step(holder, Change::DeleteHolder { permanent: false })).await;
            for _ in 0..4 {
                self.pass_weeks(52);
                self.step(&step(holder, Change::Cleanup)).await;
            }
            self.tally.kept_by_holds += self.holds[&holder].len() as u64;
            self.step(&step(holder, Change::Hold(false))).await;
        }
    }
}
