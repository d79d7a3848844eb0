//! Blocks too big for a slot: each is a run of its own, described by two words of the page map.
//!
//! A [`Tally`] is written under the lock on free runs.

use crate::counter::Counter;
use crate::entry::{Entry, LargeEntry};
use crate::field::Field;
use crate::figures::HeapId;
use crate::misuse::{self, Misuse};
use crate::runs::{Runs, Taken};
use crate::window::{self, Run, Unit, UNIT};
use crate::{heap, os, space};

/// Blocks going to the program and coming back.
pub struct Flow {
    pub allocations: Counter,
    pub frees: Counter,
    pub allocated_units: Counter,
    pub freed_units: Counter,
}

impl Flow {
    pub const fn new() -> Self {
        Self {
            allocations: Counter::new(),
            frees: Counter::new(),
            allocated_units: Counter::new(),
            freed_units: Counter::new(),
        }
    }

    #[inline]
    pub fn count_allocation(&self, units: u32) {
        self.allocations.add(1u8);
        self.allocated_units.add(units);
    }

    #[inline]
    pub fn count_free(&self, units: u32) {
        self.frees.add(1u8);
        self.freed_units.add(units);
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

pub struct Tally {
    /// Of the blocks that passed through no thread's shelf.
    pub flow: Flow,
    /// Units in live and shelved blocks, less those that the kernel last said are untouched.
    pub resident_units: Counter,
}

#[inline]
pub fn units_for(size: usize) -> Option<u32> {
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
    tally.flow.count_allocation(taken.run.units);
    tally.resident_units.add(taken.run.units);
    describe(taken.run, heap);
    Some(taken)
}

#[inline]
pub fn mark(run: Run, heap: HeapId) {
    window::set_entry(
        run.start,
        Entry::large(LargeEntry {
            units: run.units,
            heap,
            is_sampled: false,
        }),
    );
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

#[inline]
fn describe(run: Run, heap: HeapId) {
    mark(run, heap);
    let first = window::chunk_of(run.start);
    first.note_heap(heap);
    first.wants_survey.set(true);
    run.chunks()
        .skip(1)
        .filter_map(window::chunk)
        .for_each(|chunk| chunk.entered_by.set(run.start));
}

#[inline]
fn set_untouched(_locked: &mut Runs, start: Unit, heap: HeapId, units: u32) {
    let before = window::entry(start + 1).as_number();
    if before != units {
        heap::get(heap)
            .large
            .resident_units
            .add(u64::from(before).wrapping_sub(units.into()));
        window::set_entry(start + 1, Entry::number(units));
    }
}

/// Gives up the part of a block from unit `from` on.
#[inline]
fn give_up(runs: &mut Runs, block: Run, heap: HeapId, from: Unit) {
    set_untouched(runs, block.start, heap, 0);
    window::set_entry(block.start, Entry::NONE);
    heap::get(heap)
        .large
        .resident_units
        .subtract(block.end() - from);
    runs.give(Run::between(from, block.end()), true);
}

#[inline]
pub fn free(start: Unit) {
    let mut runs = space::RUNS.lock();
    // Of two racing frees, only one finds the entry here.
    let Some(LargeEntry { units, heap, .. }) = window::entry(start).as_large() else {
        misuse::stop(Misuse::AlreadyFree, window::address_of(start))
    };
    heap::get(heap).large.flow.count_free(units);
    give_up(&mut runs, Run { start, units }, heap, start);
}

/// Gives up a block that was counted as freed when it was shelved.
pub fn release(block: Run, heap: HeapId) {
    give_up(&mut space::RUNS.lock(), block, heap, block.start);
}

/// Shrinks or grows a block where it is, if there is room. Answers with its new length in bytes.
pub fn resize(start: Unit, block: LargeEntry, size: usize) -> Option<usize> {
    let (old, new) = (
        Run {
            start,
            units: block.units,
        },
        Run {
            start,
            units: units_for(size)?,
        },
    );
    let tally = &heap::get(block.heap).large;
    let _runs = if new.units > old.units {
        let (runs, more) = space::take_at(old.end(), new.units - old.units)?;
        tally.flow.allocated_units.add(more.run.units);
        tally.resident_units.add(more.run.units);
        runs
    } else {
        let mut runs = space::RUNS.lock();
        tally.flow.freed_units.add(old.units - new.units);
        give_up(&mut runs, old, block.heap, new.end());
        runs
    };
    describe(new, block.heap);
    Some(new.bytes())
}

/// Asks the kernel how much of a block is resident. Answers whether some of it is not.
pub fn survey(start: Unit, block: LargeEntry) -> bool {
    let LargeEntry { units, heap, .. } = block;
    let run = Run { start, units };
    let mut resident = 0;
    if !os::each_resident(run.address(), run.bytes(), |_, bytes| resident += bytes) {
        return false;
    }
    let untouched = units - (resident / UNIT) as u32;
    let mut runs = space::RUNS.lock();
    if window::entry(start) == Entry::large(block) {
        set_untouched(&mut runs, start, heap, untouched);
    }
    untouched > 0
}
