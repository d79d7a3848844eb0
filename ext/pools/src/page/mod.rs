//! A page's record, which lives away from the page: freeing touches none of the program's memory.
//!
//! ```text
//! record = | fields | free bitmap | a state byte for each slot |
//!
//! slot is      bit   state     changed by
//! in its page   1    FREE      the pool, under its lock
//! in a cache    0    FREE
//! live          0    LIVE      whoever holds the slot, with a plain store
//! ```
//! A `&Page` is valid while its holder has a slot of it, has it pinned, holds it off the lists, or
//! holds the lock of the pool that lists it.

mod list;
mod pin;
mod slot;

use core::ffi::CStr;
use core::ptr;

pub use self::list::List;
pub use self::pin::{pin, PIN_LOCKS};
pub use self::slot::Slot;

use crate::classes::{Shape, MAX_SLOTS};
use crate::entry::{Entry, PageEntry};
use crate::field::Field;
use crate::heap::PoolId;
use crate::sync::{AtomicBool, AtomicPtr, AtomicU16, AtomicU32, AtomicU64, AtomicU8, Ordering};
use crate::window::{self, Run, Unit, UNIT};

pub const FREE: u8 = 0;
pub const LIVE: u8 = 1;
/// Live, and followed by a profiler.
pub const SAMPLED: u8 = 2;
pub const RECORD_ALIGN: usize = 64;

/// One bit for each unit of a page.
pub type UnitMask = u32;

#[repr(C)]
pub struct Page {
    next: AtomicPtr<Page>,
    /// The pointer that points here, so that leaving a list needs no knowledge of which.
    link: AtomicPtr<AtomicPtr<Page>>,
    start: Unit,
    pub pool: PoolId,
    /// Pages from an earlier epoch than the process's are sealed.
    pub epoch: AtomicU32,
    pub resident: AtomicU32,
    /// Units that were empty at the purger's last visit and have not been used since.
    pub unused: AtomicU32,
    pub free_slots: AtomicU16,
    /// The number of free slots at which the pool must look at this page again.
    pub refile_at: AtomicU16,
    /// Slots that are not taken up by this record itself.
    pub capacity: u16,
    pub place: AtomicU8,
    pub wants_visit: AtomicBool,
    pub had_samples: AtomicBool,
    free: [AtomicU64; MAX_SLOTS / 64],
}

pub fn units_below(count: u32) -> UnitMask {
    ((1u64 << count) - 1) as UnitMask
}

/// Each stretch of set bits, as a run of the page that starts at `start`.
pub fn runs_in(mut mask: UnitMask, start: Unit) -> impl Iterator<Item = Run> {
    core::iter::from_fn(move || {
        let first = Some(mask.trailing_zeros()).filter(|_| mask != 0)?;
        let units = (mask >> first).trailing_ones();
        mask &= !units_below(first + units);
        Some(Run {
            start: start + first,
            units,
        })
    })
}

impl Page {
    pub fn record_bytes(shape: &Shape) -> usize {
        size_of::<Self>() + usize::from(shape.slots) + 1
    }

