//! The only way to change a file's state, and the changes that others may ask for.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::file::{File, Verdict};
use super::state::{Cause, State};
use super::{settings, usage};
use crate::access::{Caller, Changes, Permit};
use crate::clock::Time;
use crate::db::{Asked, Tx, params};
use crate::error::{Error, Result};
use crate::events;
use crate::files::STATEMENT_ROWS;
use crate::settings::Settings;

const STEP: &str = "UPDATE files SET state = ?3, due_at = ?4, changed_at = ?5, claim = NULL,
    was_attached = was_attached OR ?6, history = history || ?7 WHERE id IN rarray(?1) AND state = ?2";

/// A compare-and-set: moves those of `ids` that are in `from`, and returns them. Of two racing
/// operations exactly one gets each id back. `due` is when cleanup looks at them next.
pub(crate) fn transition(
    tx: &Tx<'_>,
    ids: &[Uuid],
    step: (State, State),
    due: Time,
    cause: Cause<'_>,
) -> Result<Vec<Uuid>> {
    ask_transition(tx, ids, step, due, cause)?()
}

/// The same without waiting. Call what it returns before the commit, since that counts the usage.
pub(crate) fn ask_transition<'a>(
    tx: &'a Tx<'_>,
    ids: &[Uuid],
    (from, to): (State, State),
    due: Time,
    cause: Cause<'_>,
) -> Result<impl FnOnce() -> Result<Vec<Uuid>> + use<'a>> {
    if !from.may_become(to) {
        return Err(no_such_step(from, to));
    }
    let tx: &'a Tx<'a> = tx;
    let (attached, line, sql) = (
        to == State::Attached,
        cause.history_line(tx.now, to)?,
        format!("{STEP} RETURNING id, tenant_id, size"),
    );
    let ask = |ids: &[Uuid]| {
        tx.ask_returning(&sql, params![ids, from, to, (!attached).then_some(due), tx.now, attached, line])
    };
    let asked: Vec<_> = ids.chunks(STATEMENT_ROWS).map(ask).collect::<Result<_>>()?;
    Ok(move || {
        let moved: Vec<(Uuid, Uuid, i64)> =
            asked.into_iter().map(Asked::all).collect::<Result<Vec<_>>>()?.concat();
        let sign = i64::from(State::IN_USE.contains(to)) - i64::from(State::IN_USE.contains(from));
        let mut by_tenant: BTreeMap<Uuid, (i64, i64)> = BTreeMap::new();
        for (_, tenant, size) in moved.iter().filter(|_| sign != 0) {
            let (files, bytes) = by_tenant.entry(*tenant).or_default();
            (*files, *bytes) = (*files + sign, *bytes + sign * size);
        }
        by_tenant
            .into_iter()
            .try_for_each(|(tenant, (files, bytes))| usage::add(tx, tenant, files, bytes))?;
        Ok(moved.into_iter().map(|(id, ..)| id).collect())
    })
}

/// For files that the transaction has locked in `from`, and a step that leaves the usage as it is. It waits for nothing.
pub(crate) fn transition_all(
    tx: &Tx<'_>,
    ids: &[Uuid],
    (from, to): (State, State),
    due: Time,
    cause: Cause<'_>,
) -> Result<()> {
    if !from.may_become(to) || State::IN_USE.contains(from) != State::IN_USE.contains(to) {
        return Err(no_such_step(from, to));
    }
    let (attached, line) = (to == State::Attached, cause.history_line(tx.now, to)?);
    ids.chunks(STATEMENT_ROWS).try_for_each(|ids| {
        let surprise = || Error::internal("a file is not in the state that it was locked in");
        tx.submit_exactly(
            STEP,
            params![ids, from, to, (!attached).then_some(due), tx.now, attached, line],
            ids.len(),
            surprise,
        )
    })
}

fn no_such_step(from: State, to: State) -> Error {
    Error::internal(format_args!("no file goes from {} to {}", from.name(), to.name()))
}

