//! The functions that every replacement for malloc has. Each behaves as glibc documents.
//!
//! A slow path is a separate `extern "C"` function so that the fast one can jump to it, with no frame.

use core::ffi::{c_int, c_void};
use core::ptr::{null_mut, NonNull};

use rockpool_pools::{self as pools, Foreign, MALLOC_HEAP, MIN_ALIGN};

use crate::foreign;

pub fn fail(errno: c_int) -> *mut c_void {
    pools::set_errno(errno);
    null_mut()
}

#[inline(always)]
fn or_no_memory(block: Option<NonNull<u8>>) -> *mut c_void {
    block.map_or_else(|| fail(libc::ENOMEM), |block| block.as_ptr().cast())
}

#[no_mangle]
pub extern "C" fn malloc(size: usize) -> *mut c_void {
    match pools::try_allocate(MALLOC_HEAP, size) {
        Some(block) => block.as_ptr().cast(),
        None => allocate_slowly(size, MIN_ALIGN),
    }
}

#[inline(never)]
extern "C" fn allocate_slowly(size: usize, align: usize) -> *mut c_void {
    or_no_memory(pools::allocate(MALLOC_HEAP, size, align))
}

#[no_mangle]
pub extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    let size = count.saturating_mul(size);
    match pools::try_allocate_zeroed(MALLOC_HEAP, size) {
        Some(block) => block.as_ptr().cast(),
        None => allocate_zeroed_slowly(size),
    }
}

#[inline(never)]
extern "C" fn allocate_zeroed_slowly(size: usize) -> *mut c_void {
    or_no_memory(pools::allocate_zeroed(MALLOC_HEAP, size, MIN_ALIGN))
}

/// # Safety
/// `block` must be null or a live block, and must not be used again.
#[no_mangle]
pub unsafe extern "C" fn free(block: *mut c_void) {
    // SAFETY: the caller's promise.
    unsafe {
        if !pools::try_free(block.cast()) {
            free_slowly(block);
        }
    }
}

#[inline(never)]
unsafe extern "C" fn free_slowly(block: *mut c_void) {
    // SAFETY: as for `free`; a block that is not ours can only be glibc's.
    unsafe {
        if let Some(Err(Foreign)) = NonNull::new(block.cast()).map(|block| pools::free(block)) {
            foreign::free(block);
        }
    }
}

/// # Safety
/// `block` must be null or a live block, and must not be used again unless the call fails.
#[no_mangle]
pub unsafe extern "C" fn realloc(block: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe {
        if pools::fits(block.cast(), size) {
            block
        } else {
            resize_slowly(block, size)
        }
    }
}

#[inline(never)]
unsafe extern "C" fn resize_slowly(block: *mut c_void, size: usize) -> *mut c_void {
    let Some(old) = NonNull::new(block.cast()) else {
        return malloc(size);
    };
    // SAFETY: as for `realloc`; a block that is not ours can only be glibc's.
    unsafe {
        if size == 0 {
            free(block);
            return null_mut();
        }
        pools::resize(old, size).map_or_else(|Foreign| foreign::realloc(block, size), or_no_memory)
    }
}

/// # Safety
/// `block` must be null or a live block.
#[no_mangle]
pub unsafe extern "C" fn malloc_usable_size(block: *mut c_void) -> usize {
    // SAFETY: the caller's promise.
    pools::usable_size(block.cast()).unwrap_or_else(|| unsafe { foreign::usable_size(block) })
}

/// Rounds the alignment up to a power of two, as glibc does.
#[no_mangle]
pub extern "C" fn memalign(align: usize, size: usize) -> *mut c_void {
    align
        .checked_next_power_of_two()
        .map_or_else(|| fail(libc::EINVAL), |align| aligned_alloc(align, size))
}

#[no_mangle]
pub extern "C" fn aligned_alloc(align: usize, size: usize) -> *mut c_void {
    if !align.is_power_of_two() {
        return fail(libc::EINVAL);
    }
    match pools::try_allocate_aligned(MALLOC_HEAP, size, align) {
        Some(block) => block.as_ptr().cast(),
        None => allocate_slowly(size, align),
    }
}

/// # Safety
/// `out` must be writable.
#[no_mangle]
pub unsafe extern "C" fn posix_memalign(out: *mut *mut c_void, align: usize, size: usize) -> c_int {
    if !align.is_power_of_two() || align < size_of::<usize>() {
        return libc::EINVAL;
    }
    let block = aligned_alloc(align, size);
    if block.is_null() {
        return libc::ENOMEM;
    }
    // SAFETY: the caller's promise.
    unsafe { out.write(block) };
    0
}
