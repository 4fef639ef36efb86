//! Where calls that block are made. Handing one to another thread and back costs two wake-ups, and on
//! a quiet machine each of those is slower than a small write.

use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::{block_in_place, spawn_blocking};

use crate::error::Result;

static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

tokio::task_local! {
    static IN_SEQUENCE: UnderWay;
}

struct UnderWay;

impl Drop for UnderWay {
    fn drop(&mut self) {
        UNDER_WAY.fetch_sub(1, Ordering::Relaxed);
    }
}

/// For work that has nothing else to do during its calls. While it is the only such work, it makes
/// them on its own thread. More at once could leave the runtime without a thread to go on with.
pub(crate) async fn in_sequence<T>(work: impl Future<Output = T>) -> T {
    UNDER_WAY.fetch_add(1, Ordering::Relaxed);
    IN_SEQUENCE.scope(UnderWay, work).await
}

pub(crate) fn may_block_in_place() -> bool {
    IN_SEQUENCE.try_with(|_| UNDER_WAY.load(Ordering::Relaxed) == 1).unwrap_or(false)
        && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread
}

pub(crate) async fn run<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    if may_block_in_place() { Ok(block_in_place(call)) } else { Ok(spawn_blocking(call).await?) }
}
