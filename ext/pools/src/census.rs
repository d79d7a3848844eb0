//! Walks the records of one chunk while other threads allocate. Chunks can be walked in parallel:
//! a walker pins one page at a time, and takes a pool's lock only to verify.

use core::ffi::CStr;

use crate::classes::SIZES;
use crate::field::Field;
use crate::figures::{
    ChunkCensus, PoolCensus, Stretch, CHUNK_BYTES, FULLNESS_STEPS, STRETCH_BYTES,
};
use crate::heap::RECORDS_HEAP;
use crate::page::{self, FREE};
use crate::window::{self, Run, Unit, UNIT};
use crate::{fork, os, pool, space};

/// How many chunks a census has to walk. The number never falls.
pub fn chunk_count() -> usize {
    space::chunk_limit() as usize
}

/// The address and length of each stretch of mapped chunks.
pub fn regions() -> impl Iterator<Item = (usize, usize)> {
    let mut chunks = space::each_chunk()
        .map(|(index, _)| Run::of_chunk(index))
        .peekable();
    core::iter::from_fn(move || {
        let mut run = chunks.next()?;
        while let Some(next) = chunks.next_if(|next| next.start == run.end()) {
            run.units += next.units;
        }
        Some((run.address(), run.bytes()))
    })
}

struct Walk<'a> {
    chunk: Run,
    verify: bool,
    pools: &'a mut [PoolCensus; SIZES + 1],
    found: ChunkCensus,
}

/// Adds to `pools` what starts in this chunk: one entry for each slot size, then the large blocks.
/// `None` if the chunk is not mapped.
pub fn census_chunk(
    index: usize,
    verify: bool,
    pools: &mut [PoolCensus; SIZES + 1],
) -> Option<ChunkCensus> {
    let index = u32::try_from(index).ok()?;
    let entered_by = window::chunk(index)
        .filter(|chunk| chunk.is_mapped())?
        .entered_by
        .get();
    let chunk = Run::of_chunk(index);
    let stretches = core::array::from_fn(|number| Stretch {
        address: (chunk.address() + number * STRETCH_BYTES) as u64,
        ..Stretch::default()
    });
    let mut walk = Walk {
        chunk,
        verify,
        pools,
        found: ChunkCensus {
            stretches,
            ..ChunkCensus::EMPTY
        },
    };
    let stretches = &mut walk.found.stretches;
    os::each_resident(chunk.address(), CHUNK_BYTES, |address, bytes| {
        stretches[(address - chunk.address()) / STRETCH_BYTES].resident_bytes += bytes as u32;
    });

    if let Some(entry) = window::entry(chunk.start)
        .as_page()
        .filter(|entry| entry.offset() > 0)
    {
        walk.page(chunk.start - entry.offset());
    }
    walk.large(entered_by);
    for (start, entry) in window::starts_in(index) {
        if entry.as_page().is_some() {
            walk.page(start);
        } else if entry.as_large().is_some() {
            walk.large(start);
        } else if verify {
            let outcome = space::RUNS.lock().verify(start);
            walk.note(outcome, start);
        }
    }
    Some(walk.found)
}

impl Walk<'_> {
    fn note(&mut self, outcome: Result<(), &'static CStr>, start: Unit) {
        if let Some(fault) = outcome.err().filter(|_| self.found.fault.is_null()) {
            (self.found.fault, self.found.fault_address) =
                (fault.as_ptr(), window::address_of(start) as u64);
        }
    }

    /// Spreads the live bytes of a run evenly over the stretches that it overlaps.
    fn draw(&mut self, run: Run, live_bytes: usize) {
        let live_in_unit = live_bytes / run.units as usize;
        for unit in run.start.max(self.chunk.start)..run.end().min(self.chunk.end()) {
            let stretch = &mut self.found.stretches
                [(unit - self.chunk.start) as usize * UNIT / STRETCH_BYTES];
            stretch.live_bytes =
                (stretch.live_bytes + live_in_unit as u32).min(STRETCH_BYTES as u32);
        }
    }

    fn page(&mut self, start: Unit) {
        let Some((page, _pin)) = page::pin(start) else {
            return;
        };
        let (slots, slot_size) = (usize::from(page.shape().slots), page.pool.class.slot_size());
        let live = page
            .slots()
            .filter(|slot| slot.state().get() != FREE)
            .count();
        self.draw(page.run(), live * slot_size);
        if start < self.chunk.start {
            return;
        }
        if self.verify {
            let outcome = pool::lock(page.pool).verify(page);
            self.note(outcome, start);
        }
        if page.pool.heap_id() != RECORDS_HEAP {
            let pool = &mut self.pools[page.pool.class.size_index()];
            pool.count_page(live, slots, slot_size, page.resident.get().count_ones());
            pool.sealed_pages += u64::from(page.epoch.get() != fork::epoch());
        }
    }

    fn large(&mut self, start: Unit) {
        let Some(large) = window::entry(start).as_large() else {
            return;
        };
        let run = Run {
            start,
            units: large.units,
        };
        self.draw(run, run.bytes());
        if start >= self.chunk.start {
            let resident_units = run
                .units
                .saturating_sub(window::entry(start + 1).as_number());
            self.pools[SIZES].count_page(1, 1, run.bytes(), resident_units);
        }
    }
}

impl PoolCensus {
    fn count_page(&mut self, live: usize, slots: usize, slot_size: usize, resident_units: u32) {
        self.pages += 1;
        self.live_slots += live as u64;
        self.free_slots += (slots - live) as u64;
        self.live_bytes += (live * slot_size) as u64;
        self.resident_bytes += u64::from(resident_units) * UNIT as u64;
        self.pages_by_fullness[(live * FULLNESS_STEPS / slots).min(FULLNESS_STEPS - 1)] += 1;
    }
}
