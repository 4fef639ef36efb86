//! The states of a file, the steps between them, and what each state stands for.

use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;

use crate::clock::Time;
use crate::db::text_enum;
use crate::error::Result;

text_enum! {
    State {
        /// Being received, copied or imported. Its writer holds a lease.
        Preparing = "preparing",
        /// Durable and checked; waits for a save.
        Ready = "ready",
        /// A holder uses it.
        Attached = "attached",
        /// Its holder let it go; it waits for cleanup.
        Detached = "detached",
        /// No longer needed: an upload that a save has used up, or one that failed or was never saved.
        Abandoned = "abandoned",
        /// Queued for a consumer.
        Discarding = "discarding",
        /// Under `deleted/`, no longer served, kept for a while.
        Retired = "retired",
        /// Its bytes are gone.
        Discarded = "discarded",
        /// Cleanup gave up on it: a dead letter.
        Failed = "failed",
    }
}

/// The steps by which a file that was ever whole reaches the queue, each before those that follow it.
pub(crate) const TOWARD_THE_QUEUE: [(State, State); 6] = {
    use State::*;
    [
        (Ready, Abandoned),
        (Attached, Detached),
        (Abandoned, Discarding),
        (Detached, Discarding),
        (Retired, Discarding),
        (Failed, Discarding),
    ]
};

const OTHER_STEPS: [(State, State); 7] = {
    use State::*;
    [
        (Preparing, Ready),
        (Preparing, Abandoned),
        (Ready, Attached),
        (Discarding, Retired),
        (Discarding, Discarded),
        (Discarding, Attached),
        (Discarding, Failed),
    ]
};

impl State {
    /// These count toward a quota.
    pub const IN_USE: States = States(&[Self::Ready, Self::Attached]);
    /// Reconciliation and `verify` report any of these that has none.
    pub const WITH_BYTES: States = States(&[Self::Ready, Self::Attached, Self::Detached, Self::Retired]);

    pub fn may_become(self, next: Self) -> bool {
        TOWARD_THE_QUEUE.iter().chain(&OTHER_STEPS).any(|step| *step == (self, next))
    }
}

/// Some states, for Rust and for SQL, where it is written as the list after `IN`.
pub(crate) struct States(&'static [State]);

impl States {
    pub fn contains(&self, state: State) -> bool {
        self.0.contains(&state)
    }
}

impl fmt::Display for States {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "('{}')", self.0.iter().map(|state| state.name()).collect::<Vec<_>>().join("', '"))
    }
}

/// Who changes a state, and why.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cause<'a> {
    pub actor: &'a str,
    pub reason: &'static str,
}

impl<'a> Cause<'a> {
    pub fn new(actor: &'a str, reason: &'static str) -> Self {
        Self { actor, reason }
    }

    pub fn system(reason: &'static str) -> Self {
        Self { actor: "attache", reason }
    }

    pub fn history_line(self, now: Time, state: State) -> Result<String> {
        Ok(serde_json::to_string(&(now.0, state, self.actor, self.reason))? + "\n")
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Event {
    at: Time,
    state: State,
    actor: String,
    reason: String,
    /// Where the state alone would read as a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<&'static str>,
}

fn explain(state: State, reason: &str) -> Option<&'static str> {
    match (state, reason) {
        (State::Abandoned, "saved") => Some(
            "This upload was saved successfully. The saved file has an id of its own, so the upload is no longer needed.",
        ),
        (State::Abandoned, "joined") => {
            Some("This piece arrived safely and was joined into the whole upload, so it is no longer needed.")
        }
        (State::Abandoned, "skipped") => {
            Some("Its name was taken, and the request asked to skip such files.")
        }
        _ => None,
    }
}

pub(super) fn parse_history(history: &str) -> Result<Vec<Event>> {
    let event = |line| {
        let (at, state, actor, reason): (_, _, _, String) = serde_json::from_str(line)?;
        Ok(Event { at: Time(at), state, actor, detail: explain(state, &reason), reason })
    };
    history.lines().map(event).collect()
}
