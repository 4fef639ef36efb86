//! Finds rows without bytes in fixed memory, without asking the store about every row.
//!
//! Each id has a hash and a bucket. Seeing its bytes adds the hash to the bucket, and seeing its row
//! takes it off again. Only the rows of a bucket that does not come out at zero need a closer look.

use std::hash::{BuildHasher, RandomState};

use uuid::Uuid;

const BUCKETS: usize = 1 << 17;

pub(super) struct Census {
    hasher: RandomState,
    sums: Vec<u64>,
    unbalanced: usize,
}

impl Census {
    pub fn new() -> Self {
        Self { hasher: RandomState::new(), sums: vec![0; BUCKETS], unbalanced: 0 }
    }

    pub fn saw_bytes(&mut self, file: Uuid) {
        self.change(file, u64::wrapping_add);
    }

    pub fn saw_row(&mut self, file: Uuid) {
        self.change(file, u64::wrapping_sub);
    }

    pub fn agrees(&self) -> bool {
        self.unbalanced == 0
    }

    pub fn doubts(&self, file: Uuid) -> bool {
        self.sums[self.hasher.hash_one(file) as usize % BUCKETS] != 0
    }

    fn change(&mut self, file: Uuid, apply: fn(u64, u64) -> u64) {
        let hash = self.hasher.hash_one(file);
        let sum = &mut self.sums[hash as usize % BUCKETS];
        self.unbalanced -= usize::from(*sum != 0);
        *sum = apply(*sum, hash);
        self.unbalanced += usize::from(*sum != 0);
    }
}
