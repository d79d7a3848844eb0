//! macOS, where the pools serve named heaps but not malloc.

use core::ffi::{c_int, c_void, CStr};

use super::keeping_errno;
use crate::sync::AtomicU32;

const COMPARE_AND_WAIT: u32 = 1;

extern "C" {
    fn __ulock_wait(operation: u32, word: *mut c_void, value: u64, timeout: u32) -> c_int;
    fn __ulock_wake(operation: u32, word: *mut c_void, value: u64) -> c_int;
}

pub fn errno() -> *mut c_int {
    // SAFETY: no preconditions.
    unsafe { libc::__error() }
}

pub fn refuse_huge_pages(_start: *mut c_void, _bytes: usize) {}

/// No advice here promises zeros, so the range is mapped afresh.
///
/// # Safety
/// See [`super::discard`].
pub unsafe fn discard(start: *mut c_void, bytes: usize) -> bool {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_FIXED;
    // SAFETY: the caller's promise.
    unsafe {
        libc::mmap(
            start,
            bytes,
            libc::PROT_READ | libc::PROT_WRITE,
            flags,
            -1,
            0,
        ) == start
    }
}

pub fn populate(_start: usize, _bytes: usize) -> bool {
    false
}

pub fn wait(word: &AtomicU32, value: u32) {
    // SAFETY: the word outlives the call.
    keeping_errno(|| unsafe {
        __ulock_wait(COMPARE_AND_WAIT, word.as_ptr().cast(), value.into(), 0)
    });
}

pub fn wake(word: &AtomicU32) {
    // SAFETY: the word outlives the call.
    keeping_errno(|| unsafe { __ulock_wake(COMPARE_AND_WAIT, word.as_ptr().cast(), 0) });
}

pub fn fence_all_threads() -> bool {
    false
}

/// The CPU is not known; any number that differs between threads spreads them as well.
pub fn cpu() -> usize {
    super::thread_id().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48
}

pub fn shared_bytes(_start: usize, _bytes: usize) -> Option<usize> {
    None
}

pub fn name_this_thread(name: &CStr) {
    // SAFETY: `name` is a C string.
    unsafe { libc::pthread_setname_np(name.as_ptr()) };
}
