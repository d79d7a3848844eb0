//! Allocating, freeing and resizing, whatever the case. Callers try [`crate::fast`] first.

use core::ptr::{self, NonNull};

use crate::classes::{Class, MAX_SLOT_SIZE, MIN_ALIGN};
use crate::entry::LargeEntry;
use crate::field::Field;
use crate::figures::HeapId;
use crate::heap::{PoolId, RECORDS_HEAP};
use crate::misuse::{self, Misuse};
use crate::page::{Slot, FREE};
use crate::runs::Taken;
use crate::thread::{self, Current};
use crate::window::{self, Run, Unit, UNIT};
use crate::{fast, fork, large, purge, purger, space, uncached};

/// From this size on, old memory is zeroed by giving it back, so that what the program never
/// touches costs nothing; and a block that moves gives back each piece as soon as it is copied.
const HUGE_BYTES: usize = 32 << 20;
const MOVE_PIECE_UNITS: u32 = 512;

/// The pointer is not in the pools' memory.
#[derive(Debug, PartialEq, Eq)]
pub struct Foreign;

#[derive(Clone, Copy)]
enum Block {
    Slot(Slot),
    Large(Unit, LargeEntry),
}

impl Block {
    /// Stops the program if the address is ours but is not a live block.
    ///
    /// # Safety
    /// No other thread may free the block meanwhile.
    #[inline(always)]
    unsafe fn at(address: usize) -> Result<Self, Foreign> {
        let entry = window::lookup(address);
        let block = match entry.as_page() {
            // SAFETY: the caller's promise.
            Some(entry) => unsafe { Slot::at(address, entry) }
                .filter(|slot| slot.page().pool.heap_id() != RECORDS_HEAP)
                .map(Self::Slot),
            None => entry
                .as_large()
                .filter(|_| address % UNIT == 0)
                .zip(window::unit_of(address))
                .map(|(large, start)| Self::Large(start, large)),
        };
        match block {
            Some(Self::Slot(slot)) if slot.state().get() == FREE => {
                misuse::stop(Misuse::AlreadyFree, address)
            }
            Some(block) => Ok(block),
            None if window::owns(address) => misuse::stop(Misuse::NotABlock, address),
            None => Err(Foreign),
        }
    }

    #[inline]
    fn heap_and_size(self) -> (HeapId, usize) {
        match self {
            Self::Slot(slot) => (
                slot.page().pool.heap_id(),
                slot.page().pool.class.slot_size(),
            ),
            Self::Large(_, large) => (large.heap, large.units as usize * UNIT),
        }
    }

    #[inline]
    fn free(self) {
        match self {
            Self::Slot(slot) => free_slot(slot),
            Self::Large(start, large) => {
                large::free(start);
                purger::after_freeing(large.units as usize * UNIT);
            }
        }
    }
}

/// A new block, and how many bytes at its start may not be zeros.
struct Fresh(usize, usize);

/// `align` must be a power of two, and `heap` must be open. `None` means no memory.
#[inline]
pub fn allocate(heap: HeapId, size: usize, align: usize) -> Option<NonNull<u8>> {
    let Fresh(address, _) = allocate_counting(heap, size, align, Some(size))?;
    NonNull::new(address as *mut u8)
}

/// As [`allocate`], but memory that is known to be zeros is left untouched.
pub fn allocate_zeroed(heap: HeapId, size: usize, align: usize) -> Option<NonNull<u8>> {
    let Fresh(address, unknown) = allocate_counting(heap, size, align, Some(size))?;
    let whole = window::unit_of(address).map(|start| Run {
        start,
        units: (unknown / UNIT) as u32,
    });
    // SAFETY: the block is new and at least `unknown` bytes long; a huge one is whole units.
    unsafe {
        if unknown < HUGE_BYTES || !whole.is_some_and(|run| space::clear(run)) {
            ptr::write_bytes(address as *mut u8, 0, unknown.min(size));
        }
    }
    NonNull::new(address as *mut u8)
}

#[inline]
fn allocate_counting(
    heap: HeapId,
    size: usize,
    align: usize,
    counted: Option<usize>,
) -> Option<Fresh> {
    let thread = thread::for_allocating();
    let class = if align <= MIN_ALIGN {
        Class::for_size(size)
    } else {
        Class::for_aligned(size, align)
    };
    let attempt = || match class {
        Some(class) => allocate_slot(thread, heap, class).map(|address| Fresh(address, size)),
        None => large::allocate(heap, size, align)
            .map(|Taken { run, warm_units }| Fresh(run.address(), warm_units as usize * UNIT)),
    };
    let fresh = attempt().or_else(|| {
        // Idle caches and pages may hold what it takes.
        large::is_possible(size, align).then(purge::trim)?;
        attempt()
    })?;
    if let Some((thread, counted)) = thread.zip(counted) {
        thread.count_allocation(counted);
    }
    purger::after_allocating();
    Some(fresh)
}

