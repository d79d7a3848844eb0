//! `Rockpool::Idle`: whether any request or job is in flight.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use magnus::{function, prelude::*, rb_sys::protect, Error, RModule, Ruby, Value};
use once_cell::sync::Lazy;

static IN_FLIGHT: AtomicU64 = AtomicU64::new(0);
/// Forks between the process that loaded us and this one.
static GENERATION: AtomicU64 = AtomicU64::new(0);
static EPOCH: Lazy<Instant> = Lazy::new(Instant::now);
static LAST_FINISH_NANOS: AtomicU64 = AtomicU64::new(0);

/// Counts as work in flight until it is dropped, but only in the process that began it.
pub struct InFlight {
    generation: u64,
}

impl InFlight {
    pub fn begin() -> Self {
        IN_FLIGHT.fetch_add(1, Relaxed);
        Self {
            generation: GENERATION.load(Relaxed),
        }
    }

    pub fn any() -> bool {
        IN_FLIGHT.load(Relaxed) > 0
    }

    pub fn finish(self) {
        LAST_FINISH_NANOS.store(EPOCH.elapsed().as_nanos() as u64, Relaxed);
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        if self.generation == GENERATION.load(Relaxed) {
            IN_FLIGHT.fetch_sub(1, Relaxed);
        }
    }
}

/// The parent's other threads, and their requests, do not exist here.
extern "C" fn after_fork() {
    GENERATION.fetch_add(1, Relaxed);
    IN_FLIGHT.store(0, Relaxed);
}

fn seconds() -> Option<f64> {
    let last_finish = Duration::from_nanos(LAST_FINISH_NANOS.load(Relaxed));
    (!InFlight::any()).then(|| EPOCH.elapsed().saturating_sub(last_finish).as_secs_f64())
}

/// Disables GC if the process has been idle this long, and the app has not disabled it itself.
/// Ruby has no other way to tell that.
fn disable_gc_if_idle(ruby: &Ruby, after_seconds: f64) -> bool {
    seconds().is_some_and(|idle| idle >= after_seconds) && !ruby.gc_disable()
}

/// Collects if the process is idle. Being native, it keeps the GVL from the check to the
/// collection, so no request can start between them.
fn collect(ruby: &Ruby, after_seconds: f64) -> Result<bool, Error> {
    if !disable_gc_if_idle(ruby, after_seconds) {
        return Ok(false);
    }
    ruby.gc_enable();
    // SAFETY: we hold the GVL, and `protect` catches what finalizers let out.
    protect(|| unsafe { rb_sys::rb_gc_start() })?;
    Ok(true)
}

/// Fills a page or two with garbage if the process is idle. GC is off meanwhile, so that Ruby
/// takes an empty page rather than collect; no other thread runs to see that.
fn litter(ruby: &Ruby, after_seconds: f64) -> Result<bool, Error> {
    if !disable_gc_if_idle(ruby, after_seconds) {
        return Ok(false);
    }
    let littered = protect(|| {
        for _ in 0..2000 {
            ruby.ary_new();
        }
        rb_sys::Qnil as rb_sys::VALUE
    });
    ruby.gc_enable();
    littered.map(|_| true)
}

/// Marks a block in which the calling thread only waits.
fn wait(ruby: &Ruby) -> Result<Value, Error> {
    #[cfg(ruby_lt_3_2)]
    return super::neighbours::while_absent(ruby, || ruby.yield_values(()));
    #[cfg(ruby_gte_3_2)]
    ruby.yield_values(())
}

pub fn init(_ruby: &Ruby, rockpool: RModule) -> Result<(), Error> {
    Lazy::force(&EPOCH);
    // SAFETY: the handler only stores to atomics, and lasts as long as the process.
    unsafe { libc::pthread_atfork(None, None, Some(after_fork)) };
    let idle = rockpool.define_module("Idle")?;
    idle.define_singleton_method("seconds", function!(seconds, 0))?;
    idle.define_singleton_method("collect", function!(collect, 1))?;
    idle.define_singleton_method("litter", function!(litter, 1))?;
    idle.define_singleton_method("wait", function!(wait, 0))
}
