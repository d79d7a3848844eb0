//! Memory for the allocator's own records. It is a heap like any other, so it shrinks too.

use crate::classes::Class;
use crate::heap::{PoolId, RECORDS_HEAP};
use crate::page::Slot;
use crate::{uncached, window};

/// The contents are arbitrary.
pub fn allocate(bytes: usize, align: usize) -> Option<usize> {
    let class = Class::for_aligned(bytes, align).expect("a record fits a slot");
    uncached::allocate(PoolId::new(RECORDS_HEAP, 0, class))
}

/// Allocates a record that is never freed.
///
/// # Safety
/// All zeros must be a valid `T`.
pub unsafe fn allocate_forever<T>() -> Option<&'static T> {
    let record = allocate(size_of::<T>(), align_of::<T>())? as *mut T;
    // SAFETY: it is big enough, aligned and ours; the rest is the caller's promise.
    unsafe {
        record.write_bytes(0, 1);
        Some(&*record)
    }
}

/// # Safety
/// `record` must have come from [`allocate`], and must not be used again.
pub unsafe fn free(record: usize) {
    // SAFETY: the record is a live block.
    let slot = window::lookup(record)
        .as_page()
        .and_then(|entry| unsafe { Slot::at(record, entry) });
    uncached::free(slot.expect("a record is a slot"));
}
