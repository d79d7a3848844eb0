//! Counts what one thread asks for, and interrupts its fast path now and then.
//!
//! One subtraction does all three jobs. The allowance is spent in these steps:
//!
//! ```text
//! | size + 1 (40 bits) | 1 (24 bits) |
//! ```
//! An allowance is under 2^24 bytes and each step costs at least one, so the count cannot carry.

use core::cell::Cell;

use crate::figures::ThreadTotals;

const COUNT_BITS: u32 = 24;
const BYTE: i64 = 1 << COUNT_BITS;

pub const MAX_ALLOWANCE: usize = (1 << COUNT_BITS) - 1;

#[derive(Clone)]
#[repr(C)]
pub struct Meter {
    left: Cell<i64>,
    granted: Cell<i64>,
    settled: Cell<ThreadTotals>,
}

/// What would be left after one allocation.
pub struct Charge(i64);

impl Meter {
    /// `None` once the allowance would run out. `size` must be at most [`MAX_ALLOWANCE`].
    #[inline(always)]
    pub fn quote(&self, size: usize) -> Option<Charge> {
        let left = self.left.get() - (size as i64 * BYTE + BYTE + 1);
        (left >= 0).then_some(Charge(left))
    }

    #[inline(always)]
    pub fn pay(&self, Charge(left): Charge) {
        self.left.set(left);
    }

    /// Counts any allocation. Answers whether it used up the allowance; `grant` must follow if so.
    #[inline]
    pub fn count(&self, size: usize) -> bool {
        if let Some(charge) = Some(size)
            .filter(|&size| size <= MAX_ALLOWANCE)
            .and_then(|size| self.quote(size))
        {
            self.pay(charge);
            return false;
        }
        let ThreadTotals { bytes, count } = self.settled.get();
        self.settled.set(ThreadTotals {
            bytes: bytes.wrapping_add(size as u64),
            count: count + 1,
        });
        true
    }

    /// The bytes that remain of the allowance.
    pub fn left(&self) -> usize {
        (self.left.get() >> COUNT_BITS) as usize
    }

    /// Answers with the number of allocations since the last grant.
    pub fn grant(&self, bytes: usize) -> u64 {
        let (before, totals) = (self.settled.get(), self.totals());
        self.restart(totals, bytes);
        totals.count - before.count + 1
    }

    pub fn restart(&self, totals: ThreadTotals, bytes: usize) {
        self.settled.set(totals);
        self.granted.set(bytes.min(MAX_ALLOWANCE) as i64 * BYTE);
        self.left.set(self.granted.get());
    }

    pub fn restore(&self, earlier: &Self) {
        self.left.set(earlier.left.get());
        self.granted.set(earlier.granted.get());
        self.settled.set(earlier.settled.get());
    }

    /// Takes back all but `growth` of a resize that was counted as an allocation of `size`.
    #[inline]
    pub fn correct(&self, size: usize, growth: usize) {
        let ThreadTotals { bytes, count } = self.settled.get();
        let bytes = bytes.wrapping_add(growth.wrapping_sub(size) as u64);
        self.settled.set(ThreadTotals { bytes, count });
    }

    pub fn totals(&self) -> ThreadTotals {
        let (settled, spent) = (
            self.settled.get(),
            (self.granted.get() - self.left.get()) as u64,
        );
        let count = spent % BYTE as u64;
        ThreadTotals {
            bytes: settled.bytes.wrapping_add((spent >> COUNT_BITS) - count),
            count: settled.count + count,
        }
    }
}
