//! Stops the program before a bad pointer can corrupt the heap.

use crate::{lock, os, thread};

#[derive(Clone, Copy)]
pub enum Misuse {
    AlreadyFree,
    NotABlock,
}

#[cold]
#[inline(never)]
pub fn stop(misuse: Misuse, address: usize) -> ! {
    match misuse {
        Misuse::AlreadyFree => abort(format_args!(
            "double free: the block at {address:#x} is not allocated"
        )),
        Misuse::NotABlock => abort(format_args!(
            "invalid pointer or double free: {address:#x} is not the start of an allocated block"
        )),
    }
}

/// Writes the message and aborts. The program's crash handler may allocate, so from here on this
/// thread uses no cache and waits for no lock that it may be holding.
#[cold]
pub fn abort(message: core::fmt::Arguments) -> ! {
    thread::go_without();
    lock::set_forking(true);
    os::abort(message)
}
