//! The process's one set of pools: the preloaded library's if there is one, or else our own copy.
//!
//! No function here needs the GVL, touches Ruby or panics.

#![allow(dead_code, unused_variables)]

pub use rockpool_pools::*;

/// Whether the pools serve this process's malloc.
pub fn serves_malloc() -> bool {
    false
}

/// The slot size of each pool, ascending. Every heap has the same ones.
pub fn slot_sizes() -> &'static [u32] {
    &[]
}

/// A number that changes whenever [`heaps`] would give another answer. Costs one load.
pub fn heaps_version() -> u64 {
    0
}

/// The open heaps and their names. "malloc" is among them only if the pools serve malloc.
pub fn heaps() -> Vec<(HeapId, String)> {
    Vec::new()
}

/// All figures of one part of a heap; `None` if there is no such heap or pool. Takes no lock.
pub fn stats(heap: HeapId, part: Part) -> Option<Stats> {
    None
}

/// One figure, for less than the cost of [`stats`].
pub fn stat(heap: HeapId, part: Part, key: Key) -> Option<u64> {
    None
}

/// Figures of the allocator as a whole.
pub fn totals() -> Totals {
    Totals::default()
}

/// What the calling native thread has asked for so far. Takes no lock and allocates nothing.
pub fn thread_totals() -> ThreadTotals {
    ThreadTotals::default()
}

/// Returns all empty memory to the OS now, and answers with the bytes. Call it without the GVL.
pub fn trim() -> u64 {
    0
}

/// How many chunks a census has to walk. The number never falls.
pub fn chunk_count() -> usize {
    0
}

/// Walks one chunk's page records, from any thread, while others allocate.
///
/// Adds to `pools`: one entry for each slot size, then one for large blocks.
/// With `verify`, also checks the invariants of every page.
pub fn census_chunk(index: usize, verify: bool, pools: &mut [PoolCensus]) -> Option<ChunkCensus> {
    None
}
