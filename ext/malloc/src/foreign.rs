//! Blocks that came from glibc's own malloc, through a deep-bound library or libc's own handle.
//! They go back to it.

use core::ffi::c_void;
use core::mem::transmute;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering};

extern "C" {
    #[link_name = "__libc_free"]
    pub fn free(block: *mut c_void);
    #[link_name = "__libc_realloc"]
    pub fn realloc(block: *mut c_void, size: usize) -> *mut c_void;
}

static USABLE_SIZE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// # Safety
/// `block` must be null or a live block.
#[inline(never)]
pub unsafe extern "C" fn usable_size(block: *mut c_void) -> usize {
    if block.is_null() || rockpool_pools::owns(block as usize) {
        return 0;
    }
    let mut function = USABLE_SIZE.load(Ordering::Relaxed);
    // SAFETY: libc is loaded, and its function has this signature; the rest is the caller's promise.
    unsafe {
        if function.is_null() {
            // This one has no second name, and the next library may be another allocator.
            let libc = libc::dlopen(c"libc.so.6".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            function = libc::dlsym(
                if libc.is_null() {
                    libc::RTLD_NEXT
                } else {
                    libc
                },
                c"malloc_usable_size".as_ptr(),
            );
            USABLE_SIZE.store(function, Ordering::Relaxed);
        }
        transmute::<*mut c_void, unsafe extern "C" fn(*mut c_void) -> usize>(function)(block)
    }
}
