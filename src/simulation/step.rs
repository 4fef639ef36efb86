//! One step: operations under a fault, a restart if it was a crash, and the comparison with the model.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;

use super::gate::{Fault, Plan, STALL};
use super::model::{self, Model};
use super::operation::{Change, Holder, Operation, Source};
use super::perform::Outcome;
use super::world::World;
use crate::files::reconcile::Options;

#[derive(Debug, Default)]
pub struct Step {
    /// At the same time.
    pub operations: Vec<Operation>,
    pub fault: Option<Plan>,
    /// For the start that follows a crash.
    pub recovery_fault: Option<Plan>,
}

impl World {
    pub async fn step(&mut self, step: &Step) {
        self.story.push(format!("{step:?}"));
        self.machine.environment.plan(step.fault);
        let mut outcomes = self.race(&step.operations).await;
        let fault = self.machine.environment.heal();
        self.tally.faults += u64::from(fault.is_some());
        // A crash whose call never came follows the answer.
        let crash =
            step.fault.map(|(fault, _)| fault).filter(|fault| matches!(fault, Fault::Kill | Fault::PowerCut));
        if let Some(crash) = crash {
            self.restart(crash, step.recovery_fault).await;
        }

        let alone = step.operations.len() == 1;
        for (operation, outcome) in step.operations.iter().zip(&mut outcomes) {
            self.story.push(format!("  {outcome:?}"));
            let repeat = *outcome == Outcome::Unknown
                && (alone && operation.key.is_some() || matches!(operation.change, Change::PurgeBins));
            if repeat {
                *outcome = self.perform(operation).await;
            }
            let trespass = matches!(operation.change, Change::Trespass { .. });
            match &outcome {
                Outcome::Done(..) => assert!(!trespass, "someone else's file was served"),
                Outcome::Refused(answer)
                    if self.is_refused_by_hold(operation) && answer.contains("legal hold") => {}
                _ if !repeat && (fault.is_some() || !alone) => {}
                Outcome::Refused(answer) if trespass => assert!(answer.contains("status: 404"), "{answer}"),
                _ => panic!("nothing stood in the way, but: {outcome:?}"),
            }
            self.tally.operations += 1;
            self.tally.acknowledged += u64::from(matches!(outcome, Outcome::Done(..)));
        }
        for (operation, outcome) in step.operations.iter().zip(&outcomes) {
            self.note_promises(operation, outcome, alone);
        }
        self.forget_what_may_be_gone(&step.operations);

        let erasing = step.operations.iter().any(|it| matches!(it.change, Change::EraseTenant));
        if erasing {
            // The tenant's name is closed until cleanup has finished with it.
            self.machine.environment.skip(STALL);
            self.process.app.cleanup().await.unwrap();
        }
        let jobs =
            |it: &Operation| matches!(it.change, Change::Cleanup | Change::PurgeBins | Change::Reconcile);
        let holders = match crash.is_some() || erasing || step.operations.iter().any(jobs) {
            true => Holder::ALL.into(),
            false => step.operations.iter().map(|operation| operation.holder).collect(),
        };
        self.compare(&holders, possible_models(&self.model, &step.operations, &outcomes)).await;
        self.check_holds(step).await;
        self.note_what_is_held();
    }

