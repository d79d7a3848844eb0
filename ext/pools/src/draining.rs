//! Empties other threads' caches, through their gates, without their help.

use crate::os;
use crate::purge::PURGING;
use crate::thread::{self, THREADS};

/// Emptying a cache with less room than this costs more wake-ups than it saves memory.
const ROOM_WORTH_DRAINING: usize = 16 << 10;

#[derive(Clone, Copy)]
pub enum Which {
    All,
    Roomy,
    /// A brisk thread would fill its cache again at once.
    RoomyAndCalm,
}

/// Answers whether some owner was in the way, so that another try is due.
pub fn drain(which: Which) -> bool {
    let _step = PURGING.lock();
    if let Some(own) = thread::current() {
        own.drain();
    }
    let caches = || {
        thread::ALL
            .iter()
            .flat_map(|thread| thread.caches().map(move |cache| (thread, cache)))
    };
    let chosen = caches().filter(|(thread, cache)| match which {
        Which::All => cache.room_bytes() > 0,
        Which::Roomy => cache.room_bytes() >= ROOM_WORTH_DRAINING,
        Which::RoomyAndCalm => cache.room_bytes() >= ROOM_WORTH_DRAINING && thread.pace.is_calm(),
    });
    let is_fenced =
        chosen.map(|(_, cache)| cache.gate().close()).count() > 0 && os::fence_all_threads();
    let mut was_in_the_way = false;
    for (thread, cache) in caches().filter(|(_, cache)| cache.gate().is_closed()) {
        if is_fenced && cache.gate().is_vacant() {
            let _registry = THREADS.lock();
            // SAFETY: the owner is shut out, and other drainers need the lock.
            unsafe { cache.drain() };
            thread.pace.calm_down();
        } else {
            was_in_the_way |= is_fenced;
        }
        cache.reopen();
    }
    was_in_the_way
}
