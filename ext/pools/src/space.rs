//! Address space: takes it from the OS, lends it out in runs and gives it back.
//!
//! Giving back claims a bounded piece under the lock, as an allocation would, and makes the system
//! call after unlocking.

use crate::counter::Counter;
use crate::field::Field;
use crate::figures::CHUNK_BYTES;
use crate::lock::{Guard, Lock};
use crate::os;
use crate::runs::{self, Runs, Taken};
use crate::sync::{AtomicBool, AtomicU32, Ordering};
use crate::window::{self, Chunk, Run, Unit, CHUNK_UNITS, UNIT, WINDOW_UNITS};

/// The most that one system call gives back: 2 MiB.
const PURGE_UNITS: u32 = 512;

/// Shorter warm runs fit few pages and no large block, so they go back first.
const SCRAP_UNITS: u32 = 5;

/// The most that one system call unmaps. Nothing in it is resident, so that is quick.
const UNMAP_UNITS: u32 = 16 * CHUNK_UNITS;

/// A kernel that refuses this much is short of memory for good; more may just be an absurd request.
const MODEST_UNITS: u32 = 16 * CHUNK_UNITS;

/// The longest block, and the biggest alignment: 1 TiB.
pub const MAX_UNITS: u32 = WINDOW_UNITS / 4;

pub static RUNS: Lock<Runs> = Lock::new(Runs::new());
pub static GROWTH: Lock = Lock::new(());

/// Written under the purge lock.
pub static RETURNED_UNITS: Counter = Counter::new();
static MAPPED_CHUNKS: AtomicU32 = AtomicU32::new(0);
static CHUNK_LIMIT: AtomicU32 = AtomicU32::new(0);

/// No chunk from 1 up to this one is vacant.
static FILLED_CHUNKS: AtomicU32 = AtomicU32::new(0);
static WAS_REFUSED: AtomicBool = AtomicBool::new(false);
static SCARCE: AtomicBool = AtomicBool::new(false);

pub fn mapped_chunks() -> u32 {
    MAPPED_CHUNKS.get()
}

/// No chunk at or past this index was ever mapped.
pub fn chunk_limit() -> u32 {
    CHUNK_LIMIT.get()
}

pub fn each_chunk() -> impl Iterator<Item = (u32, &'static Chunk)> {
    (1..chunk_limit()).filter_map(|index| {
        Some((
            index,
            window::chunk(index).filter(|chunk| chunk.is_mapped())?,
        ))
    })
}

/// Whether the rest of the process may need the address space that we hold.
pub fn is_scarce() -> bool {
    SCARCE.get()
}

/// Answers whether 1 MiB is free, mapping it if need be.
#[cold]
pub fn ensure_spare() -> bool {
    const UNITS: u32 = 256;
    let free: u64 = runs::TALLIES.iter().map(|tally| tally.units.get()).sum();
    free >= UNITS.into() || grow(UNITS).is_some()
}

/// Answers with the lock still held, so that the caller can describe the run under it.
#[inline]
pub fn take(units: u32, align: usize) -> Option<(Guard<'static, Runs>, Taken)> {
    loop {
        let mut runs = RUNS.lock();
        if let Some(taken) = runs.take(units, align) {
            return Some((runs, taken));
        }
        drop(runs);
        grow(units + (align.div_ceil(UNIT) - 1) as u32)?;
    }
}

/// Takes the units right after a block, mapping them if need be.
pub fn take_at(start: Unit, units: u32) -> Option<(Guard<'static, Runs>, Taken)> {
    let end = Some(start + units).filter(|&end| end <= WINDOW_UNITS)?;
    loop {
        let mut runs = RUNS.lock();
        let reach = runs::free_until(start, end);
        if reach >= end {
            let taken = runs.take_from(start, units);
            return Some((runs, taken));
        }
        drop(runs);
        let missing = Run::between(reach, end.next_multiple_of(CHUNK_UNITS));
        if reach % CHUNK_UNITS != 0 || !missing.chunks().all(is_vacant) {
            return None;
        }
        let _growing = GROWTH.lock();
        map_exactly(missing).and_then(adopt)?;
    }
}

fn is_vacant(index: u32) -> bool {
    window::chunk(index).is_none_or(|chunk| chunk.state.get() == Chunk::VACANT)
}

#[cold]
fn grow(units: u32) -> Option<()> {
    let _growing = GROWTH.lock();
    window::place()?;
    let units = units.next_multiple_of(CHUNK_UNITS);
    let mapped = lowest_vacancy(units)
        .and_then(map_exactly)
        .or_else(|| map_anywhere(units))
        .and_then(adopt);
    if mapped.is_none() && units <= MODEST_UNITS {
        WAS_REFUSED.set(true);
    }
    SCARCE.set(mapped.is_none() || WAS_REFUSED.get() || os::address_space_is_limited());
    mapped
}

fn lowest_vacancy(units: u32) -> Option<Run> {
    let filled = FILLED_CHUNKS.get();
    let mut first = (filled + 1..).find(|&index| is_vacant(index))?;
    // An unmapping may have lowered it meanwhile.
    let _ = FILLED_CHUNKS.compare_exchange(filled, first - 1, Ordering::Relaxed, Ordering::Relaxed);
    loop {
        let run = Some(Run {
            start: first * CHUNK_UNITS,
            units,
        })
        .filter(|run| run.end() <= WINDOW_UNITS)?;
        match run.chunks().rfind(|&index| !is_vacant(index)) {
            Some(occupied) => first = occupied + 1,
            None => return Some(run),
        }
    }
}

