//! Where the allocator, `fork` and Ruby call the sampler.

use std::panic::{catch_unwind, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::Once;
use std::time::{SystemTime, UNIX_EPOCH};

use magnus::Ruby;

use super::intern::push;
use super::ledger::Amount;
use super::live::Addresses;
use super::lock::Lock;
use super::machine::{Registers, SpareStack};
use super::state::{Sample, State};
use super::unwind::Unwinder;
use super::{names::Name, vm};
use crate::pools::{self, HeapId, Sampler};
use crate::profile::clock;

/// `None` while sampling is off.
pub static STATE: Lock<Option<Running>> = Lock::new(None);
static FOLLOWED: Addresses = Addresses::new();
static SAMPLE_BYTES: AtomicUsize = AtomicUsize::new(1);
static SEED: AtomicU64 = AtomicU64::new(0);
static COLLECTIONS: AtomicU32 = AtomicU32::new(0);
static NANOSECONDS: AtomicU64 = AtomicU64::new(0);
static FORKING: AtomicBool = AtomicBool::new(false);

static HOOKS: Sampler = Sampler {
    next_interval,
    allocated,
    freed,
};

pub struct Running {
    state: State,
    unwinder: Unwinder,
    stack: SpareStack,
}

impl std::ops::Deref for Running {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl std::ops::DerefMut for Running {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

pub fn start(sample_bytes: usize) {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        reseed();
        // SAFETY: the handlers last as long as the process.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    });
    SAMPLE_BYTES.store(sample_bytes.max(1), Relaxed);
    let unwinder = Unwinder::new();
    STATE.lock().get_or_insert_with(|| Running {
        state: State::new(&FOLLOWED),
        unwinder,
        stack: SpareStack::new(),
    });
    pools::set_sampler(Some(&HOOKS));
}

/// Frees go unseen from here on, so all is forgotten.
pub fn stop() {
    pools::set_sampler(None);
    STATE.lock().take();
}

pub fn sample_bytes() -> usize {
    SAMPLE_BYTES.load(Relaxed)
}

fn reseed() {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    let nanoseconds = now.map_or(0, |now| now.as_nanos() as u64);
    SEED.store(nanoseconds ^ (u64::from(std::process::id()) << 40), Relaxed);
}

/// From 0 up to 1, by SplitMix64, which needs no state but a counter.
pub fn random() -> f64 {
    let mut bits = SEED.fetch_add(0x9e37_79b9_7f4a_7c15, Relaxed);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ (bits >> 31)) >> 11) as f64 / (1u64 << 53) as f64
}

extern "C" fn next_interval() -> usize {
    (-(1.0 - random()).ln() * sample_bytes() as f64) as usize
}

/// A block stands for as many as the inverse of its chance of being picked.
fn estimate(size: usize) -> Amount {
    let blocks = -1.0 / (-(size as f64 + 1.0) / sample_bytes() as f64).exp_m1();
    let bytes = blocks * size as f64;
    Amount { blocks, bytes }
}

extern "C" fn allocated(address: usize, size: usize, heap: HeapId, slot_size: usize) -> bool {
    let here = Registers::here();
    // Another library's fork handler may be waiting for this thread.
    if FORKING.load(Relaxed) {
        return false;
    }
    let _errno = KeptErrno::new();
    let mut guard = STATE.lock_soon();
    let Some(Some(running)) = guard.as_deref_mut() else {
        return false;
    };
    let (state, unwinder) = (&mut running.state, &mut running.unwinder);
    let mut followed = false;
    running.stack.run(&mut || {
        let _timer = Timer::start();
        // SAFETY: `allocated` is running on this thread.
        let callers = unsafe { unwinder.callers(here) };
        let standing = vm::standing(&callers);
        let in_ruby = matches!(standing, vm::Standing::InRuby(_));
        let sample = Sample {
            address,
            amount: estimate(size),
            pool: (heap, slot_size as u32),
            born: COLLECTIONS.load(Relaxed),
        };
        followed = state.record(sample, &callers, standing) == Some(true);
        if in_ruby && state.is_waiting() {
            vm::ask_for_safe_point();
        }
    });
    followed
}

extern "C" fn freed(address: usize) {
    FOLLOWED.strike_out(address);
}

/// The CPU time that has gone on taking samples and naming their frames.
pub fn nanoseconds() -> u64 {
    NANOSECONDS.load(Relaxed)
}

struct Timer(u64);

impl Timer {
    fn start() -> Self {
        Self(clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID))
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        let now = clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID);
        NANOSECONDS.fetch_add(now.saturating_sub(self.0), Relaxed);
    }
}

/// Callers of malloc read `errno` from what they did before it.
struct KeptErrno(i32);

impl KeptErrno {
    fn new() -> Self {
        // SAFETY: every thread has one.
        Self(unsafe { *libc::__errno_location() })
    }
}

impl Drop for KeptErrno {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

/// Names the waiting frames. Ruby is asked without our lock, because asking may wait for another
/// Ractor's collection, which needs that lock.
pub fn name_frames(ruby: &Ruby) {
    if vm::may_name_frames(ruby) {
        pools::unmetered(&mut || _ = catch_unwind(AssertUnwindSafe(|| name_each(ruby))));
    }
}

fn name_each(ruby: &Ruby) -> Option<()> {
    let _timer = Timer::start();
    let mut frames = Vec::new();
    (STATE.lock().as_ref()?.unnamed()).try_for_each(|frame| push(&mut frames, frame))?;
    frames.sort_unstable();
    frames.dedup();
    for frame in frames {
        // SAFETY: the frame is still waiting, and so is kept alive.
        let name = unsafe { Name::of(ruby, frame) };
        STATE.lock().as_mut()?.name(frame, &name)?;
    }
    STATE.lock().as_mut()?.settle();
    Some(())
}

/// The collector is marking. It may free or move any frame but those that `keep` is given.
pub fn on_marking(collections: usize, keep: impl FnMut(rb_sys::VALUE)) {
    COLLECTIONS.store(collections as u32, Relaxed);
    if let Some(state) = STATE.lock().as_mut() {
        state.forget_names();
        state.waiting_frames().for_each(keep);
    }
}

extern "C" fn before_fork() {
    let guard = STATE.lock();
    FORKING.store(true, Relaxed);
    std::mem::forget(guard);
}

extern "C" fn in_parent() {
    FORKING.store(false, Relaxed);
    // SAFETY: `before_fork` forgot it.
    drop(unsafe { STATE.recover() });
}

extern "C" fn in_child() {
    FORKING.store(false, Relaxed);
    reseed();
    // SAFETY: `before_fork` forgot it.
    if let Some(state) = unsafe { STATE.recover() }.as_mut() {
        state.restart_totals();
    }
}
