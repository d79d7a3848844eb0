//! Reads the counters. It takes no lock, walks no heap and stops no thread.
//!
//! Frees are read before allocations, and releases before makings, so that a difference can be
//! too high while other threads work but never negative.

use crate::bin::Bin;
use crate::classes::Class;
use crate::counter::Counter;
use crate::figures::{HeapId, Key, Part, Stats, Totals, CHUNK_BYTES, MALLOC_HEAP};
use crate::heap::{self, Heap, RECORDS_HEAP};
use crate::large::Flow;
use crate::pool::Tally;
use crate::runs::TALLIES;
use crate::sync::Ordering;
use crate::window::UNIT;
use crate::{lock, purge, purger, space};

const UNIT_BYTES: u64 = UNIT as u64;

/// All figures of one part of a heap; `None` if there is no such heap or pool.
pub fn stats(id: HeapId, part: Part) -> Option<Stats> {
    let heap = heap::find(id)?;
    match part {
        Part::Pool(index) => Some(pool_stats(heap, Class::at(index)?)),
        Part::Large => Some(Stats::from_fn(|key| large_stat(id, heap, key))),
        Part::Sum => {
            let mut sum = stats(id, Part::Large)?;
            Class::plain().for_each(|class| sum.add(&pool_stats(heap, class)));
            Some(sum)
        }
    }
}

/// One figure, reading only the counters that it needs.
pub fn stat(id: HeapId, part: Part, key: Key) -> Option<u64> {
    let heap = heap::find(id)?;
    let of_pool = |class| pool_stat(heap, class, key, || objects(heap, class));
    match (part, key) {
        (Part::Pool(index), _) => Some(of_pool(Class::at(index)?)),
        (Part::Large, _) => large_stat(id, heap, key),
        (Part::Sum, Key::ResidentBytes) => Some(
            large_stat(id, heap, key)? + heap.resident_units.load(Ordering::Relaxed) * UNIT_BYTES,
        ),
        (Part::Sum, _) => {
            Some(large_stat(id, heap, key)? + Class::plain().map(of_pool).sum::<u64>())
        }
    }
}

/// What users see as one pool is all those of a slot size: twins and shards together.
#[inline(always)]
fn sum_tallies(heap: &'static Heap, class: Class, figure: impl Fn(&Tally) -> u64) -> u64 {
    class.sum_with_twin(|class| heap.pools_of(class).map(|pool| figure(&pool.tally)).sum())
}

/// Allocations and frees so far, of a plain class and its twin.
pub fn objects(heap: &'static Heap, class: Class) -> (u64, u64) {
    let sum_bins = |figure: fn(&Bin) -> u64| {
        heap.caches
            .iter()
            .map(|cache| class.sum_with_twin(|class| figure(&cache.bins[class.index()])))
            .sum::<u64>()
    };
    let frees = sum_bins(Bin::frees)
        + sum_tallies(heap, class, |tally| tally.frees.load(Ordering::Acquire));
    let allocations = sum_bins(Bin::allocations)
        + sum_tallies(heap, class, |tally| {
            tally.allocations.load(Ordering::Acquire)
        });
    (allocations.max(frees), frees)
}

fn pool_stats(heap: &'static Heap, class: Class) -> Stats {
    let objects = objects(heap, class);
    Stats::from_fn(|key| Some(pool_stat(heap, class, key, || objects)))
}

#[inline(always)]
fn pool_stat(heap: &'static Heap, class: Class, key: Key, objects: impl Fn() -> (u64, u64)) -> u64 {
    let shape = class.shape();
    let (slot_size, slots, units) = (
        u64::from(shape.slot_size),
        u64::from(shape.slots),
        u64::from(shape.units),
    );
    let sum =
        |counter: fn(&Tally) -> &Counter| sum_tallies(heap, class, |tally| counter(tally).get());
    let tomb_pages = || sum(|tally| &tally.tomb_pages);
    let eden_pages = || {
        let gone = sum(|tally| &tally.pages_released) + tomb_pages();
        sum(|tally| &tally.pages_made).saturating_sub(gone)
    };
    let live = || {
        let (allocations, frees) = objects();
        allocations - frees
    };
    match key {
        Key::SlotSize => slot_size,
        Key::PageSize => units * UNIT_BYTES,
        // Each free run may end in a piece that is too short.
        Key::AllocatablePages => {
            TALLIES
                .iter()
                .map(|free| {
                    free.units
                        .get()
                        .saturating_sub(free.runs.get() * (units - 1))
                })
                .sum::<u64>()
                / units
        }
        Key::EdenPages => eden_pages(),
        Key::EdenSlots => eden_pages() * slots,
        Key::TombPages => tomb_pages(),
        Key::TombSlots => tomb_pages() * slots,
        Key::LiveSlots => live(),
        Key::FreeSlots => (eden_pages() * slots).saturating_sub(live()),
        Key::TotalAllocatedPages => sum(|tally| &tally.pages_made),
        Key::TotalFreedPages => sum(|tally| &tally.pages_released),
        Key::TotalAllocatedObjects => objects().0,
        Key::TotalFreedObjects => objects().1,
        Key::LiveBytes => live() * slot_size,
        Key::ResidentBytes => sum(|tally| &tally.resident_units) * UNIT_BYTES,
        Key::TotalAllocatedBytes => objects().0 * slot_size,
        Key::TotalReturnedBytes => sum(|tally| &tally.returned_units) * UNIT_BYTES,
    }
}

