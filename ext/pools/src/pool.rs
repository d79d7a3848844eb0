//! The pages of one slot size, kept so that the fullest is filled first.
//!
//! Slots come and go in batches under one lock, which is never held across a system call or while
//! taking another lock.

use core::ffi::CStr;

use crate::counter::Counter;
use crate::field::Field;
use crate::fork;
use crate::heap::PoolId;
use crate::lock::{Guard, Lock};
use crate::page::{List, Page, Slot, UnitMask};
use crate::sync::{AtomicU16, AtomicU32, AtomicU64, Ordering};
use crate::{checks, holes, paging, sealing, shards};

/// Where a page is. Values below `TOMB` are steps of emptiness among the open pages.
pub mod place {
    /// Empty, and kept so that a pool on the edge does not make and release a page each time.
    pub const TOMB: u8 = 8;
    pub const FULL: u8 = 9;
    pub const SEALED: u8 = 10;
    /// Being made, purged or released by one thread. Slots may still come back to it.
    pub const HELD: u8 = 11;
}

#[repr(C, align(64))]
pub struct Pool {
    lock: Lock,
    /// The epoch that `open` was last sealed for.
    epoch: AtomicU32,
    open: [List; place::TOMB as usize + 1],
    pub sealed: List,
    /// Sealed pages found to be still shared; they get another look after the others.
    pub probed: List,
    pub pages_until_probe: AtomicU16,
    pub probe_interval: AtomicU16,
    pub tally: Tally,
}

pub struct Tally {
    pub pages_made: Counter,
    pub pages_released: Counter,
    pub tomb_pages: Counter,
    pub resident_units: Counter,
    pub returned_units: Counter,
    /// Blocks that passed through no thread's cache.
    pub allocations: AtomicU64,
    pub frees: AtomicU64,
}

impl Tally {
    /// For a pool with no pages, of a heap that nobody is using.
    pub fn reset(&self) {
        [&self.pages_released, &self.pages_made, &self.returned_units]
            .into_iter()
            .for_each(|counter| counter.set(0));
        self.frees.set(0);
        self.allocations.set(0);
    }
}

pub struct Locked {
    pub pool: &'static Pool,
    id: PoolId,
    _guard: Guard<'static>,
}

impl Pool {
    pub const fn new() -> Self {
        Self {
            lock: Lock::new(()),
            epoch: AtomicU32::new(0),
            open: [const { List::new() }; place::TOMB as usize + 1],
            sealed: List::new(),
            probed: List::new(),
            pages_until_probe: AtomicU16::new(0),
            probe_interval: AtomicU16::new(0),
            tally: Tally {
                pages_made: Counter::new(),
                pages_released: Counter::new(),
                tomb_pages: Counter::new(),
                resident_units: Counter::new(),
                returned_units: Counter::new(),
                allocations: AtomicU64::new(0),
                frees: AtomicU64::new(0),
            },
        }
    }

    pub fn raw_lock(&self) -> &crate::lock::RawLock {
        self.lock.raw()
    }

    pub fn has_open_pages(&self) -> bool {
        !self.open.iter().all(List::is_empty)
    }
}

#[inline]
pub fn lock(id: PoolId) -> Locked {
    let pool = id.pool();
    let locked = Locked {
        pool,
        id,
        _guard: pool.lock.lock(),
    };
    if pool.epoch.get() != fork::epoch() {
        locked.seal();
    }
    locked
}

/// Fills `out` from its end. Answers with the number of slots, which is 0 only for lack of memory.
pub fn take(id: PoolId, out: &mut [Slot]) -> usize {
    loop {
        let locked = lock(id);
        let count = locked.take(out);
        if count > 0 {
            return count;
        }
        if sealing::reopen_one(locked) {
            continue;
        }
        if let Some(count) = shards::abandoned_twins(id)
            .map(|twin| lock(twin).take(out))
            .find(|&count| count > 0)
        {
            return count;
        }
        let Some(page) = paging::create(id) else {
            return 0;
        };
        let locked = lock(id);
        locked.pool.tally.pages_made.add(1u8);
        locked.set_resident(page, 0, page.resident.get());
        return locked.take_from(page, out);
    }
}

/// Puts free slots back in their pages, and releases the pages that this empties.
pub fn give(mut slots: &[Slot]) {
    let emptied = List::new();
    while let Some(first) = slots.first() {
        let locked = lock(first.page().pool);
        let mut count = 0;
        for &slot in slots {
            let page = slot.page();
            if page.pool != locked.id {
                break;
            }
            count += 1;
            if page.put(slot) && locked.file_after_use(page) {
                emptied.push(page);
            }
        }
        slots = &slots[count..];
    }
    while let Some(page) = emptied.first() {
        page.unlist();
        paging::release(page);
    }
}

