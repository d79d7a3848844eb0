//! Tells Ruby's collector how much the heaps have grown. Private to one build of the gem.
//!
//! Slow paths keep a rough count, and now and then ring an alarm. The Ruby extension answers it
//! later, with the GVL, by asking for the exact change. Frees ring nothing: the next answer has them.

use core::ptr::null_mut;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Ordering};

use rockpool_pools::{self as pools, Key, Part};

use crate::heaps::{self, Heap};

/// Ruby collects after 16 MiB or more.
const BYTES_BETWEEN_ALARMS: usize = 256 << 10;

static GROWTH: AtomicUsize = AtomicUsize::new(0);
static ALARM: AtomicPtr<()> = AtomicPtr::new(null_mut());

/// What the collector knows of one heap.
pub(crate) struct Gauge {
    is_on: AtomicBool,
    has_changed: AtomicBool,
    reported: AtomicU64,
}

impl Gauge {
    pub(crate) const fn new() -> Self {
        Self {
            is_on: AtomicBool::new(false),
            has_changed: AtomicBool::new(false),
            reported: AtomicU64::new(0),
        }
    }

    pub(crate) fn switch(&self, is_on: bool) {
        self.is_on.store(is_on, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn note_growth(&self, bytes: usize) {
        if bytes > 0 && self.is_on.load(Ordering::Relaxed) {
            self.has_changed.store(true, Ordering::Release);
            if GROWTH.fetch_add(bytes, Ordering::Relaxed) + bytes >= BYTES_BETWEEN_ALARMS {
                ring();
            }
        }
    }

    pub(crate) fn note_emptied(&self) {
        self.has_changed.store(true, Ordering::Release);
    }
}

#[cold]
fn ring() {
    GROWTH.store(0, Ordering::Relaxed);
    // SAFETY: only `rockpool_private_set_alarm` stores here.
    let alarm: Option<extern "C" fn()> =
        unsafe { core::mem::transmute(ALARM.load(Ordering::Acquire)) };
    if let Some(alarm) = alarm {
        alarm();
    }
}

/// `alarm` is called from any thread, and must not block.
#[no_mangle]
pub extern "C" fn rockpool_private_set_alarm(alarm: Option<extern "C" fn()>) {
    ALARM.store(
        alarm.map_or(null_mut(), |alarm| alarm as *mut ()),
        Ordering::Release,
    );
}

/// By how much the live bytes of the heaps that report have changed since the last call.
#[no_mangle]
pub extern "C" fn rockpool_private_take_growth() -> i64 {
    let change = |heap: &Heap| {
        let is_on = heap.gauge.is_on.load(Ordering::Relaxed);
        let live = is_on.then(|| pools::stat(heap.id(), Part::Sum, Key::LiveBytes));
        let live = live.flatten().unwrap_or(0);
        live as i64 - heap.gauge.reported.swap(live, Ordering::Relaxed) as i64
    };
    heaps::each()
        .filter(|heap| heap.gauge.has_changed.swap(false, Ordering::Acquire))
        .map(change)
        .sum()
}
