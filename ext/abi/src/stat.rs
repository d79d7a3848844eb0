//! Reading one figure by name.

use core::ffi::{c_char, CStr};
use core::sync::atomic::{AtomicU8, Ordering};

use rockpool_pools::{self as pools, HeapId, Key, MALLOC_HEAP, SLOT_SIZES};

use crate::{fail, names};

/// Reads one figure, by the names that `GC.stat_heap` takes: `rockpool_stat("thumbnails",
/// "live_bytes")`, or `rockpool_stat("malloc_64", "heap_eden_pages")`. Ruby's object heaps are not
/// among them.
///
/// Fails with SIZE_MAX and ENOENT (no such heap or pool) or EINVAL (no such key for it, or NULL).
#[no_mangle]
pub unsafe extern "C" fn rockpool_stat(heap: *const c_char, key: *const c_char) -> usize {
    if heap.is_null() || key.is_null() {
        return fail(libc::EINVAL, usize::MAX);
    }
    // SAFETY: the caller passes C strings.
    let [name, key] = [heap, key].map(|text| unsafe { CStr::from_ptr(text) }.to_bytes());
    let Some((id, part)) = names::find(name, &SLOT_SIZES, open_heap) else {
        return fail(libc::ENOENT, usize::MAX);
    };
    Key::ALL
        .into_iter()
        .find(|known| known.name().as_bytes() == key)
        .and_then(|key| pools::stat(id, part, key))
        .map_or_else(|| fail(libc::EINVAL, usize::MAX), |figure| figure as usize)
}

fn open_heap(wanted: &[u8]) -> Option<HeapId> {
    if wanted == b"malloc" {
        return serves_malloc().then_some(MALLOC_HEAP);
    }
    let is_wanted =
        |name: pools::Name| name.starts_with(wanted) && name.get(wanted.len()) == Some(&0);
    (0..pools::heap_id_limit()).find(|&id| pools::name_of(id).is_some_and(is_wanted))
}

/// Being preloaded is not enough: another allocator may come first. Asking allocates, so ask once.
fn serves_malloc() -> bool {
    const UNKNOWN: u8 = 2;
    static ANSWER: AtomicU8 = AtomicU8::new(UNKNOWN);
    if ANSWER.load(Ordering::Relaxed) == UNKNOWN {
        // SAFETY: frees what it has just allocated.
        unsafe {
            let probe = core::hint::black_box(libc::malloc(1));
            ANSWER.store(pools::owns(probe as usize).into(), Ordering::Relaxed);
            libc::free(probe);
        }
    }
    ANSWER.load(Ordering::Relaxed) == 1
}
