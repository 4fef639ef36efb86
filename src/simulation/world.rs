//! The machine, the process on it, and what its callers have been told.

use std::collections::{BTreeMap, BTreeSet};

use super::follower::Follower;
use super::machine::{Machine, Process};
use super::model::Model;
use super::operation::{Holder, Number, Source};
use crate::clock::DAY;

const RETIRED_DAYS: u32 = 30;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Tally {
    pub operations: u64,
    pub acknowledged: u64,
    pub faults: u64,
    pub crashes: u64,
    pub power_cuts: u64,
    pub recovery_faults: u64,
    /// Files that were deleted under a hold, and were still there years later.
    pub kept_by_holds: u64,
}

#[derive(Debug, Clone, Default)]
pub struct Ids {
    /// The one in its URL.
    pub own: String,
    pub file: String,
}

pub struct World {
    pub machine: Machine,
    pub process: Process,
    pub model: Model,
    pub follower: Follower,
    pub ids: BTreeMap<Number, Ids>,
    /// Uploads and deleted files that were promised to be still usable.
    pub unheld: Vec<Source>,
    /// The holds that stand, each with the files that it has been seen to cover.
    pub holds: BTreeMap<Holder, BTreeSet<String>>,
    pub numbers: Number,
    pub tally: Tally,
    /// What happened, for the report of a failure.
    pub story: Vec<String>,
}

impl World {
    pub async fn new(seed: u64, tally: Tally) -> Self {
        let machine = Machine::new(seed);
        let process = machine.start().await.unwrap();
        // The lowest bit of the seed chooses the store.
        let mut model = Model::default();
        model.versions_kept = if seed & 2 == 0 { 1 } else { 0 };
        let setting = serde_json::json!({ "files.versions_kept": model.versions_kept }).to_string();
        assert_eq!(process.send("PATCH /v1/settings", &[], setting).await.status, 200);
        let (follower, ids, unheld, holds, story) = Default::default();
        Self { machine, process, model, follower, ids, unheld, holds, numbers: 10, tally, story }
    }

    /// In weeks, so that the hours that steps take never carry an item across its retention.
    pub fn pass_weeks(&mut self, weeks: u32) {
        self.story.push(format!("{weeks} weeks pass"));
        self.machine.environment.skip(DAY * 7 * weeks);
        self.model.day += 7 * weeks;
        self.unheld.retain(|source| source.from.is_some() && self.model.day < source.day + RETIRED_DAYS);
    }
}
