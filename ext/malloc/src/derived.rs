//! The functions that some replacements for malloc lack.
//!
//! If such an allocator was loaded before us, the loader gives it the family and us these. So they
//! call the family through the loader too, and one allocator still owns every block.

use core::ffi::c_void;
use core::hint::black_box;

use rockpool_pools::page_size;

use crate::family;

type Free = unsafe extern "C" fn(*mut c_void);
type Realloc = unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void;
type Memalign = extern "C" fn(usize, usize) -> *mut c_void;

/// # Safety
/// As for `realloc`.
#[no_mangle]
pub unsafe extern "C" fn reallocarray(
    block: *mut c_void,
    count: usize,
    size: usize,
) -> *mut c_void {
    let Some(size) = count.checked_mul(size) else {
        return family::fail(libc::ENOMEM);
    };
    // SAFETY: the caller's promise.
    unsafe { black_box(family::realloc as Realloc)(block, size) }
}

/// The size is ignored, so a wrong one does no harm.
///
/// # Safety
/// As for `free`.
#[no_mangle]
pub unsafe extern "C" fn free_sized(block: *mut c_void, _size: usize) {
    // SAFETY: the caller's promise.
    unsafe { black_box(family::free as Free)(block) }
}

/// # Safety
/// As for `free`.
#[no_mangle]
pub unsafe extern "C" fn free_aligned_sized(block: *mut c_void, _align: usize, size: usize) {
    // SAFETY: the caller's promise.
    unsafe { free_sized(block, size) }
}

/// # Safety
/// As for `free`.
#[no_mangle]
pub unsafe extern "C" fn cfree(block: *mut c_void) {
    // SAFETY: the caller's promise.
    unsafe { free_sized(block, 0) }
}

#[no_mangle]
pub extern "C" fn valloc(size: usize) -> *mut c_void {
    black_box(family::memalign as Memalign)(page_size(), size)
}

#[no_mangle]
pub extern "C" fn pvalloc(size: usize) -> *mut c_void {
    size.max(1)
        .checked_next_multiple_of(page_size())
        .map_or_else(|| family::fail(libc::ENOMEM), |size| valloc(size))
}
