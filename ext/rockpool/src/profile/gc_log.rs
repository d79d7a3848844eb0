//! For `rockpool tax`: when each thread is inside the garbage collector.
//!
//! Distributions strip the collector's functions of their names, so CPU samples are matched by time.
//! A record is three native 64-bit words: a thread's id, and two readings of `CLOCK_MONOTONIC`.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use magnus::{function, prelude::*, Error, RModule, Ruby};
use once_cell::sync::OnceCell;
use rb_sys::{rb_event_flag_t, ID, VALUE};
use rb_sys::{RUBY_INTERNAL_EVENT_GC_ENTER, RUBY_INTERNAL_EVENT_GC_EXIT};

static LOG: OnceCell<File> = OnceCell::new();
static ENTERED_AT: AtomicU64 = AtomicU64::new(0);

fn start(ruby: &Ruby, path: PathBuf) -> Result<(), Error> {
    let file = OpenOptions::new().append(true).open(path);
    let file = file.map_err(|error| Error::new(ruby.exception_io_error(), error.to_string()))?;
    if LOG.set(file).is_ok() {
        let events = RUBY_INTERNAL_EVENT_GC_ENTER | RUBY_INTERNAL_EVENT_GC_EXIT;
        // SAFETY: we hold the GVL, and the hook lasts as long as the process.
        unsafe { rb_sys::rb_add_event_hook(Some(on_event), events, rb_sys::Qnil as VALUE) };
    }
    Ok(())
}

extern "C" fn on_event(event: rb_event_flag_t, _: VALUE, _: VALUE, _: ID, _: VALUE) {
    let now = super::clock::nanoseconds(libc::CLOCK_MONOTONIC);
    if event == RUBY_INTERNAL_EVENT_GC_ENTER {
        ENTERED_AT.store(now, Relaxed);
    } else if let Some(mut log) = LOG.get() {
        let record = [thread_id(), ENTERED_AT.load(Relaxed), now].map(u64::to_ne_bytes);
        let _ = log.write(record.as_flattened());
    }
}

fn thread_id() -> u64 {
    #[cfg(target_os = "linux")]
    // SAFETY: the call has no arguments and cannot fail.
    return unsafe { libc::syscall(libc::SYS_gettid) } as u64;
    #[cfg(not(target_os = "linux"))]
    0
}

pub fn init(rockpool: RModule) -> Result<(), Error> {
    let log = rockpool.define_module("GcLog")?;
    log.define_singleton_method("start", function!(start, 1))
}
