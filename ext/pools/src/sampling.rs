//! Lets a profiler pick allocations by bytes and follow them until they are freed.
//!
//! It adds nothing to the fast paths: the thread's meter runs out at a sample, and a followed block
//! has a state that the fast free does not accept.

use core::ptr::{self, null_mut};

use crate::figures::Sampler;
use crate::sync::{AtomicPtr, Ordering};

static SAMPLER: AtomicPtr<Sampler> = AtomicPtr::new(null_mut());

/// The calling thread takes up a new sampler at once, and the others within 512 KiB of allocation.
pub fn set_sampler(sampler: Option<&'static Sampler>) {
    let sampler = sampler.map_or(null_mut(), |sampler| ptr::from_ref(sampler).cast_mut());
    SAMPLER.store(sampler, Ordering::Release);
    crate::thread::draw_interval();
}

#[inline]
pub fn sampler() -> Option<&'static Sampler> {
    // SAFETY: only `&'static Sampler` is ever stored.
    unsafe { SAMPLER.load(Ordering::Acquire).as_ref() }
}

#[cold]
pub fn report_freed(address: usize) {
    if let Some(sampler) = sampler() {
        (sampler.freed)(address);
    }
}
