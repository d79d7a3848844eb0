//! One thread's free slots of one heap.
//!
//! A bin starts with no room and grows each time that it runs empty or full, up to a cap in bytes.
//! The purger keeps emptying the caches, so only what is in use now has any room.

use crate::bin::{Bin, Stack};
use crate::chain::{Chain, Chained};
use crate::classes::{Class, CLASSES};
use crate::entry::{pass_for, PageEntry};
use crate::field::Field;
use crate::figures::HeapId;
use crate::gate::{Gate, Inside};
use crate::heap::{self, PoolId};
use crate::page::{Slot, FREE, LIVE};
use crate::shelf::Shelf;
use crate::sync::{AtomicBool, AtomicU16, AtomicU32, AtomicUsize};
use crate::window::{Run, UNIT};
use crate::{checks, fork, pool};

/// Room that a bin gets for the asking.
const FREE_ROOM_BYTES: usize = 2 << 10;

/// Beyond this, a bin grows only when it has run both empty and full, so that more room would help.
const BATCHING_ROOM_BYTES: usize = 32 << 10;

/// Limits on room, in the bytes of the slots that would fill it.
#[derive(Clone, Copy)]
pub struct Allowance {
    cache_bytes: usize,
    bin_bytes: usize,
    bin_slots: usize,
}

impl Allowance {
    pub const USUAL: Self = Self {
        cache_bytes: 256 << 10,
        bin_bytes: BATCHING_ROOM_BYTES,
        bin_slots: 127,
    };
    /// For a thread that does little else than allocate.
    pub const BRISK: Self = Self {
        cache_bytes: 4 << 20,
        bin_bytes: 4 << 20,
        bin_slots: 1023,
    };
}

#[repr(C)]
pub struct Cache {
    gate: Gate,
    heap: AtomicU32,
    room_bytes: AtomicUsize,
    rest: Chain<Cache>,
    pub bins: [Bin; CLASSES],
    capacities: [AtomicU16; CLASSES],
    last_ran_empty: [AtomicBool; CLASSES],
    pub shelf: Shelf,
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
        Class::all().for_each(|class| {
            self.bins[class.index()]
                .reciprocal
                .set(class.shape().reciprocal)
        });
        self.heap.set(heap);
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

    fn shelved_bytes(&self) -> usize {
        self.shelf.units.get() as usize * UNIT
    }

    /// The most that it could be holding.
    pub fn room_bytes(&self) -> usize {
        self.room_bytes.get() + self.shelved_bytes()
    }

    pub fn estimate_bytes(&self) -> usize {
        let count = |class: Class| {
            self.bins[class.index()].estimate_count(self.capacities[class.index()].get().into())
        };
        Class::all()
            .map(|class| count(class) * class.slot_size())
            .sum::<usize>()
            + self.shelved_bytes()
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
        if self.shelved_bytes() > 0 {
            self.shelf.drain(self.heap.get());
        }
        if self.room_bytes.get() > 0 {
            for class in Class::all() {
                // SAFETY: the caller's promise.
                let mut stack = unsafe { self.stack(class) };
                stack.flush(stack.count(), pool::give);
                stack.release();
            }
            self.room_bytes.set(0);
        }
    }

    /// # Safety
    /// The caller must be the only one using the cache, and must have drained it.
    pub unsafe fn reset_counters(&self) {
        self.shelf.flow.reset();
        // SAFETY: the caller's promise.
        Class::all().for_each(|class| unsafe { self.stack(class) }.reset_counters());
    }

    /// Starts afresh without trusting the contents, as when the owner was inside at a fork.
    ///
    /// # Safety
    /// The caller must be the only one using the cache.
    pub unsafe fn abandon(&self) {
        // SAFETY: the caller's promise.
        Class::all().for_each(|class| unsafe { self.stack(class) }.abandon());
        self.room_bytes.set(0);
        self.shelf.abandon();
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

    /// Frees the block at `address`, if it is a plain live slot and there is room for it.
    ///
    /// # Safety
    /// `entry` must be the address's, and the page must not be released meanwhile.
    #[inline(always)]
    pub unsafe fn free_at(&mut self, address: usize, entry: PageEntry) -> bool {
        let stack = self.stack(entry.class());
        // SAFETY: the caller's promise.
        let slot = unsafe { Slot::dividing_by(stack.reciprocal(), address, entry) };
        slot.is_some_and(|slot| slot.state().get() == LIVE && put(stack, slot))
    }

    /// Answers whether there was room for the slot.
    #[inline(always)]
    pub fn free(&mut self, class: Class, slot: Slot) -> bool {
        put(self.stack(class), slot)
    }

    #[inline]
    pub fn allocate_large(&mut self, units: u32) -> Option<Run> {
        self.cache.shelf.take(self.cache.heap.get(), units)
    }

    /// Answers whether there was room for the block.
    #[inline]
    pub fn free_large(&mut self, block: Run) -> bool {
        self.cache.shelf.put(block)
    }

    /// Doubles a bin that has just run empty or full, if it may. Answers whether it did.
    #[inline]
    fn grow(&mut self, class: Class, ran_empty: bool, allowance: Allowance) -> bool {
        let last_ran_empty = &self.cache.last_ran_empty[class.index()];
        let has_swung = last_ran_empty.get() != ran_empty;
        last_ran_empty.set(ran_empty);
        let (capacity, size) = (self.stack(class).capacity(), class.slot_size());
        // With the mark at the bottom, stacks are powers of two long.
        let factor = if (capacity * 4 + 3) * size <= FREE_ROOM_BYTES {
            4
        } else {
            2
        };
        let wanted = ((capacity + 1) * factor - 1).min(allowance.bin_slots);
        if wanted <= capacity {
            return false;
        }
        let room_bytes = self.cache.room_bytes.get() + (wanted - capacity) * size;
        let limit = if has_swung {
            allowance.bin_bytes
        } else {
            BATCHING_ROOM_BYTES
        };
        let is_allowed = capacity == 0
            || wanted * size <= FREE_ROOM_BYTES
            || (wanted * size <= limit && room_bytes <= allowance.cache_bytes);
        let grew = is_allowed && self.stack(class).enlarge(wanted);
        if grew {
            self.cache.room_bytes.set(room_bytes);
        }
        grew
    }

    /// Stocks an empty bin.
    pub fn refill(&mut self, id: PoolId, allowance: Allowance) {
        self.grow(id.class, true, allowance);
        let mut stack = self.stack(id.class);
        if stack.capacity() > 0 {
            stack.refill(stack.capacity().div_ceil(2), |out| pool::take(id, out));
        }
    }

    /// Makes room in a full bin, and answers with the number of slots that left it.
    pub fn make_room(&mut self, class: Class, allowance: Allowance) -> usize {
        if self.grow(class, false, allowance) {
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

#[inline(always)]
fn put(mut stack: Stack, slot: Slot) -> bool {
    let pushed = stack.push(slot);
    if pushed {
        slot.state().set(FREE);
        checks::poison_slot(slot);
    }
    pushed
}
