//! Before Ruby 3.3, a Ruby thread spends its life on one native thread.

use std::cell::RefCell;
use std::sync::Arc;

use super::{native_malloc, Malloc, Thread};

thread_local! {
    static CURRENT: RefCell<Option<Arc<Thread>>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub struct Seat;

impl Seat {
    pub fn malloc(&self) -> Malloc {
        native_malloc()
    }
}

pub fn is_working() -> bool {
    true
}

pub fn current() -> Option<Arc<Thread>> {
    let cloned = CURRENT.try_with(|current| current.try_borrow().ok()?.clone());
    cloned.ok().flatten()
}

pub fn adopt(thread: &Arc<Thread>) {
    let _ = CURRENT.try_with(|current| current.replace(Some(thread.clone())));
}

/// Ruby gives the native thread of one that has ended to a later one.
pub fn forget() {
    let _ = CURRENT.try_with(RefCell::take);
}

/// # Safety
/// None needed: Ruby 3.2 passes no data, and runs the hook on the thread concerned.
#[cfg(ruby_gte_3_2)]
pub unsafe fn on_resume(_: *const rb_sys::rb_internal_thread_event_data_t) -> Option<Arc<Thread>> {
    current()
}

/// # Safety
/// As for [`on_resume`].
#[cfg(ruby_gte_3_2)]
pub unsafe fn on_exit(_: *const rb_sys::rb_internal_thread_event_data_t) {
    forget();
}
