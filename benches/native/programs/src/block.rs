//! Blocks from the malloc under test, written to as a program would.

use std::ffi::c_void;
use std::hint::black_box;
use std::ptr::NonNull;

const PAGE_BYTES: usize = 4096;

/// Freed when dropped.
pub struct Block(NonNull<c_void>);

// SAFETY: any thread may resize or free a block.
unsafe impl Send for Block {}

impl Block {
    #[inline]
    pub fn new(size: usize) -> Self {
        // SAFETY: malloc gives null or a block of that size.
        unsafe { Self::written(libc::malloc(size), 0, size) }
    }

    /// A block that nothing has touched yet.
    #[inline]
    pub fn unwritten(size: usize) -> Self {
        // SAFETY: as in `new`.
        unsafe { Self::written(libc::malloc(size), 0, 0) }
    }

    #[inline]
    pub fn zeroed(size: usize) -> Self {
        // SAFETY: as in `new`.
        unsafe { Self::written(libc::calloc(1, size), 0, size) }
    }

    #[inline]
    pub fn aligned(alignment: usize, size: usize) -> Self {
        let mut start = std::ptr::null_mut();
        // SAFETY: as in `new`; a failure leaves the null in place.
        unsafe {
            libc::posix_memalign(&mut start, alignment.max(size_of::<usize>()), size);
            Self::written(start, 0, size)
        }
    }

    /// Writes only past the first `kept` bytes.
    #[inline]
    pub fn resize(self, kept: usize, size: usize) -> Self {
        let old = std::mem::ManuallyDrop::new(self).0.as_ptr();
        // SAFETY: the old block is live and is given up here.
        unsafe { Self::written(libc::realloc(old, size.max(1)), kept, size) }
    }

    #[inline]
    pub fn usable_size(&self) -> usize {
        // SAFETY: the block is live.
        black_box(unsafe { libc::malloc_usable_size(self.0.as_ptr()) })
    }

    /// Writes the first and last byte of `from..to`, and one in every page. `black_box` keeps the
    /// compiler from removing an allocation that it can see being freed.
    ///
    /// # Safety
    /// `start` must be null, or a block of at least `to` bytes that has no other owner.
    #[inline]
    unsafe fn written(start: *mut c_void, from: usize, to: usize) -> Self {
        let start = NonNull::new(black_box(start)).expect("out of memory");
        // SAFETY: every offset is below `to`.
        let write = |offset| unsafe { start.cast::<u8>().add(offset).write_volatile(1) };
        if from < to {
            write(to - 1);
            let mut offset = from;
            while offset < to {
                write(offset);
                offset += PAGE_BYTES;
            }
        }
        Self(start)
    }
}

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the block is live and has no other owner.
        unsafe { libc::free(self.0.as_ptr()) }
    }
}

/// A size from 8 bytes up to `2 ^ bits`, with every doubling equally likely.
#[inline]
pub fn mixed_size(random: &mut fastrand::Rng, bits: u32) -> usize {
    let low = 1 << random.u32(3..bits);
    low + (random.usize(..) & (low - 1))
}
