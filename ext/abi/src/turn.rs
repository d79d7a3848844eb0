//! Keeps the opening, clearing and closing of heaps apart.
//!
//! The lock holds its owner's process ID, so that a forked child can tell that the owner is gone.

use core::sync::atomic::{AtomicI32, Ordering};

static OWNER: AtomicI32 = AtomicI32::new(0);

pub struct Turn(());

impl Turn {
    pub fn take() -> Self {
        // SAFETY: has no conditions.
        let process = unsafe { libc::getpid() };
        while OWNER.swap(process, Ordering::Acquire) == process {
            // SAFETY: has no conditions.
            unsafe { libc::usleep(20) };
        }
        Self(())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        OWNER.store(0, Ordering::Release);
    }
}
