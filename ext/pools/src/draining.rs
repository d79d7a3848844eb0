//! Empties other threads' caches, through their gates, without their help.

use crate::os;
use crate::purge::PURGING;
use crate::thread::{self, THREADS};

/// Emptying a cache with less room than this costs more wake-ups than it saves memory.
const ROOM_WORTH_DRAINING: usize = 16 << 10;

#[derive(Clone, Copy)]
pub enum Which {
    All,
    /// Except those of threads that are still brisk, and would fill them again at once.
    Roomy,
    RoomyAndCalm,
}

/// Answers whether a cache was left for a later try.
pub fn drain(which: Which) -> bool {
    let _step = PURGING.lock();
    if let Some(own) = thread::current() {
        own.drain();
    }
    let mut is_unfinished = false;
    let mut has_closed = false;
    for thread in thread::ALL.iter() {
        let least_room = match which {
            Which::All => 1,
            Which::Roomy if !thread.pace.has_kept_up() => ROOM_WORTH_DRAINING,
            Which::RoomyAndCalm if thread.pace.is_calm() => ROOM_WORTH_DRAINING,
            _ => {
                is_unfinished = true;
                continue;
            }
        };
        for cache in thread
            .caches()
            .filter(|cache| cache.room_bytes() >= least_room)
        {
            cache.gate().close();
            has_closed = true;
        }
    }
    let is_fenced = has_closed && os::fence_all_threads();
    let caches = thread::ALL
        .iter()
        .flat_map(|thread| thread.caches().map(move |cache| (thread, cache)));
    for (thread, cache) in caches.filter(|(_, cache)| cache.gate().is_closed()) {
        if is_fenced && cache.gate().is_vacant() {
            let _registry = THREADS.lock();
            // SAFETY: the owner is shut out, and other drainers need the lock.
            unsafe { cache.drain() };
            thread.pace.calm_down();
        } else {
            is_unfinished |= is_fenced;
        }
        cache.reopen();
    }
    is_unfinished
}
