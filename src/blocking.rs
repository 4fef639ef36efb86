//! Where calls that block are made. Handing one to another thread and back costs two wake-ups, and on
//! a quiet machine each of those is slower than a small write. Without this, uploads over one
//! connection lose a tenth of their rate.
//!
//! `block_in_place` would save them too, but it moves the runtime's work from thread to thread, and the
//! allocator keeps memory for each.

use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

tokio::task_local! {
    static ON_OWN_THREAD: ();
    static IN_SEQUENCE: bool;
}

struct UnderWay;

impl Drop for UnderWay {
    fn drop(&mut self) {
        UNDER_WAY.fetch_sub(1, Ordering::Relaxed);
    }
}

pub(crate) fn changes_under_way() -> usize {
    UNDER_WAY.load(Ordering::Relaxed)
}

/// Gives `change` a thread of its own if no other is under way. Many do better by sharing commits.
pub(crate) async fn own_thread_if_alone<T: Send + 'static>(
    change: impl Future<Output = T> + Send + 'static,
) -> Result<T> {
    let (others, _under_way) = (UNDER_WAY.fetch_add(1, Ordering::Relaxed), UnderWay);
    let runtime = Handle::current();
    // Whoever chose a runtime of one thread counts on the order that it gives.
    if others > 0 || runtime.runtime_flavor() == RuntimeFlavor::CurrentThread {
        return Ok(change.await);
    }
    // A runtime that ends drops its tasks, but it would wait for this thread.
    let dropped = CancellationToken::new();
    let _guard = dropped.clone().drop_guard();
    let change = dropped.run_until_cancelled_owned(ON_OWN_THREAD.scope((), change));
    spawn_blocking(move || runtime.block_on(change)).await?.ok_or_else(|| Error::internal("stopped"))
}

/// For work that has nothing else to do during its calls. It may block a thread of its own.
pub(crate) fn in_sequence<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    IN_SEQUENCE.scope(true, work)
}

/// For a part of that work which makes several calls at once, or keeps to a time limit.
pub(crate) fn side_by_side<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    IN_SEQUENCE.scope(false, work)
}

pub(crate) fn may_block_here() -> bool {
    ON_OWN_THREAD.try_get().is_ok() && IN_SEQUENCE.try_get().unwrap_or(false)
}

pub(crate) async fn run<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    if may_block_here() { Ok(call()) } else { Ok(spawn_blocking(call).await?) }
}
