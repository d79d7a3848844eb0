//! The paths that serve nearly every call: no lock, no atomic instruction, no stack frame, and no
//! touch of the block. Each gives up, having changed nothing, when anything is unusual.

use core::ptr::NonNull;

use crate::classes::Class;
use crate::field::Field;
use crate::figures::HeapId;
use crate::page::{Page, Slot, LIVE};
use crate::{fork, thread, window};

/// A table lookup, a pop, and stores to the slot's state and the thread's meter.
#[inline(always)]
pub fn try_allocate(heap: HeapId, size: usize) -> Option<NonNull<u8>> {
    try_allocate_class(heap, Class::for_size(size)?, size)
}

/// As [`try_allocate`]; `align` must be a power of two.
#[inline(always)]
pub fn try_allocate_aligned(heap: HeapId, size: usize, align: usize) -> Option<NonNull<u8>> {
    try_allocate_class(heap, Class::for_aligned(size, align)?, size)
}

/// As [`try_allocate`], with the first `size` bytes set to zero.
#[inline(always)]
pub fn try_allocate_zeroed(heap: HeapId, size: usize) -> Option<NonNull<u8>> {
    let block = try_allocate_class(heap, Class::for_size(size)?.zeroed(), size)?;
    // SAFETY: the block is new, and at least this long. memset answers with it, so this is a jump.
    Some(unsafe { NonNull::new_unchecked(libc::memset(block.as_ptr().cast(), 0, size).cast()) })
}

#[inline(always)]
fn try_allocate_class(heap: HeapId, class: Class, size: usize) -> Option<NonNull<u8>> {
    let thread = thread::current()?;
    let charge = thread.meter.quote(size)?;
    let address = thread.enter(heap)?.allocate(class)?;
    thread.meter.pay(charge);
    NonNull::new(address as *mut u8)
}

/// Frees a block of the malloc heap: the map entry, a multiplication, the slot's state and a push.
///
/// # Safety
/// If the pools own `block`, it must not be used again.
#[inline(always)]
pub unsafe fn try_free(block: *mut u8) -> bool {
    let attempt = || {
        let entry = window::try_lookup(block as usize)?;
        let mut cache = thread::current()?.enter_malloc_with(entry.pass())?;
        // SAFETY: the pass matched, and the caller's block keeps the page from being released.
        Some(unsafe { cache.free_at(block as usize, entry.assume_page()) })
    };
    attempt().unwrap_or(false)
}

/// The same for a block of any heap, at the cost of a look at the page's record.
///
/// # Safety
/// As for [`try_free`].
#[inline(always)]
pub unsafe fn try_free_in_any_heap(block: *mut u8) -> bool {
    let attempt = || {
        let entry = window::lookup(block as usize).as_page()?;
        // SAFETY: the caller's block keeps the page from being released.
        unsafe {
            let page = Some(Page::of(entry)).filter(|page| page.epoch.get() == fork::epoch())?;
            Some(
                thread::current()?
                    .enter(page.pool.heap_id())?
                    .free_at(block as usize, entry),
            )
        }
    };
    attempt().unwrap_or(false)
}

/// Whether `block` is a live slot that a resize to `size` would leave where it is.
///
/// # Safety
/// No other thread may free the block meanwhile.
#[inline(always)]
pub unsafe fn fits(block: *mut u8, size: usize) -> bool {
    let Some(entry) = window::lookup(block as usize).as_page() else {
        return false;
    };
    // SAFETY: the caller's promise.
    entry.class().suits(size)
        && unsafe { Slot::at(block as usize, entry) }.is_some_and(|slot| slot.state().get() == LIVE)
}

/// How many bytes of a block may be used; `None` if no block can start there. Four loads.
#[inline(always)]
pub fn usable_size(block: *const u8) -> Option<usize> {
    let entry = window::lookup(block as usize);
    match entry.as_page() {
        Some(entry) => Some(entry.class().slot_size()),
        None => {
            window::unlikely();
            entry
                .as_large()
                .map(|large| large.units as usize * window::UNIT)
        }
    }
}
