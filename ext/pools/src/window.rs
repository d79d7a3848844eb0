//! The 4 TiB of address space that the pools live in, and the page map that describes it.
//!
//! ```text
//! window = 4096 leaves of 1 GiB;  leaf = 256 chunks of 4 MiB;  chunk = 1024 units of 4 KiB
//! ```
//! Nothing is reserved. Chunks are mapped as needed, lowest first, so that they form few mappings.

use core::ptr::null_mut;

use crate::entry::Entry;
use crate::figures::{HeapId, CHUNK_BYTES};
use crate::os;
use crate::sync::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicU8, AtomicUsize, Ordering};

/// A unit's number in the window. Chunk 0 is never used, so 0 can mean "none".
pub type Unit = u32;

pub const UNIT: usize = 4096;
pub const CHUNK_UNITS: u32 = (CHUNK_BYTES / UNIT) as u32;
pub const WINDOW_UNITS: u32 = 1 << 30;
const LEAF_UNITS: usize = 1 << 18;
const LEAF_CHUNKS: usize = LEAF_UNITS / CHUNK_UNITS as usize;
const LEAVES: usize = WINDOW_UNITS as usize / LEAF_UNITS;

/// Consecutive units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub start: Unit,
    pub units: u32,
}

impl Run {
    pub fn between(start: Unit, end: Unit) -> Self {
        Self {
            start,
            units: end - start,
        }
    }

    pub fn of_chunk(index: u32) -> Self {
        Self {
            start: index * CHUNK_UNITS,
            units: CHUNK_UNITS,
        }
    }

    pub fn end(self) -> Unit {
        self.start + self.units
    }

    pub fn address(self) -> usize {
        address_of(self.start)
    }

    pub fn bytes(self) -> usize {
        self.units as usize * UNIT
    }

    /// The indexes of the chunks that it touches.
    pub fn chunks(self) -> core::ops::Range<u32> {
        self.start / CHUNK_UNITS..self.end().div_ceil(CHUNK_UNITS)
    }

    /// The part made of whole, aligned groups of `grain` units; it may be empty.
    pub fn trimmed_to(self, grain: u32) -> Self {
        let start = self.start.next_multiple_of(grain).min(self.end());
        Self::between(start, (self.end() / grain * grain).max(start))
    }
}

#[repr(C)]
pub struct Chunk {
    /// Bit `id % 64` is set once heap `id` has started a page or a block here.
    heaps: AtomicU64,
    /// The last large block that reached into this chunk from below. It may be gone.
    pub entered_by: AtomicU32,
    pub state: AtomicU8,
    /// A page that starts here wants a look from the purger.
    pub wants_visit: AtomicBool,
    /// A large block that starts here is not known to be all resident.
    pub wants_survey: AtomicBool,
}

impl Chunk {
    pub const VACANT: u8 = 0;
    pub const MAPPED: u8 = 1;
    pub const UNMAPPING: u8 = 2;

    pub fn is_mapped(&self) -> bool {
        self.state.load(Ordering::Acquire) == Self::MAPPED
    }

    pub fn may_hold(&self, heap: HeapId) -> bool {
        self.heaps.load(Ordering::Relaxed) >> (heap % 64) & 1 == 1
    }

    pub fn note_heap(&self, heap: HeapId) {
        if !self.may_hold(heap) {
            self.heaps.fetch_or(1 << (heap % 64), Ordering::Relaxed);
        }
    }

    pub fn request_visit(&self) {
        self.wants_visit.store(true, Ordering::Release);
    }
}

#[repr(C)]
struct Leaf {
    entries: [AtomicU64; LEAF_UNITS],
    chunks: [Chunk; LEAF_CHUNKS],
}

#[repr(C)]
struct Window {
    /// Zero until placed, when there are no leaves either.
    base: AtomicUsize,
    leaves: [AtomicPtr<Leaf>; LEAVES],
}

static WINDOW: Window = Window {
    base: AtomicUsize::new(0),
    leaves: [const { AtomicPtr::new(null_mut()) }; LEAVES],
};

/// Puts the window well below where the kernel is mapping, so that it can grow upward undisturbed
/// and still includes the kernel's own choices. The caller holds the growth lock.
pub fn place() -> Option<()> {
    if WINDOW.base.load(Ordering::Relaxed) == 0 {
        let probe = os::map(0, UNIT)?;
        // SAFETY: just mapped, and never used.
        unsafe { os::unmap(probe, UNIT) };
        let base = (probe - (probe / 2).min(1 << 40)) / CHUNK_BYTES * CHUNK_BYTES;
        WINDOW.base.store(base.max(CHUNK_BYTES), Ordering::Relaxed);
    }
    Some(())
}

/// Makes the map cover `run`. The caller holds the growth lock.
pub fn describe(run: Run) -> Option<()> {
    for index in run.start as usize / LEAF_UNITS..(run.end() as usize).div_ceil(LEAF_UNITS) {
        if leaf(index).is_none() {
            // SAFETY: a leaf is atomic integers only.
            let leaf: &Leaf = unsafe { os::map_record() }?;
            WINDOW.leaves[index].store((&raw const *leaf).cast_mut(), Ordering::Release);
        }
    }
    Some(())
}

