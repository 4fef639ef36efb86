//! The product's own routes and jobs over a simulated store, database and clock, checked against a
//! model after every step. One thread and one seed decide everything, so a failure can be replayed.
//!
//! `SIMULATION_SEED` is the first seed, and `SIMULATION_OPERATIONS` how long to go on.

mod choose;
mod database;
mod drive;
mod follower;
mod gate;
mod holds;
mod machine;
mod model;
mod observe;
mod operation;
mod perform;
mod step;
mod store;
mod world;

use std::panic::{AssertUnwindSafe, resume_unwind};

use fastrand::Rng;
use futures_util::FutureExt;

use self::choose::KINDS;
use self::gate::{Fault, Plan};
use self::operation::Holder;
use self::step::Step;
use self::world::{Tally, World};

const STEPS_PER_SEED: usize = 150;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(format!("SIMULATION_{name}")).map_or(default, |value| value.parse().unwrap())
}

/// Plays in a new world, lets it come to rest, and returns what happened.
fn episode(seed: u64, tally: &mut Tally, play: impl AsyncFnOnce(&mut World)) -> Vec<String> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let mut world = World::new(seed, *tally).await;
        let played = async {
            play(&mut world).await;
            world.finish().await;
        };
        if let Err(failure) = AssertUnwindSafe(played).catch_unwind().await {
            eprintln!("{}\nTo replay: SIMULATION_SEED={seed}", world.story.join("\n"));
            resume_unwind(failure);
        }
        *tally = world.tally;
        world.story
    })
}

fn random_fault(rng: &mut Rng) -> Option<Plan> {
    let calls = if rng.bool() { 10 } else { 30 };
    (rng.u8(..3) == 0).then(|| (rng.choice(Fault::ALL).unwrap(), rng.usize(..calls)))
}

async fn play_at_random(world: &mut World) {
    let mut rng = world.machine.environment.rng();
    for _ in 0..STEPS_PER_SEED {
        if rng.u8(..25) == 0 {
            world.pass_weeks(rng.u32(1..8));
        }
        let mut operations = vec![world.choose(&mut rng, None)];
        if rng.u8(..3) == 0 {
            let near = Some(operations[0].holder);
            operations.push(world.choose(&mut rng, near));
            // A path could come to mean another entry.
            operations.iter_mut().for_each(|operation| operation.by_drive = false);
        }
        world
            .step(&Step { operations, fault: random_fault(&mut rng), recovery_fault: random_fault(&mut rng) })
            .await;
    }
}

#[test]
fn random_operations_faults_and_crashes_keep_every_promise() {
    let (mut tally, mut seed) = (Tally::default(), setting("SEED", 0));
    while tally.operations < setting("OPERATIONS", 800) {
        episode(seed, &mut tally, play_at_random);
        seed += 1;
    }
    println!("Before seed {seed}: {tally:?}");
    assert!(
        tally.acknowledged > tally.operations / 2 && tally.power_cuts > 0 && tally.kept_by_holds > 0,
        "{tally:?}"
    );
}

#[test]
fn a_seed_replays_the_same_story() {
    let story = || episode(setting("SEED", 0), &mut Tally::default(), play_at_random);
    assert_eq!(story(), story());
}

/// Gives a record and an area something for every kind of operation to work on, and cleanup a backlog.
async fn furnish(world: &mut World, rng: &mut Rng) {
    let [record, _, area, ..] = Holder::ALL;
    let backlog = [(record, 0), (record, 0), (record, 12), (record, 21), (area, 0), (area, 10), (record, 4)];
    let fresh = [(record, 0), (record, 12), (area, 3), (area, 0), (area, 10), (area, 0), (record, 4)];
    for (weeks, kinds) in [(0, backlog), (14, fresh)] {
        world.pass_weeks(weeks);
        for (holder, kind) in kinds {
            let operations = world.operation(rng, holder, kind).into_iter().collect();
            world.step(&Step { operations, ..Step::default() }).await;
        }
    }
}

/// Whether the faults came. If not, the calls before them were all that there are.
fn strikes(tally: &mut Tally, (seed, holder, kind): Case, fault: Plan, recovery_fault: Option<Plan>) -> bool {
    let before = *tally;
    episode(seed, tally, async |world| {
        let mut rng = Rng::with_seed(0);
        furnish(world, &mut rng).await;
        let operations = world.operation(&mut rng, holder, kind).into_iter().collect();
        world.step(&Step { operations, fault: Some(fault), recovery_fault }).await;
    });
    tally.faults > before.faults
        && (recovery_fault.is_none() || tally.recovery_faults > before.recovery_faults)
}

/// A seed for each kind of store, a holder, and a kind of operation.
type Case = (u64, Holder, u8);

/// Fails the first call, then the second, and so on. Returns how many there are.
fn fail_each_call(tally: &mut Tally, case: Case, fault: Fault) -> usize {
    (0..).take_while(|&call| strikes(tally, case, (fault, call), None)).count()
}

fn fail_each_call_of_recovery(tally: &mut Tally, case: Case, cut_at: usize, fault: Fault) -> usize {
    (0..).take_while(|&call| strikes(tally, case, (Fault::PowerCut, cut_at), Some((fault, call)))).count()
}

#[test]
fn each_call_of_an_upload_and_of_its_recovery_may_fail() {
    let (mut tally, upload) = (Tally::default(), (0, Holder::ALL[0], 0));
    let calls = fail_each_call(&mut tally, upload, Fault::FailForGood);
    assert!(calls > 5 && fail_each_call_of_recovery(&mut tally, upload, calls / 2, Fault::FailOnce) > 5);
}

#[test]
#[ignore = "takes minutes: scripts/prove simulation"]
fn long_each_call_of_each_operation_and_of_its_recovery_may_fail() {
    let (mut tally, [record, _, area, ..]) = (Tally::default(), Holder::ALL);
    for kind in 0..KINDS {
        for case in [(0, record, kind), (1, record, kind), (0, area, kind), (1, area, kind)] {
            let [.., calls] = Fault::ALL.map(|fault| fail_each_call(&mut tally, case, fault));
            // A bucket's start does the same after any crash: what is left there is for the jobs.
            for cut_at in (0..calls).filter(|call| case.0 == 0 || *call == 0) {
                for fault in [Fault::FailOnce, Fault::FailForGood] {
                    fail_each_call_of_recovery(&mut tally, case, cut_at, fault);
                }
            }
        }
    }
    println!("{tally:?}");
}
