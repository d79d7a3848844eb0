//! A futex lock that counts its waits and lets a forking thread through.

use core::cell::UnsafeCell;
use core::ops::{Deref, DerefMut};
use core::sync::atomic as statics;

use crate::os;
use crate::sync::{spin_loop, AtomicU32, Ordering};

const FREE: u32 = 0;
const HELD: u32 = 1;
const AWAITED: u32 = 2;

/// Longer than any batch takes, and far shorter than a sleep.
const SPINS: u32 = if cfg!(loom) { 1 } else { 200 };

static WAITS: statics::AtomicU64 = statics::AtomicU64::new(0);

/// The thread that holds every lock around a fork. Other fork handlers may allocate on it.
static FORKING_THREAD: statics::AtomicUsize = statics::AtomicUsize::new(0);

pub fn waits() -> u64 {
    WAITS.load(Ordering::Relaxed)
}

pub fn set_forking(forking: bool) {
    FORKING_THREAD.store(if forking { os::thread_id() } else { 0 }, Ordering::Relaxed);
}

pub fn is_forking() -> bool {
    FORKING_THREAD.load(Ordering::Relaxed) == os::thread_id()
}

pub struct RawLock(AtomicU32);

impl RawLock {
    /// Answers whether the caller must call `release`.
    #[inline]
    pub fn acquire(&self) -> bool {
        self.try_acquire() || self.wait()
    }

    #[inline]
    fn try_acquire(&self) -> bool {
        self.0
            .compare_exchange(FREE, HELD, Ordering::Acquire, Ordering::Relaxed)
            .is_ok()
    }

    #[cold]
    fn wait(&self) -> bool {
        if is_forking() {
            return false;
        }
        WAITS.fetch_add(1, Ordering::Relaxed);
        for _ in 0..SPINS {
            if self.0.load(Ordering::Relaxed) == FREE && self.try_acquire() {
                return true;
            }
            spin_loop();
        }
        while self.0.swap(AWAITED, Ordering::Acquire) != FREE {
            os::wait(&self.0, AWAITED);
        }
        true
    }

    #[inline]
    pub fn release(&self) {
        if self.0.swap(FREE, Ordering::Release) == AWAITED {
            os::wake(&self.0);
        }
    }
}

pub struct Lock<T = ()> {
    raw: RawLock,
    value: UnsafeCell<T>,
}

// SAFETY: the value is reached only through a guard, and one guard exists at a time.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self {
            raw: RawLock(AtomicU32::new(FREE)),
            value: UnsafeCell::new(value),
        }
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        Guard {
            lock: self,
            releases: self.raw.acquire(),
        }
    }

    /// For fork, which holds every lock and touches no value.
    pub fn raw(&self) -> &RawLock {
        &self.raw
    }
}

pub struct Guard<'a, T = ()> {
    lock: &'a Lock<T>,
    releases: bool,
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this thread holds the lock.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this thread holds the lock, and never takes one that it has a guard for.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.releases {
            self.lock.raw.release();
        }
    }
}

/// Overflows the stack now, if it is nearly used up, rather than under a lock. Ruby jumps out of
/// the fault to raise SystemStackError, and the lock would stay held for ever.
#[inline(never)]
pub fn ensure_stack() {
    /// More than the deepest calls under a lock, and less than a guard page.
    const BYTES: usize = 3 << 10;
    let mut frame = core::mem::MaybeUninit::<[u8; BYTES]>::uninit();
    // SAFETY: the first byte of a local variable.
    unsafe {
        core::hint::black_box(frame.as_mut_ptr())
            .cast::<u8>()
            .write_volatile(0)
    };
}
