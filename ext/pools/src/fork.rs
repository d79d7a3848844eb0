//! Keeps the allocator whole across `fork`: every lock is held while the process is copied.

use crate::field::Field;
use crate::lock::{self, RawLock};
use crate::sync::AtomicU32;
use crate::{heap, names, os, page, purge, purger, space, thread};

/// How many forks lie behind this process. Pages made in an earlier epoch are sealed.
static EPOCH: AtomicU32 = AtomicU32::new(0);
static FORKED_FROM: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
pub fn epoch() -> u32 {
    EPOCH.get()
}

pub fn parent_is_gone() -> bool {
    os::parent_process_id() != FORKED_FROM.get()
}

/// Every lock, in the one order in which a thread may hold several. It is lazy: the locks on names
/// and threads are taken before the heaps and shards that they guard are counted.
fn each_lock() -> impl Iterator<Item = &'static RawLock> {
    [
        names::NAMES.raw(),
        purge::PURGING.raw(),
        thread::THREADS.raw(),
        space::GROWTH.raw(),
    ]
    .into_iter()
    .chain(page::PIN_LOCKS.iter().map(|pin| pin.0.raw()))
    .chain(
        heap::each()
            .flat_map(heap::Heap::pools)
            .map(|pool| pool.raw_lock()),
    )
    .chain([space::RUNS.raw()])
}

/// For `pthread_atfork`, as are the next two.
pub extern "C" fn before_fork() {
    each_lock().for_each(|lock| _ = lock.acquire());
    FORKED_FROM.set(os::process_id());
    lock::set_forking(true);
}

pub extern "C" fn after_fork_in_parent() {
    lock::set_forking(false);
    // The first three go last, so that the set of locks cannot change under us.
    each_lock()
        .skip(3)
        .chain(each_lock().take(3))
        .for_each(RawLock::release);
}

pub extern "C" fn after_fork_in_child() {
    after_fork_in_parent();
    // A small process has little to share, and may be in a sandbox that forbids asking about it.
    if space::mapped_chunks() >= purger::CHUNKS_WORTH_A_THREAD {
        EPOCH.set(epoch().wrapping_add(1));
    }
    thread::THREADS.lock().after_fork_in_child();
    purger::after_fork_in_child();
}