/// Returns the memory of the map for chunks whose entries are all zero and cannot be written.
pub fn forget(chunks: Run) {
    let mut start = chunks.start;
    while start < chunks.end() {
        let end = (start + 1)
            .next_multiple_of(LEAF_UNITS as u32)
            .min(chunks.end());
        let piece =
            Run::between(start, end).trimmed_to((os::page_size() / size_of::<Entry>()) as u32);
        if let Some(first) = word(piece.start as usize)
            .filter(|first| first.as_ptr() as usize % os::page_size() == 0)
        {
            // SAFETY: the entries read as zeros before and after.
            unsafe {
                os::discard(
                    first.as_ptr() as usize,
                    piece.units as usize * size_of::<Entry>(),
                )
            };
        }
        start = end;
    }
}

/// The most that the map takes for a chunk: nothing if it is all inside one large block.
pub fn map_bytes(index: u32) -> u64 {
    let (run, below) = (
        Run::of_chunk(index),
        chunk(index).map_or(0, |chunk| chunk.entered_by.load(Ordering::Relaxed)),
    );
    let is_covered = entry(below)
        .as_large()
        .is_some_and(|large| below + large.units >= run.end());
    if is_covered {
        0
    } else {
        u64::from(run.units) * size_of::<Entry>() as u64
    }
}

#[inline(always)]
fn leaf(index: usize) -> Option<&'static Leaf> {
    // SAFETY: a leaf is never unmapped.
    unsafe { WINDOW.leaves.get(index)?.load(Ordering::Acquire).as_ref() }
}

/// Tells the compiler to lay out the calling branch away from the usual path.
#[cold]
#[inline(always)]
pub fn unlikely() {}

#[inline(always)]
fn word(unit: usize) -> Option<&'static AtomicU64> {
    Some(&leaf(unit / LEAF_UNITS)?.entries[unit % LEAF_UNITS])
}

#[inline(always)]
fn read(unit: usize) -> Option<Entry> {
    // Most heaps fit the first leaf, whose address can be loaded before the unit is known.
    let word = if unit < LEAF_UNITS {
        &leaf(0)?.entries[unit]
    } else {
        unlikely();
        word(unit)?
    };
    Some(Entry(word.load(Ordering::Acquire)))
}

#[inline(always)]
fn units_above_base(address: usize) -> usize {
    address.wrapping_sub(WINDOW.base.load(Ordering::Relaxed)) / UNIT
}

/// The entry for any address at all, in three loads.
#[inline(always)]
pub fn lookup(address: usize) -> Entry {
    try_lookup(address).unwrap_or(Entry::NONE)
}

/// `None` far from the pools' memory.
#[inline(always)]
pub fn try_lookup(address: usize) -> Option<Entry> {
    read(units_above_base(address))
}

#[inline]
pub fn entry(unit: Unit) -> Entry {
    read(unit as usize).unwrap_or(Entry::NONE)
}

#[inline]
pub fn set_entry(unit: Unit, entry: Entry) {
    word(unit as usize)
        .expect("a mapped unit has an entry")
        .store(entry.0, Ordering::Release);
}

#[inline]
pub fn chunk(index: u32) -> Option<&'static Chunk> {
    Some(&leaf(index as usize / LEAF_CHUNKS)?.chunks[index as usize % LEAF_CHUNKS])
}

#[inline]
pub fn chunk_of(unit: Unit) -> &'static Chunk {
    chunk(unit / CHUNK_UNITS).expect("a mapped unit has a chunk")
}

#[inline]
pub fn address_of(unit: Unit) -> usize {
    WINDOW.base.load(Ordering::Relaxed) + unit as usize * UNIT
}

#[inline]
pub fn unit_of(address: usize) -> Option<Unit> {
    Unit::try_from(units_above_base(address))
        .ok()
        .filter(|&unit| unit < WINDOW_UNITS)
}

/// Whether the address is in memory that the pools have mapped.
pub fn owns(address: usize) -> bool {
    unit_of(address)
        .and_then(|unit| chunk(unit / CHUNK_UNITS))
        .is_some_and(Chunk::is_mapped)
}

/// The first unit and entry of each page, large block and free run that starts in a chunk.
/// It takes no lock, so what it finds may be changing.
pub fn starts_in(index: u32) -> impl Iterator<Item = (Unit, Entry)> {
    let Run { mut start, .. } = Run::of_chunk(index);
    let end = start + CHUNK_UNITS;
    core::iter::from_fn(move || {
        while start < end {
            let (unit, found) = (start, entry(start));
            start += 1;
            if let Some(page) = found.as_page().filter(|page| page.offset() == 0) {
                start = unit + u32::from(page.class().shape().units);
            } else if let Some(large) = found.as_large() {
                start = unit + large.units;
            } else if !found.starts_free_run() {
                continue;
            }
            return Some((unit, found));
        }
        None
    })
}
