//! The states of a file, and the only way to change one.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::usage;
use crate::clock::Time;
use crate::db::{Tx, params, text_enum};
use crate::error::{Error, Result};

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
        /// Preparation or the save failed, or no save came.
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

const TRANSITIONS: [(State, State); 13] = {
    use State::*;
    [
        (Preparing, Ready),
        (Preparing, Abandoned),
        (Ready, Attached),
        (Ready, Abandoned),
        (Attached, Detached),
        (Detached, Discarding),
        (Abandoned, Discarding),
        (Discarding, Retired),
        (Discarding, Discarded),
        (Discarding, Attached),
        (Discarding, Failed),
        (Failed, Discarding),
        (Retired, Discarding),
    ]
};

impl State {
    fn counts_toward_quota(self) -> bool {
        matches!(self, Self::Ready | Self::Attached)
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

    pub(super) fn history_line(self, now: Time, state: State) -> Result<String> {
        Ok(serde_json::to_string(&(now.0, state, self.actor, self.reason))? + "\n")
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Event {
    at: Time,
    state: State,
    actor: String,
    reason: String,
}

pub(super) fn parse_history(history: &str) -> Result<Vec<Event>> {
    let event = |line| {
        let (at, state, actor, reason) = serde_json::from_str(line)?;
        Ok(Event { at: Time(at), state, actor, reason })
    };
    history.lines().map(event).collect()
}

/// A compare-and-set: moves those of `ids` that are in `from`, and returns them. Of two racing
/// operations exactly one gets each id back. `due` is when cleanup looks at them next.
pub(super) fn transition(
    tx: &Tx<'_>,
    ids: &[Uuid],
    (from, to): (State, State),
    due: Time,
    cause: Cause<'_>,
) -> Result<Vec<Uuid>> {
    if !TRANSITIONS.contains(&(from, to)) {
        return Err(Error::internal(format_args!("no file goes from {} to {}", from.name(), to.name())));
    }
    let attached = to == State::Attached;
    let line = cause.history_line(tx.now, to)?;
    let mut moved: Vec<(Uuid, Uuid, i64)> = Vec::with_capacity(ids.len());
    for ids in ids.chunks(super::STATEMENT_ROWS) {
        moved.extend(tx.all::<(Uuid, Uuid, i64)>(
            "UPDATE files SET state = ?3, due_at = ?4, changed_at = ?5, claim = NULL,
                              was_attached = was_attached OR ?6, history = history || ?7
             WHERE id IN rarray(?1) AND state = ?2 RETURNING id, tenant_id, size",
            params![ids, from, to, (!attached).then_some(due), tx.now, attached, line],
        )?);
    }
    let sign = i64::from(to.counts_toward_quota()) - i64::from(from.counts_toward_quota());
    if sign != 0 {
        let mut by_tenant: BTreeMap<Uuid, (i64, i64)> = BTreeMap::new();
        for (_, tenant, size) in &moved {
            let (files, bytes) = by_tenant.entry(*tenant).or_default();
            (*files, *bytes) = (*files + sign, *bytes + sign * size);
        }
        by_tenant
            .into_iter()
            .try_for_each(|(tenant, (files, bytes))| usage::add(tx, tenant, files, bytes))?;
    }
    Ok(moved.into_iter().map(|(id, ..)| id).collect())
}

/// Call it in the transaction that adds the references.
pub(crate) fn attach(tx: &Tx<'_>, ids: &[Uuid], cause: Cause<'_>) -> Result<()> {
    let attached = transition(tx, ids, (State::Ready, State::Attached), tx.now, cause)?;
    if attached.len() == ids.len() { Ok(()) } else { Err(Error::internal("a file to attach is not ready")) }
}

/// Call it in the transaction that drops the references. It touches no bytes.
pub(crate) fn detach(tx: &Tx<'_>, ids: &[Uuid], cause: Cause<'_>) -> Result<()> {
    transition(tx, ids, (State::Attached, State::Detached), tx.now, cause).map(drop)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::clock::SystemClock;
    use crate::db::Db;

    /// Written out a second time on purpose: the table above is what is under test.
    const ALLOWED: &str =
        "preparing>ready preparing>abandoned ready>attached ready>abandoned attached>detached
        detached>discarding abandoned>discarding discarding>retired discarding>discarded discarding>attached
        discarding>failed failed>discarding retired>discarding";

    #[tokio::test]
    async fn of_every_pair_of_states_only_the_listed_transitions_happen() {
        let directory = tempfile::tempdir().unwrap();
        let db = Db::sqlite(&directory.path().join("db"), Arc::new(SystemClock)).unwrap();
        db.migrate().await.unwrap();
        db.write(|tx| {
            for (&from, &to) in State::ALL.iter().flat_map(|from| State::ALL.iter().map(move |to| (from, to)))
            {
                let allowed =
                    ALLOWED.split_whitespace().any(|pair| pair == format!("{}>{}", from.name(), to.name()));
                for &actual in State::ALL {
                    let id = tx.new_id();
                    tx.submit(
                        "INSERT INTO files (id, tenant_id, state, staged, created_at, changed_at, history)
                         VALUES (?1, ?1, ?2, FALSE, 0, 0, '')",
                        params![id, actual],
                    )?;
                    let result = transition(tx, &[id], (from, to), tx.now, Cause::system("test"));
                    let (state, history): (State, String) =
                        tx.one("SELECT state, history FROM files WHERE id = ?1", params![id])?;
                    let moves = allowed && actual == from;
                    assert_eq!(result.ok(), allowed.then(|| if moves { vec![id] } else { vec![] }));
                    assert_eq!(state, if moves { to } else { actual }, "{from:?} to {to:?} on {actual:?}");
                    assert_eq!(parse_history(&history)?.len(), usize::from(moves));
                }
            }
            Ok(())
        })
        .await
        .unwrap();
    }
}
