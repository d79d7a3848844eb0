//! A thread's stack of free slots of one size.
//!
//! The two counters that the statistics need anyway also give the top of the stack, so that a push
//! or a pop stores to one of them and to nothing else in the bin:
//!
//! ```text
//! top = origin + (frees - allocations) slots
//! stack = | Slot::NONE | oldest ... newest (top) | room ... (limit) |
//! ```

use crate::counter::Counter;
use crate::field::Field;
use crate::page::Slot;
use crate::records;
use crate::sync::{AtomicU16, AtomicU32, AtomicUsize};

const SLOT: usize = size_of::<Slot>();

/// The stack of a bin that has none: empty and full at once.
static NO_STACK: Slot = Slot::NONE;

#[repr(C, align(32))]
pub struct Bin {
    /// These two count in bytes of stack.
    allocations: Counter,
    frees: Counter,
    origin: AtomicUsize,
    /// The low half of the address is enough to compare.
    limit: AtomicU32,
    /// A copy of the class's, in the cache line that a free reads anyway.
    pub reciprocal: AtomicU32,
}

/// The right to change a bin, which whoever is inside its cache's gate has.
pub struct Stack<'a> {
    bin: &'a Bin,
    capacity: &'a AtomicU16,
}

impl Bin {
    #[inline(always)]
    fn top_at(&self, allocations: u64, frees: u64) -> usize {
        self.origin
            .get()
            .wrapping_add(frees.wrapping_sub(allocations) as usize)
    }

    #[inline(always)]
    fn top(&self) -> usize {
        self.top_at(self.allocations.own(), self.frees.own())
    }

    fn bytes_to_limit(&self) -> usize {
        self.limit.get().wrapping_sub(self.top() as u32) as usize
    }

    /// How many slots it holds, give or take a batch if its owner is at work.
    pub fn estimate_count(&self, capacity: usize) -> usize {
        capacity.saturating_sub(self.bytes_to_limit() / SLOT)
    }

    #[inline]
    pub fn allocations(&self) -> u64 {
        self.allocations.get() / SLOT as u64
    }

    #[inline]
    pub fn frees(&self) -> u64 {
        self.frees.get() / SLOT as u64
    }
}

impl<'a> Stack<'a> {
    /// # Safety
    /// No other `Stack` of this bin may be in use, `capacity` must always be the same word, and
    /// the first call on a new bin must be `abandon`.
    #[inline(always)]
    pub unsafe fn new(bin: &'a Bin, capacity: &'a AtomicU16) -> Self {
        Self { bin, capacity }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Slot> {
        let allocations = self.bin.allocations.own();
        // SAFETY: the top is a slot, or the mark below the first.
        let slot =
            unsafe { (self.bin.top_at(allocations, self.bin.frees.own()) as *const Slot).read() };
        if slot.address == 0 {
            return None;
        }
        self.bin.allocations.set(allocations + SLOT as u64);
        Some(slot)
    }

    #[inline(always)]
    pub fn push(&mut self, slot: Slot) -> bool {
        let frees = self.bin.frees.own();
        let top = self.bin.top_at(self.bin.allocations.own(), frees);
        if top as u32 == self.bin.limit.get() {
            return false;
        }
        // SAFETY: the top is below the limit.
        unsafe { (top as *mut Slot).add(1).write(slot) };
        self.bin.frees.set(frees + SLOT as u64);
        true
    }

    #[inline(always)]
    pub fn reciprocal(&self) -> u32 {
        self.bin.reciprocal.get()
    }

    pub fn capacity(&self) -> usize {
        self.capacity.get().into()
    }

    fn bottom(&self) -> usize {
        self.bin.top() - self.count() * SLOT
    }

    pub fn count(&self) -> usize {
        self.capacity() - self.bin.bytes_to_limit() / SLOT
    }

    fn room(&mut self) -> &mut [Slot] {
        // SAFETY: the stack has `capacity` initialised entries above its bottom, and is ours.
        unsafe {
            core::slice::from_raw_parts_mut((self.bottom() + SLOT) as *mut Slot, self.capacity())
        }
    }

    fn set_top(&mut self, top: usize) {
        let shift = top.wrapping_sub(self.bin.top());
        self.bin
            .origin
            .set(self.bin.origin.get().wrapping_add(shift));
    }

    fn set_count(&mut self, count: usize) {
        self.set_top(self.bottom() + count * SLOT);
    }

    /// Fills an empty stack with up to `wanted` slots; `take` writes them at the end of its slice.
    #[inline]
    pub fn refill(&mut self, wanted: usize, take: impl FnOnce(&mut [Slot]) -> usize) {
        let room = &mut self.room()[..wanted];
        let count = take(room);
        if count < wanted {
            room.copy_within(wanted - count.., 0);
        }
        self.set_count(count);
    }

    /// Hands the oldest `unwanted` slots to `give`.
    #[inline]
    pub fn flush(&mut self, unwanted: usize, give: impl FnOnce(&[Slot])) {
        let count = self.count();
        let slots = &mut self.room()[..count];
        give(&slots[..unwanted]);
        slots.copy_within(unwanted.., 0);
        self.set_count(count - unwanted);
    }

    /// Moves to a bigger stack. Answers whether there was memory for one.
    pub fn enlarge(&mut self, capacity: usize) -> bool {
        let Some(bottom) = records::allocate((capacity + 1) * SLOT, SLOT) else {
            return false;
        };
        // SAFETY: the new record has room for the mark and `capacity` slots.
        let new = unsafe {
            (bottom as *mut Slot).write_bytes(0, capacity + 1);
            core::slice::from_raw_parts_mut((bottom + SLOT) as *mut Slot, capacity)
        };
        let count = self.count();
        new[..count].copy_from_slice(&self.room()[..count]);
        self.release();
        self.place(bottom, capacity, count);
        true
    }

    /// Frees the stack, forgetting any slots in it.
    pub fn release(&mut self) {
        if self.capacity() > 0 {
            // SAFETY: a stack with room is a record, and the bin stops using it here.
            unsafe { records::free(self.bottom()) };
            self.abandon();
        }
    }

    /// For an empty bin with no stack.
    pub fn reset_counters(&mut self) {
        self.bin.frees.set(0);
        self.bin.allocations.set(0);
        self.abandon();
    }

    /// Forgets the stack, trusting nothing about it.
    pub fn abandon(&mut self) {
        self.place(&raw const NO_STACK as usize, 0, 0);
    }

    fn place(&mut self, bottom: usize, capacity: usize, count: usize) {
        self.capacity.set(capacity as u16);
        self.bin.limit.set((bottom + capacity * SLOT) as u32);
        self.set_top(bottom + count * SLOT);
    }
}
