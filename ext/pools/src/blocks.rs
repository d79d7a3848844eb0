//! Allocating and freeing, whatever the case. Callers try [`crate::fast`] first.

use core::ptr::{self, NonNull};

use crate::classes::{Class, MIN_ALIGN};
use crate::entry::LargeEntry;
use crate::field::Field;
use crate::figures::HeapId;
use crate::heap::{PoolId, RECORDS_HEAP};
use crate::misuse::{self, Misuse};
use crate::page::{Slot, FREE, SAMPLED};
use crate::runs::Taken;
use crate::thread::{self, Current};
use crate::window::{self, Run, Unit, UNIT};
use crate::{fork, large, lock, purge, purger, sampling, space, uncached};

/// From this size on, old memory is zeroed by giving it back, so that what the program never
/// touches costs nothing.
const HUGE_BYTES: usize = 32 << 20;

/// The pointer is not in the pools' memory.
#[derive(Debug, PartialEq, Eq)]
pub struct Foreign;

#[derive(Clone, Copy)]
pub enum Block {
    Slot(Slot),
    Large(Unit, LargeEntry),
}

impl Block {
    /// Stops the program if the address is ours but is not a live block.
    ///
    /// # Safety
    /// No other thread may free the block meanwhile.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Result<Self, Foreign> {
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
    pub fn heap_and_size(self) -> (HeapId, usize) {
        match self {
            Self::Slot(slot) => (
                slot.page().pool.heap_id(),
                slot.page().pool.class.slot_size(),
            ),
            Self::Large(_, large) => (large.heap, large.units as usize * UNIT),
        }
    }

    #[inline]
    pub fn free(self) {
        lock::ensure_stack();
        match self {
            Self::Slot(slot) => {
                if slot.state().get() == SAMPLED {
                    sampling::report_freed(slot.address);
                }
                free_slot(slot);
            }
            Self::Large(start, large) => {
                if large.is_sampled {
                    sampling::report_freed(window::address_of(start));
                }
                free_large(
                    Run {
                        start,
                        units: large.units,
                    },
                    large.heap,
                );
            }
        }
    }
}

/// Counts a block that its caller has not seen yet, and shows it to the sampler if it is a sample.
#[inline]
pub fn count(thread: Current, address: usize, size: usize) {
    thread.count_allocation(size, |sampler| {
        // SAFETY: nobody else has the block.
        match unsafe { Block::at(address) } {
            Ok(block @ Block::Slot(slot)) => {
                let (heap, slot_size) = block.heap_and_size();
                if (sampler.allocated)(address, size, heap, slot_size) {
                    slot.page().had_samples.set(true);
                    slot.state().set(SAMPLED);
                }
            }
            Ok(Block::Large(start, large)) if (sampler.allocated)(address, size, large.heap, 0) => {
                large::mark_sampled(start, large);
            }
            _ => {}
        }
    });
}

/// A new block, and how many bytes at its start may not be zeros.
struct Fresh(usize, usize);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Plain,
    Zeroed,
    Resize,
}

/// When malloc fails Ruby collects, and aborts if the collector cannot grow its own lists. So under a
/// limit, new large blocks leave the last of the address space to slots and resizes: one that does
/// not is taken back.
#[inline]
fn leaves_spare(block: Run) -> bool {
    let is_left = !space::is_scarce() || space::ensure_spare();
    if !is_left {
        large::free(block.start);
    }
    is_left
}

/// `align` must be a power of two, and `heap` must be open. `None` means no memory.
#[inline]
pub fn allocate(heap: HeapId, size: usize, align: usize) -> Option<NonNull<u8>> {
    let Fresh(address, _) = allocate_fresh(heap, size, align, Purpose::Plain)?;
    NonNull::new(address as *mut u8)
}

/// As [`allocate`], for a block that is moving.
#[inline]
pub fn allocate_for_resize(heap: HeapId, size: usize) -> Option<NonNull<u8>> {
    let Fresh(address, _) = allocate_fresh(heap, size, MIN_ALIGN, Purpose::Resize)?;
    NonNull::new(address as *mut u8)
}

/// As [`allocate`], but memory that is known to be zeros is left untouched.
pub fn allocate_zeroed(heap: HeapId, size: usize, align: usize) -> Option<NonNull<u8>> {
    let Fresh(address, unknown) = allocate_fresh(heap, size, align, Purpose::Zeroed)?;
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
fn allocate_fresh(heap: HeapId, size: usize, align: usize, purpose: Purpose) -> Option<Fresh> {
    lock::ensure_stack();
    let thread = thread::for_allocating();
    let class = if align <= MIN_ALIGN {
        Class::for_size(size)
    } else {
        Class::for_aligned(size, align)
    };
    let class = class.map(|class| match purpose {
        Purpose::Zeroed => class.zeroed(),
        _ => class,
    });
    let attempt = || match class {
        Some(class) => allocate_slot(thread, heap, class).map(|address| Fresh(address, size)),
        None => allocate_large(thread, heap, size, align)
            .filter(|taken| purpose == Purpose::Resize || leaves_spare(taken.run))
            .map(|Taken { run, warm_units }| Fresh(run.address(), warm_units as usize * UNIT)),
    };
    let fresh = attempt().or_else(|| {
        // Idle caches and pages may hold what it takes.
        large::is_possible(size, align).then(purge::trim)?;
        attempt()
    })?;
    if let Some(thread) = thread {
        count(thread, fresh.0, size);
    }
    purger::after_allocating(size);
    Some(fresh)
}

#[inline]
fn allocate_slot(thread: Option<Current>, heap: HeapId, class: Class) -> Option<usize> {
    let cached = thread.and_then(|thread| {
        let mut cache = thread.enter_or_create(heap)?;
        cache.allocate(class).or_else(|| {
            cache.refill(
                PoolId::new(heap, thread.pace.shard(), class),
                thread.pace.allowance(),
            );
            cache.allocate(class)
        })
    });
    cached.or_else(|| uncached::allocate(PoolId::new(heap, 0, class)))
}

#[inline]
fn allocate_large(
    thread: Option<Current>,
    heap: HeapId,
    size: usize,
    align: usize,
) -> Option<Taken> {
    let shelved = thread
        .filter(|_| align <= UNIT)
        .and_then(|thread| thread.enter(heap)?.allocate_large(large::units_for(size)?));
    shelved
        .map(|run| Taken {
            run,
            warm_units: run.units,
        })
        .or_else(|| large::allocate(heap, size, align))
}

#[inline]
fn free_large(block: Run, heap: HeapId) {
    let cache = thread::current()
        .filter(|thread| thread.pace.is_brisk())
        .and_then(|thread| thread.enter(heap));
    let is_shelved = cache.is_some_and(|mut cache| cache.free_large(block));
    if !is_shelved {
        large::free(block.start);
    }
    purger::after_freeing(if is_shelved { 0 } else { block.bytes() });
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
            let flushed = cache.make_room(id.class, thread.pace.allowance());
            let is_cached = cache.free(id.class, slot);
            drop(cache);
            thread.count_operations(flushed as u64);
            is_cached.then_some(flushed)
        });
    let given_back = cached.unwrap_or_else(|| {
        uncached::free(slot);
        1
    });
    purger::after_freeing(given_back * id.class.slot_size());
}
