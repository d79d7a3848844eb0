//! Opening, clearing and closing heaps. Holders are counted, so that none can drop another's blocks.

use core::ffi::{c_char, c_int, c_uint, CStr};
use core::ptr;
use core::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use rockpool_pools::{self as pools, HeapId, OpenError, MAX_NAMED_HEAPS};

use crate::pressure::Gauge;
use crate::turn::Turn;
use crate::{fail, names};

/// A flag for `rockpool_heap_open`: the heap's growth counts towards Ruby's next collection, as
/// `ruby_xmalloc` does. Set it if Ruby objects own the blocks.
pub const ROCKPOOL_REPORT_TO_GC: c_uint = 1;

const CLOSED: HeapId = HeapId::MAX;

/// An open heap.
pub struct Heap {
    id: AtomicU32,
    /// Changes only during a [`Turn`].
    holders: AtomicUsize,
    pub(crate) gauge: Gauge,
}

/// A heap's place is its number, modulo the length: the numbers in use are consecutive.
static HEAPS: [Heap; MAX_NAMED_HEAPS] = [const {
    Heap {
        id: AtomicU32::new(0),
        holders: AtomicUsize::new(0),
        gauge: Gauge::new(),
    }
}; MAX_NAMED_HEAPS];

fn record(id: HeapId) -> &'static Heap {
    &HEAPS[id as usize % HEAPS.len()]
}

/// Every heap that was ever opened, among some that were not.
pub(crate) fn each() -> impl Iterator<Item = &'static Heap> {
    (0..pools::heap_id_limit()).map(record)
}

impl Heap {
    /// Once the heap is closed, a number for which no thread has a cache.
    #[inline(always)]
    pub(crate) fn id(&self) -> HeapId {
        self.id.load(Relaxed)
    }

    pub(crate) fn is_open(&self) -> bool {
        self.holders.load(Relaxed) > 0
    }
}

/// Opens the heap that `GC.stat_heap` shows under `name`. If it is open already, it is shared, and
/// has the flags of all who opened it.
///
/// A name is 1 to 63 ASCII letters, digits and underscores, and starts with a letter. Reserved are
/// `all`, `malloc`, and names that start with `malloc_` or end in `_large` or `_<digits>`.
///
/// Fails with NULL and EINVAL (the name, or an unknown flag), EMFILE (too many heaps) or ENOMEM.
#[no_mangle]
pub unsafe extern "C" fn rockpool_heap_open(name: *const c_char, flags: c_uint) -> *mut Heap {
    // SAFETY: the caller passes a C string, if anything.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_bytes());
    name.filter(|name| names::check(name).is_ok() && flags & !ROCKPOOL_REPORT_TO_GC == 0)
        .ok_or(OpenError::BadName)
        .and_then(|name| open(name, flags))
        .map_or_else(|error| fail(errno_for(error), ptr::null()), ptr::from_ref)
        .cast_mut()
}

fn open(name: &[u8], flags: c_uint) -> Result<&'static Heap, OpenError> {
    let _turn = Turn::take();
    let id = pools::open(name)?;
    let heap = record(id);
    heap.id.store(id, Relaxed);
    heap.holders.fetch_add(1, Relaxed);
    if flags & ROCKPOOL_REPORT_TO_GC != 0 {
        heap.gauge.switch(true);
    }
    Ok(heap)
}

fn errno_for(error: OpenError) -> c_int {
    match error {
        OpenError::BadName => libc::EINVAL,
        OpenError::TooManyHeaps => libc::EMFILE,
        OpenError::NoMemory => libc::ENOMEM,
    }
}

/// Frees every block of the heap at once, and leaves it open. No thread may use the heap meanwhile.
///
/// Answers with 0, or with -1 and EBUSY if the heap is open more than once, as some blocks may then
/// be another's; or EINVAL if it is NULL.
#[no_mangle]
pub unsafe extern "C" fn rockpool_heap_clear(heap: Option<&Heap>) -> c_int {
    let _turn = Turn::take();
    match heap.map(|heap| (heap, heap.holders.load(Relaxed))) {
        Some((heap, 1)) => {
            // SAFETY: the caller is the only holder, and has given up the blocks.
            unsafe { pools::clear(heap.id()) };
            heap.gauge.note_emptied();
            0
        }
        Some((_, 2..)) => fail(libc::EBUSY, -1),
        _ => fail(libc::EINVAL, -1),
    }
}

/// Undoes one `rockpool_heap_open`. The last to close a heap frees all its blocks at once, and gives
/// up its name. Ignores NULL. A heap need not be closed before the process ends.
#[no_mangle]
pub unsafe extern "C" fn rockpool_heap_close(heap: Option<&Heap>) {
    let Some(heap) = heap else { return };
    let _turn = Turn::take();
    match heap.holders.fetch_sub(1, Relaxed) {
        0 => pools::abort(format_args!(
            "a heap was closed more often than it was opened"
        )),
        1 => {
            // SAFETY: the last holder has given up the heap and its blocks.
            unsafe { pools::close(heap.id.swap(CLOSED, Relaxed)) };
            heap.gauge.note_emptied();
            heap.gauge.switch(false);
        }
        _ => {}
    }
}