impl Locked {
    /// A child leaves the holes in its parent's pages alone: filling one copies a whole OS page.
    #[cold]
    fn seal(&self) {
        self.pool.open[..place::TOMB.into()]
            .iter()
            .for_each(|list| self.pool.sealed.absorb(list));
        self.pool.epoch.set(fork::epoch());
        self.pool.pages_until_probe.set(0);
        self.pool.probe_interval.set(0);
    }

    #[inline]
    fn take(&self, out: &mut [Slot]) -> usize {
        let mut missing = out.len();
        let mut lists = self.pool.open.iter();
        let mut list = lists.next();
        while let Some(current) = list.filter(|_| missing > 0) {
            match current.first() {
                Some(page) => missing -= self.take_from(page, &mut out[..missing]),
                None => list = lists.next(),
            }
        }
        out.len() - missing
    }

    #[inline]
    fn take_from(&self, page: &'static Page, out: &mut [Slot]) -> usize {
        if page.epoch.get() != fork::epoch() {
            paging::enter_epoch(page);
        }
        let (count, units) = page.take(out);
        let resident = page.resident.get();
        if units & !resident != 0 {
            self.set_resident(page, resident, resident | units);
        }
        page.unused.set(page.unused.get() & !units);
        self.file_after_use(page);
        count
    }

    pub fn set_resident(&self, page: &Page, before: UnitMask, after: UnitMask) {
        let change = u64::from(after.count_ones()).wrapping_sub(before.count_ones().into());
        page.resident.set(after);
        self.pool.tally.resident_units.add(change);
        self.id
            .heap()
            .resident_units
            .fetch_add(change, Ordering::Relaxed);
    }

    #[inline]
    fn file_after_use(&self, page: &'static Page) -> bool {
        if !page.wants_visit.get() && page.free_slots.get() >= page.shape().slots_in_unit {
            holes::request_visit(page);
        }
        self.file(page, true)
    }

    /// Moves a page to where it now belongs. Answers whether the caller must release it.
    #[inline]
    pub fn file(&self, page: &'static Page, may_keep_empty: bool) -> bool {
        let (free_slots, shift) = (page.free_slots.get(), page.shape().step_shift);
        let (place, refile_at) = if free_slots == 0 {
            (place::FULL, 1)
        } else if free_slots == page.capacity {
            if !may_keep_empty || self.pool.tally.tomb_pages.own() > 0 {
                self.retire(page);
                return true;
            }
            (place::TOMB, 0)
        } else if page.epoch.get() != fork::epoch() {
            (place::SEALED, page.capacity)
        } else {
            let step = free_slots >> shift;
            (step as u8, page.capacity.min((step + 1) << shift))
        };
        let slots_in_unit = page.shape().slots_in_unit;
        self.move_to(
            page,
            place,
            if free_slots < slots_in_unit {
                refile_at.min(slots_in_unit)
            } else {
                refile_at
            },
        );
        checks::expect_sound(|| self.verify(page), page.run().address());
        false
    }

    /// Arranges the next visit: soon if some units are ageing, or else once more slots are free.
    pub fn after_visit(&self, page: &Page) {
        if page.unused.get() != 0 {
            return holes::request_visit(page);
        }
        page.wants_visit.set(false);
        if page.free_slots.get() >= page.shape().slots_in_unit {
            page.refile_at.set(page.free_slots.get() + 1);
        }
    }

    /// Takes a page off the lists, so that no slot is taken from it and it is not released.
    pub fn hold(&self, page: &'static Page) {
        self.move_to(page, place::HELD, 0);
    }

    /// Strikes a page from the pool's books, for the caller to release.
    pub fn retire(&self, page: &'static Page) {
        self.hold(page);
        let resident = page.resident.get();
        self.set_resident(page, resident, 0);
        page.resident.set(resident);
        self.pool.tally.pages_released.add(1u8);
    }

    #[inline]
    fn move_to(&self, page: &'static Page, place: u8, refile_at: u16) {
        page.refile_at.set(refile_at);
        let before = page.place.get();
        if before == place {
            return;
        }
        page.place.set(place);
        page.unlist();
        if before == place::TOMB || place == place::TOMB {
            self.pool
                .tally
                .tomb_pages
                .set((place == place::TOMB).into());
        }
        match place {
            ..=place::TOMB => self.pool.open[usize::from(place)].push(page),
            place::SEALED => self.pool.sealed.push(page),
            _ => {}
        }
    }

    pub fn verify(&self, page: &Page) -> Result<(), &'static CStr> {
        let free_slots = page.free_slots.get();
        let fits = match page.place.get() {
            place::HELD => return Ok(()),
            place::FULL => free_slots == 0 && !page.is_listed(),
            place::TOMB => free_slots == page.capacity && page.is_listed(),
            place::SEALED => free_slots < page.refile_at.get() && page.is_listed(),
            step => {
                free_slots < page.refile_at.get()
                    && free_slots >> page.shape().step_shift == step.into()
                    && page.is_listed()
            }
        };
        page.verify().and(
            fits.then_some(())
                .ok_or(c"a page is filed under the wrong fullness"),
        )
    }
}
