//! Watches how fast a thread allocates, which decides its caches' size and its shard.

use core::cell::Cell;

use crate::cache::Allowance;
use crate::field::Field;
use crate::sync::{AtomicBool, AtomicU8, Ordering};
use crate::{os, shards};

const OPERATIONS_BETWEEN_CHECKS: u64 = 2048;

/// Slower threads lose little by sharing a shard.
const BUSY_NANOSECONDS_EACH: u64 = 400;

/// Ruby code keeps up such a pace only in bursts.
const BRISK_NANOSECONDS_EACH: u64 = 100;
const CHECKS_TO_BE_BRISK: u8 = 16;

/// One meeting with another thread is a change of turns; this many in a row is running in parallel.
const MEETINGS_TO_MOVE: u8 = 3;

/// A thread that has moved still frees and reuses slots of its old shard. Emptying its cache this
/// many times washes most of them out.
const WASHES: u8 = 64;

/// The cells are the owning thread's; the purger may call [`Pace::calm_down`].
pub struct Pace {
    shard: AtomicU8,
    is_brisk: AtomicBool,
    is_still_brisk: AtomicBool,
    brisk_checks: Cell<u8>,
    meetings: Cell<u8>,
    washes: Cell<u8>,
    operations: Cell<u64>,
    checked_at: Cell<u64>,
}

impl Pace {
    #[inline]
    pub fn shard(&self) -> u8 {
        self.shard.get()
    }

    pub fn set_shard(&self, shard: u8) {
        if self.shard() != shard {
            self.washes.set(WASHES);
        }
        self.shard.set(shard);
    }

    #[inline]
    pub fn allowance(&self) -> Allowance {
        if self.is_brisk.get() {
            Allowance::BRISK
        } else {
            Allowance::USUAL
        }
    }

    #[inline]
    pub fn is_brisk(&self) -> bool {
        self.is_brisk.get()
    }

    pub fn is_calm(&self) -> bool {
        !self.is_brisk() && self.shard() == 0
    }

    /// Whether the thread has been brisk since the last time that this was asked.
    pub fn has_kept_up(&self) -> bool {
        self.is_still_brisk.swap(false, Ordering::Relaxed)
    }

    /// Back to small caches and the shared pools, until the thread shows again that it needs more.
    pub fn calm_down(&self) {
        self.shard.set(0);
        self.is_brisk.set(false);
    }

    /// Counts allocations or frees. Answers with a shard if the thread should empty its caches and use it.
    #[inline]
    pub fn count(&self, operations: u64) -> Option<u8> {
        self.operations.set(self.operations.get() + operations);
        (self.operations.get() >= OPERATIONS_BETWEEN_CHECKS).then(|| self.check())?
    }

    fn check(&self) -> Option<u8> {
        let now = os::now();
        let each = now.wrapping_sub(self.checked_at.replace(now)) / self.operations.take();
        let brisk_checks = if each < BRISK_NANOSECONDS_EACH {
            self.brisk_checks.get() + 1
        } else {
            0
        };
        self.brisk_checks.set(brisk_checks % CHECKS_TO_BE_BRISK);
        if brisk_checks == CHECKS_TO_BE_BRISK {
            self.is_brisk.set(true);
            self.is_still_brisk.set(true);
        }
        let is_busy = each < BUSY_NANOSECONDS_EACH;
        let met_another =
            is_busy && shards::visit(self.shard(), core::ptr::from_ref(self) as usize, now);
        let meetings = if met_another {
            self.meetings.get() + 1
        } else {
            0
        };
        self.meetings.set(meetings % MEETINGS_TO_MOVE);
        if meetings == MEETINGS_TO_MOVE {
            // Waiting for shared locks may be what keeps it from being brisk.
            self.is_brisk.set(true);
            return Some(shards::for_this_cpu()).filter(|&shard| shard != self.shard());
        }
        self.washes.set(self.washes.get().checked_sub(1)?);
        Some(self.shard())
    }
}
