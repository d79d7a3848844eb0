//! The thread that gives memory back, and what stands in for it while there is none.
//!
//! It starts once a process has a heap worth the trouble, and only from an allocation: libc calls
//! free with locks held that starting a thread needs. It sleeps for as long as there is no news.

use core::ffi::c_void;
use core::ptr::null_mut;

use crate::decay::{self, Decay};
use crate::field::Field;
use crate::sync::{AtomicU32, AtomicU64, AtomicU8, AtomicUsize, Ordering};
use crate::thread::{self, THREADS};
use crate::window::UNIT;
use crate::{lock, os, purge, runs, settings, space, stats};

/// Shells and other small programs that inherit the preload stay single-threaded.
pub const CHUNKS_WORTH_A_THREAD: u32 = 2;

/// Without the thread, or when address space is scarce, freeing this much trims on the spot.
const BYTES_WORTH_A_TRIM: usize = 8 << 20;

const ABSENT: u8 = 0;
const RUNNING: u8 = 1;
const UNAVAILABLE: u8 = 2;
static STATE: AtomicU8 = AtomicU8::new(ABSENT);

const QUIET: u32 = 0;
const NEWS: u32 = 1;
const ASLEEP: u32 = 2;
static SIGNAL: AtomicU32 = AtomicU32::new(QUIET);

static FREED_IN_A_ROW: AtomicUsize = AtomicUsize::new(0);
/// What a forked child may still allocate and free before it gets a thread.
static GRACE_BYTES: AtomicUsize = AtomicUsize::new(0);
static WAKEUPS: AtomicU64 = AtomicU64::new(0);

pub fn wakeups() -> u64 {
    WAKEUPS.get()
}

#[inline]
pub fn notice_work() {
    if SIGNAL.get() != NEWS && SIGNAL.swap(NEWS, Ordering::Release) == ASLEEP {
        os::wake(&SIGNAL);
    }
}

/// The caller holds no lock and is inside no cache.
#[inline]
pub fn after_allocating(bytes: usize) {
    notice_work();
    if STATE.get() != RUNNING {
        FREED_IN_A_ROW.set(0);
        // A small block that comes this way has refilled a cache.
        let has_grace = spend_grace(bytes.max(UNIT));
        if !has_grace && STATE.get() == ABSENT && space::mapped_chunks() >= CHUNKS_WORTH_A_THREAD {
            start();
        }
    }
}

/// Answers whether any is left.
fn spend_grace(bytes: usize) -> bool {
    GRACE_BYTES
        .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
            (left > 0).then(|| left.saturating_sub(bytes))
        })
        .is_ok_and(|before| before > bytes)
}

/// The caller holds no lock and is inside no cache.
#[inline]
pub fn after_freeing(bytes: usize) {
    notice_work();
    if bytes > 0 && (STATE.get() != RUNNING || space::is_scarce()) {
        stand_in(bytes);
    }
}

#[cold]
fn stand_in(bytes: usize) {
    spend_grace(bytes);
    // Trims grow rarer as the heap grows, so that they cost the same for each byte freed.
    let threshold =
        BYTES_WORTH_A_TRIM.max(space::mapped_chunks() as usize * (crate::CHUNK_BYTES / 16));
    let is_emptying = STATE.get() != RUNNING
        && FREED_IN_A_ROW.fetch_add(bytes, Ordering::Relaxed) + bytes >= threshold;
    if is_emptying || runs::warm_units() as usize * UNIT >= threshold {
        FREED_IN_A_ROW.set(0);
        purge::trim();
    }
}

#[cold]
fn start() {
    if !lock::is_forking()
        && STATE
            .compare_exchange(ABSENT, RUNNING, Ordering::Relaxed, Ordering::Relaxed)
            .is_ok()
        && !(settings::background_thread() && os::spawn(main))
    {
        STATE.set(UNAVAILABLE);
    }
}

/// A child that does little stays single-threaded, while it could hold too little to be worth a trim.
/// One that inherits much empty memory may never allocate, so it starts its thread at once.
pub fn after_fork_in_child() {
    STATE.set(ABSENT);
    SIGNAL.set(NEWS);
    GRACE_BYTES.set(BYTES_WORTH_A_TRIM.saturating_sub(stats::slack_bytes() as usize));
    if runs::warm_units() as usize * UNIT >= BYTES_WORTH_A_TRIM {
        start();
    }
}

extern "C" fn main(_: *mut c_void) -> *mut c_void {
    os::name_this_thread(c"rockpool-purge");
    thread::go_without();
    // If the main thread has left through pthread_exit, we must not keep the process alive.
    while THREADS.lock().has_threads() {
        while SIGNAL.compare_exchange(QUIET, ASLEEP, Ordering::Relaxed, Ordering::Relaxed)
            != Err(NEWS)
        {
            os::wait(&SIGNAL, ASLEEP);
        }
        let (mut decay, mut ticks) = (Decay::default(), 1);
        loop {
            os::sleep(settings::decay_nanoseconds() * ticks as u64 / decay::TICKS as u64);
            WAKEUPS.set(WAKEUPS.get() + 1);
            // News that came just before this swap gets a further round, so none is lost.
            let had_news = SIGNAL.swap(QUIET, Ordering::Acquire) == NEWS;
            let outlook = decay.advance(ticks);
            if outlook.is_finished && !had_news {
                break;
            }
            ticks = outlook.ticks_to_sleep;
        }
    }
    STATE.set(ABSENT);
    null_mut()
}