    /// Writes the record of an empty page. A record at the page's own start takes its first slots.
    ///
    /// # Safety
    /// `record` must be the caller's, aligned, and `record_bytes` long.
    pub unsafe fn create(record: usize, start: Unit, pool: PoolId) -> &'static Self {
        let shape = pool.class.shape();
        let bytes = Self::record_bytes(shape);
        let reserved = if record == window::address_of(start) {
            bytes.div_ceil(shape.slot_size as usize)
        } else {
            0
        };
        let page = record as *mut Self;
        // SAFETY: the caller's promise; all other fields are valid as zeros.
        let page = unsafe {
            page.cast::<u8>().write_bytes(0, bytes);
            (&raw mut (*page).start).write(start);
            (&raw mut (*page).pool).write(pool);
            (&raw mut (*page).capacity).write(shape.slots - reserved as u16);
            &*page
        };
        page.free_slots.set(page.capacity);
        for (word, first) in page
            .free
            .iter()
            .zip((0..usize::from(shape.slots)).step_by(64))
        {
            word.set(bits_between(
                reserved.saturating_sub(first),
                usize::from(shape.slots) - first,
            ));
        }
        page
    }

    /// # Safety
    /// The page must not be released while the answer is in use.
    #[inline(always)]
    pub unsafe fn of(entry: PageEntry) -> &'static Self {
        // SAFETY: a page in the map has a record; the rest is the caller's promise.
        unsafe { &*(entry.record() as *const Self) }
    }

    pub fn shape(&self) -> &'static Shape {
        self.pool.class.shape()
    }

    pub fn run(&self) -> Run {
        Run {
            start: self.start,
            units: self.shape().units.into(),
        }
    }

    pub fn record(&self) -> usize {
        ptr::from_ref(self) as usize
    }

    /// Enters the page in the map, or changes its pass.
    pub fn publish(&self, pass: u8) {
        for offset in 0..self.run().units {
            window::set_entry(
                self.start + offset,
                Entry::page(self.record(), offset, self.pool.class, pass),
            );
        }
    }

    /// Fills `out` from its end with the lowest free slots. Answers with their number and units.
    #[inline]
    pub fn take(&self, out: &mut [Slot]) -> (usize, UnitMask) {
        let (base, size) = (self.run().address(), self.shape().slot_size as usize);
        let (count, length) = (out.len().min(self.free_slots.get().into()), out.len());
        let out = &mut out[length - count..];
        let mut words = self.free.iter().enumerate();
        let mut left = count;
        while left > 0 {
            let (number, word) = words.next().expect("the bitmap has every free slot");
            let mut bits = word.get();
            let (first_address, first_ticket) = (
                base + number * 64 * size,
                self.record() << 16 | (number * 64),
            );
            while bits != 0 && left > 0 {
                let bit = bits.trailing_zeros() as usize;
                bits &= bits - 1;
                left -= 1;
                out[left] = Slot {
                    address: first_address + bit * size,
                    ticket: first_ticket + bit,
                };
            }
            word.set(bits);
        }
        self.free_slots.set(self.free_slots.get() - count as u16);
        // Whatever lies between the first slot and the last is in use too.
        let (from, to) = (out[count - 1].address - base, out[0].address - base + size);
        (
            count,
            units_below(to.div_ceil(UNIT) as u32) & !units_below((from / UNIT) as u32),
        )
    }

    /// Answers whether the pool must look at the page again.
    #[inline(always)]
    pub fn put(&self, slot: Slot) -> bool {
        let (word, bit) = (
            &self.free[slot.index() / 64 % (MAX_SLOTS / 64)],
            1 << (slot.index() % 64),
        );
        if word.get() & bit != 0 {
            // Two threads freed it at the same moment.
            crate::misuse::stop(crate::misuse::Misuse::AlreadyFree, slot.address);
        }
        word.set(word.get() | bit);
        let free_slots = self.free_slots.get() + 1;
        self.free_slots.set(free_slots);
        free_slots == self.refile_at.get()
    }

    fn are_in_page(&self, from: usize, to: usize) -> bool {
        (from / 64..to.div_ceil(64)).all(|number| {
            let wanted = bits_between(from.saturating_sub(number * 64), to - number * 64);
            self.free[number].get() & wanted == wanted
        })
    }

    /// The units that no slot outside the page overlaps.
    pub fn empty_units(&self) -> UnitMask {
        let (size, slots) = (
            self.shape().slot_size as usize,
            usize::from(self.shape().slots),
        );
        let is_empty = |unit: &usize| {
            self.are_in_page(
                unit * UNIT / size,
                ((unit + 1) * UNIT).div_ceil(size).min(slots),
            )
        };
        (0..usize::from(self.shape().units))
            .filter(is_empty)
            .fold(0, |mask, unit| mask | 1 << unit)
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        let (base, size, record) = (
            self.run().address(),
            self.shape().slot_size as usize,
            self.record(),
        );
        (0..usize::from(self.shape().slots)).map(move |index| Slot {
            address: base + index * size,
            ticket: record << 16 | index,
        })
    }

    /// Checks the record against itself and the map. The caller holds the pool's lock.
    pub fn verify(&self) -> Result<(), &'static CStr> {
        let in_bitmap: u32 = self.free.iter().map(|word| word.get().count_ones()).sum();
        let is_ours = |(unit, offset)| {
            window::entry(unit).as_page().is_some_and(|entry| {
                entry.record() == self.record()
                    && entry.offset() == offset
                    && entry.class() == self.pool.class
            })
        };
        let link = self.link.load(Ordering::Relaxed);
        if in_bitmap != u32::from(self.free_slots.get()) || in_bitmap > u32::from(self.capacity) {
            Err(c"a page's count of free slots differs from its bitmap")
        } else if self.slots().any(|slot| {
            slot.state().get() != FREE && self.are_in_page(slot.index(), slot.index() + 1)
        }) {
            Err(c"a live slot is marked free in its page")
        } else if !(self.start..self.run().end()).zip(0..).all(is_ours) {
            Err(c"the page map disagrees with a page's record")
        } else if units_below(self.run().units) & !self.empty_units() & !self.resident.get() != 0 {
            Err(c"a slot in use lies in memory that was given back")
        // SAFETY: a link points into a pool, or into a page on the same locked list.
        } else if unsafe { link.as_ref() }
            .is_some_and(|link| !ptr::eq(link.load(Ordering::Relaxed), self))
        {
            Err(c"a page is not on its list")
        } else {
            Ok(())
        }
    }
}

/// Bits `from..to` of a word; either may be past its end.
fn bits_between(from: usize, to: usize) -> u64 {
    let below = |count: usize| {
        if count >= 64 {
            u64::MAX
        } else {
            (1 << count) - 1
        }
    };
    below(to) & !below(from)
}
