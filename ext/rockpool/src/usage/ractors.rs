//! Ractors allocate in parallel and share Ruby's counters, so beside one those say nothing of a thread.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use magnus::{prelude::*, Error, RClass, Ruby};

/// Times that a thread of another Ractor has started or resumed.
static FOREIGN_RUNS: AtomicU64 = AtomicU64::new(0);

pub fn init(ruby: &Ruby) -> Result<(), Error> {
    #[cfg(ruby_gte_3_3)]
    main::mark(ruby);
    FOREIGN_RUNS.store(count(ruby)? - 1, Relaxed);
    Ok(())
}

fn count(ruby: &Ruby) -> Result<u64, Error> {
    let ractor: RClass = ruby.class_object().const_get("Ractor")?;
    ractor.funcall("count", ())
}

/// Equal numbers at two moments mean that no other Ractor ran between them. `None` if one is alive.
pub fn solitude(ruby: &Ruby) -> Result<Option<u64>, Error> {
    let runs = FOREIGN_RUNS.load(Relaxed);
    let alone = is_main() && (runs == 0 || count(ruby)? == 1);
    Ok(alone.then_some(runs))
}

#[cfg(ruby_gte_3_2)]
pub fn note_foreign_run() {
    FOREIGN_RUNS.fetch_add(1, Relaxed);
}

/// Once there has been a second Ractor, none counts as main. Ruby 3.1 has no hook that sees the others,
/// and 3.2 runs ours before a new thread can be asked for its Ractor.
#[cfg(ruby_lt_3_3)]
pub fn is_main() -> bool {
    extern "C" {
        static ruby_single_main_ractor: std::sync::atomic::AtomicPtr<std::ffi::c_void>;
    }
    // SAFETY: Ruby 3.1 and 3.2 export this pointer, and clear it when they make a second Ractor.
    !unsafe { &ruby_single_main_ractor }.load(Relaxed).is_null()
}

#[cfg(ruby_gte_3_3)]
pub use main::is_main;

#[cfg(ruby_gte_3_3)]
mod main {
    use std::ffi::c_void;
    use std::ptr::{null_mut, NonNull};
    use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

    /// A Ractor-local slot that is filled in the Ractor that loads us.
    static KEY: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    static UNMANAGED: rb_sys::rb_ractor_local_storage_type = rb_sys::rb_ractor_local_storage_type {
        mark: None,
        free: None,
    };

    pub fn mark(_held: &magnus::Ruby) {
        // SAFETY: we hold the GVL, and Ruby neither follows nor frees a pointer of this type.
        unsafe {
            let key = rb_sys::rb_ractor_local_storage_ptr_newkey(&UNMANAGED);
            rb_sys::rb_ractor_local_storage_ptr_set(key, NonNull::dangling().as_ptr());
            KEY.store(key.cast(), Relaxed);
        }
    }

    pub fn is_main() -> bool {
        // SAFETY: `mark` made the key before any hook was added, and this is a running Ruby thread.
        !unsafe { rb_sys::rb_ractor_local_storage_ptr(KEY.load(Relaxed).cast()) }.is_null()
    }
}
