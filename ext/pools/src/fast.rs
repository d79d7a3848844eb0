//! The paths that serve nearly every call: no lock, no atomic instruction, no stack frame, and no
//! touch of the block. Each gives up, having changed nothing, when anything is unusual.

use core::ptr::NonNull;

use crate::classes::Class;
use crate::field::Field;
use crate::figures::HeapId;
use crate::page::{Slot, LIVE};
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
    let entry = window::lookup(block as usize);
    let attempt = || {
        let mut cache = thread::current()?.enter_malloc_with(entry.pass())?;
        // SAFETY: the pass matched, and the caller's block keeps the page from being released.
        let (entry, slot) = unsafe {
            (
                entry.assume_page(),
                Slot::at(block as usize, entry.assume_page())?,
            )
        };
        Some(slot.state().get() == LIVE && cache.free(entry.class(), slot))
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
        let slot = unsafe { Slot::at(block as usize, entry) }?;
        let page = Some(slot.page())
            .filter(|page| slot.state().get() == LIVE && page.epoch.get() == fork::epoch())?;
        Some(
            thread::current()?
                .enter(page.pool.heap_id())?
                .free(entry.class(), slot),
        )
    };
    attempt().unwrap_or(false)
}

/// How many bytes of a block may be used; `None` if no block can start there. Four loads.
#[inline(always)]
pub fn usable_size(block: *const u8) -> Option<usize> {
    let entry = window::lookup(block as usize);
    match entry.as_page() {
        Some(entry) => Some(entry.class().slot_size()),
        None => entry
            .as_large()
            .map(|large| large.units as usize * window::UNIT),
    }
}
