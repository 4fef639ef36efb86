//! Tenants take turns at what they share, so that one with much work cannot keep another waiting.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// A tenant gets one more only while it holds fewer than this many for each that is free. Alone it
/// gets three quarters, and the next three quarters of the rest, so a newcomer nearly always finds one.
const HELD_PER_FREE: usize = 3;

/// A tenant's name. The jobs and the operator's routes have the empty one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Whose(Arc<str>);

tokio::task_local! {
    static WHOSE: Whose;
}

impl Whose {
    pub fn named(tenant: &str) -> Self {
        Self(tenant.into())
    }

    /// A task that is spawned does not inherit it.
    pub fn current() -> Self {
        WHOSE.try_with(Self::clone).unwrap_or_default()
    }

    pub fn does<T>(self, work: impl Future<Output = T>) -> impl Future<Output = T> {
        WHOSE.scope(self, work)
    }
}

/// Some number of things, such as connections.
#[derive(Clone)]
pub(crate) struct Turns(Arc<Mutex<State>>);

struct State {
    free: usize,
    held: HashMap<Whose, usize>,
    /// Each tenant that waits stands here once, with its own line.
    waiting: VecDeque<(Whose, VecDeque<oneshot::Sender<Turn>>)>,
}

pub(crate) struct Turn(Option<(Turns, Whose)>);

impl Turns {
    pub fn new(count: usize) -> Self {
        Self(Arc::new(Mutex::new(State { free: count, held: HashMap::new(), waiting: VecDeque::new() })))
    }

    pub async fn take(&self) -> Turn {
        let whose = Whose::current();
        let granted = {
            let mut state = self.0.lock();
            if state.has_room_for(&whose) {
                return self.grant(&mut state, whose);
            }
            let (sender, granted) = oneshot::channel();
            match state.waiting.iter_mut().find(|(tenant, _)| *tenant == whose) {
                Some((_, line)) => line.push_back(sender),
                None => state.waiting.push_back((whose, [sender].into())),
            }
            granted
        };
        granted.await.unwrap_or(Turn(None))
    }

    fn grant(&self, state: &mut State, whose: Whose) -> Turn {
        state.free -= 1;
        *state.held.entry(whose.clone()).or_default() += 1;
        Turn(Some((self.clone(), whose)))
    }
}

impl State {
    fn held_by(&self, whose: &Whose) -> usize {
        self.held.get(whose).copied().unwrap_or(0)
    }

    fn has_room_for(&self, whose: &Whose) -> bool {
        self.held_by(whose) < self.free * HELD_PER_FREE
    }

    fn give_back(&mut self, whose: Whose) {
        self.free += 1;
        match self.held_by(&whose) {
            ..=1 => self.held.remove(&whose),
            held => self.held.insert(whose, held - 1),
        };
    }

    /// The first of the tenant that holds fewest, which then goes to the back.
    fn next(&mut self) -> Option<(Whose, oneshot::Sender<Turn>)> {
        let (index, (whose, _)) =
            self.waiting.iter().enumerate().min_by_key(|(_, (whose, _))| self.held_by(whose))?;
        self.has_room_for(whose).then_some(())?;
        let (whose, mut line) = self.waiting.remove(index)?;
        let first = line.pop_front()?;
        self.waiting.extend((!line.is_empty()).then(|| (whose.clone(), line)));
        Some((whose, first))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let Some((turns, whose)) = self.0.take() else { return };
        let mut state = turns.0.lock();
        state.give_back(whose);
        while let Some((whose, sender)) = state.next() {
            // One that has stopped waiting. Dropping its turn here would take the lock again.
            if let Err(mut unwanted) = sender.send(turns.grant(&mut state, whose))
                && let Some((_, whose)) = unwanted.0.take()
            {
                state.give_back(whose);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn all_it_can_get(turns: &Turns, tenant: &str) -> Vec<Turn> {
        std::iter::from_fn(|| Whose::named(tenant).does(turns.take()).now_or_never()).collect()
    }

    #[test]
    fn each_tenant_leaves_some_for_the_next_and_nothing_is_lost() {
        let turns = Turns::new(16);
        for _ in 0..2 {
            assert_eq!(
                ["a", "b", "c", "d"].map(|name| all_it_can_get(&turns, name)).map(|held| held.len()),
                [12, 3, 1, 0]
            );
        }
    }

    #[test]
    fn a_newcomer_goes_before_a_long_line() {
        let turns = Turns::new(1);
        let mut held = Vec::from_iter(turns.take().now_or_never());
        let mut waiting: Vec<_> =
            ["a", "a", "a", "b"].map(|name| (name, Whose::named(name).does(turns.take()).boxed())).into();
        let mut order = String::new();
        while !waiting.is_empty() {
            waiting.retain_mut(|(name, wait)| {
                wait.now_or_never().map(|turn| (held.push(turn), order.push_str(name))).is_none()
            });
            held.clear();
        }
        assert_eq!(order, "abaa");
    }
}
