//! How a file leaves: swept into the queue when its time has come, or put there at once by an erasure.
//! The queue gives it a verdict, and only then are its bytes moved or removed.

mod earlier;
mod erase;
mod queue;
mod sweep;
mod tenant;

pub(crate) use self::earlier::{Earlier, erase_earlier_files};
pub(crate) use self::erase::{Erased, Released, erase_later};
pub use self::queue::Consumed;
pub(crate) use self::queue::{Tally, look_again, retry_dead_letter};
pub(super) use self::sweep::abandon_dead_writes;
pub(crate) use self::tenant::TenantErasure;
