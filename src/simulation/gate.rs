//! What stands before every call to the store and the database: time, chance, and the planned fault.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::clock::{Clock, MINUTE, Time};
use crate::error::{Code, Result};

const START: Time = Time(1_800_000_000_000);
/// Longer than a lease.
pub const STALL: Duration = MINUTE.saturating_mul(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    FailOnce,
    /// This call and every later one to the same part.
    FailForGood,
    /// The call takes effect, and reports an error.
    LoseReply,
    Stall,
    Kill,
    PowerCut,
}

impl Fault {
    pub const ALL: [Self; 6] =
        [Self::FailOnce, Self::FailForGood, Self::LoseReply, Self::Stall, Self::Kill, Self::PowerCut];
}

/// A fault, and how many calls pass before it.
pub type Plan = (Fault, usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Store,
    Database,
}

/// What outlives a process.
pub struct Environment(Mutex<State>);

struct State {
    rng: Rng,
    started: Instant,
    skipped: Duration,
    plan: Option<Plan>,
    struck: Option<Fault>,
    broken: Option<Part>,
}

impl Environment {
    pub fn new(seed: u64) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State {
            rng: Rng::with_seed(seed),
            started: Instant::now(),
            skipped: Duration::ZERO,
            plan: None,
            struck: None,
            broken: None,
        })))
    }

    pub fn rng(&self) -> Rng {
        self.0.lock().rng.fork()
    }

    pub fn skip(&self, span: Duration) {
        self.0.lock().skipped += span;
    }

    pub fn plan(&self, plan: Option<Plan>) {
        self.0.lock().plan = plan;
    }

    /// Ends the fault, and returns it if its call came.
    pub fn heal(&self) -> Option<Fault> {
        let mut state = self.0.lock();
        (state.plan, state.broken) = (None, None);
        state.struck.take()
    }

    fn fault_for(&self, part: Part) -> Option<Fault> {
        let mut state = self.0.lock();
        match state.plan.take() {
            Some((fault, 0)) => {
                state.struck = Some(fault);
                state.broken = (fault == Fault::FailForGood).then_some(part);
                Some(fault)
            }
            plan => {
                state.plan = plan.map(|(fault, calls)| (fault, calls - 1));
                (state.broken == Some(part)).then_some(Fault::FailForGood)
            }
        }
    }
}

impl Clock for Environment {
    fn now(&self) -> Time {
        let state = self.0.lock();
        START + state.started.elapsed() + state.skipped
    }

    fn new_id(&self) -> Uuid {
        let random = std::array::from_fn(|_| self.0.lock().rng.u8(..));
        uuid::Builder::from_unix_timestamp_millis(self.now().0.unsigned_abs(), &random).into_uuid()
    }
}

/// One process's way to the outside. After its death, no call of its ever returns.
#[derive(Clone)]
pub struct Gate {
    pub environment: Arc<Environment>,
    pub death: CancellationToken,
}

impl Gate {
    pub async fn pass<T>(&self, part: Part, call: impl FnOnce() -> Result<T>) -> Result<T> {
        self.let_others_run().await;
        let fault = self.environment.fault_for(part);
        let failure = || match part {
            Part::Store => Code::StoreUnavailable.because("A simulated fault."),
            Part::Database => Code::DatabaseUnavailable.because("A simulated fault."),
        };
        match fault {
            Some(Fault::FailOnce | Fault::FailForGood) => return Err(failure()),
            Some(Fault::Stall) => tokio::time::sleep(STALL).await,
            Some(Fault::Kill | Fault::PowerCut) => self.death.cancel(),
            Some(Fault::LoseReply) | None => {}
        }
        self.let_others_run().await;
        let outcome = call();
        if fault == Some(Fault::LoseReply) { Err(failure()) } else { outcome }
    }

    async fn let_others_run(&self) {
        while self.environment.0.lock().rng.u8(..3) == 0 {
            tokio::task::yield_now().await;
        }
        if self.death.is_cancelled() {
            std::future::pending::<()>().await;
        }
    }
}