#[inline]
fn allocate_slot(thread: Option<Current>, heap: HeapId, class: Class) -> Option<usize> {
    let cached = thread.and_then(|thread| {
        let mut cache = thread.enter_or_create(heap)?;
        cache.allocate(class).or_else(|| {
            cache.refill(PoolId::new(heap, thread.shard(), class), thread.allowance());
            cache.allocate(class)
        })
    });
    cached.or_else(|| uncached::allocate(PoolId::new(heap, 0, class)))
}

/// Frees a block of any heap.
///
/// # Safety
/// If the pools own `block`, it must not be used again.
#[inline]
pub unsafe fn free(block: NonNull<u8>) -> Result<(), Foreign> {
    // SAFETY: the caller's promise.
    unsafe { Block::at(block.as_ptr() as usize) }.map(Block::free)
}

#[inline]
fn free_slot(slot: Slot) {
    let (id, is_sealed) = (slot.page().pool, slot.page().epoch.get() != fork::epoch());
    let cached = thread::for_freeing()
        .filter(|_| !is_sealed)
        .and_then(|thread| {
            let mut cache = thread.enter_or_create(id.heap_id())?;
            if cache.free(id.class, slot) {
                return Some(0);
            }
            let flushed = cache.make_room(id.class, thread.allowance());
            let is_cached = cache.free(id.class, slot);
            drop(cache);
            thread.count_flushed(flushed);
            is_cached.then_some(flushed)
        });
    let given_back = cached.unwrap_or_else(|| {
        uncached::free(slot);
        1
    });
    purger::after_freeing(given_back * id.class.slot_size());
}

/// Resizes a block within its heap, in place if it can. `Ok(None)` leaves the block as it was.
///
/// # Safety
/// If the pools own `block` and the answer is another address, it must not be used again.
#[inline]
pub unsafe fn resize(block: NonNull<u8>, size: usize) -> Result<Option<NonNull<u8>>, Foreign> {
    // SAFETY: the caller's promise.
    let old = unsafe { Block::at(block.as_ptr() as usize) }?;
    let (heap, old_size) = old.heap_and_size();
    let growth = size.checked_sub(old_size).filter(|&growth| growth > 0);
    let class = Class::for_size(size);
    match old {
        Block::Slot(_)
            if growth.is_none()
                && class.is_some_and(|class| class.slot_size() >= old_size - old_size / 8) =>
        {
            return Ok(Some(block));
        }
        Block::Large(start, large)
            if size > MAX_SLOT_SIZE && large::resize(start, large, size).is_some() =>
        {
            match growth.zip(thread::for_allocating()) {
                Some((growth, thread)) => thread.count_allocation(growth),
                None => purger::after_freeing(old_size.saturating_sub(size)),
            }
            purger::after_allocating();
            return Ok(Some(block));
        }
        _ => {}
    }
    let quick = class
        .zip(growth)
        .and_then(|(class, growth)| fast::try_allocate_class(heap, class, growth));
    let Some(new) = quick
        .or_else(|| NonNull::new(allocate_counting(heap, size, MIN_ALIGN, growth)?.0 as *mut u8))
    else {
        // Shrinking cannot fail.
        return Ok(growth.is_none().then_some(block));
    };
    // SAFETY: both blocks are the caller's, apart, and at least this long.
    unsafe {
        match old {
            Block::Large(start, large) if old_size >= HUGE_BYTES && growth.is_some() => move_out(
                Run {
                    start,
                    units: large.units,
                },
                new,
            ),
            _ => ptr::copy_nonoverlapping(block.as_ptr(), new.as_ptr(), old_size.min(size)),
        }
        if !fast::try_free(block.as_ptr()) {
            old.free();
        }
    }
    Ok(Some(new))
}

/// Copies a huge block without ever having all of it resident twice.
///
/// # Safety
/// `old` must be the caller's and about to be freed; `new` must have room for it.
unsafe fn move_out(old: Run, new: NonNull<u8>) {
    for start in (old.start..old.end()).step_by(MOVE_PIECE_UNITS as usize) {
        let piece = Run::between(start, old.end().min(start + MOVE_PIECE_UNITS));
        // SAFETY: the caller's promise.
        unsafe {
            ptr::copy_nonoverlapping(
                piece.address() as *const u8,
                new.as_ptr().add(piece.address() - old.address()),
                piece.bytes(),
            );
            space::clear(piece);
        }
    }
}
