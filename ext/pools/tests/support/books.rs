//! Compares the pools' counters with each other, with a census, and with the kernel.

use std::ffi::CStr;

use rockpool_pools::{self as pools, HeapId, Key, Part, PoolCensus};
use rockpool_pools::{MALLOC_HEAP, SIZES, SLOT_SIZES};

pub type Verdict = Result<(), String>;

#[macro_export]
macro_rules! ensure {
    ($left:expr, $relation:tt, $right:expr $(, $place:expr)?) => {{
        let (left, right) = ($left, $right);
        let holds = left $relation right;
        if !holds {
            let claim = stringify!($left $relation $right);
            let place = String::new() $(+ &format!(" in {:?}", $place))?;
            return Err(format!("{claim} is false{place}: {left:?}, {right:?}"));
        }
    }};
}

/// Each pool, then the large blocks: the order of a census.
pub fn parts() -> impl Iterator<Item = Part> {
    (0..SIZES as u32).map(Part::Pool).chain([Part::Large])
}

/// Which of [`parts`] a block of this usable size is counted in, unless it was aligned past a unit.
pub fn part_index(size: usize) -> usize {
    SLOT_SIZES.partition_point(|&slot_size| (slot_size as usize) < size)
}

pub fn figure(heap: HeapId, part: Part, key: Key) -> u64 {
    pools::stat(heap, part, key).expect("the figure exists")
}

pub fn open_heaps() -> Vec<HeapId> {
    (MALLOC_HEAP..pools::heap_id_limit())
        .filter(|&id| id == MALLOC_HEAP || pools::name_of(id).is_some())
        .collect()
}

pub struct Census {
    pub pools: [PoolCensus; SIZES + 1],
    /// According to the kernel.
    pub resident_bytes: u64,
}

/// Walks and verifies every record, which must succeed whatever other threads are doing.
pub fn census() -> Census {
    let mut found = [PoolCensus::default(); SIZES + 1];
    let mut resident_bytes = 0;
    for index in 0..pools::chunk_count() {
        let Some(chunk) = pools::census_chunk(index, true, &mut found) else {
            continue;
        };
        if !chunk.fault.is_null() {
            // SAFETY: a fault is static C text.
            let fault = unsafe { CStr::from_ptr(chunk.fault) };
            panic!("{fault:?} at {:#x}", chunk.fault_address);
        }
        for stretch in chunk.stretches {
            resident_bytes += u64::from(stretch.resident_bytes);
        }
    }
    Census {
        pools: found,
        resident_bytes,
    }
}

/// Every equation that holds while no other thread is at work.
pub fn balance() -> Verdict {
    let heaps = open_heaps();
    heaps.iter().try_for_each(|&heap| balance_heap(heap))?;
    for (part, counted) in parts().zip(census().pools) {
        let sum = |key| heaps.iter().map(|&id| figure(id, part, key)).sum::<u64>();
        ensure!(counted.live_slots, ==, sum(Key::LiveSlots), part);
        ensure!(counted.live_bytes, ==, sum(Key::LiveBytes), part);
        ensure!(counted.pages_by_fullness.iter().sum::<u64>(), ==, counted.pages, part);
        if part == Part::Large {
            // A census does not see the large blocks in caches.
            let totals = pools::totals();
            let seen = counted.resident_bytes + totals.unreturned_bytes;
            ensure!(sum(Key::ResidentBytes), >=, seen);
            ensure!(sum(Key::ResidentBytes), <=, seen + totals.cached_bytes);
        } else {
            ensure!(counted.pages, ==, sum(Key::EdenPages) + sum(Key::TombPages), part);
            ensure!(counted.free_slots, ==, sum(Key::FreeSlots) + sum(Key::TombSlots), part);
            ensure!(counted.resident_bytes, ==, sum(Key::ResidentBytes), part);
        }
    }
    let mapped: usize = pools::regions().map(|(_, bytes)| bytes).sum();
    ensure!(pools::totals().mapped_bytes, ==, mapped as u64);
    Ok(())
}

pub fn balance_heap(heap: HeapId) -> Verdict {
    for part in parts().chain([Part::Sum]) {
        let (stats, place) = (pools::stats(heap, part).ok_or("no heap")?, (heap, part));
        for key in Key::ALL {
            ensure!(pools::stat(heap, part, key), ==, stats.get(key), (place, key));
        }
        let of = |key| stats.get(key).expect("the figure exists");
        ensure!(of(Key::EdenSlots), ==, of(Key::LiveSlots) + of(Key::FreeSlots), place);
        let objects = of(Key::LiveSlots) + of(Key::TotalFreedObjects);
        ensure!(objects, ==, of(Key::TotalAllocatedObjects), place);
        if let Part::Pool(_) = part {
            let pages = of(Key::EdenPages) + of(Key::TombPages);
            ensure!(pages + of(Key::TotalFreedPages), ==, of(Key::TotalAllocatedPages), place);
            ensure!(of(Key::LiveBytes), <=, of(Key::ResidentBytes), place);
            ensure!(of(Key::ResidentBytes), <=, pages * of(Key::PageSize), place);
        }
    }
    Ok(())
}

/// With every block freed and given back, only the allocator's records remain.
pub fn nothing_is_left() -> Verdict {
    balance()?;
    for heap in open_heaps() {
        for key in [Key::EdenPages, Key::TombPages, Key::ResidentBytes] {
            ensure!(figure(heap, Part::Sum, key), ==, 0, (heap, key));
        }
    }
    let totals = pools::totals();
    ensure!(totals.cached_bytes, ==, 0);
    // A record keeps a whole OS page, and the ends of its page may share two more.
    let os_pages = (pools::page_size() as u64 / 4096 - 1) * 3 + 1;
    let records = figure(RECORDS_HEAP, Part::Sum, Key::ResidentBytes);
    ensure!(records, <=, 1 << 20);
    ensure!(census().resident_bytes, <=, records * os_pages);
    Ok(())
}

const RECORDS_HEAP: HeapId = 1;
