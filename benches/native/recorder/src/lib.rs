//! A library to preload, which writes every call of the malloc family to the new file that
//! `MALLOC_TRACE` names. Only the process that creates the file records.
//!
//! glibc does the allocating. Each block has a [`Label`] in front of it.

// These are the C library's functions, with the C library's contracts.
#![allow(clippy::missing_safety_doc)]

mod log;

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use trace::Call;

extern "C" {
    fn __libc_memalign(alignment: usize, size: usize) -> *mut c_void;
    fn __libc_free(start: *mut c_void);
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Label {
    start: *mut c_void,
    number: u32,
    size: u32,
}

const LABEL_BYTES: usize = 16;
const _: () = assert!(size_of::<Label>() <= LABEL_BYTES);

/// # Safety
/// The block must be live and from [`allocate`].
unsafe fn label_of(block: *mut c_void) -> Label {
    // SAFETY: `allocate` wrote it there.
    unsafe { block.cast::<Label>().sub(1).read() }
}

/// Makes a block, and labels it with the number that `record` answers. A trace cannot hold a
/// size of 4 GiB or more, so those fail.
fn allocate(size: usize, alignment: usize, record: impl FnOnce(u32) -> u32) -> *mut c_void {
    let (Ok(size), Ok(_)) = (u32::try_from(size), u32::try_from(alignment)) else {
        return null_mut();
    };
    let front = alignment.max(LABEL_BYTES).next_power_of_two();
    // SAFETY: the label and the block both lie within what glibc gave, and both are aligned.
    unsafe {
        let start = __libc_memalign(front, front + size as usize);
        if start.is_null() {
            return start;
        }
        let number = record(size);
        let block = start.byte_add(front);
        block.cast::<Label>().sub(1).write(Label {
            start,
            number,
            size,
        });
        block
    }
}

#[no_mangle]
pub extern "C" fn malloc(size: usize) -> *mut c_void {
    allocate(size, 0, |size| log::birth(Call::Malloc, size, 0))
}

#[no_mangle]
pub extern "C" fn calloc(count: usize, each: usize) -> *mut c_void {
    let size = count.saturating_mul(each);
    let block = allocate(size, 0, |size| log::birth(Call::Calloc, size, 0));
    if !block.is_null() {
        // SAFETY: the block has that size.
        unsafe { block.cast::<u8>().write_bytes(0, size) };
    }
    block
}

#[no_mangle]
pub extern "C" fn memalign(alignment: usize, size: usize) -> *mut c_void {
    allocate(size, alignment, |size| {
        log::birth(Call::Aligned, size, alignment as u32)
    })
}

#[no_mangle]
pub extern "C" fn aligned_alloc(alignment: usize, size: usize) -> *mut c_void {
    memalign(alignment, size)
}

#[no_mangle]
pub extern "C" fn valloc(size: usize) -> *mut c_void {
    // SAFETY: sysconf has no preconditions.
    memalign(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize, size)
}

#[no_mangle]
pub unsafe extern "C" fn posix_memalign(
    out: *mut *mut c_void,
    alignment: usize,
    size: usize,
) -> c_int {
    let block = memalign(alignment, size);
    if block.is_null() {
        return libc::ENOMEM;
    }
    // SAFETY: the caller gives a place for the answer.
    unsafe { out.write(block) };
    0
}

#[no_mangle]
pub unsafe extern "C" fn realloc(old: *mut c_void, size: usize) -> *mut c_void {
    if old.is_null() {
        return malloc(size);
    }
    // SAFETY: the caller gives a live block, and the copy fits both it and the new one.
    unsafe {
        if size == 0 {
            free(old);
            return null_mut();
        }
        let label = label_of(old);
        let new = allocate(size, 0, |size| log::call(Call::Realloc, label.number, size));
        if !new.is_null() {
            new.cast::<u8>()
                .copy_from_nonoverlapping(old.cast(), size.min(label.size as usize));
            __libc_free(label.start);
        }
        new
    }
}

#[no_mangle]
pub unsafe extern "C" fn free(block: *mut c_void) {
    if !block.is_null() {
        // SAFETY: the caller gives up a live block.
        unsafe {
            let label = label_of(block);
            log::call(Call::Free, label.number, 0);
            __libc_free(label.start);
        }
    }
}

/// Answers with the size asked for, so that no allocator's rounding shapes the trace.
#[no_mangle]
pub unsafe extern "C" fn malloc_usable_size(block: *mut c_void) -> usize {
    if block.is_null() {
        return 0;
    }
    // SAFETY: the caller gives a live block.
    let label = unsafe { label_of(block) };
    log::call(Call::UsableSize, label.number, 0);
    label.size as usize
}
