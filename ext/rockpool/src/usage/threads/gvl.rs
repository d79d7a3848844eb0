//! Following the main Ractor's GVL from thread to thread.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use magnus::Ruby;
use rb_sys::{rb_event_flag_t, rb_internal_thread_event_data_t};
use rb_sys::{RUBY_INTERNAL_THREAD_EVENT_EXITED, RUBY_INTERNAL_THREAD_EVENT_RESUMED};

use super::{native, Confined, Counts, Thread};
use crate::usage::ractors;

struct Turn {
    /// `None` for a thread that has never been measured.
    holder: Option<Arc<Thread>>,
    began_at: Counts,
}

static TURN: Confined<Turn> = Confined::new(Turn {
    holder: None,
    began_at: Counts::ZERO,
});

impl Turn {
    fn is_held_by(&self, thread: Option<&Arc<Thread>>) -> bool {
        self.holder.as_ref().map(Arc::as_ptr) == thread.map(Arc::as_ptr)
    }

    fn pass_to(&mut self, thread: Option<Arc<Thread>>, now: Counts) {
        if let Some(previous) = std::mem::replace(&mut self.holder, thread) {
            let mut earlier = previous.earlier.borrow_mut();
            *earlier = *earlier + (now - self.began_at);
        }
        self.began_at = now;
    }
}

pub fn init(_held: &Ruby) {
    let events = RUBY_INTERNAL_THREAD_EVENT_RESUMED | RUBY_INTERNAL_THREAD_EVENT_EXITED;
    // SAFETY: the hook lasts as long as the process, and needs no data.
    unsafe { rb_sys::rb_internal_thread_add_event_hook(Some(on_event), events, null_mut()) };
}

/// The running thread's part of the process's counts.
pub fn share_of(thread: &Arc<Thread>, now: Counts) -> Counts {
    if !ractors::is_main() {
        return Counts::ZERO;
    }
    let mut turn = TURN.borrow_mut();
    if !turn.is_held_by(Some(thread)) {
        turn.pass_to(Some(thread.clone()), now);
    }
    *thread.earlier.borrow() + (now - turn.began_at)
}

/// Runs inside Ruby's scheduler: it must not allocate an object, raise or take a lock of Ruby's.
unsafe extern "C" fn on_event(
    event: rb_event_flag_t,
    data: *const rb_internal_thread_event_data_t,
    _: *mut c_void,
) {
    if event == RUBY_INTERNAL_THREAD_EVENT_EXITED {
        // SAFETY: `data` is this event's.
        return unsafe { native::on_exit(data) };
    }
    // SAFETY: `data` is this event's.
    let thread = unsafe { native::on_resume(data) };
    if !ractors::is_main() {
        return ractors::note_foreign_run();
    }
    let mut turn = TURN.borrow_mut();
    if !turn.is_held_by(thread.as_ref()) {
        turn.pass_to(thread, Counts::read());
    }
}
