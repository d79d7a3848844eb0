//! A lock that can be asked for from inside malloc, and that survives `fork`.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

const YIELDS: usize = 64;
const NAP: Duration = Duration::from_micros(100);
const PATIENT_NAPS: usize = 500;

pub struct Lock<T> {
    /// The holder's `pthread_self`, or 0.
    holder: AtomicUsize,
    value: UnsafeCell<T>,
}

// SAFETY: only the holder reaches the value.
unsafe impl<T: Send> Sync for Lock<T> {}

pub struct Guard<'a, T>(&'a Lock<T>);

fn this_thread() -> usize {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::pthread_self() as usize }
}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self {
            holder: AtomicUsize::new(0),
            value: UnsafeCell::new(value),
        }
    }

    pub fn lock(&self) -> Guard<'_, T> {
        loop {
            if let Some(guard) = self.lock_soon() {
                return guard;
            }
        }
    }

    /// Gives up at once if this thread is the holder, and after 50 ms if another is: that one may be
    /// waiting for a lock that malloc's caller holds.
    pub fn lock_soon(&self) -> Option<Guard<'_, T>> {
        let us = this_thread();
        for attempt in 0..YIELDS + PATIENT_NAPS {
            match (self.holder).compare_exchange(0, us, Ordering::Acquire, Ordering::Relaxed) {
                Ok(_) => return Some(Guard(self)),
                Err(holder) if holder == us => break,
                Err(_) if attempt < YIELDS => std::thread::yield_now(),
                Err(_) => nap(),
            }
        }
        None
    }

    /// Takes back a guard that was forgotten, as it is across a fork.
    ///
    /// # Safety
    /// This thread forgot one, and has not taken it back yet.
    pub unsafe fn recover(&self) -> Guard<'_, T> {
        Guard(self)
    }
}

/// A bare system call, because `nanosleep` would let a thread be cancelled inside malloc.
fn nap() {
    let time = libc::timespec {
        tv_sec: 0,
        tv_nsec: NAP.subsec_nanos().into(),
    };
    // SAFETY: the kernel only reads `time`.
    unsafe { libc::syscall(libc::SYS_nanosleep, &time, 0usize) };
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: we are the holder.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: we are the holder.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        self.0.holder.store(0, Ordering::Release);
    }
}