/// The step from `preparing`, in one statement with all that has been learnt of the file.
pub(crate) fn describe_as_ready(
    tx: &Tx<'_>,
    file: &File,
    cause: Cause<'_>,
    refusal: fn() -> Error,
) -> Result<()> {
    tx.submit_exactly(
        "UPDATE files SET name = ?2, media_type = ?3, size = ?4, blake3 = ?5, metadata = ?6, terms = ?7, traits = ?8, awaits = ?9,
                          state = 'ready', due_at = ?10, changed_at = ?11, history = history || ?12 WHERE id = ?1 AND state = 'preparing'",
        params![file.id, file.name, file.media_type, file.size, file.blake3, file.metadata.0, file.metadata.terms()?,
                file.stored_traits()?, file.awaits(), file.due_at, tx.now, cause.history_line(tx.now, State::Ready)?],
        1,
        refusal,
    )
}

/// Where a delete becomes final: after this commits nothing brings the files back, and `settle` removes
/// their bytes. The name, the hash and the metadata go now, from past events too, since nothing will need them again.
pub(crate) fn make_delete_final(tx: &Tx<'_>, files: &[Uuid]) -> Result<()> {
    let sql = "UPDATE files SET verdict = ?2, name = '', blake3 = '', metadata = NULL, terms = NULL, traits = NULL, awaits = NULL WHERE id IN rarray(?1)";
    if files.is_empty() {
        return Ok(());
    }
    tx.submit(sql, params![files, Verdict::Delete])?;
    events::names::forget(tx, files)
}

/// For files that nothing can refer to, so that the verdict needs no reference check: those that are
/// staged, and those whose ids nobody has learnt. Returns the ones that were in the state `from`.
pub(crate) fn abandon(
    tx: &Tx<'_>,
    files: &[Uuid],
    from: State,
    settings: &Settings,
    cause: Cause<'_>,
) -> Result<Vec<Uuid>> {
    let abandoned =
        transition(tx, files, (from, State::Abandoned), tx.now + settings::grace(settings), cause)?;
    make_delete_final(tx, &abandoned).map(|()| abandoned)
}

/// Call it in the transaction that adds the references.
pub(crate) fn attach(
    tx: &Tx<'_>,
    by: &Permit<impl Changes>,
    ids: &[Uuid],
    reason: &'static str,
) -> Result<()> {
    transition_all(tx, ids, (State::Ready, State::Attached), tx.now, Cause::new(&by.actor(), reason))
}

/// Call it in the transaction that drops the references. It touches no bytes.
pub(crate) fn detach(
    tx: &Tx<'_>,
    by: &Permit<impl Changes>,
    ids: &[Uuid],
    reason: &'static str,
) -> Result<()> {
    transition(tx, ids, (State::Attached, State::Detached), tx.now, Cause::new(&by.actor(), reason)).map(drop)
}

/// The same for a job, or for a later batch of a change that `actor` has been permitted.
pub(crate) fn detach_later(tx: &Tx<'_>, actor: &str, ids: &[Uuid], reason: &'static str) -> Result<()> {
    transition(tx, ids, (State::Attached, State::Detached), tx.now, Cause::new(actor, reason)).map(drop)
}

/// Returns those that were still ready, for `Files::purge_given_up` after the commit.
pub(crate) fn give_up_staged(
    tx: &Tx<'_>,
    by: &Caller,
    staged: &[Uuid],
    settings: &Settings,
    reason: &'static str,
) -> Result<Vec<Uuid>> {
    abandon(tx, staged, State::Ready, settings, Cause::new(&by.actor(), reason))
}

/// In place of the expiry that the settings gave it.
pub(crate) fn keep_staged_until(tx: &Tx<'_>, staged: &File, until: Time) -> Result<()> {
    tx.submit("UPDATE files SET due_at = ?2 WHERE id = ?1 AND staged", params![staged.id, until])
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::clock::SystemClock;
    use crate::db::Db;
    use crate::files::model::state::parse_history;

    /// Written out a second time on purpose: the table in `state.rs` is what is under test.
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