/// Empty runs belong to no heap. They are shown as malloc's, so that sums match the kernel's view.
fn large_stat(id: HeapId, heap: &Heap, key: Key) -> Option<u64> {
    let sum = |counter: fn(&Flow) -> &Counter| {
        let shelves = heap.caches.iter().map(|cache| &cache.shelf.flow);
        shelves
            .chain([&heap.large.flow])
            .map(|flow| counter(flow).get())
            .sum::<u64>()
    };
    let difference = |less, more| {
        let less = sum(less);
        sum(more).saturating_sub(less)
    };
    let shared = |counter: &Counter| if id == MALLOC_HEAP { counter.get() } else { 0 };
    Some(match key {
        Key::SlotSize | Key::PageSize | Key::AllocatablePages => return None,
        Key::EdenPages | Key::EdenSlots | Key::LiveSlots => {
            difference(|flow| &flow.frees, |flow| &flow.allocations)
        }
        Key::TombPages | Key::TombSlots => shared(&TALLIES[1].runs),
        Key::FreeSlots => 0,
        Key::TotalAllocatedPages | Key::TotalAllocatedObjects => sum(|flow| &flow.allocations),
        Key::TotalFreedPages | Key::TotalFreedObjects => sum(|flow| &flow.frees),
        Key::LiveBytes => {
            difference(|flow| &flow.freed_units, |flow| &flow.allocated_units) * UNIT_BYTES
        }
        Key::ResidentBytes => {
            (heap.large.resident_units.get() + shared(&TALLIES[1].units)) * UNIT_BYTES
        }
        Key::TotalAllocatedBytes => sum(|flow| &flow.allocated_units) * UNIT_BYTES,
        Key::TotalReturnedBytes => shared(&space::RETURNED_UNITS) * UNIT_BYTES,
    })
}

/// Resident memory that holds no block: empty runs, and the free slots of all heaps.
pub fn slack_bytes() -> u64 {
    let of_pool = |heap, class| {
        let figure = |key| pool_stat(heap, class, key, || objects(heap, class));
        figure(Key::ResidentBytes).saturating_sub(figure(Key::LiveBytes))
    };
    let in_pools =
        heap::each().flat_map(|heap| Class::plain().map(move |class| of_pool(heap, class)));
    TALLIES[1].units.get() * UNIT_BYTES + in_pools.sum::<u64>()
}

/// Figures of the allocator as a whole.
pub fn totals() -> Totals {
    let mapped_bytes = u64::from(space::mapped_chunks()) * CHUNK_BYTES as u64;
    let unreturned_bytes = TALLIES[1].units.get() * UNIT_BYTES;
    let resident = |id| stat(id, Part::Sum, Key::ResidentBytes).unwrap_or(0);
    let all_resident = (MALLOC_HEAP..crate::heap_id_limit())
        .filter(|&id| id != RECORDS_HEAP)
        .map(resident)
        .sum::<u64>();
    let map_bytes = space::each_chunk()
        .map(|(index, _)| crate::window::map_bytes(index))
        .sum::<u64>();
    Totals {
        mapped_bytes,
        in_use_bytes: all_resident.saturating_sub(unreturned_bytes),
        unreturned_bytes,
        record_bytes: resident(RECORDS_HEAP) + map_bytes,
        cached_bytes: heap::each()
            .flat_map(|heap| heap.caches.iter())
            .map(|cache| cache.estimate_bytes() as u64)
            .sum(),
        total_returned_bytes: purge::returned_bytes(),
        lock_waits: lock::waits(),
        purger_wakeups: purger::wakeups(),
    }
}
