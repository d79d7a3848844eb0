//! Answers the heaps' alarm: tells Ruby's collector of their growth, the next time that Ruby code runs.

use std::ffi::c_void;
use std::ptr::null_mut;

use magnus::{rb_sys::protect, Error, Ruby};

use super::abi::functions;
use super::ticket::Kind;

extern "C" fn report(_: *mut c_void) {
    let growth = (functions().rockpool_private_take_growth)();
    // SAFETY: a postponed job has the GVL, and nothing here needs dropping if Ruby raises.
    unsafe {
        rb_sys::rb_gc_adjust_memory_usage(growth as _);
        // Ruby looks at the figure only in its own malloc, which the program may never call.
        if growth > 0 {
            rb_sys::ruby_xfree(rb_sys::ruby_xmalloc(1));
        }
    }
}

#[cfg(ruby_gte_3_3)]
extern "C" fn alarm() {
    // SAFETY: any thread may do this while the VM lives, and `init` has registered the job.
    unsafe { rb_sys::rb_postponed_job_trigger(JOB.load(std::sync::atomic::Ordering::Relaxed)) };
}

#[cfg(ruby_gte_3_3)]
static JOB: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);

#[cfg(ruby_lt_3_3)]
extern "C" fn alarm() {
    // SAFETY: any thread may do this while the VM lives.
    unsafe { rb_sys::rb_postponed_job_register_one(0, Some(report), null_mut()) };
}

/// Ruby frees such objects after the last `at_exit` block, but before it takes the VM apart.
static EXIT_WATCH: Kind = Kind::new(c"Rockpool::ExitWatch", silence, None);

extern "C" fn silence(_: *mut c_void) {
    (functions().rockpool_private_set_alarm)(None);
}

/// A full collection, unless `GC.disable` forbids it. Finalizers may run.
pub fn collect(_held: &Ruby) -> Result<(), Error> {
    let collect = || {
        // SAFETY: we hold the GVL.
        unsafe { rb_sys::rb_gc() };
        rb_sys::Qnil as rb_sys::VALUE
    };
    protect(collect).map(drop)
}

pub fn init(_held: &Ruby) {
    #[cfg(ruby_gte_3_3)]
    // SAFETY: we hold the GVL.
    match unsafe { rb_sys::rb_postponed_job_preregister(0, Some(report), null_mut()) } {
        u32::MAX => {
            return _held.warning("rockpool: no postponed job is left; heaps cannot report to GC")
        }
        job => JOB.store(job, std::sync::atomic::Ordering::Relaxed),
    }
    EXIT_WATCH.keep_until_exit();
    (functions().rockpool_private_set_alarm)(Some(alarm));
}
