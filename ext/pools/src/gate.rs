//! Lets another thread take a cache from its owner, at no atomic instruction's cost to the owner.
//!
//! ```text
//!   owner                       claimant
//!   inside = true               pass = CLOSED
//!   light fence                 fence on all threads
//!   pass != CLOSED ? go in      !inside ? go in
//! ```
//! At least one of them sees the other's store. Neither waits: both have another way.

use crate::sync::{light_fence, AtomicBool, AtomicU8, Ordering};

/// Equal to the low byte of no map entry.
const CLOSED: u8 = u8::MAX;

#[repr(C)]
pub struct Gate {
    inside: AtomicBool,
    pass: AtomicU8,
}

/// Proof that the owner is inside.
pub struct Inside<'a>(&'a Gate);

impl Gate {
    #[inline(always)]
    pub fn enter(&self) -> Option<Inside<'_>> {
        self.enter_if(|pass| pass != CLOSED)
    }

    /// Enters only if the gate was opened with `pass`: one comparison makes both checks.
    #[inline(always)]
    pub fn enter_with(&self, pass: u8) -> Option<Inside<'_>> {
        self.enter_if(|current| current == pass)
    }

    #[inline(always)]
    fn enter_if(&self, admits: impl FnOnce(u8) -> bool) -> Option<Inside<'_>> {
        self.inside.store(true, Ordering::Relaxed);
        light_fence();
        let inside = Inside(self);
        admits(self.pass.load(Ordering::Acquire)).then_some(inside)
    }

    /// The claimant's first step. Claimants are kept apart by a lock.
    pub fn close(&self) {
        self.pass.store(CLOSED, Ordering::Relaxed);
    }

    pub fn is_closed(&self) -> bool {
        self.pass.load(Ordering::Relaxed) == CLOSED
    }

    /// Meaningful after `close` and a fence on all threads.
    pub fn is_vacant(&self) -> bool {
        !self.inside.load(Ordering::Acquire)
    }

    pub fn open(&self, pass: u8) {
        self.pass.store(pass, Ordering::Release);
    }

    /// For a forked child, where the owner no longer exists.
    pub fn evict(&self) {
        drop(Inside(self));
    }
}

impl Drop for Inside<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.inside.store(false, Ordering::Release);
    }
}