    /// Runs the operations, and what they leave running, until all have ended or the process has.
    async fn race(&self, operations: &[Operation]) -> Vec<Outcome> {
        let outcomes = Mutex::new(vec![Outcome::Unknown; operations.len()]);
        let mut rng = self.machine.environment.rng();
        let runs = operations.iter().enumerate().map(|(index, operation)| {
            // A late start meets another that has stalled, after its lease has run out.
            let (outcomes, late) = (&outcomes, index > 0 && rng.u8(..4) == 0);
            async move {
                tokio::time::sleep((STALL - Duration::from_secs(10)) * u32::from(late)).await;
                let outcome = self.perform(operation).await;
                outcomes.lock()[index] = outcome;
            }
        });
        let all = async {
            join_all(runs).await;
            while !self.process.app.tasks.is_empty() {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        };
        self.process.gate.death.run_until_cancelled(all).await;
        outcomes.into_inner()
    }

    async fn restart(&mut self, crash: Fault, mut plan: Option<Plan>) {
        self.process.gate.death.cancel();
        let mut crash = Some(crash);
        loop {
            self.tally.crashes += u64::from(matches!(crash, Some(Fault::Kill | Fault::PowerCut)));
            if crash == Some(Fault::PowerCut) {
                self.tally.power_cuts += 1;
                self.machine.cut_power();
            }
            self.machine.environment.plan(plan.take());
            let started = self.machine.start().await;
            crash = self.machine.environment.heal();
            self.tally.recovery_faults += u64::from(crash.is_some());
            match started {
                Some(process) => return self.process = process,
                None => assert!(crash.is_some(), "nothing stood in the way of the start"),
            }
        }
    }

    fn note_promises(
        &mut self,
        Operation { holder, change, .. }: &Operation,
        outcome: &Outcome,
        alone: bool,
    ) {
        match (change, outcome) {
            (&Change::Stage { content, .. }, Outcome::Done(_, Some(id))) => {
                self.unheld.push(Source {
                    id: id.clone(),
                    content,
                    tenant: holder.tenant,
                    from: None,
                    day: self.model.day,
                });
            }
            (Change::Delete { item, permanent: false }, Outcome::Done(..)) if alone => {
                self.unheld.push(self.source(*item))
            }
            (Change::Delete { item, permanent: true }, Outcome::Done(204, _)) if alone => {
                assert!(!self.has_bytes_of(&self.ids[item].file), "an erased file has bytes");
            }
            _ => {}
        }
    }

    fn forget_what_may_be_gone(&mut self, operations: &[Operation]) {
        for Operation { holder, change, .. } in operations {
            let used = |source: &Source, by: &Source| source.from.is_none() && source.id == by.id;
            self.unheld.retain(|source| match change {
                Change::AddFrom { source: by, .. } => !used(source, by),
                Change::Save { add, .. } => !add.iter().any(|(_, by)| used(source, by)),
                Change::DeleteHolder { permanent: true } => source.from != Some(*holder),
                Change::EraseTenant => source.tenant != holder.tenant,
                _ => true,
            });
        }
    }

    async fn compare(&mut self, holders: &BTreeSet<Holder>, mut possible: Vec<Model>) {
        let mut seen = BTreeMap::new();
        self.follow_the_feed().await;
        for &holder in holders {
            let sights = self.process.observe(holder).await;
            let expected: Vec<_> = possible.iter().map(|model| model.sights(holder)).collect();
            possible.retain(|model| model.sights(holder).iter().eq(sights.keys()));
            assert!(
                !possible.is_empty(),
                "{holder:?} has {:#?}\nand not one of {expected:#?}",
                sights.keys()
            );
            self.assert_the_feed_has_told(holder, &sights);
            seen.extend(sights);
        }
        self.model = possible.swap_remove(0);
        for (number, item) in self.model.items.iter().filter(|(_, item)| holders.contains(&item.holder)) {
            // The versions of a binned document are out of sight.
            self.ids.extend(seen.get(&model::sight(item)).map(|ids| (*number, ids.clone())));
        }
        self.assert_no_row_lacks_its_bytes().await;
    }

    /// Lets every retention run out. Then there must be the model's files, and nothing else.
    pub async fn finish(&mut self) {
        self.outlast_and_lift_holds().await;
        for _ in 0..5 {
            self.pass_weeks(5);
            self.process.app.cleanup().await.unwrap();
            self.process.app.reconcile(Options::default(), &mut |_, _, _| {}).await.unwrap();
        }
        self.compare(&Holder::ALL.into(), vec![self.model.clone()]).await;
        self.assert_nothing_is_left_over().await;
    }
}

/// The operations in either order: with those that were acknowledged, and any of those in doubt.
fn possible_models(before: &Model, operations: &[Operation], outcomes: &[Outcome]) -> Vec<Model> {
    let forwards: Vec<_> = operations.iter().zip(outcomes).collect();
    let backwards = (forwards.len() > 1).then(|| forwards.iter().copied().rev().collect());
    let mut possible = Vec::new();
    for order in [forwards].into_iter().chain(backwards) {
        let mut models = vec![before.clone()];
        for (operation, outcome) in
            order.into_iter().filter(|(_, outcome)| !matches!(outcome, Outcome::Refused(_)))
        {
            let without = if *outcome == Outcome::Unknown { models.clone() } else { Vec::new() };
            models.iter_mut().for_each(|model| model.apply(operation.holder, &operation.change));
            models.extend(without);
        }
        possible.extend(models);
    }
    possible
}
