//! Blocks too big for a slot: each is a run of its own, described by two words of the page map.
//!
//! All changes, and all writes to a [`Tally`], happen under the lock on free runs.

use crate::counter::Counter;
use crate::entry::{Entry, LargeEntry};
use crate::field::Field;
use crate::figures::HeapId;
use crate::misuse::{self, Misuse};
use crate::runs::{Runs, Taken};
use crate::window::{self, Run, Unit, UNIT};
use crate::{heap, os, space};

pub struct Tally {
    pub allocations: Counter,
    pub frees: Counter,
    pub allocated_units: Counter,
    pub freed_units: Counter,
    /// Of the live units, those that the kernel last said the program has not touched.
    pub untouched_units: Counter,
}

impl Tally {
    pub const fn new() -> Self {
        Self {
            allocations: Counter::new(),
            frees: Counter::new(),
            allocated_units: Counter::new(),
            freed_units: Counter::new(),
            untouched_units: Counter::new(),
        }
    }

    /// For a heap with no blocks, that nobody is using.
    pub fn reset(&self) {
        [
            &self.frees,
            &self.allocations,
            &self.freed_units,
            &self.allocated_units,
        ]
        .into_iter()
        .for_each(|counter| counter.set(0));
    }
}

#[inline]
fn units_for(size: usize) -> Option<u32> {
    u32::try_from(size.div_ceil(UNIT).max(2))
        .ok()
        .filter(|&units| units <= space::MAX_UNITS)
}

pub fn is_possible(size: usize, align: usize) -> bool {
    units_for(size).and(units_for(align)).is_some()
}

#[inline]
pub fn allocate(heap: HeapId, size: usize, align: usize) -> Option<Taken> {
    units_for(align)?;
    let (_runs, taken) = space::take(units_for(size)?, align)?;
    let tally = &heap::get(heap).large;
    tally.allocations.add(1u8);
    tally.allocated_units.add(taken.run.units);
    describe(taken.run, heap);
    Some(taken)
}

#[inline]
fn describe(run: Run, heap: HeapId) {
    window::set_entry(
        run.start,
        Entry::large(LargeEntry {
            units: run.units,
            heap,
            is_sampled: false,
        }),
    );
    let first = window::chunk_of(run.start);
    first.note_heap(heap);
    first.wants_survey.set(true);
    run.chunks()
        .skip(1)
        .filter_map(window::chunk)
        .for_each(|chunk| chunk.entered_by.set(run.start));
}

/// Reads the entry again under the lock, where of two racing frees only one can find it.
#[inline]
fn erase(start: Unit) -> LargeEntry {
    let Some(block) = window::entry(start).as_large() else {
        misuse::stop(Misuse::AlreadyFree, window::address_of(start))
    };
    set_untouched(start, block.heap, 0);
    window::set_entry(start, Entry::NONE);
    block
}

#[inline]
fn set_untouched(start: Unit, heap: HeapId, units: u32) {
    let before = window::entry(start + 1).untouched_units();
    if before != units {
        heap::get(heap)
            .large
            .untouched_units
            .add(u64::from(units).wrapping_sub(before.into()));
        window::set_entry(start + 1, Entry::untouched(units));
    }
}

#[inline]
fn give_up(runs: &mut Runs, heap: HeapId, run: Run) {
    heap::get(heap).large.freed_units.add(run.units);
    runs.give(run, true);
}

#[inline]
pub fn free(start: Unit) {
    let mut runs = space::RUNS.lock();
    let LargeEntry { units, heap, .. } = erase(start);
    heap::get(heap).large.frees.add(1u8);
    give_up(&mut runs, heap, Run { start, units });
}

/// For the block's owner, who is not resizing or freeing it meanwhile.
pub fn mark_sampled(start: Unit, block: LargeEntry) {
    window::set_entry(
        start,
        Entry::large(LargeEntry {
            is_sampled: true,
            ..block
        }),
    );
}

/// Shrinks or grows a block where it is, if there is room. Answers with its new length in bytes.
pub fn resize(start: Unit, block: LargeEntry, size: usize) -> Option<usize> {
    let units = units_for(size)?;
    if units > block.units {
        let (_runs, more) = space::take_at(start + block.units, units - block.units)?;
        erase(start);
        heap::get(block.heap)
            .large
            .allocated_units
            .add(more.run.units);
        describe(Run { start, units }, block.heap);
    } else if units < block.units {
        let mut runs = space::RUNS.lock();
        erase(start);
        describe(Run { start, units }, block.heap);
        give_up(
            &mut runs,
            block.heap,
            Run::between(start + units, start + block.units),
        );
    }
    Some(units as usize * UNIT)
}

/// Asks the kernel how much of a block is resident. Answers whether some of it is not.
pub fn survey(start: Unit, entry: Entry) -> bool {
    let Some(LargeEntry { units, heap, .. }) = entry.as_large() else {
        return false;
    };
    let run = Run { start, units };
    let mut resident = 0;
    if !os::each_resident(run.address(), run.bytes(), |_, bytes| resident += bytes) {
        return false;
    }
    let untouched = units - (resident / UNIT) as u32;
    let _runs = space::RUNS.lock();
    if window::entry(start) == entry {
        set_untouched(start, heap, untouched);
    }
    untouched > 0
}