fn map_exactly(run: Run) -> Option<Run> {
    let address = os::map(run.address(), run.bytes())?;
    if address != run.address() {
        // SAFETY: just mapped, and never used.
        unsafe { os::unmap(address, run.bytes()) };
        return None;
    }
    Some(run)
}

fn map_anywhere(units: u32) -> Option<Run> {
    let bytes = units as usize * UNIT;
    let address = os::map(0, bytes + CHUNK_BYTES)?;
    let aligned = address.next_multiple_of(CHUNK_BYTES);
    let run = window::unit_of(aligned).map(|start| Run { start, units });
    let run = run.filter(|run| run.start > 0 && run.end() <= WINDOW_UNITS);
    let kept = run.map_or(0, Run::bytes);
    // SAFETY: just mapped, and these parts are never used.
    unsafe {
        os::unmap(address, aligned - address);
        os::unmap(
            aligned + kept,
            address + bytes + CHUNK_BYTES - aligned - kept,
        );
    }
    run
}

/// Adds freshly mapped chunks to the free runs.
fn adopt(run: Run) -> Option<()> {
    if window::describe(run).is_none() {
        // SAFETY: just mapped, and never used.
        unsafe { os::unmap(run.address(), run.bytes()) };
        return None;
    }
    set_state(run, Chunk::MAPPED);
    MAPPED_CHUNKS.fetch_add(run.units / CHUNK_UNITS, Ordering::Relaxed);
    CHUNK_LIMIT.fetch_max(run.chunks().end, Ordering::Relaxed);
    RUNS.lock().give(run, false);
    Some(())
}

fn set_state(run: Run, state: u8) {
    run.chunks()
        .filter_map(window::chunk)
        .for_each(|chunk| chunk.state.store(state, Ordering::Release));
}

/// Units in one OS page.
pub fn grain() -> u32 {
    (os::page_size() / UNIT) as u32
}

/// Makes a run read as zeros, giving back the OS pages that lie wholly inside it.
///
/// # Safety
/// The run must be the caller's, and its contents no longer needed.
pub unsafe fn clear(run: Run) -> bool {
    let whole = run.trimmed_to(grain());
    // SAFETY: the caller's promise.
    unsafe {
        for edge in [
            Run::between(run.start, whole.start),
            Run::between(whole.end(), run.end()),
        ] {
            core::ptr::write_bytes(edge.address() as *mut u8, 0, edge.bytes());
        }
        os::discard(whole.address(), whole.bytes())
    }
}

/// Gives back one piece of at most `limit` warm units, and answers with how many it was.
/// The caller holds the purge lock.
pub fn purge_one(limit: u32) -> Option<u32> {
    let mut runs = RUNS.lock();
    let free = runs
        .shortest_warm()
        .filter(|free| free.run.units < SCRAP_UNITS)
        .or_else(|| runs.longest(true))?;
    let start = (free.run.end() - free.run.units.min(limit).min(PURGE_UNITS)) / grain() * grain();
    let piece = Run::between(start.max(free.run.start), free.run.end());
    runs.cut(free, piece);
    let widened = widen(&mut runs, piece);
    drop(runs);
    // SAFETY: the units were free, and are now on no list.
    let cleared = unsafe { clear(widened) };
    RUNS.lock().give(widened, !cleared);
    cleared.then(|| {
        RETURNED_UNITS.add(piece.units);
        piece.units
    })
}

/// Where OS pages are bigger than units, also claims the cold units that complete an OS page.
fn widen(runs: &mut Runs, piece: Run) -> Run {
    let (mut start, mut end) = (piece.start, piece.end());
    if let Some(before) = runs::ending_at(start).filter(|free| !free.warm && start % grain() != 0) {
        start = before.run.start.max(start / grain() * grain());
        runs.cut(before, Run::between(start, piece.start));
    }
    if let Some(after) = runs::starting_at(end).filter(|free| !free.warm && end % grain() != 0) {
        end = after.run.end().min(end.next_multiple_of(grain()));
        runs.cut(after, Run::between(piece.end(), end));
    }
    Run::between(start, end)
}

/// Unmaps some whole cold chunks, with their page tables and their part of the page map.
/// The caller holds the purge lock.
pub fn unmap_one() -> Option<()> {
    let mut runs = RUNS.lock();
    let free = runs
        .longest(false)
        .filter(|free| free.run.units >= 2 * CHUNK_UNITS)?;
    let whole = free.run.trimmed_to(CHUNK_UNITS);
    let piece = Run::between(whole.end() - whole.units.min(UNMAP_UNITS), whole.end());
    runs.cut(free, piece);
    drop(runs);
    window::forget(piece);
    set_state(piece, Chunk::UNMAPPING);
    // SAFETY: the units were free, and are now on no list.
    if !unsafe { os::unmap(piece.address(), piece.bytes()) } {
        set_state(piece, Chunk::MAPPED);
        RUNS.lock().give(piece, false);
        return None;
    }
    for chunk in piece.chunks().filter_map(window::chunk) {
        // The kernel may already have handed the chunk to a growing thread.
        let _ = chunk.state.compare_exchange(
            Chunk::UNMAPPING,
            Chunk::VACANT,
            Ordering::Release,
            Ordering::Relaxed,
        );
    }
    MAPPED_CHUNKS.fetch_sub(piece.units / CHUNK_UNITS, Ordering::Relaxed);
    FILLED_CHUNKS.fetch_min(piece.chunks().start - 1, Ordering::Relaxed);
    Some(())
}
