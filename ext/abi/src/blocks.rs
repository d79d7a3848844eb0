//! Allocating from a heap, resizing and freeing.
//!
//! A slow path is a separate `extern "C"` function so that the fast one can jump to it, with no frame.

use core::ffi::c_void;
use core::ptr::{null_mut, NonNull};

use rockpool_pools::{self as pools, Foreign, HeapId, MIN_ALIGN};

use crate::fail;
use crate::heaps::Heap;

/// Allocates `size` bytes, aligned to 16. A size of 0 gives a block too.
///
/// This and the next three functions fail with NULL and ENOMEM, or EINVAL if `heap` is NULL.
#[no_mangle]
pub extern "C" fn rockpool_alloc(heap: Option<&Heap>, size: usize) -> *mut c_void {
    match heap.and_then(|heap| pools::try_allocate(heap.id(), size)) {
        Some(block) => block.as_ptr().cast(),
        None => allocate_slowly(heap, size, MIN_ALIGN),
    }
}

/// Allocates `count * size` bytes of zeros. A product that overflows is ENOMEM.
#[no_mangle]
pub extern "C" fn rockpool_calloc(heap: Option<&Heap>, count: usize, size: usize) -> *mut c_void {
    let size = count.saturating_mul(size);
    match heap.and_then(|heap| pools::try_allocate_zeroed(heap.id(), size)) {
        Some(block) => block.as_ptr().cast(),
        None => allocate_zeroed_slowly(heap, size),
    }
}

/// Allocates `size` bytes at a multiple of `alignment`, which must be a power of two (EINVAL).
#[no_mangle]
pub extern "C" fn rockpool_aligned_alloc(
    heap: Option<&Heap>,
    alignment: usize,
    size: usize,
) -> *mut c_void {
    if !alignment.is_power_of_two() {
        return fail(libc::EINVAL, null_mut());
    }
    match heap.and_then(|heap| pools::try_allocate_aligned(heap.id(), size, alignment)) {
        Some(block) => block.as_ptr().cast(),
        None => allocate_slowly(heap, size, alignment),
    }
}

/// Resizes a block of `heap`, or allocates one if `block` is NULL. A block that moves is aligned to
/// 16. It never frees: a size of 0 leaves a block, and a failure leaves the old one as it was.
#[no_mangle]
pub unsafe extern "C" fn rockpool_realloc(
    heap: Option<&Heap>,
    block: *mut c_void,
    size: usize,
) -> *mut c_void {
    let Some(old) = NonNull::new(block.cast()) else {
        return rockpool_alloc(heap, size);
    };
    let growth = size.saturating_sub(rockpool_usable_size(block));
    // SAFETY: the caller's block, which it gives up if it moves.
    let resize = |_| unsafe { pools::resize(old, size) }.unwrap_or_else(|Foreign| refuse(block));
    grow(heap, growth, resize)
}

/// Frees a block of any heap, from any thread. Ignores NULL. It fits as a Ruby object's `dfree`.
///
/// Stops the process with a message if it sees that `block` is not a live block.
#[no_mangle]
pub unsafe extern "C" fn rockpool_free(block: *mut c_void) {
    // SAFETY: the caller gives up the block.
    unsafe {
        if !pools::try_free_in_any_heap(block.cast()) {
            free_slowly(block);
        }
    }
}

/// How many bytes of a live block may be used: at least what was asked for. It is 0 for NULL.
#[no_mangle]
pub extern "C" fn rockpool_usable_size(block: *const c_void) -> usize {
    pools::usable_size(block.cast()).unwrap_or(0)
}

/// The fast path is left about once for each refill of a thread's cache, which is about this big.
const REFILL_BYTES: usize = 4 << 10;

#[inline(never)]
extern "C" fn allocate_slowly(heap: Option<&Heap>, size: usize, align: usize) -> *mut c_void {
    grow(heap, size.max(REFILL_BYTES), |id| {
        pools::allocate(id, size, align)
    })
}

#[inline(never)]
extern "C" fn allocate_zeroed_slowly(heap: Option<&Heap>, size: usize) -> *mut c_void {
    grow(heap, size.max(REFILL_BYTES), |id| {
        pools::allocate_zeroed(id, size, MIN_ALIGN)
    })
}

#[inline(always)]
fn grow(
    heap: Option<&Heap>,
    growth: usize,
    allocate: impl FnOnce(HeapId) -> Option<NonNull<u8>>,
) -> *mut c_void {
    let Some(heap) = heap.filter(|heap| heap.is_open()) else {
        return fail(libc::EINVAL, null_mut());
    };
    let Some(block) = allocate(heap.id()) else {
        return fail(libc::ENOMEM, null_mut());
    };
    heap.gauge.note_growth(growth);
    block.as_ptr().cast()
}

#[inline(never)]
unsafe extern "C" fn free_slowly(block: *mut c_void) {
    // SAFETY: as for `rockpool_free`.
    let free = |block| unsafe { pools::free(block) };
    if let Some(Err(Foreign)) = NonNull::new(block.cast()).map(free) {
        refuse(block);
    }
}

#[cold]
fn refuse(block: *mut c_void) -> ! {
    pools::abort(format_args!(
        "invalid pointer: {block:p} is not from a named heap"
    ))
}
