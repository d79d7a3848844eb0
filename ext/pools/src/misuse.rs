//! Stops the program before a bad pointer can corrupt the heap.

use crate::os;

#[derive(Clone, Copy)]
pub enum Misuse {
    AlreadyFree,
    NotABlock,
}

#[cold]
#[inline(never)]
pub fn stop(misuse: Misuse, address: usize) -> ! {
    match misuse {
        Misuse::AlreadyFree => os::abort(format_args!(
            "double free: the block at {address:#x} is not allocated"
        )),
        Misuse::NotABlock => os::abort(format_args!(
            "invalid pointer or double free: {address:#x} is not the start of an allocated block"
        )),
    }
}
