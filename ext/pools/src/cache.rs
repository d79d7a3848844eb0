//! One thread's free slots of one heap.
//!
//! A bin starts with no room and grows each time that it runs empty or full, up to a cap in bytes.
//! The purger empties every cache on each round, so only what is in use now has any room.

use crate::bin::{Bin, Stack};
use crate::chain::{Chain, Chained};
use crate::classes::{Class, CLASSES};
use crate::entry::pass_for;
use crate::field::Field;
use crate::figures::HeapId;
use crate::gate::{Gate, Inside};
use crate::heap::{self, PoolId};
use crate::page::{Slot, FREE, LIVE};
use crate::sync::{AtomicBool, AtomicUsize};
use crate::{checks, fork, pool};

/// The most that one bin holds.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub bytes: usize,
    pub slots: usize,
}

impl Allowance {
    pub const USUAL: Self = Self {
        bytes: 4 << 10,
        slots: 63,
    };
    /// For a thread that spends a good part of its time allocating.
    pub const BRISK: Self = Self {
        bytes: 128 << 10,
        slots: 255,
    };
}

#[repr(C)]
pub struct Cache {
    gate: Gate,
    has_stacks: AtomicBool,
    rest: Chain<Cache>,
    pub bins: [Bin; CLASSES],
    capacities: [AtomicUsize; CLASSES],
}

impl Chained for Cache {
    fn rest(&self) -> &Chain<Self> {
        &self.rest
    }
}

/// A cache that its owner is inside.
pub struct Entered<'a> {
    cache: &'a Cache,
    _inside: Inside<'a>,
}

impl Cache {
    /// Readies a zeroed cache. The caller holds the lock on threads.
    pub fn join(&'static self, heap: HeapId) {
        // SAFETY: nobody else knows of this cache yet.
        unsafe { self.abandon() };
        heap::get(heap).caches.push(self);
    }

    /// # Safety
    /// Only the thread that owns the cache may enter it, and not twice at once.
    #[inline(always)]
    pub unsafe fn enter(&self) -> Option<Entered<'_>> {
        Some(Entered {
            cache: self,
            _inside: self.gate.enter()?,
        })
    }

    /// Enters only if `pass` is that of this process's own malloc pages.
    ///
    /// # Safety
    /// As for [`Cache::enter`].
    #[inline(always)]
    pub unsafe fn enter_with(&self, pass: u8) -> Option<Entered<'_>> {
        Some(Entered {
            cache: self,
            _inside: self.gate.enter_with(pass)?,
        })
    }

    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    pub fn reopen(&self) {
        self.gate.open(pass_for(fork::epoch()));
    }

    pub fn has_stacks(&self) -> bool {
        self.has_stacks.get()
    }

    pub fn estimate_bytes(&self) -> usize {
        let count = |class: Class| {
            self.bins[class.index()].estimate_count(self.capacities[class.index()].get())
        };
        Class::all()
            .map(|class| count(class) * class.slot_size())
            .sum()
    }

    /// # Safety
    /// The caller must be the only one using the cache.
    #[inline(always)]
    unsafe fn stack(&self, class: Class) -> Stack<'_> {
        // SAFETY: the caller's promise; `join` has abandoned every bin once.
        unsafe { Stack::new(&self.bins[class.index()], &self.capacities[class.index()]) }
    }

    /// Gives every slot and stack back.
    ///
    /// # Safety
    /// The caller must be the only one using the cache.
    pub unsafe fn drain(&self) {
        if self.has_stacks() {
            for class in Class::all() {
                // SAFETY: the caller's promise.
                let mut stack = unsafe { self.stack(class) };
                stack.flush(stack.count(), pool::give);
                stack.release();
            }
            self.has_stacks.set(false);
        }
    }

    /// # Safety
    /// The caller must be the only one using the cache, and must have drained it.
    pub unsafe fn reset_counters(&self) {
        for bin in &self.bins {
            bin.frees.set(0);
            bin.allocations.set(0);
        }
        // SAFETY: the caller's promise.
        unsafe { self.abandon() };
    }

    /// Starts afresh without trusting the contents, as when the owner was inside at a fork.
    ///
    /// # Safety
    /// The caller must be the only one using the cache.
    pub unsafe fn abandon(&self) {
        // SAFETY: the caller's promise.
        Class::all().for_each(|class| unsafe { self.stack(class) }.abandon());
        self.has_stacks.set(false);
        self.gate.evict();
        self.reopen();
    }
}

impl Entered<'_> {
    #[inline(always)]
    fn stack(&mut self, class: Class) -> Stack<'_> {
        // SAFETY: the owner is inside the gate, and the result borrows this proof of it.
        unsafe { self.cache.stack(class) }
    }

    #[inline(always)]
    pub fn allocate(&mut self, class: Class) -> Option<usize> {
        let slot = self.stack(class).pop()?;
        checks::expect_poison(slot);
        slot.state().set(LIVE);
        Some(slot.address)
    }

    /// Answers whether there was room for the slot.
    #[inline(always)]
    pub fn free(&mut self, class: Class, slot: Slot) -> bool {
        let pushed = self.stack(class).push(slot);
        if pushed {
            slot.state().set(FREE);
            checks::poison_slot(slot);
        }
        pushed
    }

    /// Answers whether the bin grew.
    #[inline]
    fn grow(&mut self, class: Class, allowance: Allowance) -> bool {
        let capacity = self.stack(class).capacity();
        // With the mark at the bottom, stacks are powers of two long.
        let wanted = if capacity == 0 {
            1
        } else {
            (capacity * 4 + 3).min(allowance.slots)
        };
        if capacity > 0
            && (capacity >= allowance.slots
                || (capacity * 2 + 1) * class.slot_size() > allowance.bytes)
        {
            return false;
        }
        self.cache.has_stacks.set(true);
        self.stack(class)
            .enlarge(wanted.min(allowance.bytes / class.slot_size()).max(1));
        self.stack(class).capacity() > capacity
    }

    /// Stocks an empty bin.
    pub fn refill(&mut self, id: PoolId, allowance: Allowance) {
        self.grow(id.class, allowance);
        let mut stack = self.stack(id.class);
        if stack.capacity() > 0 {
            stack.refill(stack.capacity().div_ceil(2), |out| pool::take(id, out));
        }
    }

    /// Makes room in a full bin, and answers with the number of slots that left it.
    pub fn make_room(&mut self, class: Class, allowance: Allowance) -> usize {
        if self.grow(class, allowance) {
            return 0;
        }
        let mut stack = self.stack(class);
        let unwanted = stack.count().div_ceil(2);
        stack.flush(unwanted, pool::give);
        unwanted
    }

    pub fn drain(&mut self) {
        // SAFETY: the owner is inside the gate.
        unsafe { self.cache.drain() };
    }
}
