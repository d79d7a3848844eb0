//! Counters for each Ruby thread.
//!
//! Only the holder of the GVL allocates objects, so whatever Ruby counted between two handovers
//! belongs to the thread that held it.

#[cfg(ruby_gte_3_3)]
mod migrating;
#[cfg(ruby_lt_3_3)]
mod pinned;

use std::sync::Arc;

use magnus::Ruby;

#[cfg(ruby_gte_3_3)]
use migrating as native;
#[cfg(ruby_lt_3_3)]
use pinned as native;

use super::confined::Confined;
use super::tally::{Counts, Malloc, Tally};
use super::{fibers, snapshot};
use crate::pools;

#[cfg(ruby_lt_3_2)]
pub use native::forget as forget_previous;

/// Our record of one Ruby thread.
#[derive(Default)]
pub struct Thread {
    pub fibers: Confined<fibers::Chain>,
    pub last_snapshot: Confined<snapshot::Cache>,
    /// Ruby's counts from this thread's earlier turns with the GVL.
    #[cfg(ruby_gte_3_2)]
    earlier: Confined<Counts>,
    seat: native::Seat,
}

pub fn init(_ruby: &Ruby) {
    #[cfg(ruby_gte_3_3)]
    native::init(_ruby);
    #[cfg(ruby_gte_3_2)]
    gvl::init(_ruby);
}

impl Thread {
    /// The running thread's record. Needs the GVL.
    pub fn current() -> Arc<Thread> {
        native::current().unwrap_or_else(|| {
            let thread = Arc::<Thread>::default();
            native::adopt(&thread);
            thread
        })
    }

    /// The same, but without making one.
    pub fn existing() -> Option<Arc<Thread>> {
        native::current()
    }

    /// False if Ruby had no room for our records, so that no figure is a thread's own.
    pub fn are_told_apart() -> bool {
        native::is_working()
    }

    /// The running thread's counters, given the process's.
    pub fn read(self: &Arc<Self>, now: Counts) -> Tally {
        Tally {
            #[cfg(ruby_gte_3_2)]
            ruby: gvl::share_of(self, now),
            #[cfg(ruby_lt_3_2)]
            ruby: now,
            malloc: self.seat.malloc(),
        }
    }
}

/// Never inlined: a caller may have moved to another native thread since its last call.
#[inline(never)]
fn native_malloc() -> Malloc {
    let pools::ThreadTotals { bytes, count } = pools::thread_totals();
    Malloc { bytes, count }
}

#[cfg(ruby_gte_3_2)]
mod gvl;
