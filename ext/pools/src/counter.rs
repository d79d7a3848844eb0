//! Numbers that one thread at a time writes and any thread reads.

use crate::sync::{AtomicU64, Ordering};

/// Writers are kept apart by a lock or by owning the counter, so an update is a plain store.
#[repr(transparent)]
pub struct Counter(AtomicU64);

impl Counter {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }

    /// For the writer, who needs no ordering to see its own stores.
    #[inline(always)]
    pub fn own(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    /// Whoever sees this value also sees the counts that led to it, such as a free's allocation.
    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Ordering::Release);
    }

    #[inline(always)]
    pub fn add(&self, amount: impl Into<u64>) {
        self.set(self.own().wrapping_add(amount.into()));
    }

    #[inline(always)]
    pub fn subtract(&self, amount: impl Into<u64>) {
        self.set(self.own().wrapping_sub(amount.into()));
    }
}
