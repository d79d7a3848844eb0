//! What the Ruby extension needs of the pools. It is private to one build of the gem.

use rockpool_pools::{self as pools, ChunkCensus, HeapId, Key, Name, Part, PoolCensus, Stats};
use rockpool_pools::{Sampler, ThreadTotals, Totals, SIZES};

/// Differs between any two builds that could disagree about [`Internals`].
pub const FINGERPRINT: u64 = fingerprint(&[
    include_bytes!("internals.rs"),
    include_bytes!("blocks.rs"),
    include_bytes!("heaps.rs"),
    include_bytes!("pressure.rs"),
    include_bytes!("../../pools/src/figures.rs"),
    include_bytes!("../../pools/src/classes.rs"),
]);

/// FNV-1a.
const fn fingerprint(mut sources: &[&[u8]]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325;
    while let [first, rest @ ..] = sources {
        let mut index = 0;
        while index < first.len() {
            hash = (hash ^ first[index] as u64).wrapping_mul(0x100_0000_01b3);
            index += 1;
        }
        sources = rest;
    }
    hash
}

/// A function that has an `Option` to give writes it through its last argument if there is one.
#[repr(C)]
pub struct Internals {
    /// Stays the first field in every version.
    pub fingerprint: u64,
    pub owns: extern "C" fn(usize) -> bool,
    pub heaps_version: extern "C" fn() -> u64,
    pub heap_id_limit: extern "C" fn() -> HeapId,
    pub name_of: extern "C" fn(HeapId, &mut Name) -> bool,
    pub stats: extern "C" fn(HeapId, Part, &mut Stats) -> bool,
    pub stat: extern "C" fn(HeapId, Part, Key, &mut u64) -> bool,
    pub totals: extern "C" fn() -> Totals,
    pub thread_totals: extern "C" fn() -> ThreadTotals,
    pub trim: extern "C" fn() -> u64,
    pub set_sampler: extern "C" fn(Option<&'static Sampler>),
    pub unmetered: extern "C" fn(&mut &mut dyn FnMut()),
    pub chunk_count: extern "C" fn() -> usize,
    pub census_chunk:
        extern "C" fn(usize, bool, &mut [PoolCensus; SIZES + 1], &mut ChunkCensus) -> bool,
}

macro_rules! forward {
    ($name:ident($($argument:ident: $kind:ty),*) -> Option<$answer:ty>) => {{
        extern "C" fn $name($($argument: $kind,)* out: &mut $answer) -> bool {
            pools::$name($($argument),*).map(|answer| *out = answer).is_some()
        }
        $name
    }};
    ($name:ident($($argument:ident: $kind:ty),*) -> $answer:ty) => {{
        extern "C" fn $name($($argument: $kind),*) -> $answer {
            pools::$name($($argument),*)
        }
        $name
    }};
}

/// This library's own pools.
pub static INTERNALS: Internals = Internals {
    fingerprint: FINGERPRINT,
    owns: forward!(owns(address: usize) -> bool),
    heaps_version: forward!(heaps_version() -> u64),
    heap_id_limit: forward!(heap_id_limit() -> HeapId),
    name_of: forward!(name_of(heap: HeapId) -> Option<Name>),
    stats: forward!(stats(heap: HeapId, part: Part) -> Option<Stats>),
    stat: forward!(stat(heap: HeapId, part: Part, key: Key) -> Option<u64>),
    totals: forward!(totals() -> Totals),
    thread_totals: forward!(thread_totals() -> ThreadTotals),
    trim: forward!(trim() -> u64),
    set_sampler: forward!(set_sampler(sampler: Option<&'static Sampler>) -> ()),
    unmetered: forward!(unmetered(work: &mut &mut dyn FnMut()) -> ()),
    chunk_count: forward!(chunk_count() -> usize),
    census_chunk: forward!(census_chunk(index: usize, verify: bool, found: &mut [PoolCensus; SIZES + 1]) -> Option<ChunkCensus>),
};

#[no_mangle]
extern "C" fn rockpool_internals() -> &'static Internals {
    &INTERNALS
}

/// A mapping that holds blocks.
#[repr(C)]
pub struct Region {
    pub start: usize,
    pub length: usize,
}

/// Lists the pools' mappings, for comparing with the kernel's figures. Answers with their number.
///
/// # Safety
/// `out` must have room for `capacity` regions.
#[no_mangle]
unsafe extern "C" fn rockpool_regions(out: *mut Region, capacity: usize) -> usize {
    let write = |(index, (start, length))| {
        if index < capacity {
            // SAFETY: the caller's promise.
            unsafe { out.add(index).write(Region { start, length }) };
        }
    };
    pools::regions().enumerate().map(write).count()
}
