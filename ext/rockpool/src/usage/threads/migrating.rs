//! From Ruby 3.3, Ruby threads may share native threads and move between them (M:N).
//!
//! A thread's malloc counters are its native thread's plus an offset. The offset is renewed when it
//! resumes elsewhere, or where another has run. Otherwise it is kept, so that what a C library
//! allocates without the GVL still counts.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::Arc;

use magnus::{rb_sys::protect, Ruby};
use once_cell::sync::OnceCell;
use rb_sys::{rb_event_flag_t, rb_internal_thread_event_data_t as EventData, VALUE};

use super::{native_malloc, Malloc, Thread};

/// The slot in each Ruby thread that owns a reference to our record of it.
static KEY: OnceCell<rb_sys::rb_internal_thread_specific_key_t> = OnceCell::new();

thread_local! {
    /// The seat of the Ruby thread that last ran here. Only ever compared.
    static OCCUPANT: Cell<*const Seat> = const { Cell::new(null()) };
}

/// Atomic because a thread is suspended without the GVL.
#[derive(Default)]
struct SharedMalloc([AtomicU64; 2]);

impl SharedMalloc {
    fn get(&self) -> Malloc {
        let [bytes, count] = self.0.each_ref().map(|figure| figure.load(Relaxed));
        Malloc { bytes, count }
    }

    fn set(&self, malloc: Malloc) {
        self.0[0].store(malloc.bytes, Relaxed);
        self.0[1].store(malloc.count, Relaxed);
    }
}

/// Where a Ruby thread last ran.
#[derive(Default)]
pub struct Seat {
    native_thread: AtomicUsize,
    offset: SharedMalloc,
    when_suspended: SharedMalloc,
}

impl Seat {
    pub fn malloc(&self) -> Malloc {
        native_malloc() + self.offset.get()
    }

    fn is_here(&self) -> bool {
        OCCUPANT.get() == self && self.native_thread.load(Relaxed) == native_thread()
    }

    #[inline(never)]
    fn occupy(&self) {
        if !self.is_here() {
            OCCUPANT.set(self);
            self.native_thread.store(native_thread(), Relaxed);
            self.offset.set(self.when_suspended.get() - native_malloc());
        }
    }
}

fn native_thread() -> usize {
    OCCUPANT.with(|occupant| occupant.as_ptr() as usize)
}

pub fn init(_held: &Ruby) {
    // Ruby has eight slots, and refuses the first while other Ractors run. The app must still load.
    let _ = protect(|| {
        // SAFETY: we hold the GVL, and `protect` catches the refusal.
        let key = unsafe { rb_sys::rb_internal_thread_specific_key_create() };
        KEY.get_or_init(|| key);
        rb_sys::Qnil as VALUE
    });
    // After work without the GVL a thread is ready where it did that work, but may resume elsewhere.
    let event =
        rb_sys::RUBY_INTERNAL_THREAD_EVENT_SUSPENDED | rb_sys::RUBY_INTERNAL_THREAD_EVENT_READY;
    // SAFETY: the hook lasts as long as the process, and needs no data.
    unsafe { rb_sys::rb_internal_thread_add_event_hook(Some(on_suspend), event, null_mut()) };
}

pub fn is_working() -> bool {
    KEY.get().is_some()
}

/// # Safety
/// `thread` is 0 or a Ruby thread that is not exiting on another native thread.
unsafe fn record_of(thread: VALUE) -> Option<Arc<Thread>> {
    let key = *KEY.get().filter(|_| thread != 0)?;
    // SAFETY: the slot is null or holds the reference that `adopt` put there.
    unsafe {
        let record = rb_sys::rb_internal_thread_specific_get(thread, key).cast::<Thread>();
        (!record.is_null()).then(|| {
            Arc::increment_strong_count(record);
            Arc::from_raw(record)
        })
    }
}

pub fn current() -> Option<Arc<Thread>> {
    // SAFETY: callers are running Ruby threads.
    unsafe { record_of(rb_sys::rb_thread_current()) }
}

pub fn adopt(thread: &Arc<Thread>) {
    let Some(&key) = KEY.get() else { return };
    thread.seat.occupy();
    let record = Arc::into_raw(thread.clone()).cast_mut().cast();
    // SAFETY: callers are running Ruby threads. `on_exit` takes the reference back.
    unsafe { rb_sys::rb_internal_thread_specific_set(rb_sys::rb_thread_current(), key, record) };
}

/// # Safety
/// `data` comes with the event of a thread that has just resumed on this native thread.
pub unsafe fn on_resume(data: *const EventData) -> Option<Arc<Thread>> {
    // SAFETY: as the caller promises.
    let record = unsafe { record_of((*data).thread) };
    match &record {
        Some(thread) => thread.seat.occupy(),
        None => OCCUPANT.set(null()),
    }
    record
}

unsafe extern "C" fn on_suspend(_: rb_event_flag_t, data: *const EventData, _: *mut c_void) {
    // SAFETY: Ruby passes a thread that is giving up the GVL or waiting for it.
    let record = unsafe { record_of((*data).thread) };
    if let Some(thread) = record.filter(|thread| thread.seat.is_here()) {
        thread.seat.when_suspended.set(thread.seat.malloc());
    }
}

/// # Safety
/// `data` comes with the event of a thread that will run no more.
pub unsafe fn on_exit(data: *const EventData) {
    // SAFETY: as the caller promises. Emptying the slot makes its reference ours to drop.
    unsafe {
        let thread = (*data).thread;
        if let (Some(record), Some(&key)) = (record_of(thread), KEY.get()) {
            rb_sys::rb_internal_thread_specific_set(thread, key, null_mut());
            Arc::decrement_strong_count(Arc::as_ptr(&record));
        }
    }
}
