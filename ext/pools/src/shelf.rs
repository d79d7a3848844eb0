//! A brisk thread's free large blocks, kept by exact length so that reusing one takes no lock.
//!
//! A shelved block's first map entry links to the next, and so no longer looks like a block.

use crate::counter::Counter;
use crate::entry::Entry;
use crate::field::Field;
use crate::figures::HeapId;
use crate::large;
use crate::sync::AtomicU32;
use crate::window::{self, Run, Unit};

/// 256 KiB. Using a longer block takes so long that a lock is nothing beside it.
pub const LONGEST_UNITS: u32 = 64;
const MOST_UNITS: u64 = 1024;

/// Only whoever is inside the cache's gate may change it.
pub struct Shelf {
    firsts: [AtomicU32; LONGEST_UNITS as usize + 1],
    pub units: Counter,
    pub flow: large::Flow,
}

impl Shelf {
    #[inline]
    pub fn take(&self, heap: HeapId, units: u32) -> Option<Run> {
        let run = self.pop(units)?;
        self.flow.count_allocation(units);
        large::mark(run, heap);
        Some(run)
    }

    /// Answers whether there was room for the block.
    #[inline]
    pub fn put(&self, run: Run) -> bool {
        let Some(first) = self
            .firsts
            .get(run.units as usize)
            .filter(|_| self.units.own() < MOST_UNITS)
        else {
            return false;
        };
        window::set_entry(run.start, Entry::number(first.get()));
        first.set(run.start);
        self.units.add(run.units);
        self.flow.count_free(run.units);
        true
    }

    #[inline]
    fn pop(&self, units: u32) -> Option<Run> {
        let first = self.firsts.get(units as usize)?;
        let start: Unit = Some(first.get()).filter(|&start| start != 0)?;
        first.set(window::entry(start).as_number());
        self.units.subtract(units);
        Some(Run { start, units })
    }

    pub fn drain(&self, heap: HeapId) {
        for units in 0..=LONGEST_UNITS {
            while let Some(run) = self.pop(units) {
                large::release(run, heap);
            }
        }
    }

    /// Forgets the blocks, trusting nothing about them.
    pub fn abandon(&self) {
        self.firsts.iter().for_each(|first| first.set(0));
        self.units.set(0);
    }
}
