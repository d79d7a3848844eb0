//! The process's one set of pools: the preloaded library's if there is one, or else our own copy.
//!
//! No function here needs the GVL, touches Ruby or panics.

use std::ffi::{c_void, CStr};
use std::os::unix::ffi::OsStringExt;

use once_cell::sync::Lazy;
use rockpool_abi::{Internals, FINGERPRINT, INTERNALS};
pub use rockpool_pools::figures::*;
use rockpool_pools::{self as own, SLOT_SIZES};

struct Pools {
    internals: &'static Internals,
    serves_malloc: bool,
}

static POOLS: Lazy<Pools> = Lazy::new(|| {
    let internals = preloaded().unwrap_or_else(start_own);
    let probe = Box::new(0u64);
    let serves_malloc =
        (internals.owns)(std::ptr::from_ref(std::hint::black_box(&*probe)) as usize);
    Pools {
        internals,
        serves_malloc,
    }
});

fn preloaded() -> Option<&'static Internals> {
    // SAFETY: in every version the function has this signature, and its table starts with a fingerprint.
    let internals = unsafe {
        let function = libc::dlsym(libc::RTLD_DEFAULT, c"rockpool_internals".as_ptr());
        std::mem::transmute::<*mut c_void, Option<extern "C" fn() -> *const Internals>>(function)?()
    };
    // SAFETY: as above.
    if unsafe { internals.cast::<u64>().read() } != FINGERPRINT {
        own::report(format_args!(
            "rockpool: the preloaded library is from another version of the gem, so its pools \
             cannot be shown; restart with `rockpool exec` or LD_PRELOAD=$(rockpool path)"
        ));
        return None;
    }
    // SAFETY: it has our fingerprint, and its library is never unloaded.
    Some(unsafe { &*internals }).filter(|&found| !std::ptr::eq(found, &INTERNALS))
}

fn start_own() -> &'static Internals {
    own::on_fork(
        own::before_fork,
        own::after_fork_in_parent,
        own::after_fork_in_child,
    );
    for (name, value) in std::env::vars_os() {
        own::configure(&[name.into_vec(), value.into_vec()].join(&b'='));
    }
    &INTERNALS
}

/// Finds the pools. Until this has run, the other functions may allocate and lock.
pub fn init() {
    Lazy::force(&POOLS);
}

/// An address inside the library whose pools these are.
pub fn library_address() -> *const c_void {
    std::ptr::from_ref(POOLS.internals).cast()
}

/// Whether the pools serve this process's malloc.
pub fn serves_malloc() -> bool {
    POOLS.serves_malloc
}

/// The slot size of each pool, ascending. Every heap has the same ones.
pub fn slot_sizes() -> &'static [u32] {
    &SLOT_SIZES
}

/// A number that changes whenever [`heaps`] would give another answer. Costs one load.
pub fn heaps_version() -> u64 {
    (POOLS.internals.heaps_version)()
}

/// The open heaps and their names. "malloc" is among them only if the pools serve malloc.
pub fn heaps() -> Vec<(HeapId, String)> {
    let named = (0..(POOLS.internals.heap_id_limit)()).filter_map(|id| {
        let mut name = [0; own::MAX_NAME_BYTES + 1];
        (POOLS.internals.name_of)(id, &mut name).then_some(())?;
        Some((
            id,
            CStr::from_bytes_until_nul(&name)
                .ok()?
                .to_string_lossy()
                .into_owned(),
        ))
    });
    serves_malloc()
        .then(|| (MALLOC_HEAP, "malloc".to_owned()))
        .into_iter()
        .chain(named)
        .collect()
}

/// All figures of one part of a heap; `None` if there is no such heap or pool. Takes no lock.
pub fn stats(heap: HeapId, part: Part) -> Option<Stats> {
    let mut stats = Stats::UNKNOWN;
    (POOLS.internals.stats)(heap, part, &mut stats).then_some(stats)
}

/// One figure, for less than the cost of [`stats`]. A sum of resident bytes costs a few loads.
pub fn stat(heap: HeapId, part: Part, key: Key) -> Option<u64> {
    let mut figure = 0;
    (POOLS.internals.stat)(heap, part, key, &mut figure).then_some(figure)
}

/// Figures of the allocator as a whole.
pub fn totals() -> Totals {
    (POOLS.internals.totals)()
}

/// What the calling native thread has asked for so far. Takes no lock and allocates nothing.
pub fn thread_totals() -> ThreadTotals {
    (POOLS.internals.thread_totals)()
}

/// Returns all empty memory to the OS now, and answers with the bytes. Call it without the GVL.
pub fn trim() -> u64 {
    (POOLS.internals.trim)()
}

/// Starts or stops sampling, in every thread.
pub fn set_sampler(sampler: Option<&'static Sampler>) {
    (POOLS.internals.set_sampler)(sampler);
}

/// Runs `work`, which must not panic, without counting or sampling what it allocates.
pub fn unmetered(mut work: &mut dyn FnMut()) {
    (POOLS.internals.unmetered)(&mut work);
}

/// How many chunks a census has to walk. The number never falls.
pub fn chunk_count() -> usize {
    (POOLS.internals.chunk_count)()
}

/// Walks one chunk's page records, from any thread, while others allocate.
///
/// Adds to `pools`: one entry for each slot size, then one for large blocks.
/// With `verify`, also checks the invariants of every page.
pub fn census_chunk(index: usize, verify: bool, pools: &mut [PoolCensus]) -> Option<ChunkCensus> {
    let mut chunk = ChunkCensus::EMPTY;
    (POOLS.internals.census_chunk)(index, verify, pools.try_into().ok()?, &mut chunk)
        .then_some(chunk)
}
