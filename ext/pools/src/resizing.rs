//! Resizing a block: in place where it fits or can grow, by moving it otherwise.

use core::ptr::{self, NonNull};

use crate::blocks::{self, Block, Foreign};
use crate::classes::{Class, MAX_SLOT_SIZE};
use crate::window::{Run, UNIT};
use crate::{fast, large, lock, purger, sampling, space, thread};

/// A block this big gives back each piece as soon as it is copied, so it is never resident twice.
const HUGE_BYTES: usize = 32 << 20;
const PIECE_UNITS: u32 = 512;

/// Resizes a block within its heap. `Ok(None)` means no memory, and leaves the block as it was.
///
/// # Safety
/// If the pools own `block` and the answer is another address, it must not be used again.
#[inline]
pub unsafe fn resize(block: NonNull<u8>, size: usize) -> Result<Option<NonNull<u8>>, Foreign> {
    // SAFETY: the caller's promise.
    let old = unsafe { Block::at(block.as_ptr() as usize) }?;
    let (_, old_size) = old.heap_and_size();
    let new_size = Class::for_size(size).map_or(
        size.saturating_add(UNIT - 1) / UNIT * UNIT,
        Class::slot_size,
    );
    let is_snug = match old {
        Block::Slot(slot) => slot.page().pool.class.suits(size.max(1)),
        Block::Large(..) => new_size == old_size,
    };
    if is_snug {
        return Ok(Some(block));
    }
    // SAFETY: the caller's promise.
    let Some(new) =
        resize_in_place(old, block, size).or_else(|| unsafe { relocate(old, block, size) })
    else {
        // Shrinking cannot fail.
        return Ok((size <= old_size).then_some(block));
    };
    if let Some(thread) = thread::current() {
        thread
            .meter
            .correct(size, new_size.saturating_sub(old_size));
    }
    Ok(Some(new))
}

#[inline]
fn resize_in_place(old: Block, block: NonNull<u8>, size: usize) -> Option<NonNull<u8>> {
    let Block::Large(start, entry) = old else {
        return None;
    };
    lock::ensure_stack();
    let bytes = large::resize(
        start,
        entry,
        Some(size).filter(|&size| size > MAX_SLOT_SIZE)?,
    )?;
    if entry.is_sampled {
        sampling::report_freed(block.as_ptr() as usize);
    }
    if let Some(thread) = thread::for_allocating() {
        blocks::count(thread, block.as_ptr() as usize, size);
    }
    purger::after_allocating(size);
    purger::after_freeing((entry.units as usize * UNIT).saturating_sub(bytes));
    Some(block)
}

/// # Safety
/// `block` must be `old`, and must not be used again if the answer is another.
#[inline]
unsafe fn relocate(old: Block, block: NonNull<u8>, size: usize) -> Option<NonNull<u8>> {
    let (heap, old_size) = old.heap_and_size();
    let new = fast::try_allocate(heap, size).or_else(|| blocks::allocate_for_resize(heap, size))?;
    // SAFETY: both blocks are the caller's, apart, and at least as long as what is copied.
    unsafe {
        match old {
            Block::Large(start, entry) if (HUGE_BYTES..size).contains(&old_size) => move_out(
                Run {
                    start,
                    units: entry.units,
                },
                new,
            ),
            _ => ptr::copy_nonoverlapping(block.as_ptr(), new.as_ptr(), old_size.min(size)),
        }
        if !fast::try_free(block.as_ptr()) {
            old.free();
        }
    }
    Some(new)
}

/// # Safety
/// `old` must be the caller's and about to be freed; `new` must have room for it.
unsafe fn move_out(old: Run, new: NonNull<u8>) {
    for start in (old.start..old.end()).step_by(PIECE_UNITS as usize) {
        let piece = Run::between(start, old.end().min(start + PIECE_UNITS));
        // SAFETY: the caller's promise.
        unsafe {
            let target = new.as_ptr().add(piece.address() - old.address());
            ptr::copy_nonoverlapping(piece.address() as *const u8, target, piece.bytes());
            space::clear(piece);
        }
    }
}
