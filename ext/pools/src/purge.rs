//! Gives memory back, in bounded steps: from caches to pages, and from pages and runs to the OS.
//!
//! Each step holds [`PURGING`], which no allocation needs and a fork waits for, so a child never
//! inherits half a step.

use crate::draining::{self, Which};
use crate::field::Field;
use crate::lock::Lock;
use crate::sync::Ordering;
use crate::window::{self, Chunk, CHUNK_UNITS, UNIT};
use crate::{holes, large, lock, os, runs, space};

pub static PURGING: Lock = Lock::new(());

/// A step can hold up a page fault on the same page table, so the purger rests between steps.
const REST_NANOSECONDS: u64 = 50_000;
const UNITS_BETWEEN_RESTS: u64 = 512;

pub fn returned_bytes() -> u64 {
    (holes::RETURNED_UNITS.get() + space::RETURNED_UNITS.get()) * UNIT as u64
}

/// Gives back all empty memory now, and answers with the bytes.
pub fn trim() -> u64 {
    if lock::is_forking() {
        return 0;
    }
    lock::ensure_stack();
    let mut purge = Purge {
        at_once: true,
        ..Purge::default()
    };
    draining::drain(Which::All);
    // The pages that the first walk releases free their records.
    (0..2).for_each(|_| _ = purge.holes(0, |_| true));
    purge.runs(runs::warm_units());
    unmap();
    survey(0, u32::MAX);
    purge.units * UNIT as u64
}

/// One round's work so far.
#[derive(Default)]
pub struct Purge {
    at_once: bool,
    pub units: u64,
    pub visits: u64,
    rested_at: u64,
}

impl Purge {
    fn count(&mut self, units: u32) {
        self.units += u64::from(units);
        if !self.at_once && self.units - self.rested_at >= UNITS_BETWEEN_RESTS {
            self.rested_at = self.units;
            os::sleep(REST_NANOSECONDS);
        }
    }

    /// Visits the pages that asked for it, from chunk `first` round to it again or for as long as
    /// `goes_on`. Answers with the chunk to go on from.
    pub fn holes(&mut self, first: u32, goes_on: impl Fn(&Self) -> bool) -> u32 {
        for (index, chunk) in chunks_from(first) {
            if !goes_on(self) {
                return index;
            }
            // The purging thread may have just taken the request, and be resting.
            if chunk.wants_visit.swap(false, Ordering::Acquire) || self.at_once {
                for (start, _) in
                    window::starts_in(index).filter(|(_, entry)| entry.as_page().is_some())
                {
                    if let Some(units) = holes::visit(start, self.at_once) {
                        self.visits += 1;
                        self.count(units);
                    }
                }
            }
        }
        first
    }

    /// Answers whether the kernel took them. It refuses locked memory.
    pub fn runs(&mut self, mut units: u32) -> bool {
        while units > 0 && runs::warm_units() > 0 {
            let Some(returned) = step(|| space::purge_one(units)) else {
                return false;
            };
            units = units.saturating_sub(returned);
            self.count(returned);
        }
        true
    }
}

pub fn unmap() {
    while step(space::unmap_one).is_some() {}
}

/// Brings up to date how much of the large blocks is resident, from chunk `first` on, in about
/// `calls` system calls. Answers with the chunk to go on from.
pub fn survey(first: u32, mut calls: u32) -> u32 {
    for (index, chunk) in chunks_from(first) {
        if calls == 0 {
            return index;
        }
        if chunk.wants_survey.swap(false, Ordering::Acquire) {
            for (start, entry) in window::starts_in(index) {
                let Some(block) = entry.as_large() else {
                    continue;
                };
                calls = calls.saturating_sub(block.units.div_ceil(CHUNK_UNITS));
                if large::survey(start, block) {
                    chunk.wants_survey.set(true);
                }
            }
        }
    }
    first
}

fn chunks_from(first: u32) -> impl Iterator<Item = (u32, &'static Chunk)> {
    let later = space::each_chunk().filter(move |&(index, _)| index >= first);
    later.chain(space::each_chunk().take_while(move |&(index, _)| index < first))
}

fn step<T>(action: impl FnOnce() -> T) -> T {
    let _step = PURGING.lock();
    action()
}
