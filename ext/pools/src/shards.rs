//! Threads share one set of pools until two are seen to allocate in parallel.
//!
//! Under Ruby's GVL threads take turns, and sharing pages saves memory. Threads that really run at
//! once would fight over locks and cache lines, so they move to a set of pools for their CPU.

use crate::field::Field;
use crate::heap::{PoolId, RECORDS_HEAP};
use crate::os;
use crate::sync::{AtomicU64, AtomicUsize, Ordering};

pub const SHARDS: usize = 33;

/// A shard with no busy thread for this long gives its holes to the others.
const ABANDONED_AFTER_NANOSECONDS: u64 = 50_000_000;

#[repr(align(64))]
struct LastVisit {
    thread: AtomicUsize,
    time: AtomicU64,
}

static VISITS: [LastVisit; SHARDS] = [const {
    LastVisit {
        thread: AtomicUsize::new(0),
        time: AtomicU64::new(0),
    }
}; SHARDS];
static USED: AtomicU64 = AtomicU64::new(1);

#[inline]
pub fn used() -> impl Iterator<Item = u8> {
    let mut bits = USED.load(Ordering::Acquire);
    core::iter::from_fn(move || {
        let shard = (bits != 0).then_some(bits.trailing_zeros() as u8)?;
        bits &= bits - 1;
        Some(shard)
    })
}

pub fn for_this_cpu() -> u8 {
    (1 + os::cpu() % (SHARDS - 1)) as u8
}

/// The caller holds the lock on threads, which keeps the set of locks still during a fork.
pub fn start_using(shard: u8) {
    USED.fetch_or(1 << shard, Ordering::Release);
}

/// Notes a busy thread's visit, and answers whether another's came since its last.
pub fn visit(shard: u8, thread: usize, now: u64) -> bool {
    let last = &VISITS[usize::from(shard)];
    let met_another = last.thread.get() != thread;
    last.thread.set(thread);
    last.time.set(now);
    met_another
}

/// The same pool in the other shards, where it has holes that nobody is filling.
pub fn abandoned_twins(id: PoolId) -> impl Iterator<Item = PoolId> {
    let is_abandoned = |shard: u8| {
        os::now().saturating_sub(VISITS[usize::from(shard)].time.get())
            > ABANDONED_AFTER_NANOSECONDS
    };
    used()
        .filter(move |&shard| shard != id.shard && id.heap_id() != RECORDS_HEAP)
        .map(move |shard| PoolId::new(id.heap_id(), shard, id.class))
        .filter(move |twin| twin.pool().has_open_pages() && is_abandoned(twin.shard))
}
