//! A tiny allocator around the real parts, which calls them in the order that `cache`, `draining`,
//! `thread` and `stats` do. loom reports any two uses of a slot that are not ordered.

use loom::cell::Cell;

use crate::os;
use crate::real::bin::{Bin, Stack};
use crate::real::chain::{Chain, Chained};
use crate::real::gate::Gate;
use crate::real::lock::Lock;
use crate::sync::AtomicU16;
use page::Slot;

pub const SLOTS: usize = 2;
const PASS: u8 = 9;

pub mod page {
    #[derive(Clone, Copy, Debug)]
    #[repr(C, align(16))]
    pub struct Slot {
        pub address: usize,
    }

    impl Slot {
        pub const NONE: Self = Self { address: 0 };
    }
}

pub mod records {
    use super::Slot;

    pub fn allocate(bytes: usize, _align: usize) -> Option<usize> {
        Some(
            vec![Slot::NONE; bytes / size_of::<Slot>()]
                .leak()
                .as_mut_ptr() as usize,
        )
    }

    pub unsafe fn free(_record: usize) {}
}

pub struct Cache {
    gate: Gate,
    bin: Bin,
    capacity: AtomicU16,
    rest: Chain<Cache>,
}

impl Chained for Cache {
    fn rest(&self) -> &Chain<Self> {
        &self.rest
    }
}

impl Cache {
    fn stack(&self) -> Stack<'_> {
        // SAFETY: that no two are in use at once is what is being checked.
        unsafe { Stack::new(&self.bin, &self.capacity) }
    }
}

pub struct World {
    contents: [Cell<usize>; SLOTS],
    /// One bit for each slot that is in its page.
    pool: Lock<Cell<u8>>,
    threads: Lock,
    caches: Chain<Cache>,
}

// SAFETY: loom checks each use of the cells.
unsafe impl Sync for World {}

impl World {
    pub fn new() -> &'static Self {
        Box::leak(Box::new(Self {
            contents: [(); SLOTS].map(|_| Cell::new(0)),
            pool: Lock::new(Cell::new((1 << SLOTS) - 1)),
            threads: Lock::new(()),
            caches: Chain::new(),
        }))
    }

    pub fn add_cache(&self) -> &'static Cache {
        // SAFETY: as in the allocator, a cache starts as zeros.
        let cache: &Cache = Box::leak(Box::new(unsafe { std::mem::zeroed() }));
        let _threads = self.threads.lock();
        cache.stack().abandon();
        cache.stack().enlarge(SLOTS);
        cache.gate.open(PASS);
        self.caches.push(cache);
        cache
    }

    pub fn touch(&self, slot: Slot) {
        self.contents[slot.address - 1].set(slot.address);
    }

    fn take(&self, out: &mut [Slot]) -> usize {
        let pool = self.pool.lock();
        let free = (1..=SLOTS).filter(|address| pool.get() >> (address - 1) & 1 == 1);
        let taken: Vec<_> = free.take(out.len()).collect();
        for (place, &address) in out.iter_mut().rev().zip(&taken) {
            pool.set(pool.get() ^ 1 << (address - 1));
            *place = Slot { address };
        }
        taken.len()
    }

    /// Touches the slots too, as purging them would.
    fn give(&self, slots: &[Slot]) {
        for &slot in slots {
            let (pool, bit) = (self.pool.lock(), 1 << (slot.address - 1));
            assert_eq!(pool.get() & bit, 0, "{slot:?} came back twice");
            pool.set(pool.get() | bit);
            self.touch(slot);
        }
    }

    /// `None` if the gate is closed or no slot is free.
    pub fn allocate(&self, cache: &Cache) -> Option<Slot> {
        let _inside = cache.gate.enter()?;
        let slot = cache.stack().pop().or_else(|| {
            cache.stack().refill(SLOTS, |out| self.take(out));
            cache.stack().pop()
        });
        slot.inspect(|&slot| self.touch(slot))
    }

    pub fn free(&self, cache: &Cache, slot: Slot) {
        self.touch(slot);
        let inside = cache.gate.enter_with(PASS);
        if !inside.is_some_and(|_inside| cache.stack().push(slot)) {
            self.give(&[slot]);
        }
    }

    /// What an exiting thread does, without its gate.
    pub fn drain(&self, cache: &Cache) {
        let _threads = self.threads.lock();
        let count = cache.stack().count();
        cache.stack().flush(count, |slots| self.give(slots));
    }

    pub fn purge(&self, cache: &Cache) {
        cache.gate.close();
        os::fence_all_threads();
        if cache.gate.is_vacant() {
            self.drain(cache);
        }
        cache.gate.open(PASS);
    }

    pub fn purge_all(&self) {
        self.caches.iter().for_each(|cache| self.purge(cache));
    }

    /// Frees, then allocations.
    pub fn counts(&self) -> (u64, u64) {
        let sum = |count: fn(&Bin) -> u64| self.caches.iter().map(|cache| count(&cache.bin)).sum();
        (sum(Bin::frees), sum(Bin::allocations))
    }

    /// For when the threads have ended.
    pub fn assert_nothing_is_lost(&self) {
        self.caches.iter().for_each(|cache| self.drain(cache));
        assert_eq!(self.pool.lock().get(), (1 << SLOTS) - 1);
    }
}
